"""An image in memory, with the little metadata that outputs keep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from imgquant._types import Array
from imgquant.color import as_dtype, white_level
from imgquant.errors import ImgquantError
from imgquant.imagefile.metadata import Metadata as Metadata
from imgquant.imagefile.profiles import describes, to_srgb

MAX_PIXELS = 500_000_000
MAX_BANDS = 1024
CAMERA_RAW = "this is a camera raw file: develop it to TIFF or JPEG first"
_MAX_SAMPLES = 4 * MAX_PIXELS


@dataclass(frozen=True)
class Picture:
    """Upright pixels, and what they mean. Where a file has no data, alpha is 0 or a float is NaN.

    Attributes:
        pixels: (H, W) grey, or (H, W, C): grey, RGB or bands, and then perhaps alpha; uint8,
            uint16 or float.
        profile: The ICC profile of the values; None means sRGB.
        bands: For measurements that are not colours, each one's number in the input, from 1.
        alpha_is_mask: Whether alpha only marks where there is data, and was no channel of the file.
    """

    pixels: Array
    profile: bytes | None = None
    metadata: Metadata = field(default_factory=Metadata)
    bands: tuple[int, ...] = ()
    alpha_is_mask: bool = False

    @property
    def is_bands(self) -> bool:
        """Whether `color` is neither grey nor RGB."""
        return len(self.bands) > 1

    @property
    def color(self) -> Array:
        """(H, W, C) grey, RGB or bands, a view."""
        planes = np.atleast_3d(self.pixels)
        return planes[..., : len(self.bands) or (1 if planes.shape[2] < 3 else 3)]

    @property
    def alpha(self) -> Array | None:
        """(H, W), a view."""
        has_alpha = np.atleast_3d(self.pixels).shape[2] > self.color.shape[2]
        return self.pixels[..., -1] if has_alpha else None

    def with_bands(self, numbers: Sequence[int]) -> Self:
        """Only these channels, counted from 1. Alpha stays, unless it is asked for as a band."""
        own = list(self.bands or range(1, self.color.shape[2] + 1))
        if list(numbers) == own:
            return self
        alpha, planes = self.alpha, np.atleast_3d(self.pixels)
        if alpha is not None and not self.alpha_is_mask and max(own) + 1 in numbers:
            own, alpha = [*own, max(own) + 1], None
        if missing := [number for number in numbers if number not in own]:
            raise ImgquantError(f"there is no band {missing[0]}: the image has {len(own)}")
        chosen = [own.index(number) for number in numbers] + ([] if alpha is None else [-1])
        pixels = with_alpha(planes.take(chosen, axis=2), None)
        return replace(self, pixels=pixels, profile=None, bands=tuple(numbers))

    def with_profile(self, profile: bytes | None) -> Self:
        """With `profile`, if that is meant for its channels."""
        return replace(self, profile=profile if describes(profile, self.color.shape[2]) else None)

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
            metadata = metadata.transposed()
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
    if pixels.flags.c_contiguous or pixels.ndim == 2 or pixels.shape[2] > 8:
        return np.ascontiguousarray(pixels)
    result = np.empty(pixels.shape, pixels.dtype)
    for top in range(0, len(pixels), 32):
        for channel in range(pixels.shape[2]):
            result[top : top + 32, :, channel] = pixels[top : top + 32, :, channel]
    return result


def with_alpha(color: Array, alpha: Array | None) -> Array:
    """Join `color` (H, W, C) and `alpha` (H, W) into the shape of `Picture.pixels`."""
    if alpha is not None:
        return np.dstack([color, alpha])
    return color[..., 0] if color.shape[2] == 1 else color


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width * height > limit:
        raise ImgquantError(f"{width:,} × {height:,} pixels is over the limit of {limit:,} pixels")


def check_bands(width: int, height: int, bands: int) -> None:
    check_size(width, height)
    if bands > MAX_BANDS:
        raise ImgquantError(f"{bands:,} bands is over the limit of {MAX_BANDS:,}")
    if width * height * bands > _MAX_SAMPLES:
        raise ImgquantError(
            f"{width:,} × {height:,} pixels in {bands} bands is over the limit of "
            f"{_MAX_SAMPLES:,} values"
        )


def numbered(count: int) -> tuple[int, ...]:
    """`Picture.bands` for so many bands."""
    return tuple(range(1, count + 1))


def bands_in(pixels: Array, alpha: bool | None = None) -> tuple[int, ...]:
    """`Picture.bands` for `pixels` (H, W[, C]), with `alpha` as for `from_array`."""
    channels = np.atleast_3d(pixels).shape[2]
    count = channels - (channels in (2, 4) if alpha is None else alpha)
    return () if count in (1, 3) else numbered(count)


def is_opaque_somewhere(channel: Array) -> bool:
    """Whether `channel` (H, W) could be alpha. Resizing leaves floats a little off 1."""
    if channel.dtype.kind == "f":
        return bool(0.999 <= channel.max(initial=0, where=np.isfinite(channel)) <= 1.5)
    return bool(channel.max() == white_level(channel.dtype))


def from_array(array: Array, alpha: bool | None = None) -> Picture:
    """Accept any array that has one clear meaning as an image.

    `alpha` says whether the last channel is alpha. By default that of two or four is.
    """
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim not in (2, 3):
        raise ImgquantError(f"an image has the shape (H, W) or (H, W, C), not {array.shape}")
    if array.size == 0:
        raise ImgquantError(f"the image has no pixels: its shape is {array.shape}")
    height, width, channels = np.atleast_3d(array).shape
    check_bands(width, height, channels)
    if alpha and channels == 1:
        raise ImgquantError("alpha=True needs a channel besides alpha, but the image has only one")
    return Picture(contiguous(_as_samples(array)), bands=bands_in(array, alpha))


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
    is_bytes = low >= 0 and high <= 255 and size != 2
    return array.astype(np.uint8 if is_bytes else narrowest_type(low, high))


def narrowest_type(low: int, high: int) -> type:
    """Of uint16, float32 and float64, the first that holds these integers exactly."""
    if low >= 0 and high <= 65535:
        return np.uint16
    return np.float32 if max(high, -low) <= 1 << 24 else np.float64


def unmultiply(color: Array, alpha: Array) -> Array:
    """Straight colours from `color` (H, W, C) that has been multiplied by `alpha` (H, W)."""
    straight = color / np.where(alpha > 0, alpha, 1)[..., None]
    return as_dtype(straight * white_level(color.dtype), color.dtype)


def widen(samples: Array, maximum: int) -> Array:
    """Stretch samples that run to `maximum` over the whole range of uint8 or uint16."""
    dtype = np.uint8 if maximum <= 255 else np.uint16
    top = int(np.iinfo(dtype).max)
    if maximum == top:
        return samples.astype(dtype, copy=False)
    table = np.rint(np.arange(maximum + 1) * (top / maximum)).astype(dtype)
    return table.take(samples, mode="clip")
