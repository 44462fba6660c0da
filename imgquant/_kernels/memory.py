"""Arrays that suit lanes."""

import math

import numpy as np
from numpy.typing import DTypeLike

from imgquant._types import Array

_CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """An empty array whose lanes do not straddle cache lines, which would double its loads."""
    spare = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, spare, -spare.ctypes.data % _CACHE_LINE)
