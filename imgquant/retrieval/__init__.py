"""Bag of visual words: descriptors, a vocabulary of them, and an index of photos to search."""
