"""Segment and compress images with K-Means. The public names are listed in __init__.pyi."""

import concurrent.futures.thread  # noqa: F401  It cannot be imported once the main script has ended.

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
