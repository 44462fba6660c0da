"""Giving each input a name for its outputs that no other input has."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain, count
from pathlib import Path, PurePath

from imgquant.jobs.inputs import Input


def folded(text: object) -> str:
    """The same for all the spellings that some drive takes for one name."""
    return unicodedata.normalize("NFC", str(text)).casefold()


def distinct_bases(inputs: Sequence[Input], output: Path | None) -> list[Path]:
    """For each input, the folder and the start of the names of its outputs."""
    folders = [output / (item.subfolder or "") if output else item.path.parent for item in inputs]
    names = [item.path.stem for item in inputs]
    real = cache(os.path.realpath)

    def key(index: int, name: str) -> str:
        return folded(f"{real(folders[index])}/{name}")

    # Namesakes from different folders keep as much of their paths as tells them apart.
    namesakes = defaultdict(list)
    for index, name in enumerate(names):
        namesakes[key(index, name)].append(index)
    for group in namesakes.values():
        homes = [Path(real(inputs[index].path.parent)) for index in group]
        if output and len(set(homes)) > 1:
            for index, ending in zip(group, distinct_endings(homes), strict=True):
                folders[index] = output.joinpath(*ending)

    # Those in one folder keep their extensions. Any clash that is still left gets a number.
    keys = [key(index, name) for index, name in enumerate(names)]
    counts, taken = Counter(keys), set(keys)
    for index, own in enumerate(keys):
        like_a_frame = re.fullmatch(r"(.*)\.f\d{3,}", own)
        if counts[own] > 1 or (like_a_frame and like_a_frame[1] in counts):
            full_name = inputs[index].path.name
            choices = chain([full_name], (f"{full_name}.{number}" for number in count(2)))
            names[index] = next(name for name in choices if key(index, name) not in taken)
            taken.add(key(index, names[index]))
    return [folder / name for folder, name in zip(folders, names, strict=True)]


def distinct_endings(folders: Sequence[PurePath]) -> list[list[str]]:
    """The parts of absolute `folders` after those that all share. A drive becomes a plain name."""
    parts = [[re.sub(r"\W+", " ", f.anchor).strip(), *f.parts[1:]] for f in folders]
    shared = len(os.path.commonprefix(parts))  # noqa: RUF071  These are lists of parts.
    return [own[shared:] for own in parts]
