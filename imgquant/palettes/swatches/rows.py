"""GIMP's .gpl and JASC's .pal: a heading, and then a row of red, green and blue for each colour."""

import re

from imgquant.color import parse_color
from imgquant.errors import ImgquantError
from imgquant.palettes.swatches.swatch import Swatch, numbered_lines, on_line

GIMP_MAGIC = "GIMP Palette"
JASC_MAGIC = "JASC-PAL"

_RGB = r"(\d{1,3})\s+(\d{1,3})\s+(\d{1,3})"


def read_gimp(text: str) -> list[Swatch]:
    alpha = r"\s+(\d+)" if "Channels: RGBA" in text else "()"  # As Aseprite writes them.
    headings = ("#", "Name:", "Columns:", "Channels:")
    lines = [line for line in numbered_lines(text)[1:] if not line[1].startswith(headings)]
    return _read_rows(lines, rf"{_RGB}{alpha}(?:\s+(.*))?")


def read_jasc(text: str) -> list[Swatch]:
    lines = numbered_lines(text)  # The second is a version, and the third a count.
    if len(lines) < 3 or lines[2][1].lstrip("0") != str(len(lines) - 3):
        raise ImgquantError(f"its third line must count its colours, {max(len(lines) - 3, 0)}")
    return _read_rows(lines[3:], rf"{_RGB}(?:\s+(\d+))?()")


def write_gimp(swatches: list[Swatch]) -> bytes:
    rows = ["{:3} {:3} {:3}\t{}".format(*each.color, each.name or each.hex) for each in swatches]
    return "\n".join([GIMP_MAGIC, "Name: imgquant", "#", *rows, ""]).encode()


def _read_rows(lines: list[tuple[int, str]], pattern: str) -> list[Swatch]:
    """The groups of `pattern` are red, green, blue, alpha and name."""
    swatches = []
    for number, line in lines:
        with on_line(number, line):
            if not (match := re.fullmatch(pattern, line)):
                raise ImgquantError("this is not red, green and blue, from 0 to 255")
            if match[4] != "0":  # A transparent entry is no colour.
                color = parse_color([int(part) for part in match.groups()[:3]])
                swatches.append(Swatch(color, match[5] or ""))
    return swatches
