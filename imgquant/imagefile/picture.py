"""An image in memory, with the little metadata that outputs keep."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile.profiles import to_srgb

MAX_PIXELS = 500_000_000


@dataclass(frozen=True)
class Metadata:
    """All that passes from an input to its outputs. A GPS position has no place here.

    Attributes:
        date: When the photo was taken, as EXIF writes it: "2016:05:23 10:15:00".
        utc_offset: The time zone of `date`, such as "+03:00".
        dpi: Pixels per inch, across and down.
    """

    date: str | None = None
    utc_offset: str | None = None
    dpi: tuple[float, float] | None = None

    @classmethod
    def checked(cls, date: object, utc_offset: object, dpi: Sequence[float] | None) -> Self:
        """Keep those of a file's values that are what they claim to be."""
        date, utc_offset = str(date).strip("\0 "), str(utc_offset).strip("\0 ")
        across, down = (0, 0) if dpi is None else map(float, dpi)
        return cls(
            date if re.fullmatch(r"[0-9][0-9:\-/.T ]{7,25}", date) else None,
            utc_offset if re.fullmatch(r"[+-][0-9]{2}:[0-9]{2}", utc_offset) else None,
            (across, down) if 0.1 < across < 1e8 and 0.1 < down < 1e8 else None,
        )


@dataclass(frozen=True)
class Picture:
    """Upright pixels, and what they mean.

    Attributes:
        pixels: (H, W) grey, or (H, W, C) grey + alpha, RGB or RGBA; uint8, uint16 or float.
        profile: The ICC profile of the values; None means sRGB.
    """

    pixels: Array
    profile: bytes | None = None
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def color(self) -> Array:
        """(H, W, 1) or (H, W, 3), a view."""
        planes = np.atleast_3d(self.pixels)
        return planes[..., : 1 if planes.shape[2] < 3 else 3]

    @property
    def alpha(self) -> Array | None:
        """(H, W), a view."""
        return self.pixels[..., -1] if self.pixels.shape[2:] in ((2,), (4,)) else None

    def in_srgb(self) -> Self:
        """The same picture in sRGB values. Floats are measurements, and keep their units."""
        if self.profile is None or self.pixels.dtype.kind == "f":
            return replace(self, profile=None)
        color = self.color
        converted = to_srgb(color, self.profile)
        pixels = self.pixels if converted is color else with_alpha(converted, self.alpha)
        return replace(self, pixels=pixels, profile=None)

    def turned(self, orientation: object) -> Self:
        """The picture upright, given the EXIF orientation in which it was stored."""
        pixels, metadata = self.pixels, self.metadata
        if orientation not in range(2, 9):
            return self
        if orientation in (3, 4, 6, 7):
            pixels = pixels[::-1]
        if orientation in (2, 3, 7, 8):
            pixels = pixels[:, ::-1]
        if orientation in (5, 6, 7, 8):
            pixels = pixels.swapaxes(0, 1)
            metadata = replace(metadata, dpi=metadata.dpi and metadata.dpi[::-1])
        return replace(self, pixels=contiguous(pixels), metadata=metadata)


class Frame(NamedTuple):
    """A frame of an open file, not yet decoded."""

    width: int
    height: int
    load: Callable[[], Picture]


def strips(height: int, width: int) -> list[slice]:
    """Runs of rows that are small enough for their temporary copies not to matter."""
    step = (1 << 18) // max(width, 1) + 1
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]


def contiguous(pixels: Array) -> Array:
    """`pixels` (H, W[, C]) in C order: several times quicker than NumPy's copy when C is small."""
    if pixels.flags.c_contiguous or pixels.ndim == 2:
        return np.ascontiguousarray(pixels)
    result = np.empty(pixels.shape, pixels.dtype)
    for top in range(0, len(pixels), 32):
        for channel in range(pixels.shape[2]):
            result[top : top + 32, :, channel] = pixels[top : top + 32, :, channel]
    return result


def with_alpha(color: Array, alpha: Array | None) -> Array:
    """Join `color` (H, W, 1 or 3) and `alpha` (H, W) into the shape of `Picture.pixels`."""
    if alpha is not None:
        return np.dstack([color, alpha])
    return color[..., 0] if color.shape[2] == 1 else color


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width * height > limit:
        raise ImgquantError(f"{width:,} × {height:,} pixels is over the limit of {limit:,} pixels")


def from_array(array: Array) -> Picture:
    """Accept any array that has one clear meaning as an image."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 and array.shape[2:] not in ((2,), (3,), (4,)):
        hint = "; if channels come first, move them last" if array.ndim == 3 else ""
        raise ImgquantError(
            f"an image has the shape (H, W), or (H, W, C) with C up to 4, not {array.shape}{hint}"
        )
    if array.size == 0:
        raise ImgquantError(f"the image has no pixels: its shape is {array.shape}")
    check_size(array.shape[1], array.shape[0])
    return Picture(contiguous(_as_samples(array)))


def _as_samples(array: Array) -> Array:
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        return np.where(array, np.uint8(255), np.uint8(0))
    if kind == "f":
        return array.astype(np.float32 if size <= 4 else np.float64, copy=False)
    if kind == "u" and size <= 2:
        return array.astype(f"u{size}", copy=False)
    if kind not in "iu":
        raise ImgquantError(f"pixels must be real numbers, not {array.dtype}")
    # Other integers say nothing of their depth, so take the narrowest type that holds them.
    low, high = int(array.min()), int(array.max())
    if low >= 0 and high <= 65535:
        return array.astype(np.uint8 if high <= 255 and size != 2 else np.uint16)
    return array.astype(np.float32 if max(high, -low) <= 1 << 24 else np.float64)


def widen(samples: Array, maximum: int) -> Array:
    """Stretch samples that run to `maximum` over the whole range of uint8 or uint16."""
    dtype = np.uint8 if maximum <= 255 else np.uint16
    top = int(np.iinfo(dtype).max)
    if maximum == top:
        return samples.astype(dtype, copy=False)
    table = np.rint(np.arange(maximum + 1) * (top / maximum)).astype(dtype)
    return table.take(samples, mode="clip")
