"""The Teach view: the strokes, and the classes that they lead to."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from imgquant._types import Array
from imgquant.classes.classify import classify_picture, preview_labels
from imgquant.classes.learn import learn_classes
from imgquant.classes.model import Classes
from imgquant.classes.painting import color_table, numbers_in
from imgquant.errors import ImgquantError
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
HALVED_FROM_PITCH = 8  # So coarse a preview is learnt at half size, in under half the time.


class Labelled(NamedTuple):
    classes: Classes
    labels: Array
    counts: Array | None = None

    @property
    def numbers(self) -> dict[int, int]:
        """The lesson's number for each label."""
        return dict(zip(self.classes.numbers, map(int, self.classes.names), strict=True))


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
        self._labels = Recent[Labelled]()

    def show(self, photo: Photo, settings: Settings) -> Shown:
        options = ClassifyOptions().updated(settings["options"])
        with self._lesson.lock:
            marked, taught = self._marked(), self._lesson.classes
        if not (keys := _keys(marked, taught)):
            return _blank(photo)
        # Names do not change what is learnt, so the classes go by their numbers in the lesson.
        naming = LearnOptions(names=tuple(f"{key}={number}" for number, key in keys.items()))
        sources = naming, *((version_of(self.folder.photo(n)), file) for n, file in marked.items())
        pitch = _pitch(photo, settings["detail"])
        is_quick = pitch > _pitch(photo, "fine")

        def label() -> Labelled:
            may_halve = is_quick and pitch >= HALVED_FROM_PITCH and sources not in self._learnt
            if may_halve and (rough := self._learn_from_halves(marked, naming)):
                return Labelled(rough, preview_labels(photo.half, rough, pitch // 2, options))
            learnt = self._learnt.get(sources, lambda: self._learn(marked, naming))
            if pitch > 1:
                return Labelled(learnt, preview_labels(photo.picture, learnt, pitch, options))
            result = classify_picture(photo.picture, learnt, None, options)
            return Labelled(learnt, result.labels, result.counts)

        done = self._labels.get((photo.key, sources, options, pitch), label)
        colors = color_table({label: taught.colors[own] for label, own in done.numbers.items()})
        rows = [] if is_quick else _figures(photo, done, taught)
        facts = {"rows": rows, "is_preview": pitch > 1, "is_quick": is_quick}
        return Shown(done.labels, colors, facts, pitch)

    def _marked(self) -> dict[int, Marked]:
        """The photos to learn from, with their examples as those now are."""
        lesson = self._lesson
        lesson.load()
        for number in list(lesson.marked):
            lesson.look_at(number)
        return {number: file for number, file in sorted(lesson.marked.items()) if file.numbers}

    def _in_memory(self, marked: dict[int, Marked]) -> Iterator[tuple[Photo, Array | Path]]:
        """The first photos, as many as fit; each with its layer, unless `learn` must number it."""
        by_number, room = all(file.is_numbered for file in marked.values()), KEPT_BYTES
        for number, file in marked.items():
            photo = self._photos.open(number)
            with self._lesson.lock:
                examples = self._lesson.layer(file) if by_number else file.file
            yield photo, examples
            if (room := room - photo.weight) < 2 * photo.weight:  # The one in sight needs room too.
                return

    def _learn(self, marked: dict[int, Marked], options: LearnOptions) -> Classes:
        images: list[ImageLike] = [self.folder.photo(number) for number in marked]
        examples: list[ImageLike] = [file.file for file in marked.values()]
        for index, (photo, layer) in enumerate(self._in_memory(marked)):
            images[index], examples[index] = photo.picture, layer
        return learn_classes(images, examples, options)

    def _learn_from_halves(
        self, marked: dict[int, Marked], options: LearnOptions
    ) -> Classes | None:
        """Nearly the same classes, for photos at half size; None if some examples would be lost."""
        held = [(p, e) for p, e in self._in_memory(marked) if isinstance(e, np.ndarray)]
        layers = [layer[::2, ::2].copy() for _, layer in held]
        if [set(numbers_in(layer)) for layer in layers] != [f.numbers for f in marked.values()]:
            return None
        with suppress(ImgquantError):  # Any real fault is met again, and told, at full size.
            return learn_classes([photo.half for photo, _ in held], layers, options)
        return None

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


def _figures(photo: Photo, done: Labelled, taught: ClassList) -> list[dict[str, Any]]:
    """A row for each class. Only a full result has counts."""
    tests = zip(done.numbers.values(), done.classes.report.table(), strict=True)
    rows = [{"number": own, "correct": row["correct"]} for own, row in tests]
    if done.counts is not None:
        size = with_scale(photo.picture.metadata, taught.scale).pixel_size
        pixels = {own: int(done.counts[label - 1]) for label, own in done.numbers.items()}
        total = max(1, sum(count for own, count in pixels.items() if own != taught.background))
        for row, (own, count) in zip(rows, pixels.items(), strict=True):
            row |= area_columns(count, size) | {"pixels": count}
            row["share"] = None if own == taught.background else count / total
    return rows
