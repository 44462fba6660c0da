"""Sizes in real units."""

from dataclasses import replace

from imgquant.imagefile.metadata import Metadata, PixelSize
from imgquant.options.measuring import parse_scale

UNCALIBRATED = PixelSize(1, 1, "px")


def with_scale(metadata: Metadata, scale: str | None) -> Metadata:
    """`metadata`, with a `scale` such as "0.25um" or "600dpi" in place of its own pixel size."""
    if scale is None:
        return metadata
    return replace(metadata, pixel_size=PixelSize(*parse_scale(scale)))


def area_columns(pixels: int, pixel_size: PixelSize | None) -> dict[str, float | str]:
    """The `area` of so many pixels, in the square of its `unit`."""
    across, down, unit = pixel_size or UNCALIBRATED
    return {"area": pixels * (across * down), "unit": unit}
