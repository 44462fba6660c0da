"""The option that gives areas real units."""

import re
import unicodedata
from dataclasses import dataclass

from imgquant.errors import ImgquantError
from imgquant.options.base import Options, option

_UNITS = "nm", "um", "mm", "cm", "m", "km", "in", "ft"
_MILLIMETRES_PER_INCH = 25.4
_SMALLEST, _LARGEST = 1e-12, 1e12

_NUMBER, _UNIT, _PIXEL = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", "|".join(_UNITS), "(?:px|pixels?)"
_SCALE = re.compile(
    rf"(?P<across>{_NUMBER})(?:\s*[x×]\s*(?P<down>{_NUMBER}))?\s*"
    rf"(?:(?P<unit>{_UNIT})(?:/{_PIXEL})?|{_PIXEL}/(?P<per>{_UNIT})|dpi|ppi)"
)


def parse_scale(text: object) -> tuple[float, float, str]:
    """A pixel's width, height and unit, from "0.25um", "0.2x0.5mm", "118px/cm" or "600dpi".

    Dots per inch give millimetres.
    """
    plain = unicodedata.normalize("NFKC", str(text)).strip().lower()
    if found := _SCALE.fullmatch(re.sub(r"μm|microns?", "um", plain)):
        across, down = float(found["across"]), float(found["down"] or found["across"])
        if min(across, down) >= _SMALLEST and max(across, down) <= _LARGEST:
            if found["unit"]:
                return across, down, found["unit"]
            length = 1 if found["per"] else _MILLIMETRES_PER_INCH
            return length / across, length / down, found["per"] or "mm"
    raise ImgquantError(
        f"scale must be the size of a pixel in {', '.join(_UNITS)}, as in 0.25um, "
        f"or a resolution, as in 600dpi or 118px/cm; not {text!r}"
    )


def _scale(name: str, given: object) -> str:
    parse_scale(given)
    return str(given).strip()


@dataclass(frozen=True, kw_only=True)
class Measuring(Options):
    """How labels are measured."""

    scale: str | None = option(
        None, _scale, "Measuring",
        "A pixel's size, as in 0.25um, or 600dpi.  [default: the file's calibration]", "SIZE",
    )  # fmt: skip
