"""Frames of a TIFF file: which of its pages and planes make each picture."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile import jpeg, tiffsamples, tifftags
from imgquant.imagefile.metadata import Metadata
from imgquant.imagefile.picture import (
    CAMERA_RAW,
    Frame,
    Picture,
    check_bands,
    narrowest_type,
)

# What tifffile remarks on is either harmless or refused here, in one line.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_PICTURE_AXES = "YXCS"  # Rows, columns, channels and samples. Any other axis runs over frames.
_SLIDE_EXTRAS = ("Thumbnail", "Label", "Macro")
_TRUNCATED = "the file is truncated: some of its pages are missing"


class _Plane(NamedTuple):
    """A frame as it is stored.

    Attributes:
        page: The page whose tags describe it.
        shape, read: Of its samples, (H, W, C).
        is_channels: Whether those are a C axis, which are bands whatever the page calls them.
        mask: The page that says where there is data.
    """

    page: Any
    shape: tuple[int, int, int]
    read: Callable[[], Array]
    metadata: Callable[[], Metadata]
    is_channels: bool = False
    mask: Any = None


def workers() -> int | None:
    """For tifffile, whose thread pools cannot start once the main script has ended."""
    return None if threading.main_thread().is_alive() else 1


def open_frames(stream: BinaryIO) -> list[Frame]:
    """A loader for each page, slice or time. Thumbnails and masks are no frames."""
    file = tifffile.TiffFile(stream)
    _check_not_raw(file)
    last = file.pages[-1]
    stream.seek(file.pages.next_page_offset or 0)
    if any(stream.read(file.tiff.offsetsize)) and last.index == len(file.pages) - 1:
        raise ImgquantError(_TRUNCATED)
    planes = _planes_of_series(file) or list(_planes_of_pages(file))
    for plane in planes:
        check_bands(plane.shape[1], plane.shape[0], plane.shape[2])
        tiffsamples.check_supported(plane.page)

    held: dict[int, Array] = {}

    def read(plane: _Plane) -> Array:
        """For the questions below. Loading the same frame next then needs no second decoding."""
        held.clear()
        return held.setdefault(id(plane), plane.read())

    @cache
    def integer_type() -> type:
        """Signed and wide integers say nothing of their depth, so all the frames decide."""
        wide = (read(plane) for plane in planes if _is_wide(plane.page.dtype))
        lows, highs = zip(*((int(part.min()), int(part.max())) for part in wide), strict=True)
        return narrowest_type(min(lows), max(highs))

    @cache
    def ends_in_alpha() -> bool:
        doubtful = (plane for plane in planes if tiffsamples.has_doubtful_sample(plane.page))
        return any(tiffsamples.is_alpha(plane.page, read(plane)[..., -1]) for plane in doubtful)

    def load(plane: _Plane) -> Picture:
        page = plane.page
        is_alpha = ends_in_alpha() if tiffsamples.has_doubtful_sample(page) else None
        is_lab = page.photometric == PHOTOMETRIC.CIELAB
        dtype = integer_type() if _is_wide(page.dtype) and not is_lab else page.dtype
        samples = held.pop(id(plane)) if id(plane) in held else plane.read()
        missing = tiffsamples.no_data(page, samples)
        if plane.mask is not None:
            missing = (_decode(plane.mask).reshape(samples.shape[:2]) == 0)[..., None] | missing
        samples = samples.astype(dtype, copy=False)
        if plane.is_channels:
            picture = tiffsamples.as_channels(samples)
        else:
            picture = tiffsamples.as_tagged(page, samples, is_alpha)
        picture = tiffsamples.without(picture, missing)
        if page.dtype == np.float64:
            picture = tiffsamples.narrowed(picture)
        picture = replace(picture, metadata=plane.metadata())
        # Map programs go by the georeferencing alone.
        is_map = picture.metadata.georeference
        return picture if is_map else picture.turned(page.tags.valueof("Orientation"))

    return [Frame(plane.shape[1], plane.shape[0], partial(load, plane)) for plane in planes]


def _is_wide(dtype: Any) -> bool:
    return bool(dtype.kind == "i" or (dtype.kind == "u" and dtype.itemsize > 2))


def _check_not_raw(file: Any) -> None:
    first = file.pages.first
    kinds = [page.photometric for page in _with_children(first)]
    if "DNGVersion" in first.tags or {PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW} & set(kinds):
        raise ImgquantError(CAMERA_RAW)


def _with_children(page: Any) -> list[Any]:
    return [page, *(child.aspage() for child in page.pages or ())]


def _planes_of_pages(file: Any) -> Iterator[_Plane]:
    """Each page as its own tags describe it, as in a scanned document."""
    images: list[Any] = []
    masks = {}
    for top in file.pages:
        top = top.aspage()
        for page in _with_children(top):
            if page.is_mask and images and page.shaped[2:4] == images[-1].shaped[2:4]:
                masks[len(images) - 1] = page
            elif not (page.is_reduced or page.is_mask) and (page is top or top.is_reduced):
                images.append(page)
    for number, page in enumerate(images or [file.pages.first]):
        shape = page.imagelength, page.imagewidth, page.samplesperpixel
        check_bands(shape[1], shape[0] * page.imagedepth, shape[2])
        metadata = partial(tifftags.read_metadata, page)
        for depth in range(page.imagedepth):
            yield _Plane(
                page, shape, partial(_read_page, page, depth), metadata, mask=masks.get(number)
            )


def _read_page(page: Any, depth: int) -> Array:
    planes = _decode(page)[:, depth]  # (separate samples, H, W, interleaved samples)
    return planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)


def _decode(page: Any) -> Array:
    key = page.keyframe
    if key.compression == COMPRESSION.JPEG and key.jpegheader is None:
        # tifffile's decoder goes on in grey when the data runs out.
        tables = key.jpegtables[:-2] if key.jpegtables else b"\xff\xd8"
        for data, _ in page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts):
            if data:
                jpeg.check_whole(tables + data[2:])
    return page.asarray(squeeze=False, maxworkers=workers()).reshape(key.shaped)


def _planes_of_series(file: Any) -> list[_Plane]:
    """The frames along the axes that ImageJ, OME and the like name; none if there are no names."""
    imagej = file.imagej_metadata
    if imagej is not None and not imagej.keys() & {"images", "channels", "slices", "frames"}:
        return []
    if not file.flags - {"uniform", "geotiff", "gdal"}:
        return []
    named = [
        series
        for series in file.series
        if not (series.keyframe.is_reduced or series.keyframe.is_mask)
        and series.name not in _SLIDE_EXTRAS
    ]
    if imagej and not file.is_ome and imagej.get("images", 1) > 1 and named[0].kind != "imagej":
        raise ImgquantError(_TRUNCATED)
    if not any(map(_says_more_than_its_pages, named)):
        return []
    if any(page is None or page.parent is not file for series in named for page in series.pages):
        return []  # One file of a set, whose others are inputs in their own right.
    planes: list[_Plane] = []
    for number, series in enumerate(named):
        metadata = cache(partial(tifftags.series_metadata, series, number, len(named) == 1))
        planes += _series_planes(series, metadata)
    return _with_masks(file, planes) if file.pages[-1].aspage().is_mask else planes


def _with_masks(file: Any, planes: list[_Plane]) -> list[_Plane]:
    """The mask pages that follow a series: one for each of its `planes`, or one for all."""
    pages = (page.aspage() for page in file.pages)
    masks = [page for page in pages if page.is_mask and not page.is_reduced]
    masks *= len(planes) if len(masks) == 1 else 1
    if [mask.shaped[2:4] for mask in masks] != [plane.shape[:2] for plane in planes]:
        raise ImgquantError("its mask pages do not match its frames in number or in size")
    return [plane._replace(mask=mask) for plane, mask in zip(planes, masks, strict=True)]


def _says_more_than_its_pages(series: Any) -> bool:
    if series.kind == "shaped":  # An array that tifffile saved.
        return series.is_truncated or bool(set(_axes(series)) & set("CZT"))
    return series.kind not in ("generic", "uniform")


def _axes(series: Any) -> str:
    """tifffile saves an array (H, W, 6) as H pages of 6 columns, which nobody means."""
    if series.kind == "shaped" and series.axes == "QYX":
        *size, last = series.shape
        if last <= 32 and min(size) >= 4 * last:
            return "YXC"
    return str(series.axes)


def _series_planes(series: Any, metadata: Callable[[], Metadata]) -> Iterator[_Plane]:
    axes, sizes = _axes(series), dict(zip(_axes(series), series.shape, strict=True))
    shape = sizes["Y"], sizes["X"], sizes.get("C", 1) * sizes.get("S", 1)
    # Frames go through the slices of each time in turn, in whatever order they are stored.
    outer = [place for place, axis in enumerate(axes) if axis not in _PICTURE_AXES]
    outer.sort(key=lambda place: axes[place] == "Z")
    for position in np.ndindex(*(series.shape[place] for place in outer)):
        chosen = dict(zip(outer, position, strict=True))
        selection = tuple(chosen.get(place, slice(None)) for place in range(len(axes)))
        read = partial(_read_selection, series, selection, shape)
        yield _Plane(series.keyframe, shape, read, metadata, sizes.get("C", 1) > 1)


def _read_selection(series: Any, selection: tuple[Any, ...], shape: tuple[int, ...]) -> Array:
    """`series.asarray()[selection]` as (H, W, C), from only the pages that hold it."""
    whole, page_size = series.shape, series.keyframe.size
    split = next(at for at in range(len(whole)) if math.prod(whole[at:]) == page_size)
    numbers = np.arange(math.prod(whole[:split])).reshape(whole[:split])[selection[:split]]
    block = np.empty((*numbers.shape, *whole[split:]), series.dtype)
    for place, number in np.ndenumerate(numbers):
        block[place] = _read_numbered(series, int(number)).reshape(whole[split:])
    block = block[(..., *selection[split:])]
    kept = [axis for axis in _axes(series) if axis in _PICTURE_AXES]
    return block.transpose([kept.index(a) for a in _PICTURE_AXES if a in kept]).reshape(shape)


def _read_numbered(series: Any, number: int) -> Array:
    if not series.is_truncated:
        return _decode(series[number])
    # Only the first page has a directory, as in ImageJ's stacks of over 4 GB.
    file, page = series.parent, series.keyframe
    start = series.dataoffset + number * page.nbytes
    if start + page.nbytes > file.filehandle.size:
        raise ImgquantError(_TRUNCATED)
    file.filehandle.seek(start)
    return file.filehandle.read_array(file.byteorder + page.dtype.char, page.size)
