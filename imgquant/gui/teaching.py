"""The Teach view: the strokes, and the classes that they lead to."""

import math
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from imgquant._types import Array
from imgquant.classes.classify import classify_picture, preview_labels
from imgquant.classes.learn import learn_classes
from imgquant.classes.model import Classes
from imgquant.classes.painting import color_table
from imgquant.gui.classlist import ClassList
from imgquant.gui.lesson import Lesson, Marked
from imgquant.gui.memory import Recent, version_of
from imgquant.gui.photos import KEPT_BYTES, Photo, Photos
from imgquant.gui.saving import Command
from imgquant.gui.views import Settings, Shown, View
from imgquant.imagefile.read import ImageLike
from imgquant.labels.units import area_columns, with_scale
from imgquant.options.classes import ClassifyOptions, LearnOptions

# A larger photo is previewed: at once in few samples, to keep up with the brush, and then in more.
AT_ONCE_PIXELS = 1 << 20
SAMPLES = {"quick": 1 << 18, "fine": 1 << 21, "full": math.inf}


class Strokes(View):
    def __init__(self, photos: Photos, lesson: Lesson) -> None:
        super().__init__(photos.folder)
        self._lesson = lesson

    def show(self, photo: Photo, settings: Settings) -> Shown:
        with self._lesson.lock:
            if photo.frame:  # `learn` reads a file's first frame.
                return _blank(photo)
            return Shown(self._lesson.layer_of(photo), color_table(self._lesson.classes.colors))


class Teaching(View):
    """Settings: the `options` of `classify`, and the `detail` wanted, which is a key of SAMPLES."""

    def __init__(self, photos: Photos, lesson: Lesson) -> None:
        super().__init__(photos.folder)
        self._photos, self._lesson = photos, lesson
        self._learnt = Recent[Classes]()
        self._labels = Recent[tuple[Array, Array | None]]()

    def show(self, photo: Photo, settings: Settings) -> Shown:
        options, lesson = ClassifyOptions().updated(settings["options"]), self._lesson
        with lesson.lock:
            marked, taught = self._marked(), lesson.classes
        if not (keys := _keys(marked, taught)):
            return _blank(photo)
        examples = tuple((version_of(self.folder.photo(n)), file) for n, file in marked.items())
        # Names do not change what is learnt, so the classes go by their numbers in the lesson.
        naming = LearnOptions(names=tuple(f"{key}={number}" for number, key in keys.items()))
        learnt = self._learnt.get((examples, naming), lambda: self._learn(marked, naming))
        own_numbers = dict(zip(learnt.numbers, map(int, learnt.names), strict=True))

        pitch = _pitch(photo, settings["detail"])
        key: Hashable = photo.key, examples, naming, options, pitch
        labels, counts = self._labels.get(key, lambda: _label(photo, learnt, options, pitch))

        rows = [
            {"number": own, "correct": row["correct"]}
            for own, row in zip(own_numbers.values(), learnt.report.table(), strict=True)
        ]
        if counts is not None:
            size = with_scale(photo.picture.metadata, taught.scale).pixel_size
            pixels = {own: int(counts[label - 1]) for label, own in own_numbers.items()}
            total = max(1, sum(n for own, n in pixels.items() if own != taught.background))
            for row, (own, count) in zip(rows, pixels.items(), strict=True):
                row |= area_columns(count, size) | {"pixels": count}
                row["share"] = None if own == taught.background else count / total
        colors = color_table({label: taught.colors[own] for label, own in own_numbers.items()})
        facts = {"is_preview": counts is None, "is_quick": pitch > _pitch(photo, "fine")}
        return Shown(labels, colors, facts | {"rows": rows}, pitch)

    def _marked(self) -> dict[int, Marked]:
        """The photos to learn from, with their examples as those now are."""
        lesson = self._lesson
        lesson.load()
        for number in list(lesson.marked):
            lesson.look_at(number)
        return {number: file for number, file in sorted(lesson.marked.items()) if file.numbers}

    def _learn(self, marked: dict[int, Marked], options: LearnOptions) -> Classes:
        """From what is in memory, as far as it fits there. The rest is read as it is due."""
        images: list[ImageLike] = [self.folder.photo(number) for number in marked]
        examples: list[ImageLike] = [file.file for file in marked.values()]
        by_number, room = all(file.is_numbered for file in marked.values()), KEPT_BYTES
        for index, (number, file) in enumerate(marked.items()):
            photo = self._photos.open(number)
            images[index] = photo.picture
            if by_number:
                with self._lesson.lock:
                    examples[index] = self._lesson.layer(file)
            if (room := room - photo.weight) < 2 * photo.weight:  # The one in sight needs room too.
                break
        return learn_classes(images, examples, options)

    def saves(self, path: Path, settings: Settings) -> dict[str, list[Command]]:
        with self._lesson.lock:
            marked, taught = self._marked(), self._lesson.classes
        if not (keys := _keys(marked, taught)):
            return {}
        results = self.folder.results
        naming: dict[str, Any] = {"names": [f"{key}={taught.names[n]}" for n, key in keys.items()]}
        if taught.background in keys:
            naming["background"] = taught.names[taught.background]
        classes = results / "classes.json"
        learn = Command("learn", [*map(self.folder.photo, marked)], naming | {"output": classes})

        options = ClassifyOptions().updated(settings["options"]).changes()
        options |= {"classes": classes, "scale": taught.scale}
        base = self.results_for(path) / path.stem
        tables = {"csv": Path(f"{base}.areas.csv"), "objects": Path(f"{base}.objects.csv")}
        one = self.command("classify", path, **options, **tables)
        options |= {"csv": results / "areas.csv", "output": results, "skip_existing": True}
        areas = Command("classify", self.folder.as_inputs(), options)
        objects = replace(areas, arguments=options | {"objects": results / "objects.csv"})
        runs = {"folder": [areas], "objects": [objects], "photo": [one], "classes": []}
        return {kind: [learn, *commands] for kind, commands in runs.items()}


def _keys(marked: dict[int, Marked], taught: ClassList) -> dict[int, str]:
    """What `learn` knows each class by, since it gives coloured strokes numbers of its own.

    It is empty until two classes have strokes.
    """
    by_number = all(file.is_numbered for file in marked.values())
    used = sorted({number for file in marked.values() for number in file.numbers})
    return {n: str(n) if by_number else taught.colors[n] for n in used} if len(used) > 1 else {}


def _pitch(photo: Photo, detail: str) -> int:
    """How far apart the pixels that are labelled lie. Powers of 2 are quickest."""
    pixels, pitch = math.prod(photo.size), 1
    while pixels > AT_ONCE_PIXELS and pixels > SAMPLES[detail] * pitch**2:
        pitch *= 2
    return pitch


def _blank(photo: Photo) -> Shown:
    return Shown(np.zeros((1, 1), np.uint8), color_table({}), pitch=max(photo.size))


def _label(
    photo: Photo, learnt: Classes, options: ClassifyOptions, pitch: int
) -> tuple[Array, Array | None]:
    """The labels; and their counts, unless this is only a preview."""
    if pitch > 1:
        return preview_labels(photo.picture, learnt, pitch, options), None
    result = classify_picture(photo.picture, learnt, None, options)
    return result.labels, result.counts
