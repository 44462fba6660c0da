"""The outlines of a label image: borders along pixel edges, then polygons, curves and SVG paths."""
