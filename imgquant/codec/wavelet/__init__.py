"""The wavelet mode: an entropy-constrained codebook of 2×2 blocks of wavelet coefficients."""
