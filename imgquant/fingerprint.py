"""A short digest of what an output was made from."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass

import numpy as np

from imgquant import __version__

_HEX_DIGITS = 16


def fingerprint(*parts: object) -> str:
    """Hex digits that change with imgquant's version and with any of `parts`.

    A part is bytes, an array, a plain value, options, or a dataclass, mapping or list of those.
    """
    digest = hashlib.sha256()
    for piece in _pieces((__version__, parts)):
        digest.update(piece)
    return digest.hexdigest()[:_HEX_DIGITS]


def _pieces(value: object) -> Iterator[bytes | memoryview]:
    if isinstance(value, np.ndarray):
        yield f"{value.dtype.str}{value.shape}".encode()
        yield np.ascontiguousarray(value).data
    elif isinstance(value, bytes):
        yield f"b{len(value)}:".encode()
        yield value
    elif hasattr(value, "changes"):  # Options, most of which are at their defaults.
        yield from _pieces(value.changes())
    elif is_dataclass(value):
        yield from _pieces([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping):
        yield from _pieces(list(value.items()))
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}:".encode()
        for item in value:
            yield from _pieces(item)
    else:
        yield f"{value!a},".encode()
