"""Each input with the places of its outputs."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, Self

from imgquant.errors import ImgquantError
from imgquant.imagefile.folders import IMAGE_SUFFIXES
from imgquant.imagefile.read import open_input
from imgquant.jobs.guard import Guard
from imgquant.jobs.inputs import Input, prefixes
from imgquant.jobs.names import folded


@dataclass(frozen=True)
class Target:
    """All that a job needs to know of one input.

    Attributes:
        base: The folder and the start of each output's name.
        suffix: The extension, if the user named the output file; `base` is then the rest.
        stream: Where the one output goes, if not to a file.
        existing: The names in that folder that began as `base` does when the run began, by each
            of their `prefixes`.
        masks: The files in a folder of masks that are named like the input.
        shown_folder: The folder as the user spelt it, if `base` spells it otherwise.
    """

    input: Input
    base: Path
    guard: Guard
    suffix: str | None = None
    stream: BinaryIO | None = None
    existing: Mapping[str, list[str]] = field(default_factory=dict)
    masks: tuple[Path, ...] = ()
    is_pictured: bool = False
    shown_folder: Path | None = None

    def output(self, tag: str, suffix: str, frame: int = 0, frames: int = 1) -> Path:
        """The main output for a frame, such as photo.f002.k3.png for the `tag` ".k3"."""
        if self.stream and frames > 1:
            raise ImgquantError(f"it has {frames} frames, and a stream takes one: name a folder")
        number = f".f{frame + 1:0{max(3, len(str(frames)))}}" if frames > 1 else ""
        return self.base.parent / f"{self.base.name}{number}{self.suffix or tag + suffix}"

    def of_lost_frames(self, ending: str, frames: int) -> list[Path]:
        """The files, with an `ending` that matches, of frames that the input no longer has."""
        if frames == 1 and self.suffix:
            return []  # The user named the one file, and may have named the others too.
        pattern = rf"{re.escape(self.base.name)}(\.f(\d{{3,}})){ending}"
        matches = (re.fullmatch(pattern, name) for name in self.existing.get(self.base.name, ()))
        lost = [match for match in matches if match and (frames == 1 or int(match[2]) > frames)]
        if not lost:
            return []
        # a.f003.k2.png may be the result of a photo that is called a.f003.jpg.
        photos = (p for p in self.input.path.parent.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES)
        stems = {photo.stem for photo in photos}
        return [self.base.parent / m[0] for m in lost if self.base.name + m[1] not in stems]

    def shown(self, output: Path) -> str:
        return "-" if self.stream else str((self.shown_folder or output.parent) / output.name)

    def digest(self) -> str:
        """Of the input's bytes."""
        with open_input(self.input.source) as stream:
            readable: Any = stream
            return hashlib.file_digest(readable, "sha256").hexdigest()

    def is_done(self, path: Path, fingerprint: str) -> bool:
        return not self.stream and self.guard.is_done(path, fingerprint)

    def check(self, path: Path, fingerprint: str) -> None:
        if not self.stream:
            self.guard.check(path, fingerprint)

    def write(self, path: Path, data: bytes, fingerprint: str) -> None:
        if self.stream:
            self.stream.write(data)
            self.stream.flush()
        else:
            self.guard.write(path, data, fingerprint)

    def for_cluster(self) -> Self:
        """For workers, which have other working folders."""
        return replace(
            self,
            input=replace(self.input, path=self.input.path.absolute()),
            base=self.base.absolute(),
            guard=replace(self.guard, may_repeat=True),
            masks=tuple(mask.absolute() for mask in self.masks),
            shown_folder=self.base.parent,
        )


def make_targets(inputs: Sequence[Input], bases: Sequence[Path], guard: Guard) -> list[Target]:
    """Each target's guard knows only the files that its outputs could be named like.

    So a job's cost does not grow with the size of the batch.
    """
    identify = cache(_identity)
    protected_in = defaultdict(list)
    for place in guard.protected:
        protected_in[identify(place.parent)].append(place)

    @cache
    def index(folder: Path) -> tuple[Mapping[str, list[Path]], Mapping[str, list[Path]]]:
        present: list[Path] = []
        with suppress(OSError):
            present = list(folder.iterdir())
        return _by_prefix(protected_in[identify(folder)]), _by_prefix(present)

    targets = []
    for item, base in zip(inputs, bases, strict=True):
        protected, present = (found.get(folded(base.name), []) for found in index(base.parent))
        own = replace(guard, protected={place: guard.protected[place] for place in protected})
        existing: dict[str, list[str]] = {}
        for path in present:
            for prefix in prefixes(path.name)[base.name.count(".") : -1]:
                existing.setdefault(prefix, []).append(path.name)
        targets.append(Target(item, base, own, existing=existing))
    return targets


def _identity(folder: Path) -> object:
    """The same for every path to one folder."""
    with suppress(OSError):
        if (status := os.stat(os.path.realpath(folder))).st_ino:
            return status.st_dev, status.st_ino
    return folded(os.path.realpath(folder))


def _by_prefix(paths: Iterable[Path]) -> Mapping[str, list[Path]]:
    index = defaultdict(list)
    for path in paths:
        for prefix in prefixes(folded(path.name)):
            index[prefix].append(path)
    return index
