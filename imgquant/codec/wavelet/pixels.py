"""Between pixels and the planes that are transformed: colour axes, and a filter after decoding."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import i32, i64, inline, kernel
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.codec.wavelet.parameters import FILTER_WEIGHTS

PLANE_BITS = 20  # White is about 2²⁰ whatever the depth, which leaves an int32 room for growth.
_AXIS_BITS = 12
_PIXELS_PER_TASK = 1 << 18

# The filter looks at pairs of pixels on opposite sides, (down, across) from each pixel.
_TAPS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))
_REACH = 2
_WEIGHT_BITS = 8
_FITTED_PIXELS = 14_000


@dataclass(frozen=True)
class ColorAxes:
    """Pixel = `axes` (C, C) / 4,096 × planes + `mean` (C,). The axes are nearly orthonormal."""

    axes: Array
    mean: Array

    @classmethod
    def fitted(cls, color: Array) -> Self:
        """The principal axes of the detail in `color` (H, W, C): it is detail that costs bits."""
        step = int(np.sqrt(color[..., 0].size / 16_000)) + 1
        few = color[::step, ::step].astype(np.int64)
        shifted = np.roll(color[::step], 2, axis=1)[:, ::step]
        detail = (few - shifted).reshape(-1, color.shape[2])
        axes = np.linalg.eigh(detail.T @ detail)[1][:, ::-1]
        axes *= np.where(axes.sum(axis=0) < 0, -1, 1)
        mean = np.rint(few.mean(axis=(0, 1)))
        return cls(np.rint(axes * (1 << _AXIS_BITS)).astype(np.int32), mean.astype(np.int32))

    def to_planes(self, color: Array) -> Array:
        """int32 (C, H, W)."""
        height, width, channels = color.shape
        planes = np.empty((channels, height, width), np.int32)
        matrix = np.linalg.inv(self.axes) * 2.0 ** (_AXIS_BITS + PLANE_BITS - 8 * color.itemsize)

        def work(start: int, stop: int) -> None:
            rows = np.array(color[start:stop], order="C").reshape(stop - start, -1)
            _to_planes(rows, matrix, self.mean, start, planes)

        map_chunks(work, height, _PIXELS_PER_TASK // width + 1)
        return planes

    def to_pixels(self, planes: Array, filters: Array, step: int, dtype: type) -> Array:
        """(H, W, C) from `planes` (C, H, W), each through its row of `filters`."""
        channels, height, width = planes.shape
        color: Array = np.empty((height, width * channels), dtype)
        depth = 8 * color.itemsize

        def work(start: int, stop: int) -> None:
            lines = np.empty((channels, width), np.int32)
            _to_pixels(
                planes, filters, *_limits(step), self.axes, self.mean, depth, start, lines,
                color[start:stop],
            )  # fmt: skip

        map_chunks(work, height, _PIXELS_PER_TASK // width + 1)
        return color.reshape(height, width, channels)


def fit_filter(decoded: Array, original_rows: Array, step: int, taps: int) -> Array:
    """The weights (FILTER_WEIGHTS,) that bring a plane (H, W) nearest to the original.

    `original_rows` are that plane's `fitted_rows` before they were coded. Only the first
    `taps` are used.
    """
    rows = fitted_rows(*decoded.shape)
    terms = np.zeros((2 * taps + 1, len(rows), decoded.shape[1]), np.int32)
    _filter_terms(decoded, rows, *_limits(step), terms)
    terms[-1] = original_rows - decoded[rows]
    # Whole numbers this small add up exactly, in whatever order BLAS takes them.
    flat = (terms.reshape(len(terms), -1) >> max(0, step.bit_length() - 18)).astype(np.float64)
    products = flat @ flat.T
    gram, wanted = products[:-1, :-1], products[:-1, -1]
    gram += np.eye(len(gram)) * (1e-4 * gram.diagonal().mean() + 1)
    weights = np.zeros(len(gram))
    for i in range(len(gram)):  # Each weight makes up for the rounding of those before it.
        free = np.linalg.solve(gram[i:, i:], wanted[i:] - gram[i:, :i] @ weights[:i])
        weights[i] = np.rint(free[0] * (1 << _WEIGHT_BITS)).clip(-127, 127) / (1 << _WEIGHT_BITS)
    return np.pad(weights * (1 << _WEIGHT_BITS), (0, FILTER_WEIGHTS - 2 * taps)).astype(np.int8)


def fitted_rows(height: int, width: int) -> Array:
    """The rows on which a filter is fitted. Their spacing is odd, so they meet every phase."""
    return np.arange(_REACH, height - _REACH, (height * width // _FITTED_PIXELS) | 1)


def _limits(step: int) -> tuple[int, int]:
    """Differences count only up to these, so that edges stay sharp."""
    step = min(step >> 8, 1 << 17)
    return (3 * step) >> 3, (7 * step) >> 2


@inline
def _add_tap(
    plane: Array, y: int, tap: int, low: int, high: int, for_low: int, for_high: int, sums: Array
) -> None:
    down, across = _TAPS[tap]
    one, other = plane[y + down, _REACH + across :], plane[y - down, _REACH - across :]
    row, inner = plane[y, _REACH:], sums[_REACH:]
    low, high = i32(low), i32(high)
    for x in range(len(sums) - 2 * _REACH):
        a, b = i32(one[x] - row[x]), i32(other[x] - row[x])
        inner[x] += for_low * (_within(a, low) + _within(b, low))
        inner[x] += for_high * (_within(a, high) + _within(b, high))


@inline
def _within(value: int, limit: int) -> int:
    """`clamp`, kept to 32 bits so that it vectorises."""
    floor = i32(-limit)
    value = value if value < limit else limit
    return value if value > floor else floor


@kernel
def _filter_terms(plane: Array, rows: Array, low: int, high: int, terms: Array) -> None:
    for i in range(len(rows)):
        for term in range(len(terms) - 1):
            is_high = term & 1
            _add_tap(plane, rows[i], term >> 1, low, high, 1 - is_high, is_high, terms[term, i])


@kernel
def _to_planes(color: Array, matrix: Array, mean: Array, top: int, planes: Array) -> None:
    for y in range(len(color)):
        row = color[y]
        for plane in range(len(planes)):
            target, offset = planes[plane, top + y], 0.0
            for channel in range(len(planes)):
                offset += matrix[plane, channel] * mean[channel]
            if len(planes) == 1:
                for x in range(len(target)):
                    target[x] = np.rint(matrix[0, 0] * row[x] - offset)
            else:
                r, g, b = matrix[plane, 0], matrix[plane, 1], matrix[plane, 2]
                for x in range(len(target)):
                    target[x] = np.rint(
                        r * row[3 * x] + g * row[3 * x + 1] + b * row[3 * x + 2] - offset
                    )


@kernel
def _to_pixels(
    planes: Array, filters: Array, low: int, high: int, axes: Array, mean: Array, depth: int,
    top: int, lines: Array, color: Array,
) -> None:  # fmt: skip
    channels, height, width = planes.shape
    shift, white = _AXIS_BITS + PLANE_BITS - depth, i32((1 << depth) - 1)
    for y in range(top, top + len(color)):
        for channel in range(channels):
            line, row = lines[channel], planes[channel, y]
            for x in range(width):
                line[x] = 0
            for tap in range(len(_TAPS) if _REACH <= y < height - _REACH else 0):
                for_low, for_high = (
                    i64(filters[channel, 2 * tap]),
                    i64(filters[channel, 2 * tap + 1]),
                )
                if for_low or for_high:
                    _add_tap(planes[channel], y, tap, low, high, for_low, for_high, line)
            for x in range(width):
                line[x] = row[x] + (line[x] >> _WEIGHT_BITS)
        target, half = color[y - top], 1 << (shift - 1)
        if channels == 1:
            for x in range(width):
                target[x] = _sample((i64(axes[0, 0]) * lines[0, x] + half) >> shift, mean[0], white)
        else:
            first, second, third = lines[0], lines[1], lines[2]
            a, b, c, d, e, f = (
                axes[0, 0],
                axes[0, 1],
                axes[0, 2],
                axes[1, 0],
                axes[1, 1],
                axes[1, 2],
            )
            g, h, i, red, green, blue = (
                axes[2, 0],
                axes[2, 1],
                axes[2, 2],
                mean[0],
                mean[1],
                mean[2],
            )
            for x in range(width):
                p, q, r = first[x], second[x], third[x]
                target[3 * x] = _sample((a * p + b * q + c * r + half) >> shift, red, white)
                target[3 * x + 1] = _sample((d * p + e * q + f * r + half) >> shift, green, white)
                target[3 * x + 2] = _sample((g * p + h * q + i * r + half) >> shift, blue, white)


@inline
def _sample(offset: int, mean: int, white: int) -> int:
    value, black = i32(offset + mean), i32(0)
    value = value if value > black else black
    return value if value < white else white
