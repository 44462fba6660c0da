"""Where outputs go, and what they may replace."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from imgquant._atomic import atomic_write
from imgquant.cli.inputs import Input
from imgquant.errors import ImgquantError


@dataclass(frozen=True)
class Guard:
    """Writes files, but never over an input, and over others only by `force`.

    Attributes:
        inputs: Both the places of the inputs and, for links, those of their targets.
        may_repeat: Whether a job may be run again after it has written, as a cluster does when
            a worker dies. A file that already holds the same bytes is then no obstacle.
    """

    inputs: frozenset[Path]
    force: bool
    may_repeat: bool = False

    def check(self, path: Path, replace: bool = False) -> None:
        if not os.path.lexists(place := _place(path)):
            return
        # Compare files too: a file system may take two spellings for one name.
        alike = (other for other in self.inputs if _initial(other) == _initial(place))
        if place in self.inputs or any(_same_file(place, other) for other in alike):
            raise ImgquantError(f"{path} is an input, and is never overwritten")
        if not (self.force or replace or self.may_repeat):
            raise ImgquantError(f"{path} already exists; use --force to replace it")

    def write(self, path: Path, data: bytes, replace: bool = False) -> None:
        self.check(path, replace)
        if self.may_repeat and not (replace or (path.is_file() and path.read_bytes() == data)):
            Guard(self.inputs, self.force).check(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as stream:
            stream.write(data)


@dataclass(frozen=True)
class Target:
    """An input, and the names of its outputs.

    Attributes:
        base: The folder and the start of each name.
        suffix: The extension, if the user named the output file; `base` is then the rest.
        given: The target as the user spelt it, if this one has absolute paths instead.
    """

    source: Path
    base: Path
    suffix: str | None
    guard: Guard
    given: "Target | None" = None

    @property
    def name(self) -> str:
        return str((self.given or self).source)

    def shown(self, output: Path | str) -> str:
        return str((self.given or self).base.parent / Path(output).name)

    def for_cluster(self) -> "Target":
        """For workers, which have other working folders."""
        guard = Guard(self.guard.inputs, self.guard.force, may_repeat=True)
        return Target(self.source.absolute(), self.base.absolute(), self.suffix, guard, self)

    def output(self, frame: int, frames: int, tag: str, suffix: str) -> Path:
        """The main output for a frame, such as photo.f002.k3.png for the `tag` ".k3"."""
        number = f".f{frame + 1:0{max(3, len(str(frames)))}}" if frames > 1 else ""
        ending = self.suffix or tag + suffix
        return self.base.parent / f"{self.base.name}{number}{ending}"


def guard_for(paths: Iterable[Path], force: bool) -> Guard:
    places = [place for path in paths for place in (_place(path), Path(os.path.realpath(path)))]
    return Guard(frozenset(places), force)


def plan_targets(
    inputs: Sequence[Input], output: Path | None, is_file: bool, guard: Guard
) -> list[Target]:
    """Give each input outputs of its own, in the folder `output` or else beside it."""
    if output and is_file:
        return [Target(item.path, output.with_suffix(""), output.suffix, guard) for item in inputs]
    # Each job carries only the inputs that its outputs could be named like, not all of them.
    by_initial = defaultdict(set)
    for place in guard.inputs:
        by_initial[_initial(place)].add(place)
    return [
        Target(item.path, base, None, Guard(frozenset(by_initial[_initial(base)]), guard.force))
        for item, base in zip(inputs, _distinct_bases(inputs, output), strict=True)
    ]


def _distinct_bases(inputs: Sequence[Input], output: Path | None) -> list[Path]:
    folders = [output / (item.subfolder or "") if output else item.path.parent for item in inputs]
    sources = [_place(item.path) for item in inputs]
    names = [item.path.stem for item in inputs]
    real = {folder: os.path.realpath(folder) for folder in set(folders)}

    # Namesakes from different folders keep as much of their paths as tells them apart.
    namesakes = defaultdict(list)
    for index, (folder, name) in enumerate(zip(folders, names, strict=True)):
        namesakes[real[folder].casefold(), name.casefold()].append(index)
    for group in namesakes.values():
        if len(group) > 1 and output:
            common = os.path.commonpath([sources[index].parent for index in group])
            for index in group:
                folders[index] = output / sources[index].parent.relative_to(common)
                real[folders[index]] = os.path.realpath(folders[index])

    # Those in one folder keep their extensions. Any clash that is still left gets a number.
    keys = [f"{real[f]}/{name}".casefold() for f, name in zip(folders, names, strict=True)]
    counts, taken = Counter(keys), set(keys)
    for index, key in enumerate(keys):
        like_a_frame = re.fullmatch(r"(.*)\.f\d{3,}", key)
        if counts[key] > 1 or (like_a_frame and like_a_frame[1] in counts):
            full_name = inputs[index].path.name
            choices = chain([full_name], (f"{full_name}.{number}" for number in count(2)))
            place = real[folders[index]]
            names[index] = next(n for n in choices if f"{place}/{n}".casefold() not in taken)
            taken.add(f"{place}/{names[index]}".casefold())
    return [folder / name for folder, name in zip(folders, names, strict=True)]


def _place(path: Path) -> Path:
    """The directory entry that `path` names, which is what a write would replace."""
    return Path(os.path.realpath(path.parent), path.name)


def _initial(path: Path) -> str:
    return path.name.partition(".")[0].casefold()


def _same_file(one: Path, other: Path) -> bool:
    return os.path.lexists(other) and os.path.samestat(one.lstat(), other.lstat())
