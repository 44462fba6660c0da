"""All that touches Numba's internals: compiling, lanes and threads."""
