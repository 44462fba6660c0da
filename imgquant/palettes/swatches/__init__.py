"""Lists of named colours, in the forms that other programs read and write."""

import re
from collections.abc import Sequence

from imgquant.color import parse_color
from imgquant.errors import ImgquantError
from imgquant.palettes.swatches import adobe, css, lists, pictures, rows
from imgquant.palettes.swatches.swatch import Swatch

_WRITERS = {
    ".gpl": rows.write_gimp,
    ".ase": adobe.write_ase,
    ".css": css.write_css,
    ".hex": lists.write_bare,
    ".txt": lists.write_marked,
    ".png": pictures.write_picture,
}
SWATCH_SUFFIXES = tuple(_WRITERS)

MAX_FILE_BYTES = 1 << 26  # For an image of swatches.
MAX_TEXT_BYTES = 1 << 22

_PICTURE_SUFFIXES = (".png", ".gif", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".avif")
_STYLE_SUFFIXES = (".css", ".scss", ".less")
_STYLE_RULE = re.compile(r"\{\s*[\w-]+\s*:|^[ \t]*(?:--|\$)[\w-]+[ \t]*:", re.MULTILINE)


def read_swatches(data: bytes, suffix: str = "") -> list[Swatch]:
    """Each colour in a file, with its name. `suffix` tells the forms that bear no mark."""
    suffix = suffix.lower()
    if suffix in _PICTURE_SUFFIXES or data.startswith(b"\x89PNG"):
        return pictures.read_picture(data)
    if len(data) > MAX_TEXT_BYTES:
        raise ImgquantError(f"too large to be a palette: the limit is {MAX_TEXT_BYTES >> 20} MiB")
    if suffix == ".ase" or data.startswith(adobe.ASE_MAGIC):
        return adobe.read_ase(data)
    if suffix == ".act":
        return adobe.read_act(data)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ImgquantError("not a palette of a known form; save a text file as UTF-8") from None
    if text.lstrip().startswith(rows.GIMP_MAGIC):
        return rows.read_gimp(text)
    if text.lstrip().startswith(rows.JASC_MAGIC):
        return rows.read_jasc(text)
    if suffix in _STYLE_SUFFIXES or _STYLE_RULE.search(text):
        return css.read_css(text)
    return lists.read_list(text)


def encode_swatches(colors: Sequence[str], names: Sequence[str], suffix: str) -> bytes:
    """A file of `colors`, as "#rrggbb", in the form that one of `SWATCH_SUFFIXES` stands for."""
    pairs = zip(colors, names, strict=True)
    return _WRITERS[suffix]([Swatch(parse_color(c), " ".join(name.split())) for c, name in pairs])
