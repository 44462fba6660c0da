"""Frames of a TIFF file, at full depth and in any layout."""

from functools import partial
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile import profiles
from imgquant.imagefile.picture import Frame, Metadata, Picture, check_size, widen, with_alpha
from imgquant.imagefile.pillow import read_metadata, tagged

_CHANNELS = {
    PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.CIELAB: 3, PHOTOMETRIC.ICCLAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}  # fmt: skip
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_IMAGEJ_UNITS_PER_INCH = {
    "nm": 25.4e6, "micron": 25_400, "um": 25_400, "\\u00B5m": 25_400, "mm": 25.4, "cm": 2.54,
}  # fmt: skip


def open_frames(stream: BinaryIO) -> list[Frame]:
    """A loader for each page, thumbnails and masks aside."""
    file = tifffile.TiffFile(stream)
    pages = [page.aspage() for page in file.pages]
    last = pages[-1]
    stream.seek(file.pages.next_page_offset or 0)
    if any(stream.read(file.tiff.offsetsize)) and last.index == len(pages) - 1:
        raise ImgquantError("the file is truncated: some of its pages are missing")
    loaders: list[Frame] = []
    for page in [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]:
        check_size(page.imagewidth, page.imagelength * page.imagedepth)
        if page.photometric not in _CHANNELS:
            kind = getattr(page.photometric, "name", page.photometric)
            raise ImgquantError(f"TIFF samples of the kind {kind} are not supported")
        if _is_multichannel(page):
            raise ImgquantError(
                f"it has {page.samplesperpixel} channels that are not colours; "
                "save them as pages, or as RGB"
            )
        size = page.imagewidth, page.imagelength
        loaders += [Frame(*size, partial(_load, page, depth)) for depth in range(page.imagedepth)]
    return loaders


def _is_multichannel(page: Any) -> bool:
    extra = [kind for kind in page.extrasamples if kind not in _ALPHAS]
    return _CHANNELS[page.photometric] == 1 and bool(extra) and page.samplesperpixel != 3


def _load(page: Any, depth: int) -> Picture:
    planes = page.asarray(squeeze=False)[:, depth]  # (separate samples, H, W, interleaved samples)
    samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
    channels = 3 if samples.shape[2] == 3 else _CHANNELS[page.photometric]
    if page.photometric == PHOTOMETRIC.PALETTE:
        table = page.colormap.T
        table = np.rint(table / 257) if table.max() > 255 else table
        samples = table.astype(np.uint8).take(samples[..., 0], axis=0)
        return _finish(page, samples)
    if samples.dtype.kind in "bu" and page.bitspersample < 8:
        samples = widen(samples, (1 << page.bitspersample) - 1)

    color, alpha = samples[..., :channels], None
    for index, kind in enumerate(page.extrasamples):
        if kind in _ALPHAS and alpha is None:
            alpha = samples[..., samples.shape[2] - len(page.extrasamples) + index]
            color = _unmultiply(color, alpha) if kind == EXTRASAMPLE.ASSOCALPHA else color
    color = _interpret(page, color)
    if (
        alpha is not None
        and samples.shape[2] == channels + 1
        and np.may_share_memory(color, samples)
    ):
        return _finish(page, samples)  # Nothing has changed, and joining the parts would copy them.
    return _finish(page, with_alpha(color, alpha))


def _interpret(page: Any, color: Array) -> Array:
    """`color` (H, W, C) as grey or RGB."""
    kind = page.photometric
    if kind == PHOTOMETRIC.MINISWHITE and color.dtype.kind == "u":
        return np.asarray((1 << max(8, page.bitspersample)) - 1 - color)
    if kind == PHOTOMETRIC.YCBCR and page.compression not in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
        ycbcr = Image.frombytes("YCbCr", color.shape[1::-1], color.tobytes())
        return np.asarray(ycbcr.convert("RGB"))
    if kind not in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB):
        return color
    if color.dtype.kind == "f" or color.itemsize > 2:
        raise ImgquantError("CMYK and Lab samples must have 8 or 16 bits")
    color = color.view(f"u{color.itemsize}")
    if kind == PHOTOMETRIC.SEPARATED:
        return profiles.cmyk_to_srgb(color, page.iccprofile)
    half = 1 << 8 * color.itemsize - 1 if kind == PHOTOMETRIC.CIELAB else 0
    return profiles.lab_to_srgb(color ^ np.array([0, half, half], color.dtype))


def _unmultiply(color: Array, alpha: Array) -> Array:
    straight = color / np.where(alpha > 0, alpha, 1)[..., None]
    if color.dtype.kind != "f":
        top = np.iinfo(color.dtype).max
        straight = np.rint(straight * top).clip(0, top)
    return np.asarray(straight.astype(color.dtype))


def _finish(page: Any, pixels: Array) -> Picture:
    if pixels.dtype == np.float64:
        with np.errstate(over="ignore"):
            narrow = pixels.astype(np.float32)
        if (np.isinf(narrow) != np.isinf(pixels)).any():
            raise ImgquantError("its values are beyond the range of float32")
        pixels = narrow
    picture = tagged(pixels, page.iccprofile, _metadata(page))
    return picture.turned(page.tags.valueof("Orientation"))


def _metadata(page: Any) -> Metadata:
    exif, tags = Image.Exif(), ExifTags.Base
    details = page.tags.valueof("ExifTag", {})
    exif[tags.DateTime] = details.get("DateTimeOriginal") or page.tags.valueof("DateTime")
    imagej_unit = (page.parent.imagej_metadata or {}).get("unit", "")
    per_inch = _IMAGEJ_UNITS_PER_INCH.get(imagej_unit) or {2: 1, 3: 2.54}.get(page.resolutionunit)
    if per_inch is None or "XResolution" not in page.tags:
        return read_metadata(exif)
    return read_metadata(exif, [per_unit * per_inch for per_unit in page.resolution])
