"""The small filters from which features are made. Each gives only the pixels that it can see whole.

A plane is filtered as one long row, with its neighbours above and below a fixed distance away, so
that loops are long enough for SIMD. What wraps around lands in a margin that nothing reads.
"""

import numpy as np

from imgquant._kernels.compile import inline, kernel, u
from imgquant._types import Array

f32 = np.float32

TEXTURES = 3  # For a channel: its gradient, and the two eigenvalues of its Hessian.


def halved(planes: Array, textured: int) -> Array:
    """`planes` (n, h, w) at half size, and then how much detail the first `textured` of them lose.

    The result is (n + textured, h / 2 − 2, w / 2 − 2): it starts two of the old pixels in.
    """
    count, height, width = planes.shape
    result = np.empty((count + textured, height // 2 - 2, width // 2 - 2), f32)
    _halve_all(planes.reshape(count, -1), width, np.zeros((2, height * width), f32), result)
    return result


def described(planes: Array, textured: int) -> Array:
    """`planes` (n, h, w) blurred, and then the TEXTURES of the first `textured` of them.

    The result has the same size, and is right from two pixels in.
    """
    count, height, width = planes.shape
    result = np.empty((count + TEXTURES * textured, height * width), f32)
    _describe(planes.reshape(count, -1), width, result)
    return result.reshape(-1, height, width)


@kernel
def _describe(planes: Array, width: int, result: Array) -> None:
    count = len(planes)
    for plane in range(count):
        _blur(planes[plane], width, result[plane])
    for plane in range((len(result) - count) // TEXTURES):
        first = count + TEXTURES * plane
        _differentiate(result[plane], width, result[first], result[first + 1], result[first + 2])


@kernel
def _halve_all(planes: Array, width: int, scratch: Array, result: Array) -> None:
    detail, row = scratch[0], scratch[1]
    for plane in range(len(result)):
        source = planes[plane % len(planes)]
        if plane >= len(planes):
            _blur(source, width, detail)
            for i in range(len(detail)):
                detail[i] = np.sqrt(abs(source[i] - detail[i]))
            source = detail
        for y in range(result.shape[1]):
            top = (2 * y + 1) * width
            for x in range(width):
                row[x] = _binomial(source, top + x, width)
            for x in range(result.shape[2]):
                result[plane, y, x] = _binomial(row, 2 * x + 1, 1)


@inline
def _binomial(values: Array, first: int, stride: int) -> float:
    outer = values[u(first)] + values[u(first + 3 * stride)]
    inner = values[u(first + stride)] + values[u(first + 2 * stride)]
    return f32(0.125) * outer + f32(0.375) * inner


@inline
def _across(plane: Array, i: int) -> float:
    return (plane[u(i - 1)] + plane[u(i + 1)]) + f32(2) * plane[u(i)]


@inline
def _blur(plane: Array, width: int, result: Array) -> None:
    for i in range(width + 1):
        result[i] = result[u(len(plane) - 1 - i)] = 0
    for i in range(width + 1, len(plane) - width - 1):
        outer = _across(plane, i - width) + _across(plane, i + width)
        result[u(i)] = f32(1 / 16) * outer + f32(1 / 8) * _across(plane, i)


@inline
def _differentiate(plane: Array, width: int, gradient: Array, upper: Array, lower: Array) -> None:
    for i in range(width + 1, len(plane) - width - 1):
        left, right = plane[u(i - 1)], plane[u(i + 1)]
        above, below = plane[u(i - width)], plane[u(i + width)]
        falling = plane[u(i - width - 1)] + plane[u(i + width + 1)]
        rising = plane[u(i - width + 1)] + plane[u(i + width - 1)]
        dx, dy = right - left, below - above
        mean = f32(0.5) * ((left + right) + (above + below)) - f32(2) * plane[u(i)]
        stretch, shear = f32(0.5) * ((left + right) - (above + below)), (falling - rising) / f32(4)
        radius = np.sqrt(stretch * stretch + shear * shear)
        gradient[u(i)] = np.sqrt(dx * dx + dy * dy)
        upper[u(i)] = mean + radius
        lower[u(i)] = mean - radius
