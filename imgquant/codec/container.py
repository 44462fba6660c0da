"""The .ivq file: a header, tagged sections and a checksum."""

import json
import math
import os
import struct
import zlib
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import imagecodecs
import numpy as np

from imgquant._types import Array, PathLike
from imgquant.errors import ImgquantError, naming
from imgquant.imagefile.metadata import GeoTag, Metadata, PixelSize
from imgquant.imagefile.read import Source, open_input

MAGIC = b"\x89IVQ"
VERSION = 2
MAX_SIDE = 1 << 22
MODES = ("blocks", "wavelet")

_HEADER = struct.Struct("<4sBBIIBBdd")
_SECTION = struct.Struct("<cI")
_CHECKSUM = struct.Struct("<I")
SECTION_OVERHEAD = _SECTION.size
_MAX_PROFILE_BYTES = 1 << 24
_KEPT_METADATA = ("date", "utc_offset", "dpi", "pixel_size", "georeference")
_GEO_KEYS = 34735  # The one GeoTIFF tag whose numbers are 16-bit integers.
_GEO_TEXTS = 34737


def damaged(cause: str) -> ImgquantError:
    return ImgquantError(f"the file is damaged: {cause}")


@dataclass(frozen=True)
class Container:
    """An .ivq file taken apart.

    Attributes:
        channels: 1 to 4, alpha included.
        depth: Bits per sample, 8 or 16.
        psnr, entropy_bpp: As the encoder measured them. Decoding does not use them.
        sections: Each a one-letter tag and its bytes.
    """

    version: int
    mode: str
    width: int
    height: int
    channels: int
    depth: int
    psnr: float
    entropy_bpp: float
    sections: list[tuple[bytes, bytes]]

    def to_bytes(self) -> bytes:
        fields = self.width, self.height, self.channels, self.depth, self.psnr, self.entropy_bpp
        parts = [_HEADER.pack(MAGIC, self.version, MODES.index(self.mode), *fields)]
        for tag, body in self.sections:
            parts += [_SECTION.pack(tag, len(body)), body]
        data = b"".join(parts)
        return data + _CHECKSUM.pack(zlib.crc32(data))

    @classmethod
    def parse(cls, data: bytes) -> Self:
        if not data.startswith(MAGIC):
            raise ImgquantError("not an .ivq file" if data else "the file is empty")
        end = len(data) - _CHECKSUM.size
        if end < _HEADER.size:
            raise ImgquantError("the file is truncated")
        _, version, mode, width, height, channels, depth, psnr, entropy = _HEADER.unpack_from(data)
        if version > VERSION:
            raise ImgquantError(f".ivq version {version} needs a newer imgquant")
        if zlib.crc32(memoryview(data)[:end]) != _CHECKSUM.unpack_from(data, end)[0]:
            raise ImgquantError("the file is truncated or damaged: its checksum does not match")
        if mode >= len(MODES):
            raise ImgquantError(f"coding mode {mode} needs a newer imgquant")
        if not (
            version
            and 1 <= min(width, height) <= max(width, height) <= MAX_SIDE
            and 1 <= channels <= 4
            and depth in (8, 16)
        ):
            raise damaged("its header is impossible")

        sections, start = [], _HEADER.size
        while start + _SECTION.size <= end:
            tag, length = _SECTION.unpack_from(data, start)
            start += _SECTION.size + length
            sections.append((tag, data[start - length : start]))
        if start != end:
            raise damaged("its sections do not fill it")
        return cls(version, MODES[mode], width, height, channels, depth, psnr, entropy, sections)

    @property
    def dtype(self) -> type:
        return np.uint8 if self.depth == 8 else np.uint16

    @property
    def color_channels(self) -> int:
        return 1 if self.channels < 3 else 3

    def all(self, tag: bytes) -> list[bytes]:
        return [body for found, body in self.sections if found == tag]

    def one(self, tag: bytes) -> bytes:
        if len(bodies := self.all(tag)) != 1:
            raise damaged(f"it must have one section {tag.decode()}")
        return bodies[0]

    @property
    def profile(self) -> bytes | None:
        return inflate(self.one(b"P"), _MAX_PROFILE_BYTES) if self.all(b"P") else None

    @property
    def metadata(self) -> Metadata:
        if not self.all(b"M"):
            return Metadata()
        try:
            fields = json.loads(self.one(b"M"))
            known = Metadata.checked(*map(fields.get, ("date", "utc_offset", "dpi")))
            size = fields.get("pixel_size")
            return replace(
                known,
                pixel_size=PixelSize.checked(float(size[0]), float(size[1]), size[2])
                if size
                else None,
                georeference=tuple(_geo_tag(*tag) for tag in fields.get("georeference", ())),
            )
        except (
            ValueError,
            TypeError,
            AttributeError,
            LookupError,
            OverflowError,
            RecursionError,
        ) as error:
            raise damaged("its metadata cannot be read") from error


def _geo_tag(code: int, value: Any) -> GeoTag:
    """A tag from section M, with the type that a TIFF needs. Raises if it cannot have that."""
    if code == _GEO_TEXTS:
        return code, value.encode().decode()
    return int(code), tuple(array("H" if code == _GEO_KEYS else "d", value))


def read_ivq(source: Source) -> bytes:
    """A file's bytes; only the first few if they show that it is something else."""
    with open_input(source) as stream:
        start = stream.read(len(MAGIC))
        return start + stream.read() if start == MAGIC else start


@contextmanager
def bytes_of(data: Source) -> Iterator[bytes]:
    with naming(data):
        yield read_ivq(data)


def read_note(path: PathLike) -> str | None:
    """The note in a whole .ivq file, perhaps ""; None for any other file."""
    with suppress(ImgquantError):
        if os.path.isfile(path) and declared_pixels(path) is not None:
            return b"".join(Container.parse(Path(path).read_bytes()).all(b"F")).hex()
    return None


def declared_pixels(path: PathLike) -> int | None:
    """The pixels that a file's header claims; None if it is not an .ivq file."""
    with open_input(path) as stream:
        header = stream.read(_HEADER.size)
    is_ours = len(header) == _HEADER.size and header.startswith(MAGIC)
    return math.prod(_HEADER.unpack(header)[3:5]) if is_ours else None


def describing_sections(profile: bytes | None, metadata: Metadata) -> list[tuple[bytes, bytes]]:
    sections = []
    if profile:
        if len(profile) > _MAX_PROFILE_BYTES:
            raise ImgquantError("its colour profile is over the limit of 16 MiB")
        sections.append((b"P", zlib.compress(profile, 9)))
    if fields := {name: value for name in _KEPT_METADATA if (value := getattr(metadata, name))}:
        sections.append((b"M", json.dumps(fields, separators=(",", ":")).encode()))
    return sections


def pack_rows(rows: Array) -> bytes:
    """Unsigned `rows` (n, m), losslessly: each row's difference from the one before, deflated."""
    steps = rows.astype(rows.dtype.newbyteorder("<"), order="C")
    steps[1:] -= rows[:-1]
    return bytes(imagecodecs.deflate_encode(steps.tobytes()))


def unpack_rows(data: bytes, shape: tuple[int, int], dtype: type) -> Array:
    stored = np.dtype(dtype).newbyteorder("<")
    size = shape[0] * shape[1] * stored.itemsize
    if len(raw := inflate(data, size)) != size:
        raise damaged("a section is too short")
    return np.cumsum(np.frombuffer(raw, stored).reshape(shape), axis=0, dtype=dtype)


def inflate(data: bytes, limit: int) -> bytes:
    """A whole zlib stream of at most `limit` bytes."""
    stream = zlib.decompressobj()
    try:
        raw = stream.decompress(data, limit + 1)
    except zlib.error as error:
        raise damaged("a section cannot be inflated") from error
    if not stream.eof or stream.unused_data or len(raw) > limit:
        raise damaged("a section has the wrong length")
    return raw
