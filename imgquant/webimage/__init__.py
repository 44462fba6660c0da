"""Palette PNGs and GIFs for the web, whose indices are chosen for their error and their bits."""
