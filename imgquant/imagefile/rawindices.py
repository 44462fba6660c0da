"""The indices of a PNG or TIFF with a colour table, which the reader of pictures looks up."""

import io

import numpy as np

from imgquant._types import Array

_PNG_COLOR_TYPE = 25  # Where it stands in the file.


def palette_indices(data: bytes) -> Array | None:
    """(H, W) as stored; None for any other file. The file must have been read as a picture."""
    if data.startswith(b"\x89PNG") and data[_PNG_COLOR_TYPE] == 3:
        from PIL.PngImagePlugin import PngImageFile

        return np.asarray(PngImageFile(io.BytesIO(data)))
    if data.startswith((b"II", b"MM")):
        import tifffile  # Slow to import.

        page = tifffile.TiffFile(io.BytesIO(data)).pages.first
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            return page.asarray(maxworkers=1)
    return None
