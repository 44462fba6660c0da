"""Dividing an image into regions."""

from collections.abc import Sequence

from imgquant.color import Color
from imgquant.errors import ImgquantError, whole_number
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.quality import peak_value
from imgquant.segmentation.regions.result import Regions
from imgquant.segmentation.regions.tree import MergeTree
from imgquant.segmentation.samples import counted_rows
from imgquant.segmentation.selection import counted_pixels
from imgquant.segmentation.settings import MAX_CLUSTERS, Settings


def regions(
    image: ImageLike,
    n: int | None = None,
    *,
    mask: ImageLike | None = None,
    ignore: Color | Sequence[Color] = (),
    tolerance: float = 0,
    seed: int = 0,
) -> Regions:
    """Divide an image into connected regions, much as a person would.

    Args:
        image: An array (H, W[, C]), a Pillow image or a path. Transparent pixels are left out.
        n: The number of regions, up to 4,096; by default, as many as the image seems to have.
            There are never more than it has pixels, or fewer than a mask leaves islands.
        mask: An image or array (H, W). Pixels where it is black, or False, are left out.
        ignore: Colours to leave out.
        tolerance: How far, from 0 to 255, each channel may be from a colour to `ignore`.
        seed: Another seed may settle doubtful boundaries otherwise.
    """
    settings = Settings().updated({"ignore": ignore, "tolerance": tolerance, "seed": seed})
    return find_regions(as_picture(image), checked_count(n), mask, settings)


def checked_count(n: int | None) -> int | None:
    return None if n is None else whole_number("n", n, 1, MAX_CLUSTERS)


def find_regions(
    picture: Picture, n: int | None, mask: ImageLike | None, settings: Settings
) -> Regions:
    """As `regions`, for arguments that have been checked."""
    picture = picture.in_srgb()
    counted = counted_pixels(picture, mask, settings)
    is_float = picture.pixels.dtype.kind == "f"
    peak = peak_value(counted_rows(picture.color, counted) if is_float else picture.pixels)
    if peak > 1e140:
        raise ImgquantError("values beyond 1e140 cannot be squared: scale them down")
    tree = MergeTree.grow(picture.color, counted, n or 1, settings.seed)
    return Regions.of(tree, n or tree.natural, picture, peak)
