"""The options of each command, declared once.

A declaration gives the Python keyword, its check, the command line's flag with its help, and the
option's part in an output's fingerprint. Nothing here imports NumPy, so that `--help` is quick.
"""
