"""Images of swatches."""

from typing import Any

import numpy as np

from imgquant._types import Array
from imgquant.color import at_depth, check_unit_range
from imgquant.errors import ImgquantError
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import as_picture
from imgquant.imagefile.write import encode_image
from imgquant.options.labelling import MAX_LABELS
from imgquant.palettes.swatches.swatch import Swatch

_SIDE, _PER_ROW = 32, 16  # Of the swatches that are written.

_MAX_INDEXED = 256  # An image with so few colours is a palette, whatever it shows.
_MIN_FILL = 0.7  # Of its bounding box, by a swatch: a disc fills 0.78, and lettering less.
_MIN_AREA, _MIN_AREA_SHARE = 16, 1 / 16  # In pixels, and beside the typical swatch.
# What swatches must cover of all but the ground: in an indexed image, and in one with soft edges.
_CRISP_COVER, _SOFT_COVER = 0.85, 0.3


def read_picture(data: bytes) -> list[Swatch]:
    """The swatches in reading order, without their ground and lettering; or else every colour."""
    picture = as_picture(data).in_srgb()
    if picture.is_bands:
        raise ImgquantError("an image of swatches must be grey or RGB")
    check_unit_range(picture.color)
    color = at_depth(np.nan_to_num(picture.color), np.uint8)
    keys = np.broadcast_to(color, (*color.shape[:2], 3)) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    if picture.alpha is not None:
        keys[at_depth(picture.alpha, np.uint8) < 128] = -1
    distinct, firsts = np.unique(keys[keys >= 0], return_index=True)

    is_indexed = len(distinct) <= _MAX_INDEXED
    found = _boxes(keys, _CRISP_COVER if is_indexed else _SOFT_COVER)
    if len(found) < 2:
        if not is_indexed:
            raise ImgquantError(
                f"this image has {len(distinct):,} colours and no flat swatches; "
                "to take colours from a photo, fit a palette to it and save that"
            )
        found = distinct[np.argsort(firsts)].tolist()
    return [Swatch((key >> 16, (key >> 8) & 255, key & 255)) for key in dict.fromkeys(found)]


def write_picture(swatches: list[Swatch]) -> bytes:
    """Squares in rows. What is left of the last row is transparent."""
    columns = min(len(swatches), _PER_ROW)
    cells = np.zeros((-(-len(swatches) // columns) * columns, 4), np.uint8)
    cells[: len(swatches)] = [(*swatch.color, 255) for swatch in swatches]
    grid = cells.reshape(-1, columns, 4)[..., : 3 if cells[-1, 3] else 4]
    return encode_image(Picture(grid.repeat(_SIDE, axis=0).repeat(_SIDE, axis=1)))


def _boxes(keys: Array, cover: float) -> list[int]:
    """The `keys` (H, W) of the flat boxes and discs, if they have this `cover`; −1 is empty."""
    from skimage.measure import label, regionprops  # Slow to import.

    patches = label(keys, background=-1, connectivity=1)
    areas = np.bincount(patches.ravel())
    if len(areas) <= MAX_LABELS + 1:
        every = regionprops(patches)
        if all(patch.extent == 1 for patch in every):  # A plain strip or grid, at any size.
            return [_key(keys, patch) for patch in every]
    total = keys.size - areas[0]
    patches[areas[patches] < _MIN_AREA] = 0
    boxes = []
    for patch in regionprops(patches):
        if patch.area_bbox == keys.size and patch.extent < 1:
            total -= patch.area  # The ground.
        elif patch.extent >= _MIN_FILL:
            boxes.append(patch)
    if not boxes:
        return []
    sizes = np.sort([box.area for box in boxes])
    typical = sizes[sizes.cumsum().searchsorted(sizes.sum() / 2)]
    boxes = [box for box in boxes if box.area >= _MIN_AREA_SHARE * typical]
    if sum(box.area for box in boxes) < cover * total:
        return []

    places, row, bottom = [], 0, 0
    for box in boxes:  # They come from the top down.
        if box.centroid[0] >= bottom:
            row, bottom = row + 1, box.bbox[2]
        places.append((row, box.bbox[1], _key(keys, box)))
    return [key for _, _, key in sorted(places)]


def _key(keys: Array, patch: Any) -> int:
    return int(keys[patch.slice][patch.image][0])
