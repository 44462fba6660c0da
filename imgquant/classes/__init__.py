"""Classes taught by example: strokes to codebooks, and codebooks to labels."""
