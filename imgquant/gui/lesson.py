"""What has been taught in a folder: the classes, and the strokes in the examples files."""

import json
import threading
from collections import Counter, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from imgquant._types import Array
from imgquant.classes.examples import EXAMPLES_SUFFIXES, find_examples
from imgquant.classes.painting import Difference, encode_layer, numbers_in, painted, read_layer
from imgquant.errors import ImgquantError
from imgquant.gui.classlist import ClassList
from imgquant.gui.failures import NeedsConsentError, explain
from imgquant.gui.memory import Recent, version_of
from imgquant.gui.photos import KEPT_BYTES, Photo, Photos
from imgquant.imagefile.notes import read_note
from imgquant.jobs.guard import Guard

_SETTINGS_FILE = ".imgquant-teach.json"
_UNDO_STEPS = 100


@dataclass(frozen=True)
class Marked:
    """An examples file, the `numbers` of its classes, and whether it holds numbers or colours."""

    file: Path
    version: Hashable
    numbers: frozenset[int]
    is_numbered: bool = True


class Lesson:
    """Each change is on the disk before it is answered. Hold `lock` to read the attributes.

    Attributes:
        marked: The examples of each photo that has any, by its number.
        problems: Why each examples file that cannot be used is so.
    """

    def __init__(self, photos: Photos) -> None:
        self._photos, self._folder = photos, photos.folder
        self.lock = threading.RLock()
        self.classes = ClassList()
        self.marked: dict[int, Marked] = {}
        self.problems: dict[int, str] = {}
        self._layers = Recent[Array](KEPT_BYTES // 2, lambda layer: layer.nbytes)
        # For each stroke, its photo's number and the `difference` that undoes it.
        self._history: deque[tuple[int, Difference]] = deque(maxlen=_UNDO_STEPS)
        self._is_loaded = False

    def load(self) -> None:
        """Read what earlier runs left, the first time that it is needed."""
        if self._is_loaded:
            return
        settings = self._folder.confined(self._folder.root / _SETTINGS_FILE)
        if settings.exists():
            try:
                self.classes = ClassList.of(json.loads(settings.read_bytes()))
            except (ValueError, KeyError, TypeError) as error:
                raise ImgquantError(f"{settings} is damaged: mend or remove it") from error
        self._is_loaded = True
        self.survey()
        while not settings.exists() and len(self.classes.names) < 2:  # Ready to paint with.
            self.classes = self.classes.added()

    def survey(self) -> None:
        """Find the examples of all the photos, which another program may have changed."""
        for number in range(len(self._folder.photos)):
            self.look_at(number)

    def look_at(self, number: int) -> None:
        """Bring what is known of one photo's examples up to date."""
        photo, known = self._folder.photos[number], self.marked.pop(number, None)
        self.problems.pop(number, None)
        if not any(photo.with_name(photo.stem + end).exists() for end in EXAMPLES_SUFFIXES):
            if known:
                self._forget(number)
            return
        try:
            version = version_of(file := self._folder.confined(find_examples(photo)))
            if not known or known.version != version:
                self._forget(number)
                layer, is_numbered = self._read(file)
                self._layers.get(version, lambda: layer)
                known = Marked(file, version, frozenset(numbers_in(layer)), is_numbered)
            self.marked[number] = known
        except ImgquantError as error:
            self.problems[number] = explain(error, self._folder)

    def _forget(self, number: int) -> None:
        """Strokes cannot be undone once another program has changed their file."""
        self._history = deque((step for step in self._history if step[0] != number), _UNDO_STEPS)

    def _read(self, file: Path) -> tuple[Array, bool]:
        layer, colors, is_numbered = read_layer(file)
        # Where one number has two colours, `learn` too takes it that the colours were meant.
        known = self.classes.colors
        if is_numbered and all(c is None or known.get(n, c) == c for n, c in colors.items()):
            self.classes = self.classes.with_numbers(colors)
            return layer, True
        self.classes, numbers = self.classes.with_colors(list(map(str, colors.values())))
        renumbered = np.zeros(max(colors, default=0) + 1, np.uint8)
        renumbered[list(colors)] = numbers
        return renumbered[layer], False

    def layer(self, marked: Marked) -> Array:
        """The strokes (H, W) in an examples file. The array is never changed."""
        return self._layers.get(marked.version, lambda: self._read(marked.file)[0])

    def layer_of(self, photo: Photo) -> Array:
        """The strokes of any photo, as they now are."""
        self.load()
        self.look_at(number := self._folder.photos.index(photo.path))
        if number in self.problems:
            raise ImgquantError(self.problems[number])
        if number not in self.marked:
            return np.zeros(photo.size, np.uint8)
        if (layer := self.layer(self.marked[number])).shape != photo.size:
            raise ImgquantError(f"{self.marked[number].file} is not of the photo's size")
        return layer

    def state(self) -> dict[str, Any]:
        uses = Counter(number for marked in self.marked.values() for number in marked.numbers)
        return self.classes.as_json() | {
            "uses": uses,
            "marked": [number for number, marked in self.marked.items() if marked.numbers],
            "problems": list(self.problems.values())[:3],
            "undo": self._history[-1][0] if self._history else None,
        }

    def paint(
        self, photo: int, points: Sequence[Sequence[float]], width: float, number: int, force: bool
    ) -> None:
        """Draw a stroke of the class with this `number`, or erase along it with 0."""
        opened = self._photos.open(photo)
        before = self.layer_of(opened)
        if number and number not in self.classes.colors:
            raise ImgquantError("that class has been removed")
        path = opened.path
        for other in self._folder.photos:
            if other.stem == path.stem and other.parent == path.parent and other != path:
                raise ImgquantError(f"{other} would have the same examples file: rename it")
        after = painted(before, points, width, number)
        if difference := Difference.between(before, after):
            old = self.marked.get(photo)
            if old and not force and read_note(old.file) is None:
                raise NeedsConsentError(
                    f"{old.file} was made by another program. Painting here replaces it with a "
                    "PNG of the same strokes, in flat colours."
                )
            self._store(photo, after)
            self._history.append((photo, difference))

    def undo(self) -> None:
        if self._history:
            photo, difference = step = self._history[-1]
            layer = self.layer_of(self._photos.open(photo))
            if self._history and self._history[-1] is step:
                self._store(photo, difference.undone(layer))
                self._history.pop()

    def change(self, classes: ClassList) -> None:
        """Keep new names, a background or a scale."""
        file = self._folder.confined(self._folder.root / _SETTINGS_FILE)
        Guard(force=True).write(file, json.dumps(classes.as_json(), indent=2).encode())
        self.classes = classes

    def remove(self, number: int, force: bool) -> None:
        """Remove a class, and its strokes from every photo."""
        self.survey()
        photos = [photo for photo, marked in self.marked.items() if number in marked.numbers]
        if photos and not force:
            raise NeedsConsentError(
                f"The strokes of “{self.classes.names[number]}” will be erased from the examples "
                f"of {len(photos)} photo{'s' * (len(photos) > 1)}. This cannot be undone."
            )
        for photo in photos:
            layer = self.layer(self.marked[photo])
            self._store(photo, layer * (layer != number))
        self._history.clear()
        self.change(self.classes.without(number))

    def _store(self, photo: int, layer: Array) -> None:
        path, old = self._folder.photo(photo), self.marked.get(photo)
        file = self._folder.confined(path.with_name(path.stem + EXAMPLES_SUFFIXES[0]))
        if numbers := numbers_in(layer):
            colors = {number: self.classes.colors[number] for number in numbers}
            Guard(force=old is not None).write(file, encode_layer(layer, colors))
            self.marked[photo] = Marked(file, version_of(file), frozenset(numbers))
            self._layers.get(self.marked[photo].version, lambda: layer)
        else:
            self.marked.pop(photo, None)
        if old and (old.file != file or not numbers):
            old.file.unlink()
