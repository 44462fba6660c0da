"""Encoding pictures as the pages of a TIFF file."""

import io
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import tifffile

from imgquant.imagefile import tifftags
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.tiff import workers

_CLASSIC_TIFF_BYTES = 4_000_000_000  # Beyond this, offsets may not fit in 32 bits.


def encode(pictures: Iterable[Picture], count: int, software: str) -> bytes:
    pictures = iter(pictures)
    first = next(pictures)
    unit = tifftags.imagej_unit(first.metadata)
    description = tifftags.imagej_description(first.metadata, count)
    stream = io.BytesIO()
    layouts: set[object] = set()
    is_big = count * first.pixels.nbytes > _CLASSIC_TIFF_BYTES
    with tifffile.TiffWriter(stream, bigtiff=is_big) as writer:
        for picture in chain([first], pictures):
            writer.write(
                picture.pixels,
                description=None if layouts else description,
                software=software,
                **_page_options(picture, unit),
            )
            layouts.add((picture.pixels.shape, picture.pixels.dtype))
    if description and len(layouts) > 1:
        # Pages that differ, as when only some have pixels left out, make no array with axes.
        stream.seek(0)
        tifffile.tiffcomment(stream, tifftags.imagej_description(first.metadata, 0) or "")
    return stream.getvalue()


def _page_options(picture: Picture, unit: str | None) -> dict[str, Any]:
    channels, metadata = picture.color.shape[2], picture.metadata
    is_rgb = channels == 3 and not picture.is_bands
    extra = ["unspecified"] * (0 if is_rgb else channels - 1)
    extra += [] if picture.alpha is None else ["unassalpha"]
    if metadata.georeference and picture.pixels.dtype.kind == "f":
        metadata = replace(metadata, no_data=np.nan)
    return {
        "photometric": "rgb" if is_rgb else "minisblack",
        "planarconfig": "contig" if picture.pixels.ndim == 3 else None,
        "extrasamples": extra or None,
        "compression": "zlib",
        "compressionargs": {"level": 3},
        "iccprofile": picture.profile,
        "metadata": None,
        "maxworkers": workers(),
        **tifftags.page_options(metadata, unit),
    }
