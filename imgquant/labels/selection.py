"""Which pixels and bands count."""

from dataclasses import replace
from functools import reduce

import numpy as np

from imgquant._types import Array
from imgquant.color import check_unit_range, parse_color, white_level
from imgquant.errors import ImgquantError, NoPixelsError
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_shown
from imgquant.labels.units import with_scale
from imgquant.options.labelling import Selection
from imgquant.quality import extent, peak_value


def working_picture(picture: Picture, options: Selection) -> Picture:
    """What is labelled: in sRGB, at its scale, with the chosen bands. Harmless to repeat."""
    picture = replace(picture.in_srgb(), metadata=with_scale(picture.metadata, options.scale))
    return picture.with_bands(options.bands) if options.bands else picture


def counted_pixels(picture: Picture, mask: ImageLike | None, options: Selection) -> Array | None:
    """(H, W) bool: not transparent, masked, ground, ignored or NaN. None means every pixel."""
    color = picture.color
    tests = []
    if picture.alpha is not None:
        tests.append(picture.alpha > 0)
    if color.dtype.kind == "f" and not np.isfinite(extent(color)).all():
        tests += [np.isfinite(color[..., channel]) for channel in range(color.shape[2])]
    if mask is not None:
        tests.append(_inside(as_shown(mask), color.shape[:2]))
    if options.background and not _is_cut_out(picture):
        # Before colours are ignored, or the specimen's own edge would be taken for the border.
        tests.append(~_ground(color, reduce(np.logical_and, tests) if tests else None))
    for ignored in options.ignore:
        check_unit_range(color)
        if picture.is_bands and len(set(parse_color(ignored))) > 1:
            raise ImgquantError(
                f"bands have no colours, so {ignored} cannot be ignored: use a mask"
            )
        tests.append(_differs(color, parse_color(ignored), options.tolerance))
    if not tests or (counted := reduce(np.logical_and, tests)).all():
        return None
    if not counted.any():
        raise NoPixelsError("no pixel is left: all are transparent, masked, ground, ignored or NaN")
    return counted


def _is_cut_out(picture: Picture) -> bool:
    """Whether the ground is gone already, so that a plain specimen would be taken for it."""
    if (alpha := picture.alpha) is None or picture.alpha_is_mask:
        return False
    rim = np.concatenate([alpha[0], alpha[-1], alpha[:, 0], alpha[:, -1]])
    return bool(np.mean(rim == 0) > 0.5)


def _ground(color: Array, counted: Array | None) -> Array:
    from imgquant.labels.background import find_ground  # Most runs need none of its kernels.

    if counted is not None and not counted.any():
        return counted
    if (ground := find_ground(color, counted)) is None:
        raise ImgquantError("no plain ground reaches the border: omit background, or give a mask")
    return ground


def _inside(mask: Picture, size: tuple[int, ...]) -> Array:
    """A cut-out keeps what is opaque; any other mask keeps what is not black."""
    if mask.pixels.shape[:2] != size:
        height, width = mask.pixels.shape[:2]
        raise ImgquantError(f"the mask is {width}×{height}, but the image is {size[1]}×{size[0]}")
    if mask.alpha is not None and not mask.alpha.all():
        return mask.alpha > 0
    levels = reduce(np.maximum, np.moveaxis(mask.color, 2, 0))
    # Black and white that JPEG or a soft brush has blurred is split halfway, unlike a label image.
    white = white_level(levels.dtype)
    return levels > (white / 2 if levels.max() == white and white != 1 else 0)


def _differs(color: Array, target: tuple[int, int, int], tolerance: float) -> Array:
    scale = (1 if color.dtype.kind == "f" else peak_value(color)) / 255
    reach = (tolerance + 0.499) * scale  # All that rounds to within the tolerance at 8 bits.
    differs = np.zeros(color.shape[:2], bool)
    for channel in range(max(3, color.shape[2])):
        plane, value = color[..., channel % color.shape[2]], target[channel % 3]
        low, high = value * scale - reach, value * scale + reach
        if color.dtype.kind != "f":
            # Within the type's range, since NumPy 2.0 can crash on a comparison beyond it.
            low, high = max(0, int(np.ceil(low))), min(int(high), white_level(color.dtype))
        differs |= plane < low
        differs |= plane > high
    return differs
