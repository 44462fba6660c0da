"""What the samples of a TIFF page mean: colours, bands, alpha, or no data."""

from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from imgquant._types import Array
from imgquant.color import at_depth, white_level
from imgquant.errors import ImgquantError
from imgquant.imagefile import profiles
from imgquant.imagefile.notes import note_in
from imgquant.imagefile.picture import (
    Picture,
    from_array,
    is_opaque_somewhere,
    numbered,
    unmultiply,
    widen,
    with_alpha,
)
from imgquant.quality import peak_value

_CHANNELS = {
    PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.CIELAB: 3, PHOTOMETRIC.ICCLAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}  # fmt: skip
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
# A ramp such as "Fire" moves by a few levels an entry, and the colours of an indexed photo by tens.
_MAX_RAMP_STEP = 8
_FLAT_SHARE = 0.25  # A sample is alpha if so many of its pixels that are not 0 have its top value.


def check_supported(page: Any) -> None:
    if page.photometric not in _CHANNELS:
        kind = getattr(page.photometric, "name", page.photometric)
        raise ImgquantError(f"TIFF samples of the kind {kind} are not supported")


def has_doubtful_sample(page: Any) -> bool:
    """Whether there is one sample besides the colour, which may be alpha or a band.

    OpenCV writes either with no tag. GDAL and tifffile call any fourth band alpha by default.
    """
    is_ours = note_in(page.software) is not None
    if page.samplesperpixel != _CHANNELS[page.photometric] + 1 or is_ours:
        return False
    is_default = page.photometric == PHOTOMETRIC.RGB and EXTRASAMPLE.UNASSALPHA in page.extrasamples
    return is_default or not page.extrasamples


def is_alpha(page: Any, sample: Array) -> bool:
    """Whether a doubtful `sample` (H, W) behaves as alpha does."""
    if not page.extrasamples:
        return is_opaque_somewhere(sample)
    top = sample.max(initial=0, where=np.isfinite(sample))
    if np.count_nonzero(sample == top) >= _FLAT_SHARE * np.count_nonzero(sample):
        return True
    # It varies all over, which is odd for a map, or on a scale that is not that of opacity.
    is_to_scale = (
        top <= 1.5 if sample.dtype.kind == "f" else peak_value(sample) == white_level(sample.dtype)
    )
    return bool(is_to_scale and not page.is_geotiff)


def as_channels(samples: Array) -> Picture:
    """Each of `samples` (H, W, C) as a band."""
    return replace(from_array(samples, alpha=False), bands=numbered(samples.shape[2]))


def as_tagged(page: Any, samples: Array, ends_in_alpha: bool | None) -> Picture:
    """`samples` (H, W, C) as grey or RGB, or as bands if there are further ones besides alpha.

    `ends_in_alpha` settles what a doubtful sample is.
    """
    channels, count = _CHANNELS[page.photometric], samples.shape[2]
    if page.bitspersample < 8 and page.photometric != PHOTOMETRIC.PALETTE:
        samples = widen(samples, (1 << page.bitspersample) - 1)
    kinds = dict(enumerate(page.extrasamples, count - len(page.extrasamples)))
    alphas = [place for place, kind in kinds.items() if kind in _ALPHAS and ends_in_alpha is None]
    place = count - 1 if ends_in_alpha else alphas[0] if alphas else None
    alpha = None if place is None else samples[..., place]
    further = [band for band in range(channels, count) if band != place]

    color = samples[..., :channels]
    if alpha is not None and alphas and kinds[alphas[0]] == EXTRASAMPLE.ASSOCALPHA:
        color = unmultiply(color, alpha)
    color = _interpret(page, color)
    if not (np.may_share_memory(color, samples) and place in (None, count - 1)):
        opacity = None if alpha is None else at_depth(alpha, color.dtype)
        samples = with_alpha(
            np.dstack([color, samples[..., further]]) if further else color, opacity
        )
    picture = from_array(samples, alpha is not None)
    if further:
        return replace(picture, bands=numbered(color.shape[2] + len(further)))
    return picture.with_profile(page.iccprofile)


def no_data(page: Any, samples: Array) -> Array | bool:
    """Which of `samples` (H, W, C) have GDAL's no-data value; False if the file names none."""
    try:
        value = float(page.tags.valueof("GDAL_NODATA", "").replace(",", "."))
    except ValueError:
        return False
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):
            value = samples.dtype.type(value)
        # The lowest float32 is often written with too few digits to be itself.
        is_extreme = np.isfinite(value) and abs(value) > 1e38
        missing = np.isclose(samples, value, rtol=1e-5, atol=0) if is_extreme else samples == value
    else:
        missing = samples == value
    if value == 0 or samples.dtype == np.uint8:
        # Real data reaches these in single bands, as dark water does in red.
        bands = samples.shape[2] - sum(kind in _ALPHAS for kind in page.extrasamples)
        return missing[..., :bands].all(axis=2, keepdims=True)
    return missing


def without(picture: Picture, missing: Array | bool) -> Picture:
    """`picture` with `missing` (H, W, 1 or C) samples as NaN or, among integers, transparent."""
    if not np.any(missing):
        return picture
    missing, color, alpha = np.asarray(missing), picture.color, picture.alpha
    if color.dtype.kind == "f":
        color = np.where(missing[..., : color.shape[2]], np.nan, color)
        return replace(picture, pixels=with_alpha(color, alpha))
    is_data = np.asarray(~missing[..., : color.shape[2]].any(axis=2))
    opacity = color.dtype.type(white_level(color.dtype)) if alpha is None else alpha
    # A value such as 65535 must not pass for the brightest in the image.
    pixels = with_alpha(color * is_data[..., None], opacity * is_data)
    return replace(picture, pixels=pixels, alpha_is_mask=alpha is None)


def narrowed(picture: Picture) -> Picture:
    """float32 in place of float64, at half the memory."""
    with np.errstate(over="ignore"):
        narrow = picture.pixels.astype(np.float32)
    if (np.isinf(narrow) != np.isinf(picture.pixels)).any():
        raise ImgquantError("its values are beyond the range of float32")
    return replace(picture, pixels=narrow)


def _interpret(page: Any, color: Array) -> Array:
    """`color` (H, W, C) as grey or RGB."""
    kind = page.photometric
    if kind == PHOTOMETRIC.PALETTE:
        return _through_color_map(page, color)
    if kind == PHOTOMETRIC.MINISWHITE and page.dtype.kind in "bu" and page.bitspersample <= 16:
        return np.asarray((1 << max(8, page.bitspersample)) - 1 - color)
    if kind == PHOTOMETRIC.YCBCR and page.compression not in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        ycbcr = Image.frombytes("YCbCr", color.shape[1::-1], color.tobytes())
        return np.asarray(ycbcr.convert("RGB"))
    if kind not in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB):
        return color
    if color.dtype.kind == "f" or page.bitspersample > 16:
        raise ImgquantError("CMYK and Lab samples must have 8 or 16 bits")
    color = color.view(f"u{color.itemsize}")
    if kind == PHOTOMETRIC.SEPARATED:
        return profiles.cmyk_to_srgb(color, page.iccprofile)
    half = 1 << (8 * color.itemsize - 1) if kind == PHOTOMETRIC.CIELAB else 0
    return profiles.lab_to_srgb(color ^ np.array([0, half, half], color.dtype))


def _through_color_map(page: Any, indices: Array) -> Array:
    table = page.colormap.T.astype(int)
    if table.max() > 255:  # Writers widen a byte either by repeating it or by shifting it.
        table = np.rint(table / 257) if (table & 255).any() else table >> 8
    steps = np.abs(np.diff(table, axis=0)).max(axis=1)
    if page.parent.is_imagej and np.median(steps) > 0 and steps.mean() <= _MAX_RAMP_STEP:
        return indices  # They are measurements, and the table is only how ImageJ shows them.
    return table.astype(np.uint8).take(indices[..., 0], axis=0)
