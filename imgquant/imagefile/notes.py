"""The mark on files that imgquant writes: its name, and a short note such as a fingerprint."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from PIL import GifImagePlugin, PngImagePlugin

_SIGNATURE = re.compile(r"imgquant(?: (\S+))?")
_FIGURE_CREATOR = re.compile(rb"(?:/Creator \(|<dc:title>)(imgquant[ \w-]*)")
_GIF_END = b"\0;"
_PNG_END = b"IEND\xaeB`\x82"


def signature(note: str = "") -> str:
    """What goes in a file's field for the software that made it. `note` is one ASCII word."""
    return f"imgquant {note}".strip()


def note_in(software: object) -> str | None:
    """The note in a `signature`, perhaps ""; None if `software` is another program."""
    match = _SIGNATURE.fullmatch(str(software))
    return (match[1] or "") if match else None


def read_note(path: Path) -> str | None:
    """The note in a whole file that imgquant wrote, perhaps ""; None for any other file."""
    read = _READERS.get(path.suffix.lower())
    if read and os.path.isfile(path):
        with suppress(Exception), path.open("rb") as stream:  # What cannot be parsed is not ours.
            return note_in(read(stream))
    return None


def _png_software(stream: BinaryIO) -> str | None:
    software = PngImagePlugin.PngImageFile(stream).info.get("Software")
    stream.seek(-len(_PNG_END), os.SEEK_END)
    return software if stream.read() == _PNG_END else None


def _gif_software(stream: BinaryIO) -> str | None:
    comment = GifImagePlugin.GifImageFile(stream).info["comment"]
    stream.seek(-len(_GIF_END), os.SEEK_END)
    return comment.decode().partition("\n")[0] if stream.read() == _GIF_END else None


def _tiff_software(stream: BinaryIO) -> str | None:
    import tifffile

    file = tifffile.TiffFile(stream)
    if note_in(software := file.pages.first.software) is None:
        return None
    last = file.pages[-1]
    return (
        software if last.dataoffsets[-1] + last.databytecounts[-1] <= file.filehandle.size else None
    )


def _drawing_software(stream: BinaryIO) -> str | None:
    content = stream.read()
    creator = _FIGURE_CREATOR.search(content)
    is_whole = content.rstrip().endswith((b"</svg>", b"%%EOF"))
    return creator[1].decode() if creator and is_whole else None


_READERS = {
    ".png": _png_software,
    ".apng": _png_software,
    ".gif": _gif_software,
    ".tif": _tiff_software,
    ".tiff": _tiff_software,
    ".svg": _drawing_software,
    ".pdf": _drawing_software,
}
