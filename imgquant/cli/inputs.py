"""From the command line's files and folders to a list of inputs."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from imgquant.cli.console import remark
from imgquant.imagefile.folders import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from imgquant.imagefile.folders import find_files


@dataclass(frozen=True)
class Input:
    """A file, and where it lies below the folder in which it was found, if it was."""

    path: Path
    subfolder: Path | None = None


def find_inputs(
    arguments: Sequence[Path], suffixes: Collection[str], set_aside: Collection[Path] = ()
) -> tuple[list[Input], list[str]]:
    """The inputs, each once, and a line for each folder that gave none or could not be read.

    Files that are `set_aside`, such as a mask, are not picked up from folders.
    """
    found: dict[str, Input] = {}
    problems: list[str] = []
    aside = {os.path.realpath(path) for path in set_aside}
    for argument in arguments:
        inside = (
            _search(argument, suffixes, problems) if os.path.isdir(argument) else [Input(argument)]
        )
        for item in inside:
            identity = os.path.realpath(item.path)
            if item.subfolder is None or identity not in aside:
                found.setdefault(identity, item)
    return list(found.values()), problems


def _search(folder: Path, suffixes: Collection[str], problems: list[str]) -> list[Input]:
    files, unreadable = find_files(folder, suffixes)
    problems += [f"{path}: {cause}" for path, cause in unreadable.items()]
    if not files and not unreadable:
        problems.append(f"{folder}: no {'image' if '.png' in suffixes else '.ivq'} files in it")
    return [Input(folder / file, file.parent) for file in files]


def without_earlier_outputs(inputs: list[Input]) -> list[Input]:
    """Drop images that imgquant wrote, unless the user can only have meant them.

    One that is named after another input is dropped; so is one found in a folder, beside originals.
    """
    from imgquant.imagefile.notes import read_note

    if len(inputs) == 1:
        return inputs
    ours = {item for item in inputs if read_note(item.path) is not None}
    has_originals = any(item.subfolder is not None and item not in ours for item in inputs)
    stems = {item.path.stem for item in inputs}

    def is_leftover(item: Input) -> bool:
        parts = item.path.stem.split(".")
        derived = any(".".join(parts[:end]) in stems for end in range(1, len(parts)))
        return derived or (has_originals and item.subfolder is not None)

    kept = [item for item in inputs if item not in ours or not is_leftover(item)]
    if len(kept) < len(inputs):
        remark(f"Passing over {len(inputs) - len(kept)} earlier output(s) of imgquant.")
    return kept
