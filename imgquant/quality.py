"""What a reconstruction cost: error and bits."""

import math

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array

_VALUES_PER_TASK = 1 << 19


def psnr(mean_squared_error: float, peak: float) -> float:
    """Peak signal-to-noise ratio in dB; infinite when there is no error."""
    if mean_squared_error <= 0:
        return math.inf
    return 20 * math.log10(peak) - 10 * math.log10(mean_squared_error)


def peak_value(samples: Array) -> float:
    """The peak of PSNR: for integers, the most that the bits in use can hold, and at least 255.

    Cameras on microscopes fill only 10 to 14 of their 16 bits. For floats, which must be finite,
    it is 1 if they fit that, or else their span.
    """
    if samples.dtype.kind != "f":
        bits = 8 if samples.itemsize == 1 else max(8, int(extent(samples)[1]).bit_length())
        return float((1 << bits) - 1)
    low, high = extent(samples)
    return 1.0 if (low >= 0 and high <= 1) or low == high else high - low


def extent(samples: Array) -> tuple[float, float]:
    """The least and the greatest of `samples`; NaN if there is any, and 0 if there are none."""
    if not samples.size:
        return 0.0, 0.0
    rows = _VALUES_PER_TASK // samples[0].size + 1  # Few enough to be cached for the second look.
    parts = map_chunks(lambda a, b: (samples[a:b].min(), samples[a:b].max()), len(samples), rows)
    return float(np.min(parts)), float(np.max(parts))


def squared_error(original: Array, rebuilt: Array, counted: Array | None = None) -> int:
    """The exact sum of squared errors of integer (H, W, C) images, over `counted` (H, W) pixels."""
    from imgquant._kernels.squares import sum_of_squared_gaps  # Numba is slow to import.

    rows = max(1, (1 << 21) // original[0].size)

    def work(start: int, stop: int) -> int:
        one, other = np.array(original[start:stop]), np.array(rebuilt[start:stop])
        if counted is not None:
            one, other = one * counted[start:stop, :, None], other * counted[start:stop, :, None]
        return sum_of_squared_gaps(one.ravel(), other.ravel())

    return sum(map_chunks(work, len(original), rows))


def entropy(counts: Array) -> float:
    """The order-0 entropy, in bits per symbol, of symbols that occur `counts` times."""
    shares = counts[counts > 0] / counts.sum()
    return abs(float((shares * np.log2(shares)).sum()))
