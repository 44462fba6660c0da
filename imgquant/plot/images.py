"""Images side by side."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from imgquant._types import Array
from imgquant.errors import ImgquantError, whole_number
from imgquant.imagefile.display import display_span, thumbnail, to_display
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_shown
from imgquant.plot.canvas import Figure, figure, given_or_new
from imgquant.plot.checks import listed, numbers
from imgquant.plot.photos import visible_picture

if TYPE_CHECKING:
    from imgquant.codec.compress import Compressed
    from imgquant.labels.result import LabelledImage

_PANEL_INCHES = 3.0
_PANEL_DPI = 100  # More would make a sheet of many photos a large file.
_TITLE_POINTS = 11, 16  # Titles are as large as the longest leaves room for, within this range.
_LETTER_WIDTH, _LINE_HEIGHT = 0.58, 1.3  # In units of the font's size.


def compare(rows: Sequence[Sequence[tuple[str, Picture | Array]]]) -> Figure:
    """A grid of (title, image) panels, each (H, W[, C]) or a boolean mask (H, W).

    The first image of a row sets black and white for the others of its dtype.
    """
    panels = [
        [_panel(pair) for pair in listed("a row", row, least=1)]
        for row in listed("rows", rows, least=1)
    ]
    firsts = [row[0][1].color for row in panels]
    aspects = [np.clip(first.shape[0] / first.shape[1], 0.25, 1.6) for first in firsts]
    points = _title_points([title for row in panels for title, _ in row])
    title_lines = sum(max(len(title.splitlines()) for title, _ in row) for row in panels)
    height = _PANEL_INCHES * sum(aspects) + title_lines * points * _LINE_HEIGHT / 72
    size, columns = (_PANEL_INCHES, height / len(panels) + 0.16), max(map(len, panels))
    canvas, grid = figure(
        len(panels), columns, size, dpi=_PANEL_DPI, squeeze=False, height_ratios=aspects
    )
    for axes in grid.flat:
        axes.set_axis_off()
        axes.set_anchor("N")  # Titles line up, and stay inside the figure.
    for row, first, row_axes in zip(panels, firsts, grid, strict=True):
        span = display_span(first)
        for (title, picture), axes in zip(row, row_axes, strict=False):
            shown = thumbnail(picture, span if picture.pixels.dtype == first.dtype else None)
            if shown.shape[2] == 3 and picture.color.dtype.kind == "f":
                shown = _without_gaps(shown, picture.color)
            if shown.shape[2] == 4:  # So that what is left out cannot pass for white.
                squares = np.indices(shown.shape[:2]) // (max(shown.shape) // 40 + 1)
                axes.imshow(squares.sum(axis=0) % 2, cmap="gray", vmin=-4, vmax=1.3)
            axes.imshow(shown)
            axes.set_title(title, fontsize=points, parse_math=False)  # It may be a file's name.
    return canvas


def _panel(pair: Any) -> tuple[str, Picture]:
    title, image = listed("a (title, image) panel", pair, least=2, most=2)
    return str(title), visible_picture(image)


def _title_points(titles: list[str]) -> float:
    longest = max(len(line) for title in titles for line in title.split("\n"))
    return float(np.clip(72 * _PANEL_INCHES // (_LETTER_WIDTH * max(longest, 1)), *_TITLE_POINTS))


def _without_gaps(shown: Array, color: Array) -> Array:
    """A thumbnail (h, w, 3) of float `color` (H, W, C), transparent where that is NaN."""
    is_data = np.isfinite(color).all(axis=2)
    if is_data.all():
        return shown
    return np.dstack([shown, thumbnail(np.where(is_data, np.uint8(255), np.uint8(0)))[..., 0]])


def segmentations(image: ImageLike, results: Sequence["LabelledImage"]) -> Figure:
    """The original beside each of its segmentations."""
    results = labelled_images(results)
    panels = [
        (each.caption, each.shown if each.look.is_bands else each.picture) for each in results
    ]
    return compare([[("Original", source_of(image, results)), *panels]])


def labelled_images(results: Any) -> list["LabelledImage"]:
    from imgquant.labels.result import LabelledImage

    return listed("results", results, LabelledImage)


def source_of(image: ImageLike, results: Sequence["LabelledImage"]) -> Picture:
    """`image` as its `results` saw it: in sRGB, with the same bands."""
    if not results:
        return visible_picture(image).in_srgb()
    picture, bands = as_shown(image).in_srgb(), results[0].look.bands
    return picture.with_bands(bands) if bands else picture


def compressions(
    image: ImageLike, results: Sequence["Compressed"], crop: tuple[int, int, int] | None = None
) -> Figure:
    """The original beside each compressed version; below, the square `crop` (top, left, side)."""
    from imgquant.codec.compress import Compressed
    from imgquant.codec.decompress import decode_picture
    from imgquant.codec.info import info

    picture = as_shown(image).in_srgb()
    span = display_span(picture.color)  # Of the whole, or a dark crop would be brightened.
    original = to_display(picture, span)
    row = [(f"Original\n{8 * picture.pixels[0, 0].nbytes} bpp", original)]
    for result in listed("results", results, Compressed):
        title = f"{info(result.data).codewords} codewords, {result.psnr:.1f} dB\n"
        title += f"{result.nominal_bpp:.2f} bpp nominal\n{result.bpp:.2f} bpp in the file"
        row.append((title, to_display(decode_picture(result.data).in_srgb(), span)))
    if crop is None:
        return compare([row])
    top, left, side = listed("crop", crop, least=3, most=3)
    top = whole_number("the crop's top", top, 0, original.shape[0] - 1)
    left = whole_number("the crop's left", left, 0, original.shape[1] - 1)
    side = whole_number("the crop's side", side, 1)
    detail = [("", pixels[top : top + side, left : left + side]) for _, pixels in row]
    return compare([row, detail])


def codebook(words: Array, axes: Any = None) -> Any:
    """Draw codewords (k, h, w, C), such as `info(data).codebook`, as tiles from dark to light."""
    words = numbers("words", words, 4)
    if not words.size:
        raise ImgquantError("there are no codewords to draw")
    k, height, width, channels = words.shape
    columns = math.ceil(math.sqrt(2 * k * height / width)) if k > 8 else k
    rows = -(-k // columns)
    axes = given_or_new(axes, (7, 0.6 + 7 * rows * height / (columns * width)))
    zoom = max(1, 12 // max(height, width))
    ordered = words[np.argsort(words.mean(axis=(1, 2, 3)), kind="stable")]
    tiles = thumbnail(ordered.reshape(1, -1, channels), side=ordered.size).reshape(
        k, height, width, 3
    )
    sheet = np.zeros((rows * columns, height * zoom + 2, width * zoom + 2, 4), np.uint8)
    sheet[:k, 1:-1, 1:-1] = 255
    sheet[:k, 1:-1, 1:-1, :3] = tiles.repeat(zoom, axis=1).repeat(zoom, axis=2)
    sheet = sheet.reshape(rows, columns, *sheet.shape[1:]).swapaxes(1, 2)
    axes.imshow(sheet.reshape(rows * sheet.shape[1], -1, 4), interpolation="nearest")
    axes.set(xticks=[], yticks=[], facecolor="#bcd7e8")  # Neither black nor white tiles vanish.
    axes.set_title(f"{k} codewords of {height}×{width} pixels")
    return axes
