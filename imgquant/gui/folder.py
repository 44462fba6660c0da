"""The folder that was given: its photos, which the page knows by number, and where files go."""

import os
import re
import threading
from importlib.resources import files
from itertools import chain, count
from pathlib import Path

from imgquant.classes.examples import is_examples_file
from imgquant.errors import ImgquantError, whole_number
from imgquant.imagefile.folders import IMAGE_SUFFIXES, list_folder
from imgquant.imagefile.notes import read_note
from imgquant.imagefile.read import as_picture
from imgquant.jobs.guard import Guard
from imgquant.jobs.inputs import find_images

MAX_DROPPED_BYTES = 200_000_000
_MAX_STEM_BYTES = 150  # Leaves room, within a name's 255, for what results add to it.
# Those of scikit-image's that are free of copyright.
_SAMPLES = (
    "astronaut.png", "camera.png", "chelsea.png", "coffee.png", "hubble_deep_field.jpg",
    "retina.jpg", "rocket.jpg",
)  # fmt: skip


def copy_samples(folder: Path) -> Path:
    """Put the sample photos in `folder`, where strokes and results can be kept beside them."""
    for name in _SAMPLES:
        if not (folder / name).exists():
            Guard().write(folder / name, (files("skimage") / "data" / name).read_bytes())
    return folder


def _photos_among(paths: list[Path]) -> list[Path]:
    """As the commands find them: without examples, or the outputs of earlier runs."""
    return [item.path for item in find_images(paths).inputs if not is_examples_file(item.path)]


class Folder:
    """A folder's photos at any depth, or one photo; and any that were dropped on the page.

    Attributes:
        root: The folder, or that of the photo. No link is followed out of it.
        photos: Only ever added to, so that numbers keep their meaning.
        results: Where saved files go.
    """

    def __init__(self, given: Path) -> None:
        if not os.path.isdir(given) and not os.path.isfile(given):
            raise ImgquantError(f"{given}: there is no such photo or folder")
        self.root = Path(os.path.realpath(given if given.is_dir() else given.parent))
        self.results, self._dropped = self.root / "imgquant-results", self.root / "imgquant-dropped"
        self._named = None if given.is_dir() else self.root / given.name
        self._adding = threading.Lock()

        searched = self._dropped if self._named else self.root
        listing = list_folder(searched)
        if cause := listing.unreadable.get(self.root):
            raise ImgquantError(f"{given}: {cause}")
        paths = [searched / file for file in listing.files]
        inside = list(filter(self._holds, paths))
        self.photos = [self._named] if self._named else []
        self.photos += _photos_among([p for p in inside if self.results not in p.parents])
        # Whether a command that searches the folder finds just these.
        self._is_whole = (
            not self._named and inside == paths and _photos_among([self.root]) == self.photos
        )

    def photo(self, number: object) -> Path:
        path = self.photos[whole_number("a photo's number", number, 0, len(self.photos) - 1)]
        return path if path == self._named else self.confined(path)

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def confined(self, path: Path) -> Path:
        if not self._holds(path):
            raise ImgquantError(f"{self.name(path)} is a link that leads out of the folder")
        return path

    def _holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def as_inputs(self) -> list[Path]:
        """What a command is given to work on all the photos."""
        return [self.root] if self._is_whole else list(self.photos)

    def notice(self, path: Path) -> None:
        """Take in a new file. A search tells results from photos only by imgquant's mark."""
        is_image = path.suffix.lower() in IMAGE_SUFFIXES
        if is_image and (read_note(path) is None) != (path in self.photos):
            self._is_whole = False

    def check_links(self, inputs: list[Path]) -> None:
        """Raise if a job on these `inputs` would now follow a link out, to read or to write."""
        for path in inputs:
            if path == self.root:
                for file in list_folder(path).files:
                    self.confined(path / file)
            elif path != self._named:
                self.confined(path)
        for path in filter(os.path.islink, self.confined(self.results).rglob("*")):
            self.confined(path)

    def add(self, name: str, data: bytes) -> int:
        """Keep a dropped file, if it is a photo, under a name that is free. Returns its number."""
        as_picture(data)
        stem, suffix = os.path.splitext(re.split(r"[/\\]", name)[-1])
        if suffix.lower() not in IMAGE_SUFFIXES:
            raise ImgquantError("its name must end as an image's does, such as in .png or .jpg")
        # With no dots, it cannot be hidden, or pass for another photo's examples or results.
        stem = re.sub(r'[\x00-\x1f<>:"|?*.]', "_", stem)
        stem = stem.encode(errors="ignore")[:_MAX_STEM_BYTES].decode(errors="ignore") or "photo"
        with self._adding:
            self.confined(self._dropped).mkdir(exist_ok=True)
            taken = {path.stem.casefold() for path in self._dropped.iterdir()}
            for choice in chain([stem], (f"{stem} {number}" for number in count(2))):
                path = self._dropped / f"{choice}{suffix}"
                if choice.casefold() not in taken:
                    Guard().write(path, data)
                    self.photos.append(path)
                    self.notice(path)
                    break
                if path in self.photos and path.is_file() and path.read_bytes() == data:
                    break
            return self.photos.index(path)
