"""What a reconstruction cost: error and bits."""

import math

import numpy as np

from imgquant._types import Array


def psnr(mean_squared_error: float, peak: float) -> float:
    """Peak signal-to-noise ratio in dB; infinite when there is no error."""
    if mean_squared_error <= 0:
        return math.inf
    return 20 * math.log10(peak) - 10 * math.log10(mean_squared_error)


def peak_value(samples: Array) -> float:
    """The peak of PSNR: an integer type's range; for floats, 1 if they fit that, or their span."""
    if samples.dtype.kind != "f":
        return float(np.iinfo(samples.dtype).max)
    low, high = float(samples.min()), float(samples.max())
    return 1.0 if (low >= 0 and high <= 1) or low == high else high - low


def squared_error(original: Array, rebuilt: Array, counted: Array | None = None) -> int:
    """The exact sum of squared errors of integer (H, W, C) images, over `counted` (H, W) pixels."""
    rows = max(1, (1 << 17) // original[0].size)
    error = 0
    for top in range(0, len(original), rows):
        gaps = np.subtract(original[top : top + rows], rebuilt[top : top + rows], dtype=np.int64)
        if counted is not None:
            gaps *= counted[top : top + rows, :, None]
        error += int(gaps.ravel() @ gaps.ravel())
    return error


def entropy(counts: Array) -> float:
    """The order-0 entropy, in bits per symbol, of symbols that occur `counts` times."""
    shares = counts[counts > 0] / counts.sum()
    return abs(float((shares * np.log2(shares)).sum()))
