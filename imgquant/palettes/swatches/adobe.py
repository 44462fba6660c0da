"""Adobe's swatch exchange files (.ase) and colour tables (.act)."""

import struct

import numpy as np

from imgquant.errors import ImgquantError
from imgquant.palettes.swatches.swatch import Rgb, Swatch, from_fractions, from_xyz

ASE_MAGIC = b"ASEF"

_ASE_HEADER = struct.Struct(">4sHHI")  # The magic, the version in two parts, the number of blocks.
_BLOCK_HEADER = struct.Struct(">HI")  # The kind, and the bytes that follow.
_COLOR_BLOCK = 1  # The other kinds open and close groups.
_PROCESS_COLOR = 2  # As opposed to a global or a spot colour.
_CHANNELS = {b"RGB ": 3, b"LAB ": 3, b"CMYK": 4, b"GRAY": 1}
_MAX_NAME = 1000
_ACT_BYTES = 256 * 3


def read_ase(data: bytes) -> list[Swatch]:
    if not data.startswith(ASE_MAGIC):
        raise ImgquantError("not an Adobe swatch file; from Aseprite, export the palette as .gpl")
    swatches, at = [], _ASE_HEADER.size
    try:
        for _ in range(_ASE_HEADER.unpack_from(data)[3]):
            kind, size = _BLOCK_HEADER.unpack_from(data, at)
            at += _BLOCK_HEADER.size + size
            if kind == _COLOR_BLOCK:
                swatches.append(_read_color_block(data[at - size : at]))
    except (struct.error, KeyError, ValueError) as error:
        raise ImgquantError("the swatch file is cut short or damaged") from error
    return swatches


def write_ase(swatches: list[Swatch]) -> bytes:
    parts = [_ASE_HEADER.pack(ASE_MAGIC, 1, 0, len(swatches))]
    for swatch in swatches:
        name = f"{swatch.name[:_MAX_NAME] or swatch.hex}\0".encode("utf-16-be")
        color = struct.pack(">4s3fH", b"RGB ", *np.divide(swatch.color, 255), _PROCESS_COLOR)
        block = struct.pack(">H", len(name) // 2) + name + color
        parts += [_BLOCK_HEADER.pack(_COLOR_BLOCK, len(block)), block]
    return b"".join(parts)


def read_act(data: bytes) -> list[Swatch]:
    """256 colours, perhaps followed by how many are used and which is transparent."""
    if len(data) not in (_ACT_BYTES, _ACT_BYTES + 4):
        raise ImgquantError(f"an Adobe colour table has 768 or 772 bytes, not {len(data):,}")
    colors = list(struct.iter_unpack("3B", data[:_ACT_BYTES]))
    count, transparent = struct.unpack(">HH", data[_ACT_BYTES:] or b"\0\0\xff\xff")
    if count == 0:  # The rest of the table is filled with one colour.
        count = colors.index(colors[-1]) + 1
        count = max([count, *(i + 1 for i, color in enumerate(colors) if color != colors[-1])])
    return [Swatch(color) for index, color in enumerate(colors[:count]) if index != transparent]


def _read_color_block(block: bytes) -> Swatch:
    end = 2 + 2 * struct.unpack_from(">H", block)[0]
    model = block[end : end + 4].upper()
    values = struct.unpack_from(f">{_CHANNELS[model]}f", block, end + 4)
    return Swatch(_to_rgb(model, values), block[2:end].decode("utf-16-be").rstrip("\0"))


def _to_rgb(model: bytes, values: tuple[float, ...]) -> Rgb:
    if model == b"CMYK":  # The file names no press, so the inks are taken as ideal.
        return from_fractions([(1 - ink) * (1 - values[3]) for ink in values[:3]])
    if model == b"LAB ":
        from skimage.color import lab2xyz  # Slow to import.

        return from_xyz(lab2xyz(np.multiply(values, [100, 1, 1]), "D50"), "d50")
    return from_fractions(values * 3 if model == b"GRAY" else values)
