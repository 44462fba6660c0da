"""The part of a picture, or of a label image, that a screen shows."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from imgquant._kernels.compile import kernel, u
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.errors import ImgquantError, whole_number
from imgquant.imagefile.picture import Picture, contiguous

MAX_WINDOW_PIXELS = 1 << 25  # More than any screen has.
_SAMPLES_PER_SIDE = 4  # Of a cell of labels. More would look no smoother, and take longer.
_ROWS_PER_TASK = 128


class Window(NamedTuple):
    """The pixels `[top:bottom, left:right]`, in square cells with sides of `step`."""

    left: int
    top: int
    right: int
    bottom: int
    step: int

    @classmethod
    def within(cls, size: tuple[int, ...], box: list[int], step: int) -> Self:
        """The cells of an image of this `size` that `box` (left, top, right, bottom) touches.

        Cells lie alike in every window, so that a picture does not shimmer as it is moved.
        """
        step = whole_number("step", step, 1, 1 << 20)
        left, top, right, bottom = (whole_number("an edge", edge, 0) for edge in box)
        window = cls(
            left - left % step, top - top % step,
            min(right + -right % step, size[1]), min(bottom + -bottom % step, size[0]), step,
        )  # fmt: skip
        rows, columns = window.shape
        if min(rows, columns) < 1 or rows * columns > MAX_WINDOW_PIXELS:
            raise ImgquantError("the window is outside the image, or larger than any screen")
        return window

    @property
    def shape(self) -> tuple[int, int]:
        """Its rows and columns of cells. Those at the image's edge may be cut short."""
        return -((self.top - self.bottom) // self.step), -((self.left - self.right) // self.step)


def thinned(picture: Picture) -> Picture:
    """Every second pixel each way, with its own value and so its own noise."""
    return replace(picture, pixels=contiguous(picture.pixels[::2, ::2]))


def picture_window(shown: Array, window: Window) -> Array:
    """The mean RGBA (h, w, 4) of each cell of `shown` (H, W, 3 or 4) uint8."""
    part = Image.fromarray(shown[window.top : window.bottom, window.left : window.right])
    return np.asarray(part.reduce(window.step).convert("RGBA"))


def label_window(labels: Array, colors: Array, window: Window) -> Array:
    """As `picture_window` of `colors[labels]`, for RGBA `colors` (n, 4), without painting it all.

    Cells of more than 4×4 pixels are sampled.
    """
    # Colour times alpha, in 16 bits for each channel, so that one addition sums all four.
    lanes = colors.astype(np.uint16)
    lanes[:, :3] = (lanes[:, :3] * lanes[:, 3:] + 127) // 255
    packed = lanes.astype("<u2", order="C").view("<u8").ravel()
    cells = np.empty((*window.shape, 4), np.uint8)
    stride = -(-window.step // _SAMPLES_PER_SIDE)
    labels = np.ascontiguousarray(labels).view()
    labels.flags.writeable = False  # So that there is one signature to compile.

    def work(start: int, stop: int) -> None:
        rows = labels[window.top + start * window.step : window.bottom]
        _average(rows, window.left, window.right, window.step, stride, packed, cells[start:stop])

    map_chunks(work, len(cells), _ROWS_PER_TASK)
    return cells


@kernel
def _average(
    labels: Array, left: int, right: int, step: int, stride: int, packed: Array, cells: Array
) -> None:
    for row in range(cells.shape[0]):
        bottom = min((row + 1) * step, len(labels))
        for column in range(cells.shape[1]):
            first = left + column * step
            last = min(first + step, right)
            total, count, y = u(0), 0, row * step
            while y < bottom:
                x = first
                while x < last:
                    total += packed[labels[u(y), u(x)]]
                    count, x = count + 1, x + stride
                y += stride
            alpha = np.float32(total >> u(48))
            gain = np.float32(255) / max(alpha, np.float32(1))
            for channel in range(3):
                level = np.float32((total >> u(16 * channel)) & u(0xFFFF))
                cells[row, column, channel] = np.int32(level * gain + np.float32(0.5))
            cells[row, column, 3] = np.int32(alpha / np.float32(count) + np.float32(0.5))
