"""Images side by side."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from imgquant._types import Array
from imgquant.imagefile.display import display_span, thumbnail
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_shown
from imgquant.plot.canvas import Figure, figure

if TYPE_CHECKING:
    from imgquant.codec.compress import Compressed
    from imgquant.labels.result import LabelledImage

_PANEL_INCHES = 3.0
_TITLE_LINE_INCHES = 0.2


def compare(rows: Sequence[Sequence[tuple[str, Picture | Array]]]) -> Figure:
    """A grid of (title, image) panels, each (H, W[, C]) or a boolean mask (H, W).

    The first image of a row sets black and white for the others of its dtype.
    """
    firsts = [as_shown(row[0][1]).color for row in rows]
    aspects = [np.clip(first.shape[0] / first.shape[1], 0.25, 1.6) for first in firsts]
    title_lines = sum(max(len(title.splitlines()) for title, _ in row) for row in rows)
    height = _PANEL_INCHES * sum(aspects) + _TITLE_LINE_INCHES * title_lines
    size = _PANEL_INCHES, height / len(rows) + 0.16
    columns = max(map(len, rows))
    canvas, grid = figure(len(rows), columns, size, squeeze=False, height_ratios=aspects)
    for axes in grid.flat:
        axes.set_axis_off()
    for row, first, row_axes in zip(rows, firsts, grid, strict=True):
        span = display_span(first)
        for (title, image), axes in zip(row, row_axes, strict=False):
            picture = as_shown(image)
            shown = thumbnail(picture, span if picture.pixels.dtype == first.dtype else None)
            if shown.shape[2] == 3 and picture.color.dtype.kind == "f":
                shown = _without_gaps(shown, picture.color)
            if shown.shape[2] == 4:  # So that what is left out cannot pass for white.
                squares = np.indices(shown.shape[:2]) // (max(shown.shape) // 40 + 1)
                axes.imshow(squares.sum(axis=0) % 2, cmap="gray", vmin=-4, vmax=1.3)
            axes.imshow(shown)
            axes.set_title(title, fontsize=11, parse_math=False)  # A title may be a file's name.
    return canvas


def _without_gaps(shown: Array, color: Array) -> Array:
    """A thumbnail (h, w, 3) of float `color` (H, W, C), transparent where that is NaN."""
    is_data = np.isfinite(color).all(axis=2)
    if is_data.all():
        return shown
    return np.dstack([shown, thumbnail(np.where(is_data, np.uint8(255), np.uint8(0)))[..., 0]])


def segmentations(image: ImageLike, results: Sequence["LabelledImage"]) -> Figure:
    """The original beside each of its segmentations."""
    panels = [(each.caption, each.shown if each.look.is_bands else each.image) for each in results]
    return compare([[("Original", source_of(image, results)), *panels]])


def source_of(image: ImageLike, results: Sequence["LabelledImage"]) -> Picture:
    """`image` as its `results` saw it: in sRGB, with the same bands."""
    picture, bands = as_shown(image).in_srgb(), results[0].look.bands if results else ()
    return picture.with_bands(bands) if bands else picture


def compressions(
    image: ImageLike, results: Sequence["Compressed"], crop: tuple[int, int, int] | None = None
) -> Figure:
    """The original beside each compressed version; below, the square `crop` (top, left, side)."""
    from imgquant.codec.decompress import decode_picture, info

    original = as_shown(image).in_srgb().pixels
    row = [(f"Original\n{8 * original[0, 0].nbytes} bpp", original)]
    for result in results:
        title = f"{info(result.data).codewords} codewords, {result.psnr:.1f} dB\n"
        title += f"{result.nominal_bpp:.2f} bpp nominal, {result.bpp:.2f} in the file"
        row.append((title, decode_picture(result.data).in_srgb().pixels))
    if crop is None:
        return compare([row])
    top, left, side = crop
    detail = [("", pixels[top : top + side, left : left + side]) for _, pixels in row]
    return compare([row, detail])


def codebook(words: Array, axes: Any = None) -> Any:
    """Draw codewords (k, h, w, C), such as `info(data).codebook`, as tiles from dark to light."""
    k, height, width, channels = words.shape
    columns = math.ceil(math.sqrt(2 * k * height / width)) if k > 8 else k
    rows = -(-k // columns)
    if axes is None:
        _, axes = figure(size=(8, 0.6 + 8 * rows * height / (columns * width)))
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
    axes.set_title(f"{k} codewords of {height}×{width} pixels", fontsize=11)
    return axes
