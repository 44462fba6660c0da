"""Between pixels and the planes that are transformed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from imgquant._kernels.compile import i32, i64, inline, kernel
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.codec.wavelet import opsin
from imgquant.codec.wavelet.deringing import fill_bounds, filter_row, limits
from imgquant.codec.wavelet.parameters import FILTER_WEIGHTS
from imgquant.codec.wavelet.steps import CELL_LEVEL, Steps

Result = TypeVar("Result")

PLANE_BITS = 20  # White is about 2²⁰ whatever the depth, which leaves an int32 room for growth.
_AXIS_BITS = 12
_PIXELS_PER_TASK = 1 << 17
# The cones' responses from brightness, red against green, and blue against yellow.
_OPPONENT_AXES = np.array([[4096, 293, 0], [4096, -293, 0], [4096, 0, 4096]], np.int32)


@dataclass(frozen=True)
class ColorAxes:
    """Values = `axes` (C, C) / 4,096 × planes + `mean` (C,).

    If `white` is None the values are the samples. Otherwise they are the cones' responses to
    samples that run from 0 to `white`.
    """

    axes: Array
    mean: Array
    white: int | None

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
        return cls(np.rint(axes * (1 << _AXIS_BITS)).astype(np.int32), mean.astype(np.int32), None)

    @classmethod
    def opponent(cls, color: Array, white: int) -> Self:
        """The eye's axes. In grey, the second and third planes are exactly zero."""
        channels, step = color.shape[2], int(np.sqrt(color[..., 0].size / 1000)) + 1
        mean = np.rint(opsin.to_responses(color[::step, ::step], white).mean(axis=(0, 1)))
        return cls(_OPPONENT_AXES[:channels, :channels].copy(), mean.astype(np.int32), white)

    def to_planes(self, color: Array, planes: Array) -> None:
        """Fill the int32 `planes` (C, H, W) from `color` (H, W, C)."""
        depth = 8 * color.itemsize if self.white is None else opsin.RESPONSE_BITS
        matrix = np.linalg.inv(self.axes) * 2.0 ** (_AXIS_BITS + PLANE_BITS - depth)

        def work(start: int, stop: int) -> None:
            if self.white is None:
                values = np.array(color[start:stop], order="C")
            else:
                values = opsin.to_responses(color[start:stop], self.white)
            _to_planes(values.reshape(stop - start, -1), matrix, self.mean, start, planes)

        map_rows(work, *color.shape[:2])

    def to_pixels(
        self, planes: Array, filters: Array, steps: Steps, top: int, color: Array
    ) -> None:
        """Fill `color` (rows, W, C) from row `top` on of `planes` (C, H, W), after `filters`."""
        weights = np.zeros((len(planes), FILTER_WEIGHTS), np.int8)
        weights[: len(filters)] = filters
        values, depth = color, 8 * color.itemsize
        if self.white is not None:
            values, depth = np.empty(color.shape, np.uint16), opsin.RESPONSE_BITS
        lines, bounds = (np.empty((n, planes.shape[2]), np.int32) for n in (len(planes), 2))
        _to_pixels(
            planes, weights, limits(steps), steps.cells, self.axes, self.mean, depth, top, lines,
            bounds, values.reshape(len(values), -1),
        )  # fmt: skip
        if self.white is not None:
            opsin.to_samples(values, self.white, color)


def map_rows(work: Callable[[int, int], Result], height: int, width: int) -> list[Result]:
    """Call `work(start, stop)` on an even number of equal runs of rows, as threads like them."""
    tasks = 2 * -(-height * width // (2 * _PIXELS_PER_TASK))
    return map_chunks(work, height, max(-(-height // tasks), _PIXELS_PER_TASK // (2 * width)))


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
    planes: Array, filters: Array, limits: Array, cells: Array, axes: Array, mean: Array,
    depth: int, top: int, lines: Array, bounds: Array, color: Array,
) -> None:  # fmt: skip
    channels, _, width = planes.shape
    shift, white = _AXIS_BITS + PLANE_BITS - depth, i32((1 << depth) - 1)
    for y in range(top, top + len(color)):
        if y == top or y % (1 << CELL_LEVEL) == 0:
            fill_bounds(limits, cells, y, bounds)
        for channel in range(channels):
            filter_row(planes[channel], y, filters[channel], bounds, lines[channel])
        target, half = color[y - top], 1 << (shift - 1)
        if channels == 1:
            for x in range(width):
                target[x] = _sample((i64(axes[0, 0]) * lines[0, x] + half) >> shift, mean[0], white)
        else:
            first, second, third = lines[0], lines[1], lines[2]
            a, b, c = axes[0, 0], axes[0, 1], axes[0, 2]
            d, e, f = axes[1, 0], axes[1, 1], axes[1, 2]
            g, h, i = axes[2, 0], axes[2, 1], axes[2, 2]
            red, green, blue = mean[0], mean[1], mean[2]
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
