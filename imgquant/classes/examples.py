"""Reading examples: a label image, or coloured strokes on a transparent layer."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from imgquant._types import Array, PathLike
from imgquant.classes.strokes import SAME_COLOR, split_strokes
from imgquant.color import at_depth
from imgquant.errors import ImgquantError
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.rawindices import palette_indices
from imgquant.imagefile.read import ImageLike, as_picture, is_source, open_input
from imgquant.labels.patches import connected_patches
from imgquant.options.classes import MAX_CLASSES, MAX_NUMBER

EXAMPLES_SUFFIXES = ".examples.png", ".examples.tif", ".examples.tiff"
MOST_PER_CLASS = 1000  # Examples that are learnt from. More are slower, and hardly better.
_STROKE_GAP = 8  # In pixels: marks that are about this near are one stroke.
_NO_NUMBERS, _NO_COLORS = np.empty(0, int), np.empty((0, 3), int)


def find_examples(photo: PathLike) -> Path:
    """The examples file beside a photo: `photo.examples.png`, or `.tif`, for `photo.jpg`."""
    photo = Path(photo)
    names = [photo.with_name(photo.stem + suffix) for suffix in EXAMPLES_SUFFIXES]
    found = [name for name in names if name.is_file()]
    if not found:
        raise ImgquantError(f"{photo} has no examples: paint them in {names[0].name}, beside it")
    if len(found) > 1:
        raise ImgquantError(f"{photo} has both {found[0].name} and {found[1].name}: keep one")
    return found[0]


def is_examples_file(path: PathLike) -> bool:
    """Whether a file is named as examples are, and so is no photo."""
    return Path(path).name.lower().endswith(EXAMPLES_SUFFIXES)


@dataclass(frozen=True)
class Marks:
    """An even sample of one photo's marked pixels.

    Attributes:
        rows, columns, classes, strokes: (n,) where each is, its class as a row of the arrays
            below, and a number that the pixels of one stroke share.
        counts: (k,) how many pixels of each class were marked.
        numbers: (k,) the classes' own numbers, or none if they are only colours.
        colors: (k, 3) their 8-bit colours, or none if they are only numbers.
    """

    rows: Array
    columns: Array
    classes: Array
    strokes: Array
    counts: Array
    numbers: Array
    colors: Array


def read_marks(examples: ImageLike, size: tuple[int, ...], present: Array | None) -> Marks:
    """The marks for a photo of this `size`, on those of its pixels that are `present` (H, W)."""
    picture, indices = _open(examples)
    if (own := picture.pixels.shape[:2]) != size:
        raise ImgquantError(
            f"the examples are {own[1]}×{own[0]}, but the photo is {size[1]}×{size[0]}"
        )
    color, alpha = picture.color, picture.alpha
    if alpha is not None and alpha.min() == alpha.max() > 0:
        alpha = None
    if color.shape[2] not in (1, 3):
        raise ImgquantError(f"examples are labels or colours, not {color.shape[2]} bands")
    numbers, colors = _NO_NUMBERS, _NO_COLORS
    if indices is not None and indices.shape == size and _holds_labels(indices, alpha):
        numbers, places, classes = _split_labels(indices)
        firsts = np.array([places[np.argmax(classes == row)] for row in range(len(numbers))], int)
        colors = _as_rgb(color[np.divmod(firsts, size[1])])
    elif _is_label_image(color, alpha):
        numbers, places, classes = _split_labels(color[..., 0])
    else:
        color = _as_rgb(color)
        opacity = _unlike_ground(color) if alpha is None else at_depth(alpha, np.uint8)
        colors, places, classes = split_strokes(color, opacity)
    if present is not None:
        is_kept = present.ravel()[places]
        places, classes = places[is_kept], classes[is_kept]
    return _sampled(places, classes, size, numbers, colors)


def _open(examples: ImageLike) -> tuple[Picture, Array | None]:
    """The picture, and its indices (H, W) if it has a colour table."""
    if is_source(examples):
        with open_input(examples) as stream:
            data = stream.read()
        if data.startswith(b"\xff\xd8"):
            raise ImgquantError("JPEG blurs the examples' values: save them as PNG or TIFF")
        return as_picture(data), palette_indices(data)
    if isinstance(examples, Image.Image) and examples.mode == "P":
        return as_picture(examples), np.asarray(examples)
    has_alpha = isinstance(examples, np.ndarray) and examples.shape[2:] in ((2,), (4,))
    return as_picture(examples, has_alpha or None), None


def _holds_labels(indices: Array, alpha: Array | None) -> bool:
    """Whether index 0 is what is unmarked, as it need not be in a layer that was made smaller."""
    if alpha is None:
        return True
    return bool(np.array_equal(indices > 0, alpha == alpha.max()) and not alpha[indices == 0].any())


def _is_label_image(color: Array, alpha: Array | None) -> bool:
    """Whether it is grey and, if it is transparent where it is 0, too dark to be paint."""
    first = color[..., 0]
    if alpha is not None and not (0 < first.max() <= MAX_CLASSES and _holds_labels(first, alpha)):
        return False
    return all(np.array_equal(first, color[..., band]) for band in range(1, color.shape[2]))


def _as_rgb(color: Array) -> Array:
    return np.broadcast_to(at_depth(color, np.uint8), (*color.shape[:-1], 3))


def _unlike_ground(color: Array) -> Array:
    """An alpha (H, W) for strokes that were flattened onto black or onto white."""
    red, green, blue = np.moveaxis(color, 2, 0)
    is_black, is_white = (red | green | blue) == 0, (red & green & blue) == 255
    ground = max(is_black, is_white, key=np.count_nonzero)
    return (~ground).view(np.uint8) * np.uint8(255)


def _split_labels(labels: Array) -> tuple[Array, Array, Array]:
    """The numbers (k,) in `labels` (H, W), the flat positions (n,) marked, and with which."""
    places = np.flatnonzero(labels != 0)
    values = labels[np.divmod(places, labels.shape[1])]
    if not ((values > 0) & (values <= MAX_NUMBER) & (values == np.rint(values))).all():
        raise ImgquantError(f"labels must be whole numbers from 0, for unmarked, to {MAX_NUMBER:,}")
    values = values.astype(np.uint16)
    is_used = np.bincount(values, minlength=1) > 0
    if is_used.sum() > MAX_CLASSES:
        raise ImgquantError(
            f"it has {is_used.sum():,} different labels, and the limit is {MAX_CLASSES} classes: "
            "paint labels with a hard brush, or strokes on a transparent layer"
        )
    return np.flatnonzero(is_used), places, (np.cumsum(is_used) - 1).astype(np.uint8)[values]


def _sampled(
    places: Array,
    classes: Array,
    size: tuple[int, ...],
    numbers: Array,
    colors: Array,
) -> Marks:
    rows, columns = np.divmod(places, size[1])
    cells = np.zeros([side // _STROKE_GAP + 1 for side in size], np.uint8)
    cells[rows // _STROKE_GAP, columns // _STROKE_GAP] = classes + 1
    patches, _ = connected_patches(cells)
    counts = np.bincount(classes, minlength=max(len(colors), len(numbers)))
    kept = evenly(classes)
    rows, columns = rows[kept], columns[kept]
    strokes = patches[rows // _STROKE_GAP, columns // _STROKE_GAP]
    return Marks(rows, columns, classes[kept].astype(np.intp), strokes, counts, numbers, colors)


def evenly(classes: Array, most: int = MOST_PER_CLASS) -> Array:
    """The ascending positions of up to `most` of each of `classes` (n,), spread evenly."""
    chosen = [np.empty(0, np.intp)]
    for row in np.flatnonzero(np.bincount(classes)):
        members = np.flatnonzero(classes == row)
        # A fixed stride would keep to one side of a stroke of that width.
        turns = np.arange(min(most, len(members)))
        starts, stops = (ends * len(members) // len(turns) for ends in (turns, turns + 1))
        chosen.append(members[starts + turns * 7919 % (stops - starts)])
    return np.sort(np.concatenate(chosen))


def unite(all_marks: Sequence[Marks]) -> list[Marks]:
    """The same marks, with one list of classes for all the photos, which have `numbers`.

    Classes that are only colours are numbered from 1 in the order of the rainbow, and then greys.
    """
    used = [marks for marks in all_marks if len(marks.counts)]
    if not used:
        raise ImgquantError("nothing is marked: paint a few strokes for each class")
    colored = [marks for marks in used if len(marks.colors)]
    if all(len(marks.numbers) for marks in used) and _tables_agree(colored):
        numbers = np.unique(np.concatenate([marks.numbers for marks in used]))
        known = {
            n: c for marks in colored for n, c in zip(marks.numbers, marks.colors, strict=True)
        }
        colors = np.array([known[n] for n in numbers]) if len(known) == len(numbers) else _NO_COLORS
        rows = [np.searchsorted(numbers, marks.numbers) for marks in used]
    elif len(colored) == len(used):
        distinct: list[Array] = []
        for color in np.vstack([marks.colors for marks in used]).astype(int):
            if all(np.abs(color - other).max() > SAME_COLOR for other in distinct):
                distinct.append(color)
        colors = np.array(sorted(distinct, key=_rainbow_order))
        numbers = np.arange(1, len(colors) + 1)
        rows = [np.abs(m.colors[:, None] - colors).max(axis=2).argmin(axis=1) for m in used]
    else:
        raise ImgquantError("some examples are label images and some are colours: use one kind")
    if len(numbers) > MAX_CLASSES:
        raise ImgquantError(f"there are {len(numbers)} classes, and the limit is {MAX_CLASSES}")
    united, remaining = [], iter(rows)
    for marks in all_marks:
        row = next(remaining) if len(marks.counts) else np.empty(0, np.intp)
        counts = np.bincount(row, marks.counts, len(numbers)).astype(np.int64)
        united.append(
            replace(
                marks, classes=row[marks.classes], counts=counts, numbers=numbers, colors=colors
            )
        )
    return united


def _tables_agree(indexed: list[Marks]) -> bool:
    """Whether an index has one colour in every file. If not, it is the colours that were meant."""
    pairs = {
        (number, *color)
        for marks in indexed
        for number, color in zip(marks.numbers.tolist(), marks.colors.tolist(), strict=True)
    }
    return len(pairs) == len({pair[0] for pair in pairs})


def _rainbow_order(color: Array) -> tuple[bool, float]:
    hue, saturation, value = colorsys.rgb_to_hsv(*(color / 255))
    is_grey = saturation * value < 0.1
    return is_grey, value if is_grey else (hue + 1 / 24) % 1  # Crimson counts as red.
