"""Each command over many files, for any front end. Nothing here prints or exits."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
