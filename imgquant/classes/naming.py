"""The classes' names and colours, and finding a class by what the user calls it."""

from collections.abc import Sequence
from colorsys import hsv_to_rgb
from contextlib import suppress

import numpy as np

from imgquant._types import Array
from imgquant.color import DISTINCT_COLORS, parse_color, to_hex
from imgquant.errors import ImgquantError
from imgquant.options.classes import checked_name

_NEAR_ENOUGH = 150  # A distance in 8-bit RGB: "green" is 127 from the green of most editors.


def class_colors(painted: Array | None, count: int) -> tuple[str, ...]:
    """The strokes' own colours (k, 3), if they have distinct ones, or else false colours."""
    if painted is not None and len(np.unique(painted, axis=0)) == count:
        return tuple(map(to_hex, painted))
    # Beyond the list, hues a golden angle apart, at three brightnesses, stay distinct.
    rows = range(len(DISTINCT_COLORS), count)
    shades = [hsv_to_rgb(0.382 * row % 1, 0.75, (0.95, 0.7, 0.45)[row // 8 % 3]) for row in rows]
    more = [to_hex([round(255 * level) for level in shade]) for shade in shades]
    return (*DISTINCT_COLORS, *more)[:count]


def class_names(entries: Sequence[str], numbers: Sequence[int], painted: Array) -> tuple[str, ...]:
    """From `LearnOptions.names`. A class that is given no name is called "class 2"."""
    names = [f"class {number}" for number in numbers]
    if entries and all("=" in entry for entry in entries):
        rows = set()
        for key, _, name in (entry.partition("=") for entry in entries):
            if (row := find_class(key.strip(), (), numbers, painted)) in rows:
                raise ImgquantError(f"class {numbers[row]} is named twice")
            names[row] = checked_name(name)
            rows.add(row)
    elif len(entries) == len(numbers):
        names = list(entries)
    elif entries:
        raise ImgquantError(
            f"the names number {len(entries)}, but the examples have {len(numbers)} classes: "
            + _listed(numbers, painted)
        )
    if len(set(names)) < len(names):
        raise ImgquantError(f"two classes are called {max(names, key=names.count)!r}")
    return tuple(names)


def find_class(key: str, names: Sequence[str], numbers: Sequence[int], painted: Array) -> int:
    """The position of the class that has `key` as its name, its number or about its colour."""
    for known in (list(names), [str(number) for number in numbers]):
        if key in known:
            return known.index(key)
    if len(painted) and not key.isdecimal():
        with suppress(ImgquantError):
            distances = np.linalg.norm(painted - np.array(parse_color(key)), axis=1)
            if distances.min() <= _NEAR_ENOUGH:
                return int(distances.argmin())
    known_as = ", ".join(names) or _listed(numbers, painted)
    raise ImgquantError(f"there is no class {key!r}: the classes are {known_as}")


def _listed(numbers: Sequence[int], painted: Array) -> str:
    if not len(painted):
        return ", ".join(map(str, numbers))
    return ", ".join(f"{n} ({to_hex(color)})" for n, color in zip(numbers, painted, strict=True))
