"""From files, folders, bytes and streams to a list of inputs."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from imgquant.errors import ImgquantError, UsageError
from imgquant.imagefile.folders import IMAGE_SUFFIXES, list_folder
from imgquant.imagefile.notes import read_note
from imgquant.imagefile.read import Source, is_source, open_input

Sources: TypeAlias = Source | Iterable[Source]


@dataclass(frozen=True)
class Input:
    """A file to work on.

    Attributes:
        name: What reports call it: its path as the user spelt it, or "-" for a stream.
        subfolder: Where it lies below the folder in which it was found, if it was.
        data: Its bytes, if they can be read only once.
    """

    path: Path
    name: str
    subfolder: Path | None = None
    data: bytes | None = field(default=None, repr=False)

    @property
    def source(self) -> Source:
        return self.path if self.data is None else self.data

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.data is None else len(self.data)


@dataclass
class Found:
    """The inputs of a run; why some of its arguments gave none; and what was passed over."""

    arguments: list[str] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def place_of(path: Path) -> Path:
    """The directory entry that `path` names, which is what a write would replace."""
    return Path(os.path.realpath(path.parent), path.name)


def find_inputs(
    sources: Sources, suffixes: Collection[str], set_aside: Collection[Path] = ()
) -> Found:
    """Each input once. Files and folders that are `set_aside`, such as masks, are not picked up."""
    found, places = Found(), set()
    aside = {Path(os.path.realpath(path)) for path in set_aside}
    is_one = is_source(sources) or not isinstance(sources, Iterable)
    for source in [sources] if is_one else sources:  # type: ignore[union-attr]
        if not is_source(source):
            raise UsageError(f"an input is a path, bytes or a stream, not {type(source).__name__}")
        name = str(source) if isinstance(source, str | os.PathLike) else "-"
        if not name or "\0" in name:  # An unset variable must not stand for the working folder.
            raise UsageError(f"an input must be the name of a file or a folder, not {name!r}")
        found.arguments.append(name)
        for item in _expand(source, suffixes, aside, found):
            if (place := place_of(item.path)) not in places or item.data is not None:
                places.add(place)
                found.inputs.append(item)
    return found


def _expand(
    source: Source, suffixes: Collection[str], aside: set[Path], found: Found
) -> list[Input]:
    if not isinstance(source, str | os.PathLike):
        return _read_now(source, Path("stdin"), "-", found)
    if not os.path.isdir(path := Path(source)):
        is_pipe = path.is_fifo() if os.path.exists(path) else False
        return _read_now(path, path, str(path), found) if is_pipe else [Input(path, str(path))]
    listing = list_folder(path, suffixes)
    found.failures |= {str(folder): cause for folder, cause in listing.unreadable.items()}
    found.remarks += [f"Passing over {what}: {why}." for what, why in listing.passed_over.items()]
    if listing.raw_files and ".png" in suffixes:
        count = f"{listing.raw_files:,} camera raw file(s) in {path}"
        found.remarks.append(f"Passing over {count}: develop them to TIFF or JPEG first.")
    if not listing.files and not listing.unreadable:
        found.failures[str(path)] = f"no {'image' if '.png' in suffixes else '.ivq'} files in it"
    files = listing.files
    # A folder that is set aside may be this very one, or hold it.
    if aside := aside - {real := Path(os.path.realpath(path)), *real.parents}:
        reals = (Path(os.path.realpath(path / file)) for file in files)
        files = [f for f, r in zip(files, reals, strict=True) if aside.isdisjoint((r, *r.parents))]
    return [Input(path / file, str(path / file), file.parent) for file in files]


def _read_now(source: Source, path: Path, name: str, found: Found) -> list[Input]:
    try:
        with open_input(source) as stream:
            return [Input(path, name, None, stream.read())]
    except ImgquantError as error:
        found.failures[name] = str(error)
        return []


def find_images(sources: Sources, *set_aside: Path | None) -> Found:
    found = find_inputs(sources, IMAGE_SUFFIXES, [path for path in set_aside if path])
    _drop_earlier_outputs(found)
    return found


def _drop_earlier_outputs(found: Found) -> None:
    """Drop images that imgquant wrote, unless the user can only have meant them.

    One that is named after another input is dropped; so is one found in a folder, beside originals.
    """
    if len(inputs := found.inputs) == 1:
        return
    ours = {item.path for item in inputs if read_note(item.path) is not None}
    has_originals = any(item.subfolder is not None and item.path not in ours for item in inputs)
    stems = {item.path.stem for item in inputs}

    def is_leftover(item: Input) -> bool:
        is_derived = not stems.isdisjoint(prefixes(item.path.stem)[:-1])
        return is_derived or (has_originals and item.subfolder is not None)

    found.inputs = [item for item in inputs if item.path not in ours or not is_leftover(item)]
    if dropped := {item.path for item in inputs} - {item.path for item in found.inputs}:
        found.remarks.append(f"Passing over {len(dropped)} earlier output(s) of imgquant.")
        # A pattern such as *.png takes in more on the second run, and yet means the same.
        found.arguments = [name for name in found.arguments if Path(name) not in dropped]


def prefixes(name: str) -> list[str]:
    """`name` up to each of its dots, and whole: "a", "a.k3" and "a.k3.png"."""
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
