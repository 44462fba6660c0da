"""An input as `shrink` sees it: frames of 8-bit RGBA, and what must be kept beside them."""

import zlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._types import Array
from imgquant.color import at_depth, check_unit_range
from imgquant.errors import ImgquantError
from imgquant.imagefile.animation import Timing, read_timing
from imgquant.imagefile.metadata import Metadata
from imgquant.imagefile.picture import MAX_PIXELS, Picture, strips
from imgquant.imagefile.read import open_frames
from imgquant.webimage.space import CLEAR

# Keeping a profile keeps the colours that sRGB lacks. Beyond this, it is not worth its bytes.
_MAX_PROFILE_BYTES = 4000
_MAX_ANIMATED_PIXELS = MAX_PIXELS // 2  # All the frames are held at once, and twice over.


@dataclass(frozen=True)
class Original:
    """`frames` (F, H, W) are packed colours, in the space of `profile`; None means sRGB."""

    frames: Array
    profile: bytes | None
    metadata: Metadata
    timing: Timing | None = None

    @classmethod
    def of_picture(cls, picture: Picture, keeps_profile: bool = True) -> Self:
        if picture.is_bands:
            raise ImgquantError(f"its {len(picture.bands)} bands are not colours")
        if not (keeps_profile and _has_useful_profile(picture)):
            picture = picture.in_srgb()
        check_unit_range(picture.pixels)
        pixels = np.atleast_3d(picture.pixels)
        frames = np.empty((1, *pixels.shape[:2]), np.uint32)
        for rows in strips(*pixels.shape[:2]):
            strip = pixels[rows]
            if strip.dtype.kind == "f":
                strip = np.nan_to_num(strip)
            strip = np.require(at_depth(strip, np.uint8), requirements=["C", "W"])
            _pack(strip.reshape(-1, strip.shape[2]), frames[0, rows].reshape(-1))
        return cls(frames, picture.profile, picture.metadata)

    @classmethod
    def of_file(cls, data: bytes, keeps_profile: bool) -> Self:
        with open_frames(data) as pictures:
            if len(pictures) > 1 and len(pictures) * pictures.most_pixels > _MAX_ANIMATED_PIXELS:
                raise ImgquantError(
                    f"its frames have over {_MAX_ANIMATED_PIXELS:,} pixels in all, the limit"
                )
            each = [cls.of_picture(picture, keeps_profile) for picture in pictures]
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
def _pack(samples: Array, packed: Array) -> None:
    """From `samples` (n, C) of grey or RGB, with or without alpha."""
    channels = samples.shape[1]
    step = 1 if channels >= 3 else 0
    for i in range(len(packed)):
        alpha = 255 if channels % 2 else samples[i, channels - 1]
        color = samples[i, 0] | (samples[i, step] << 8) | (samples[i, 2 * step] << 16)
        packed[i] = color | (alpha << 24) if alpha else CLEAR
