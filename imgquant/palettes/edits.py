"""Noticing that the colours of a saved palette were edited, while its centres were not."""

import zlib
from collections.abc import Sequence

import numpy as np

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.palettes.palette import Palette

# In a file with no checksums, a colour was edited if it is nearer to another's centre, and lies so
# far from its own, as a share of the centres' spread. Unedited ones are off by far less.
_FAR = 0.2


def checksum(color: Array) -> str:
    """What is saved beside a colour (C,), to tell later whether it is still the same."""
    return f"{zlib.crc32(color.astype('<f8').tobytes()):08x}"


def following_edits(saved: Palette, checksums: Sequence[str | None]) -> Palette:
    """`saved` as it is or, if a colour was edited, labelling by its colours and not its centres."""
    if None in checksums:
        is_edited = _has_stray_color(saved)
    else:
        is_edited = list(checksums) != [checksum(color) for color in saved.colors]
    if not is_edited:
        return saved
    try:
        listed = Palette.of(saved.colors, saved.names, saved.options, saved.look)
    except ImgquantError as error:
        raise ImgquantError(f"a colour was edited, but {error}") from error
    return listed.remembering(saved.options)


def _has_stray_color(saved: Palette) -> bool:
    vectors = saved.embedding.embed(saved.colors).astype(np.float64)
    centers = saved.centers[:, : vectors.shape[1]].astype(np.float64)  # Without their positions.
    if saved.embedding.is_identity:
        rounding = 0.5 if saved.colors.dtype.kind == "u" else 1e-3 * np.abs(centers).max()
        return bool(np.abs(vectors - centers).max() > rounding)
    gaps = np.linalg.norm(vectors - centers, axis=1)
    far = np.flatnonzero(gaps > _FAR * np.linalg.norm(np.ptp(centers, axis=0)))
    return any(np.linalg.norm(centers - vectors[row], axis=1).argmin() != row for row in far)
