"""Pixels to clusters."""
