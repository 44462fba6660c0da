"""An input as `shrink` sees it: frames of 8-bit RGBA, and what must be kept beside them."""

import zlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.color import at_depth, check_unit_range, white_level
from imgquant.errors import ImgquantError
from imgquant.imagefile import png
from imgquant.imagefile.animation import Timing, read_timing
from imgquant.imagefile.display import to_display
from imgquant.imagefile.metadata import Metadata
from imgquant.imagefile.picture import MAX_PIXELS, Picture
from imgquant.imagefile.read import open_frames
from imgquant.quality import peak_value
from imgquant.webimage.space import CLEAR, OPAQUE

# Keeping a profile keeps the colours that sRGB lacks. Beyond this, it is not worth its bytes.
_MAX_PROFILE_BYTES = 4000
_PIXELS_PER_TASK = 1 << 19
_MAX_ANIMATED_PIXELS = MAX_PIXELS // 2  # All the frames are held at once, and twice over.


@dataclass(frozen=True)
class Original:
    """`frames` (F, H, W) are packed colours, in the space of `profile`; None means sRGB."""

    frames: Array
    profile: bytes | None
    metadata: Metadata
    timing: Timing | None = None

    @classmethod
    def of_picture(cls, picture: Picture, keeps_profile: bool = True, is_png: bool = False) -> Self:
        """Dim 16-bit data is shown in its own range, but a PNG stays as a browser shows it."""
        if picture.is_bands:
            raise ImgquantError(f"its {len(picture.bands)} bands are not colours")
        if not (keeps_profile and _has_useful_profile(picture)):
            picture = picture.in_srgb()
        check_unit_range(picture.pixels)
        pixels = np.atleast_3d(picture.pixels)
        is_dim = pixels.dtype == np.uint16 and peak_value(picture.color) < white_level(np.uint16)
        span = (0, 1) if pixels.dtype.kind == "f" else None
        if span or (is_dim and not is_png):
            pixels = to_display(picture, span)  # In which NaN is transparent.
        frames = np.empty((1, *pixels.shape[:2]), np.uint32)

        def convert(start: int, stop: int) -> None:
            strip = at_depth(pixels[start:stop], np.uint8)
            samples = np.require(strip, requirements=["C", "W"]).reshape(-1)
            _pack(samples, strip.shape[2], frames[0, start:stop].reshape(-1))

        map_chunks(convert, len(pixels), _PIXELS_PER_TASK // pixels.shape[1] + 1)
        return cls(frames, picture.profile, picture.metadata)

    @classmethod
    def of_file(cls, data: bytes, keeps_profile: bool) -> Self:
        with open_frames(data) as pictures:
            if len(pictures) > 1 and len(pictures) * pictures.most_pixels > _MAX_ANIMATED_PIXELS:
                raise ImgquantError(
                    f"its frames have over {_MAX_ANIMATED_PIXELS:,} pixels in all, the limit"
                )
            is_png = data.startswith(png.MAGIC)
            each = [cls.of_picture(picture, keeps_profile, is_png) for picture in pictures]
        if len(each) == 1:
            return each[0]
        timing = read_timing(data)
        if len(timing.delays) != len(each) or len({one.frames.shape for one in each}) > 1:
            raise ImgquantError("the animation is damaged: its frames do not agree")
        return replace(each[0], frames=np.vstack([one.frames for one in each]), timing=timing)


def _has_useful_profile(picture: Picture) -> bool:
    """Deep samples may be linear, which 8 bits cannot hold, and a palette needs an RGB profile."""
    if not picture.profile or picture.color.dtype != np.uint8 or picture.color.shape[2] != 3:
        return False
    corner = replace(picture, pixels=picture.pixels[:1, :1])
    is_srgb = corner.in_srgb().pixels is corner.pixels
    return not is_srgb and len(zlib.compress(picture.profile)) <= _MAX_PROFILE_BYTES


@kernel
def _pack(samples: Array, channels: int, packed: Array) -> None:
    """From flat `samples` of grey or RGB, with or without alpha."""
    if channels == 3:  # The usual case, in a loop that vectorises.
        for i in range(len(packed)):
            red, green, blue = samples[u(3 * i)], samples[u(3 * i + 1)], samples[u(3 * i + 2)]
            packed[i] = red | (green << 8) | (blue << 16) | OPAQUE
        return
    step = 1 if channels == 4 else 0
    for i in range(len(packed)):
        at = i * channels
        alpha = 255 if channels == 1 else samples[u(at + channels - 1)]
        color = samples[u(at)] | (samples[u(at + step)] << 8) | (samples[u(at + 2 * step)] << 16)
        packed[i] = color | (alpha << 24) if alpha else CLEAR
