"""Dividing an image into regions."""

from dataclasses import replace
from typing import Any

import numpy as np

from imgquant.errors import ImgquantError
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.labels.selection import counted_pixels, working_picture
from imgquant.options.labelling import RegionOptions
from imgquant.palettes.samples import counted_rows
from imgquant.quality import peak_value
from imgquant.regiontree.result import Regions
from imgquant.regiontree.tree import MergeTree


def regions(
    image: ImageLike,
    n: int | None = None,
    *,
    mask: ImageLike | None = None,
    alpha: bool | None = None,
    **options: Any,
) -> Regions:
    """Divide an image into connected regions, much as a person would.

    Args:
        image: An array (H, W[, C]), a Pillow image or a path. Transparent pixels are left out.
        n: The number of regions, up to 4,096; by default, as many as the image seems to have.
            There are never more than it has pixels, or fewer than a mask leaves islands.
        mask: An image or array (H, W). Pixels where it is black, or False, are left out.
        alpha: Whether an array's last channel is alpha. If not, every channel is a band of data.
        **options: Those of the command, such as `ignore="white"` or `seed=1`.
    """
    picture, checked = as_picture(image, alpha), RegionOptions(n=n).updated(options)
    if isinstance(image, np.ndarray | Picture):  # The result keeps it; the caller may change it.
        picture = replace(picture, pixels=picture.pixels.copy())
    return find_regions(picture, mask, checked)


def find_regions(picture: Picture, mask: ImageLike | None, options: RegionOptions) -> Regions:
    """As `regions`, for arguments that have been checked."""
    picture = working_picture(picture, options)
    counted = counted_pixels(picture, mask, options)
    is_float = picture.pixels.dtype.kind == "f"
    peak = peak_value(counted_rows(picture.color, counted) if is_float else picture.color)
    if peak > 1e140:
        raise ImgquantError("values beyond 1e140 cannot be squared: scale them down")
    tree = MergeTree.grow(picture, counted, options.n or 1, options.seed, options.min_size)
    return Regions.of(tree, options.n or tree.natural, picture, peak, options)
