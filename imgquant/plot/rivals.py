"""An .ivq file beside other formats."""

from typing import TYPE_CHECKING, TypeAlias

from imgquant.errors import ImgquantError, whole_number
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.plot.canvas import Figure
from imgquant.plot.checks import instance, listed
from imgquant.plot.images import compare

if TYPE_CHECKING:
    from imgquant.codec.compress import Compressed
    from imgquant.codec.rivals import Rival

Square: TypeAlias = tuple[slice, slice]

_SIDE = 192


def rival_crops(
    image: ImageLike, result: "Compressed", crop: tuple[int, int, int] | None = None
) -> Figure:
    """A square `crop` (top, left, side) of `result`, and of each format's file of equal looks.

    The crop is from the middle by default. Equal looks are an equal SSIMULACRA 2 score.
    """
    from imgquant.codec.compress import Compressed
    from imgquant.codec.info import info
    from imgquant.codec.rivals import at_equal_looks

    picture, header = as_picture(image), info(instance("result", result, Compressed).data)
    height, width = picture.color.shape[:2]
    if picture.color.shape != (header.height, header.width, 1 if header.channels < 3 else 3):
        raise ImgquantError("result was not made from this image: their shapes differ")
    square = middle_square(picture) if crop is None else _checked_square(crop, height, width)
    return draw_rivals(picture, *at_equal_looks(picture, result.data), square)


def middle_square(picture: Picture) -> Square:
    top, left = (max(side - _SIDE, 0) // 2 for side in picture.color.shape[:2])
    return slice(top, top + _SIDE), slice(left, left + _SIDE)


def _checked_square(crop: tuple[int, int, int], height: int, width: int) -> Square:
    top, left, side = listed("crop", crop, least=3, most=3)
    top = whole_number("the crop's top", top, 0, height - 1)
    left = whole_number("the crop's left", left, 0, width - 1)
    side = whole_number("the crop's side", side, 1)
    return slice(top, top + side), slice(left, left + side)


def draw_rivals(
    picture: Picture, ours: "Rival", rivals: dict[str, "Rival | None"], square: Square
) -> Figure:
    panels = [("Original", picture.color[square])]
    for name, file in {".ivq": ours, **rivals}.items():
        if file:
            title = f"{name}\n{file.size:,} bytes, score {file.score:.1f}"
            panels.append((title, file.pixels[square]))
    return compare([panels[start : start + 3] for start in range(0, len(panels), 3)])
