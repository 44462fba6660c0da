"""Lists of named colours, in the forms that other programs read and write."""

import re
from collections.abc import Sequence

from imgquant.color import Color, parse_color
from imgquant.errors import ImgquantError

SWATCH_SUFFIXES = (".gpl",)

_GIMP_MAGIC = "GIMP Palette"
_HEX = r"(?:#[0-9a-fA-F]{3}|#?[0-9a-fA-F]{6})"


def read_swatches(data: bytes) -> list[tuple[Color, str]]:
    """Each colour in a file, with its name."""
    try:
        text = data.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise ImgquantError("not a palette: it must be text, saved as UTF-8") from None
    return _gimp_entries(text) if text.startswith(_GIMP_MAGIC) else _hex_entries(text)


def encode_swatches(colors: Sequence[str], names: Sequence[str], suffix: str) -> bytes:
    """A file of `colors`, as "#rrggbb", in the form that `suffix` stands for."""
    rows = [
        "{:3} {:3} {:3}\t{}".format(*parse_color(color), " ".join(name.split()) or color)
        for color, name in zip(colors, names, strict=True)
    ]
    return "\n".join([_GIMP_MAGIC, "Name: imgquant", "#", *rows, ""]).encode()


def _gimp_entries(text: str) -> list[tuple[Color, str]]:
    entries: list[tuple[Color, str]] = []
    alpha = r"\s+(\d+)" if "Channels: RGBA" in text else "()"  # As Aseprite writes them.
    pattern = rf"(\d+)\s+(\d+)\s+(\d+){alpha}(?:\s+(.*))?"
    for number, line in enumerate(map(str.strip, text.splitlines()[1:]), 2):
        if line and not line.startswith(("#", "Name:", "Columns:", "Channels:")):
            if not (match := re.fullmatch(pattern, line)):
                raise ImgquantError(f"line {number} is not red, green, blue and a name: {line!r}")
            if match[4] != "0":  # A transparent entry is no colour.
                entries.append(([int(part) for part in match.groups()[:3]], match[5] or ""))
    return entries


def _hex_entries(text: str) -> list[tuple[Color, str]]:
    entries: list[tuple[Color, str]] = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        words = re.findall(r"[^,;\s\"']+", line)
        if not words or line.startswith(("# ", "//")):
            continue
        # After a colour with its #, a word without one is a name, even if it spells "facade".
        is_marked = words[0].startswith("#")
        if all(re.fullmatch(_HEX, word) and word.startswith("#") == is_marked for word in words):
            entries += [(word, "") for word in words]
        elif re.fullmatch(_HEX, words[0]):
            entries.append((words[0], line.partition(words[0])[2].strip(" \t,;\"'")))
        else:
            raise ImgquantError(f"line {number} does not start with a hex colour: {line[:40]!r}")
    return entries
