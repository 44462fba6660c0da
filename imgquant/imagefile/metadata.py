"""What a file says about itself, as far as outputs keep it."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

METRES_PER_UNIT = {
    "pm": 1e-12, "angstrom": 1e-10, "nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "dm": 0.1,
    "m": 1.0, "km": 1e3, "in": 0.0254, "ft": 0.3048, "yd": 0.9144, "mi": 1609.344,
}  # fmt: skip
_SPELLINGS = {
    "pm": "picometer", "angstrom": "å a ångström", "nm": "nanometer",
    "um": "μm μ micron micrometer", "mm": "millimeter", "cm": "centimeter", "dm": "decimeter",
    "m": "meter", "km": "kilometer", "in": "inch inches", "ft": "foot feet", "yd": "yard",
    "mi": "mile",
}  # fmt: skip
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in (unit, *words.split())}

# A TIFF tag's code, and its value.
GeoTag: TypeAlias = tuple[int, tuple[float, ...] | str]


def length_unit(spelling: str) -> str | None:
    """The key in `METRES_PER_UNIT` for "µm", "microns", "Metre" and so on; None if no length."""
    # ImageJ writes what is not ASCII as Java would, and there are two each of µ and Å.
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), spelling)
    word = unicodedata.normalize("NFKC", text).strip().lower().replace("metre", "meter")
    return _UNITS.get(word) or (_UNITS.get(word.removesuffix("s")) if len(word) > 3 else None)


class PixelSize(NamedTuple):
    """The true size of a pixel on the specimen or the ground, in a unit of `METRES_PER_UNIT`."""

    across: float
    down: float
    unit: str

    @classmethod
    def checked(cls, across: float, down: float, unit: str, unit_down: str = "") -> Self | None:
        """None unless these are lengths. Units may be in any spelling."""
        first, second = length_unit(unit), length_unit(unit_down or unit)
        if not (first and second and 0 < across < math.inf and 0 < down < math.inf):
            return None
        return cls(across, down * (METRES_PER_UNIT[second] / METRES_PER_UNIT[first]), first)

    @property
    def dpi(self) -> tuple[float, float]:
        per_inch = METRES_PER_UNIT["in"] / METRES_PER_UNIT[self.unit]
        return per_inch / self.across, per_inch / self.down


class Stack(NamedTuple):
    """How a file's frames lie in time and depth. Frame number t × `slices` + z is at (t, z).

    Attributes:
        spacing: From one slice to the next, in the unit of the pixel size.
        interval: Seconds from one time to the next.
    """

    times: int
    slices: int
    spacing: float | None = None
    interval: float | None = None


@dataclass(frozen=True)
class Metadata:
    """All that passes from an input to its outputs. A camera's GPS position has no place here.

    Attributes:
        date: When the photo was taken, as EXIF writes it: "2016:05:23 10:15:00".
        utc_offset: The time zone of `date`, such as "+03:00".
        dpi: Pixels per inch, across and down. It is for printing, and measures nothing.
        pixel_size: From ImageJ, OME or a GeoTIFF in units of length.
        georeference: The GeoTIFF tags that put the image on a map.
        stack: The axes of the file that this is a frame of, if it names any.
        no_data: In an output, the value that map programs should leave clear.
    """

    date: str | None = None
    utc_offset: str | None = None
    dpi: tuple[float, float] | None = None
    pixel_size: PixelSize | None = None
    georeference: tuple[GeoTag, ...] = ()
    stack: Stack | None = None
    no_data: float | None = None

    @classmethod
    def checked(cls, date: object, utc_offset: object, dpi: Sequence[float] | None) -> Self:
        """Keep those of a file's values that are what they claim to be."""
        date, utc_offset = str(date).strip("\0 "), str(utc_offset).strip("\0 ")
        across, down = (0, 0) if dpi is None else map(float, dpi)
        return cls(
            date if re.fullmatch(r"[0-9][0-9:\-/.T ]{7,25}", date) else None,
            utc_offset if re.fullmatch(r"[+-][0-9]{2}:[0-9]{2}", utc_offset) else None,
            (across, down) if 0.1 < across < 1e8 and 0.1 < down < 1e8 else None,
        )

    def transposed(self) -> Self:
        """For the image with its rows and columns swapped."""
        size = self.pixel_size and PixelSize(*self.pixel_size[1::-1], self.pixel_size.unit)
        return replace(self, dpi=self.dpi and self.dpi[::-1], pixel_size=size)
