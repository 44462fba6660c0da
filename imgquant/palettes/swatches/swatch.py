"""What the forms of palette file have in common."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

import numpy as np

from imgquant.color import to_hex
from imgquant.errors import ImgquantError

Rgb: TypeAlias = tuple[int, int, int]

# From XYZ to linear sRGB, by the white to which XYZ refers. D50 is adapted by Bradford's method.
_TO_LINEAR = {
    "d50": [
        [3.13386, -1.61687, -0.49061],
        [-0.97877, 1.91614, 0.03345],
        [0.07195, -0.22899, 1.40524],
    ],
    "d65": [
        [3.24097, -1.53738, -0.49861],
        [-0.96924, 1.87597, 0.04156],
        [0.05563, -0.20398, 1.05697],
    ],
}


class Swatch(NamedTuple):
    color: Rgb
    name: str = ""

    @property
    def hex(self) -> str:
        return to_hex(self.color)


def from_fractions(channels: Sequence[float]) -> Rgb:
    """The nearest 8-bit colour to sRGB `channels` that run from 0 to 1."""
    red, green, blue = (round(255 * min(max(float(channel), 0), 1)) for channel in channels)
    return red, green, blue


def from_xyz(xyz: Sequence[float], white: str) -> Rgb:
    """The 8-bit sRGB colour for `xyz` under "d50" or "d65", clipped to what sRGB can show."""
    light = np.dot(_TO_LINEAR[white], xyz).clip(0)
    signal = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return from_fractions(signal.tolist())


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number from 1."""
    lines = enumerate(map(str.strip, text.splitlines()), 1)
    return [(number, line) for number, line in lines if line]


@contextmanager
def on_line(number: int, line: str) -> Iterator[None]:
    """Name and quote the line in any error."""
    try:
        yield
    except ImgquantError as error:
        raise ImgquantError(f"line {number}, {line[:60]!r}: {error}") from error
