"""Metadata to and from the tags of a TIFF file: plain ones, ImageJ's, OME's and GeoTIFF's."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import numpy as np

from imgquant.imagefile.exif import PER_INCH
from imgquant.imagefile.metadata import METRES_PER_UNIT, Metadata, PixelSize, Stack, length_unit

_SCALE, _TIE_POINTS, _TRANSFORMATION, _KEYS = 33550, 33922, 34264, 34735
_KEY_NUMBERS, _KEY_TEXTS, _SENSOR_MODEL = 34736, 34737, 50844
_GEO_TYPES = {
    _SCALE: "d", _TIE_POINTS: "d", _TRANSFORMATION: "d", _KEYS: "H",
    _KEY_NUMBERS: "d", _KEY_TEXTS: "s", _SENSOR_MODEL: "d",
}  # fmt: skip
_DATE, _NO_DATA = 306, 42113
_GEOGRAPHIC = 2
_METRE = 9001
# By EPSG code: the unit and how many of it. 9003 is the US survey foot.
_MAP_UNITS = {_METRE: ("m", 1), 9002: ("ft", 1), 9003: ("ft", 1 / 0.999998), 9036: ("km", 1)}
# A file that names its system by a code need not state the unit. These are UTM's zones.
_METRIC_SYSTEMS = (
    range(32601, 32661),
    range(32701, 32761),
    range(25828, 25839),
    range(26901, 26924),
)
_SECONDS = {"ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600, "hr": 3600}


def read_metadata(page: Any, series_number: int = 0) -> Metadata:
    tags = page.tags
    details = tags.valueof("ExifTag", {})
    date = details.get("DateTimeOriginal") or tags.valueof("DateTime")
    size, per_inch = _microscope_size(page, series_number), PER_INCH.get(page.resolutionunit)
    dpi = size.dpi if size else None
    if not size and per_inch and "XResolution" in tags:
        dpi = page.resolution[0] * per_inch, page.resolution[1] * per_inch
    georeference = tuple(
        (code, value if isinstance(value, str) else tuple(np.ravel(value).tolist()))
        for code in _GEO_TYPES
        if (value := tags.valueof(code)) is not None
    )
    metadata = Metadata.checked(date, details.get("OffsetTimeOriginal"), dpi)
    return replace(metadata, pixel_size=size or _ground_size(page), georeference=georeference)


def series_metadata(series: Any, number: int, is_whole_file: bool) -> Metadata:
    """For the frames of one of tifffile's series, with their axes if those are only T and Z."""
    metadata, sizes = read_metadata(series.keyframe, number), series.sizes
    stack = Stack(sizes.get("time", 1), sizes.get("depth", 1))
    if not is_whole_file or set(series.axes) - set("TZCYXS") or stack.times * stack.slices == 1:
        return metadata
    if ome := _ome_pixels(series.parent, number):
        spacing = _positive(ome.get("PhysicalSizeZ")), ome.get("PhysicalSizeZUnit", "um")
        interval = _positive(ome.get("TimeIncrement")), ome.get("TimeIncrementUnit", "s")
    else:
        imagej = series.parent.imagej_metadata or {}
        spacing = _positive(imagej.get("spacing")), imagej.get("zunit", imagej.get("unit", ""))
        interval = _positive(imagej.get("finterval")), imagej.get("tunit", "s")
    if spacing[0] and metadata.pixel_size and (unit := length_unit(str(spacing[1]))):
        ratio = METRES_PER_UNIT[unit] / METRES_PER_UNIT[metadata.pixel_size.unit]
        stack = stack._replace(spacing=spacing[0] * ratio)
    if interval[0] and interval[1] in _SECONDS:
        stack = stack._replace(interval=interval[0] * _SECONDS[interval[1]])
    return replace(metadata, stack=stack)


def page_options(metadata: Metadata, unit: str | None) -> dict[str, Any]:
    """The arguments with which tifffile writes `metadata`, in a file of this `imagej_unit`."""
    tags: list[tuple[int, str, int, Any, bool]] = [
        (
            code,
            _GEO_TYPES[code],
            len(value),
            value.encode() if isinstance(value, str) else value,
            True,
        )
        for code, value in metadata.georeference
        if code in _GEO_TYPES
    ]
    if metadata.date:
        tags.append((_DATE, "s", 0, metadata.date, True))
    if metadata.no_data is not None:
        tags.append((_NO_DATA, "s", 0, f"{metadata.no_data:g}", True))
    options: dict[str, Any] = {"extratags": tags}
    if unit and (size := metadata.pixel_size):
        ratio = METRES_PER_UNIT[unit] / METRES_PER_UNIT[size.unit]
        options |= {
            "resolution": (ratio / size.across, ratio / size.down),
            "resolutionunit": "none",
        }
    elif metadata.dpi:
        options |= {"resolution": metadata.dpi, "resolutionunit": "inch"}
    return options


def imagej_unit(metadata: Metadata) -> str | None:
    """A map's pixel size is in its georeferencing. Any other is written as ImageJ does."""
    return metadata.pixel_size.unit if metadata.pixel_size and not metadata.georeference else None


def imagej_description(metadata: Metadata, pages: int) -> str | None:
    """What ImageJ needs to know of a file's unit and axes, if there is anything."""
    unit, stack = imagej_unit(metadata), metadata.stack
    fields: dict[str, object] = {}
    if stack and stack.times * stack.slices == pages:
        fields = {"images": pages, "slices": stack.slices, "frames": stack.times}
        fields |= {"hyperstack": "true", "spacing": stack.spacing, "finterval": stack.interval}
    fields["unit"] = "inch" if unit == "in" else unit
    lines = [f"{key}={value}\n" for key, value in fields.items() if value is not None]
    return "ImageJ=1.11a\n" + "".join(lines) if lines else None


def _microscope_size(page: Any, series_number: int) -> PixelSize | None:
    if (ome := _ome_pixels(page.parent, series_number)) and "PhysicalSizeX" in ome:
        across = _positive(ome["PhysicalSizeX"])
        down = _positive(ome.get("PhysicalSizeY")) or across
        unit = ome.get("PhysicalSizeXUnit", "um")
        unit_down = ome.get("PhysicalSizeYUnit", "um") if "PhysicalSizeY" in ome else unit
        return PixelSize.checked(across, down, unit, unit_down)
    imagej = page.parent.imagej_metadata or {}
    if "unit" not in imagej or "XResolution" not in page.tags or not all(page.resolution):
        return None
    across, down = page.resolution
    return PixelSize.checked(
        1 / across, 1 / down, str(imagej["unit"]), str(imagej.get("yunit", ""))
    )


def _ome_pixels(file: Any, number: int) -> dict[str, str]:
    images = _ome_images(file.ome_metadata) if file.is_ome else []
    return images[number] if number < len(images) else {}


@lru_cache(maxsize=2)
def _ome_images(xml: str) -> list[dict[str, str]]:
    try:
        return [pixels.attrib for pixels in ElementTree.fromstring(xml).iterfind(".//{*}Pixels")]
    except ElementTree.ParseError:
        return []


def _ground_size(page: Any) -> PixelSize | None:
    """None for a map in degrees, which are no length."""
    keys = page.geotiff_tags or {}
    is_metric = any(keys.get("ProjectedCSTypeGeoKey") in codes for codes in _METRIC_SYSTEMS)
    code = keys.get("ProjLinearUnitsGeoKey", _METRE if is_metric else None)
    if code not in _MAP_UNITS or keys.get("GTModelTypeGeoKey") == _GEOGRAPHIC:
        return None
    unit, ratio = _MAP_UNITS[code]
    if matrix := page.tags.valueof(_TRANSFORMATION):
        across, down = math.hypot(matrix[0], matrix[4]), math.hypot(matrix[1], matrix[5])
    else:
        across, down = page.tags.valueof(_SCALE, (0, 0))[:2]
    return PixelSize.checked(abs(across) * ratio, abs(down) * ratio, unit)


def _positive(text: Any) -> float:
    """0 if `text` is not a positive number."""
    try:
        return float(text) if 0 < float(text) < math.inf else 0.0
    except (TypeError, ValueError):
        return 0.0
