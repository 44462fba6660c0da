"""A label image as an SVG drawing of flat shapes, with a layer for each label."""

import html
import re
from collections.abc import Iterator, Sequence

import numpy as np

from imgquant._types import Array
from imgquant.imagefile.notes import signature
from imgquant.labels.outlines.borders import LEFT, RIGHT, Borders
from imgquant.labels.outlines.curves import UNITS, Curves
from imgquant.labels.outlines.paths import path_text
from imgquant.labels.patches import connected_patches, patch_labels

# Editors slow down on huge paths, and XML parsers refuse them, so a layer is cut between shapes.
_CONTROLS_PER_PATH = 20_000
# The backing must span a pixel of the screen: in pixels, or as a share of a large picture's side.
_BACKING_PIXELS = 2.0
_BACKING_SHARE = 1 / 800
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def encode_svg(
    labels: Array,
    colors: Sequence[str],
    names: Sequence[str] | None = None,
    pixel_mm: tuple[float, float] | None = None,
    note: str = "",
) -> bytes:
    """Trace `labels` (H, W). Shapes lie side by side on shared borders, and label 0 is empty.

    Args:
        colors, names: "#rrggbb", and a name or "", for each label from 1.
        pixel_mm: A pixel's width and height in millimetres, if the image has a real size.
        note: Stored in the file, for `read_note`.
    """
    height, width = labels.shape
    patches, count = connected_patches(labels)
    borders = Borders.of(patches)
    curves = Curves.fitted(borders, height, width)
    sides, bounds, ring_patches = borders.rings()
    ring_labels = patch_labels(patches, count, labels)[ring_patches]
    ring_sizes = np.diff(np.append(0, np.diff(curves.bounds)[sides >> 1].cumsum())[bounds])

    order = np.lexsort((ring_patches, ring_labels))
    used, firsts = np.unique(ring_labels[order], return_index=True)
    layers = []
    for label, rings in zip(used.tolist(), np.split(order, firsts)[1:], strict=True):
        title = f"{label} {(names and names[label - 1]) or colors[label - 1]}"
        paths = "".join(
            path_element(path_text(curves, sides, bounds, part, close=True))
            for part in _whole_shapes(rings, ring_patches, ring_sizes)
        )
        layers.append(layer(f"label{label}", title, f'fill="{colors[label - 1]}"', paths))

    backing = ""
    if (borders.table[:, [RIGHT, LEFT]] > 0).all(axis=1).any():  # Some shapes are neighbours.
        clip = None if labels.all() else _silhouette(borders, curves)
        backing = _backing(used.tolist(), colors, labels.shape, clip)
    size_mm = None if pixel_mm is None else (width * pixel_mm[0], height * pixel_mm[1])
    return document(backing + "".join(layers), width, height, size_mm, note)


def document(
    body: str, width: float, height: float, size_mm: tuple[float, float] | None, note: str
) -> bytes:
    """A whole SVG file, whose `body` is drawn in a box of `width` by `height`."""
    size = f'width="{width}" height="{height}"'
    if size_mm is not None:
        across, down = (np.format_float_positional(side, 7, False, False, "-") for side in size_mm)
        size = f'width="{across}mm" height="{down}mm"'
        if not np.isclose(size_mm[0] * height, size_mm[1] * width, atol=0):
            size += ' preserveAspectRatio="none"'  # The pixels are not square.
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        'xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape" '
        f'{size} viewBox="0 0 {width:.10g} {height:.10g}">\n'
        '<metadata><dc:creator xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<dc:title>{as_text(signature(note))}</dc:title></dc:creator></metadata>\n{body}</svg>\n"
    ).encode()


def layer(name: str, title: str, attributes: str, body: str) -> str:
    """A group that Inkscape shows as a layer, under `title`."""
    marks = f'inkscape:groupmode="layer" inkscape:label="{as_text(title)}"'
    return f'<g id="{name}" {marks} {attributes}>\n{body}</g>\n'


def path_element(text: bytes) -> str:
    return f'<path transform="scale({1 / UNITS})" d="{text.decode()}"/>\n'


def as_text(text: str) -> str:
    """`text` as it may stand in an element or an attribute."""
    return html.escape(_NOT_XML.sub(" ", text))


def _whole_shapes(rings: Array, ring_patches: Array, ring_sizes: Array) -> Iterator[Array]:
    """`rings`, sorted by patch, in parts of moderate size that keep each shape with its holes."""
    firsts = np.flatnonzero(np.diff(ring_patches[rings], prepend=-1))
    before = (ring_sizes[rings].cumsum() - ring_sizes[rings])[firsts]
    yield from np.split(rings, firsts[np.flatnonzero(np.diff(before // _CONTROLS_PER_PATH)) + 1])


def _silhouette(borders: Borders, curves: Curves) -> bytes:
    """The outline of all the shapes together, on the same curves as theirs."""
    is_inside = borders.table[:, [RIGHT, LEFT]] > 0
    rim = np.flatnonzero(is_inside[:, 0] != is_inside[:, 1])
    sides, bounds, _ = Borders(borders.table[rim], borders.steps).rings()
    sides = 2 * rim[sides >> 1] + (sides & 1)
    return path_text(curves, sides, bounds, np.arange(len(bounds) - 1), close=True)


def _backing(
    used: list[int], colors: Sequence[str], shape: tuple[int, ...], clip: bytes | None
) -> str:
    """Slightly wider clones of the layers, to lie under them.

    Where two anti-aliased shapes share a pixel, renderers let up to a quarter of what is behind
    show through. That is then one of their own colours, and not a hairline of the page's.

    A cutter must not follow them, so they are hidden, and only a style sheet shows them. Programs
    that draw apply it; those that read paths for a machine know no child selector, or no CSS.
    """
    width = round(UNITS * max(_BACKING_PIXELS, _BACKING_SHARE * max(shape)))
    clones = "".join(
        f'<use xlink:href="#label{label}" stroke="{colors[label - 1]}"/>\n' for label in used
    )
    group = (
        "<style>svg>#backing{display:inline}</style>\n"
        f'<g id="backing" display="none" stroke-width="{width}" stroke-linejoin="round"'
    )
    if clip is None:
        # Some renderers leave pinholes at tight bends of a wide line, which a ground covers.
        ground = f'<rect width="{shape[1]}" height="{shape[0]}" fill="{colors[used[-1] - 1]}"/>'
        return f"{group}>\n{ground}\n{clones}</g>\n"
    return (
        f'<clipPath id="silhouette">{path_element(clip)}</clipPath>\n'
        f'{group} clip-path="url(#silhouette)" style="isolation:isolate">\n{clones}</g>\n'
    )
