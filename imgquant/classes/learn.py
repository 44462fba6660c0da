"""Learning classes from strokes."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgquant._types import Array
from imgquant.classes.channels import Channels, Mixing, present_pixels
from imgquant.classes.detail import MOST_TRIAL_PHOTOS, Trial, choose_detail
from imgquant.classes.examples import Marks, evenly, find_examples, read_marks, unite
from imgquant.classes.features import Features
from imgquant.classes.light import MAX_VALUE, Correction, Light, denoised, sample_pixels
from imgquant.classes.model import Classes, Kind
from imgquant.classes.naming import class_colors, class_names, find_class
from imgquant.classes.report import Report
from imgquant.classes.training import Trainer, assign_folds
from imgquant.errors import ImgquantError, naming
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.labels.selection import working_picture
from imgquant.options.classes import LearnOptions
from imgquant.options.labelling import Selection


def learn(
    images: Iterable[ImageLike],
    examples: Iterable[ImageLike] | None = None,
    *,
    alpha: bool | None = None,
    **options: Any,
) -> Classes:
    """Learn classes from a few strokes for each, on one or more photos.

    Args:
        images: A list of arrays (H, W[, C]), Pillow images or paths, all of one kind.
        examples: One for each image: integers (H, W) that are 0 where unmarked, or a file of
            labels or of coloured strokes. By default, `photo.examples.png` marks `photo.jpg`.
        alpha: Whether an array's last channel is alpha. By default that of two or four is.
        **options: Those of the command, such as `names=["leaf", "rust"]` or `background=3`.
    """
    checked, photos = LearnOptions().updated(options), _listed("images", images)
    if examples is None:
        if not all(map(_is_path, photos)):
            raise ImgquantError("examples are needed, unless the images are given as paths")
        examples = [find_examples(photo) for photo in photos]
    return learn_classes(photos, _listed("examples", examples), checked, alpha)


def learn_classes(
    images: Sequence[ImageLike],
    examples: Sequence[ImageLike],
    options: LearnOptions,
    alpha: bool | None = None,
) -> Classes:
    """As `learn`, for options that have been checked."""
    if len(images) != len(examples):
        raise ImgquantError(
            f"each image needs its examples, but they number {len(images)} and {len(examples)}"
        )
    photos = [
        _Photo.read(image, marked, Selection(bands=options.bands), alpha, len(images) > 1)
        for image, marked in zip(images, examples, strict=True)
    ]
    for image, photo in zip(images, photos, strict=True):
        if photo.kind != photos[0].kind:
            with naming(image):
                raise ImgquantError(f"the first photo is {photos[0].kind}, but one is {photo.kind}")
    all_marks = unite([photo.marks for photo in photos])
    marked = np.sum([marks.counts for marks in all_marks], axis=0)
    numbers, painted = tuple(all_marks[0].numbers.tolist()), all_marks[0].colors
    _check_classes(numbers, marked)
    names = class_names(options.names, numbers, painted)
    background = None
    if options.background is not None:
        background = numbers[find_class(options.background, names, numbers, painted)]

    # Every photo gives up to its own limit, so the examples are thinned again over all of them.
    owners = np.repeat(np.arange(len(photos)), [len(marks.classes) for marks in all_marks])
    table = np.hstack([[m.rows, m.columns, m.classes, m.strokes] for m in all_marks]).T
    kept = evenly(table[:, 2])
    owners, places, classes = owners[kept], table[kept, :2], table[kept, 2]
    strokes = table[kept, 3] * len(photos) + owners
    values = np.vstack([photo.values for photo in photos])[kept]
    if max(float(values.max()), -float(values.min())) > MAX_VALUE:
        raise ImgquantError(f"values beyond {MAX_VALUE:g} cannot be squared: scale them down")
    typical = np.vstack([photo.typical for photo in photos])[kept]

    used = {owner: photos[owner] for owner in np.unique(owners).tolist()}
    light, corrections = _common_light(used, owners, typical, classes, options.seed)
    mixing = Mixing.fit(_corrected(values, owners, corrections), classes)
    parts = []
    trials: list[Trial] = []
    for owner, photo in used.items():
        seen, is_own = photo.features(corrections[owner], mixing), owners == owner
        parts.append(seen.at(*places[is_own].T.copy()))
        if len(trials) < MOST_TRIAL_PHOTOS:
            trials.append(Trial(seen, places[is_own], classes[is_own]))
    features = np.vstack(parts)
    shares = light.shares(
        _pooled(used, corrections), _corrected(typical, owners, corrections), classes
    )
    folds = assign_folds(classes, strokes, places)
    training = Trainer(features, len(mixing.matrix), classes, folds, shares, options.seed).train()
    return Classes(
        numbers, names, class_colors(painted, len(numbers)), background,
        Report(names, marked, training.confusion), photos[0].kind, options.bands, light, mixing,
        training.experts, choose_detail(trials, training),
    )  # fmt: skip


@dataclass(frozen=True)
class _Photo:
    """A photo with its marks.

    Attributes:
        source: The picture. One of several files is read again instead, to save memory.
        values: (n, bands) under the marks, and `typical` the same without their noise.
        sample: (m, bands) of all its pixels.
    """

    source: ImageLike
    selection: Selection
    kind: Kind
    marks: Marks
    values: Array
    typical: Array
    sample: Array

    @classmethod
    def read(
        cls, image: ImageLike, examples: ImageLike, selection: Selection, alpha: bool | None,
        is_one_of_many: bool,
    ) -> "_Photo":  # fmt: skip
        picture = as_picture(image, alpha)
        with naming(image):
            picture = working_picture(picture, selection)
            present = present_pixels(picture)
        with naming(examples):
            marks = read_marks(examples, picture.color.shape[:2], present)
        source = image if is_one_of_many and _is_path(image) and alpha is None else picture
        color, places = picture.color, (marks.rows, marks.columns)
        typical, sample = denoised(color, present, *places), sample_pixels(color, present)
        return cls(source, selection, Kind.of(picture), marks, color[places], typical, sample)

    def features(self, correction: Correction, mixing: Mixing) -> Features:
        picture: Picture = working_picture(as_picture(self.source), self.selection)
        return Features(Channels(picture.color, present_pixels(picture), correction, mixing))


def _common_light(
    photos: dict[int, _Photo], owners: Array, values: Array, classes: Array, seed: int
) -> tuple[Light, dict[int, Correction]]:
    """The light of all the photos together, and the corrections that `classify` would give them."""
    corrections = dict.fromkeys(photos, Correction.none(values.shape[1]))
    for _ in range(1 if len(photos) == 1 else 2):
        pixels = _pooled(photos, corrections)
        light = Light.fit(_corrected(values, owners, corrections), classes, pixels, seed)
        corrections = {i: light.correction(photo.sample) for i, photo in photos.items()}
    return light, corrections


def _pooled(photos: dict[int, _Photo], corrections: dict[int, Correction]) -> Array:
    return np.vstack([fix.apply(photos[owner].sample) for owner, fix in corrections.items()])


def _corrected(values: Array, owners: Array, corrections: dict[int, Correction]) -> Array:
    return np.vstack([fix.apply(values[owners == owner]) for owner, fix in corrections.items()])


def _check_classes(numbers: tuple[int, ...], marked: Array) -> None:
    if len(numbers) == 1:
        raise ImgquantError(
            "only one class is marked: paint at least one more, such as the background"
        )
    if not marked.all():
        raise ImgquantError(
            f"class {numbers[marked.argmin()]} is marked only where the photo is transparent or "
            "has no data"
        )


def _is_path(image: object) -> bool:
    return isinstance(image, str | os.PathLike)


def _listed(name: str, given: Any) -> list[Any]:
    is_one = isinstance(given, str | bytes | os.PathLike) or hasattr(given, "read")
    if is_one or isinstance(given, np.ndarray) or not isinstance(given, Iterable):
        raise ImgquantError(f"{name} must be a list, even of one")
    if not (items := list(given)):
        raise ImgquantError(f"the list of {name} is empty")
    return items
