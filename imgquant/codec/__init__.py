"""Blocks to codebook to entropy coder to .ivq, and back. docs/format.md specifies the file."""
