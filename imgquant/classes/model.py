"""Classes that have been learnt."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

from imgquant._atomic import atomic_write
from imgquant._types import PathLike
from imgquant.classes.channels import Mixing
from imgquant.classes.experts import Expert
from imgquant.classes.light import Light
from imgquant.classes.report import Report
from imgquant.imagefile.picture import Picture

DEPTHS = {"uint8": "8-bit", "uint16": "16-bit", "float32": "float", "float64": "float"}


class Kind(NamedTuple):
    """What an image must be for classes to apply to it. `depth` is one of DEPTHS' values."""

    bands: int
    depth: str

    @classmethod
    def of(cls, picture: Picture) -> Self:
        return cls(picture.color.shape[2], DEPTHS[picture.pixels.dtype.name])

    def __str__(self) -> str:
        named = {1: "grey", 3: "colour"}.get(self.bands, f"with {self.bands} bands")
        return f"{self.depth} {named}"


@dataclass(frozen=True, eq=False)
class Classes:
    """Made by `learn`, or read by `read_classes`.

    Attributes:
        numbers: Each class's label, ascending: the examples' own numbers, which may have gaps.
        names: One for each class.
        colors: One for each class, as "#rrggbb": that of its strokes, if they had one.
        background: The number of the class that is left out of the shares, if any.
        report: How well the classes were told apart on strokes that were held back.
        kind: The depth and number of bands of the images that they apply to.
        bands: The bands that were chosen from each image; none means all.
        light, mixing, experts, detail: The rule, in the order in which it is applied.
    """

    numbers: tuple[int, ...]
    names: tuple[str, ...]
    colors: tuple[str, ...]
    background: int | None
    report: Report = field(repr=False)
    kind: Kind = field(repr=False)
    bands: tuple[int, ...] = field(repr=False)
    light: Light = field(repr=False)
    mixing: Mixing = field(repr=False)
    experts: tuple[Expert, ...] = field(repr=False)
    detail: float = field(repr=False)

    def __len__(self) -> int:
        return len(self.numbers)

    def encode(self) -> bytes:
        """The bytes that `save` writes."""
        from imgquant.classes.classesfile import encode_classes  # Which imports this module.

        return encode_classes(self)

    def save(self, path: PathLike) -> None:
        """Write the classes as JSON."""
        with atomic_write(path) as stream:
            stream.write(self.encode())
