"""An .ivq file beside other formats."""

from typing import TYPE_CHECKING

from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.plot.canvas import Figure
from imgquant.plot.images import compare

if TYPE_CHECKING:
    from imgquant.codec.compress import Compressed

_SIDE = 192


def rival_crops(
    image: ImageLike, result: "Compressed", crop: tuple[int, int, int] | None = None
) -> Figure:
    """A square `crop` (top, left, side) of `result`, and of each format's file of equal looks.

    The crop is from the middle by default. Equal looks are an equal SSIMULACRA 2 score.
    """
    from imgquant.codec.rivals import at_equal_looks

    picture = as_picture(image)
    ours, rivals = at_equal_looks(picture, result.data)
    height, width = picture.color.shape[:2]
    top, left, side = crop or (max(height - _SIDE, 0) // 2, max(width - _SIDE, 0) // 2, _SIDE)
    square = slice(top, top + side), slice(left, left + side)
    panels = [("Original", picture.color[square])]
    for name, file in {".ivq": ours, **rivals}.items():
        if file:
            title = f"{name}\n{file.size:,} bytes, score {file.score:.1f}"
            panels.append((title, file.pixels[square]))
    return compare([panels[start : start + 3] for start in range(0, len(panels), 3)])
