"""The classes that are being taught: their numbers, names and colours, and how to measure them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any, Self

from imgquant.classes.naming import class_colors
from imgquant.classes.painting import MAX_PAINTED_NUMBER
from imgquant.classes.strokes import SAME_COLOR
from imgquant.color import parse_color, to_hex
from imgquant.errors import ImgquantError, whole_number
from imgquant.options.classes import MAX_CLASSES, checked_name
from imgquant.options.measuring import Measuring

_MAX_NAME_LENGTH = 60  # With its class's number or colour, it must still be a name to `learn`.
# Bright, so that they stand out on photos, and the first few apart for colour-blind eyes too.
_FIRST_COLORS = "#ff4f81", "#2f9bff", "#ffd21f", "#19d3a2", "#a56bff", "#ff8a1f"
_COLORS = *_FIRST_COLORS, *class_colors(None, MAX_CLASSES)


@dataclass(frozen=True)
class ClassList:
    """`names` and `colors` are by number, and `background` is one of the numbers."""

    names: Mapping[int, str] = field(default_factory=dict)
    colors: Mapping[int, str] = field(default_factory=dict)
    background: int | None = None
    scale: str | None = None

    def __post_init__(self) -> None:
        if len(self.names) > MAX_CLASSES:
            raise ImgquantError(f"the limit is {MAX_CLASSES} classes")
        for name in self.names.values():
            if list(self.names.values()).count(checked_name(name)) > 1:
                raise ImgquantError(f"another class is called “{name}”")
            if "," in name or len(name) > _MAX_NAME_LENGTH:  # Commas part names in the command.
                raise ImgquantError(f"a name has up to {_MAX_NAME_LENGTH} characters, and no comma")
        if self.background is not None and self.background not in self.names:
            raise ImgquantError("the background must be one of the classes")
        Measuring(scale=self.scale)

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        entries = {
            whole_number("a class's number", entry["number"], 1, MAX_PAINTED_NUMBER): entry
            for entry in stored["classes"]
        }
        names = {number: entry["name"] for number, entry in entries.items()}
        colors = {number: to_hex(parse_color(entry["color"])) for number, entry in entries.items()}
        return cls(names, colors, stored["background"], stored["scale"])

    def as_json(self) -> dict[str, Any]:
        classes = [
            {"number": number, "name": name, "color": self.colors[number]}
            for number, name in sorted(self.names.items())
        ]
        return {"classes": classes, "background": self.background, "scale": self.scale}

    def added(self, number: int | None = None, color: str | None = None) -> Self:
        number = number or next(n for n in count(1) if n not in self.names)
        names = (f"class {n}" for n in chain([number], count(1)))
        name = next(name for name in names if name not in self.names.values())
        taken = self.colors.values()
        unused = (c for c in _COLORS if not any(_are_alike(c, other) for other in taken))
        color = color or next(unused, _COLORS[-1])
        return replace(
            self, names={**self.names, number: name}, colors={**self.colors, number: color}
        )

    def renamed(self, number: int, name: str) -> Self:
        if number not in self.names:
            raise ImgquantError("that class has been removed")
        return replace(self, names={**self.names, number: checked_name(name)})

    def without(self, number: int) -> Self:
        names = {other: name for other, name in self.names.items() if other != number}
        background = None if self.background == number else self.background
        colors = {other: self.colors[other] for other in names}
        return replace(self, names=names, colors=colors, background=background)

    def with_numbers(self, colors: Mapping[int, str | None]) -> Self:
        """With the classes of a label image, in its `colors` where it has any."""
        classes = self
        for number, color in colors.items():
            if number not in classes.names:
                classes = classes.added(number, color)
        return classes

    def with_colors(self, colors: Sequence[str]) -> tuple[Self, list[int]]:
        """With a class for each of the strokes' `colors`; and the numbers of those classes."""
        classes, numbers = self, []
        for color in colors:
            if not any(_are_alike(color, own) for own in classes.colors.values()):
                classes = classes.added(None, color)
            numbers.append(next(n for n, own in classes.colors.items() if _are_alike(color, own)))
        return classes, numbers


def _are_alike(first: str, second: str) -> bool:
    pairs = zip(parse_color(first), parse_color(second), strict=True)
    return all(abs(a - b) <= SAME_COLOR for a, b in pairs)
