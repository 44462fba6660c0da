"""Counting colours, fitting a palette, dithering, and palette files."""
