"""Palettes as files: our own JSON, GIMP's .gpl, and lists of hex colours."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from imgquant._atomic import atomic_write
from imgquant._types import Array, PathLike
from imgquant.cluster.metrics import Metric
from imgquant.color import Color, parse_color
from imgquant.errors import ImgquantError, naming, one_of, real_number, whole_number
from imgquant.imagefile.read import open_input
from imgquant.segmentation.features import Embedding
from imgquant.segmentation.palette import Palette
from imgquant.segmentation.settings import Settings

PaletteLike: TypeAlias = Palette | PathLike | Sequence[Color] | Array

FORMAT_VERSION = 1
_MAX_BYTES = 1 << 22
_GIMP_MAGIC = "GIMP Palette"
_HEX = r"(?:#[0-9a-fA-F]{3}|#?[0-9a-fA-F]{6})"


def as_palette(source: PaletteLike) -> Palette:
    """A palette from a file, from "#rrggbb,#rrggbb", or from a list of colours."""
    if isinstance(source, Palette):
        return source
    if isinstance(source, str) and not names_a_file(source):
        return Palette.of(re.findall(r"[^,;\s]+", source))
    return read_palette(source) if isinstance(source, str | os.PathLike) else Palette.of(source)


def names_a_file(text: str) -> bool:
    """As opposed to listing colours."""
    return bool(re.search(r"[./\\]", text)) or os.path.isfile(text)


def read_palette(path: PathLike) -> Palette:
    """Read a saved palette, a GIMP palette, or hex colours, each perhaps followed by a name."""
    with naming(path):
        with open_input(path) as stream:
            data = stream.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ImgquantError("too large to be a palette")
        try:
            text = data.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise ImgquantError("not a palette: it must be text, saved as UTF-8") from None
        if text.startswith("{"):
            return _from_json(text)
        entries = _gimp_entries(text) if text.startswith(_GIMP_MAGIC) else _hex_entries(text)
        return Palette.of([color for color, _ in entries], [name for _, name in entries])


def save_palette(palette: Palette, path: PathLike) -> None:
    """Write `palette` whole as JSON or, if the name ends in .gpl, its colours for GIMP."""
    with atomic_write(path) as stream:
        stream.write(encode_palette(palette, Path(path)))


def encode_palette(palette: Palette, path: Path) -> bytes:
    if path.suffix.lower() == ".gpl":
        rows = [
            "{:3} {:3} {:3}\t{}".format(*parse_color(color), " ".join(name.split()) or color)
            for color, name in zip(palette.hex, palette.names, strict=True)
        ]
        return "\n".join([_GIMP_MAGIC, "Name: imgquant", "#", *rows, ""]).encode()
    embedding, metric = palette.embedding, palette.embedding.metric
    entries = zip(palette.hex, palette.names, palette.colors, palette.centers, strict=True)
    document = {
        "format": "imgquant palette",
        "version": FORMAT_VERSION,
        "settings": asdict(palette.settings),
        "dtype": embedding.dtype,
        "position_scale": embedding.position_scale,
        "origin": None if metric.origin is None else metric.origin.tolist(),
        "whitening": None if metric.whitening is None else metric.whitening.tolist(),
        "colors": [
            {"name": name, "hex": color, "value": value.tolist(), "center": center.tolist()}
            for color, name, value, center in entries
        ],
    }
    return json.dumps(document, indent=1, ensure_ascii=False).encode() + b"\n"


def _from_json(text: str) -> Palette:
    try:
        document = json.loads(text)
        if document.get("format") != "imgquant palette":
            raise ImgquantError("this JSON file is not an imgquant palette")
        if whole_number("version", document["version"], 1) > FORMAT_VERSION:
            raise ImgquantError(f"palette version {document['version']} needs a newer imgquant")
        return _from_document(document)
    except ImgquantError:
        raise
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ImgquantError(f"the palette is damaged ({error})") from error


def _from_document(document: dict[str, Any]) -> Palette:
    entries, settings = document["colors"], Settings().updated(document["settings"])
    dtype = one_of("dtype", document["dtype"], ("uint8", "uint16", "float32", "float64"))
    listed = Palette.of(np.array([entry["value"] for entry in entries], dtype))
    metric = Metric.fitted(settings.metric, listed.colors[:1])
    if metric.whitening is not None:
        origin, whitening = (np.array(document[key], float) for key in ("origin", "whitening"))
        metric = Metric(settings.metric, origin, whitening)
    scale = real_number("position_scale", document["position_scale"])
    embedding = Embedding(dtype, listed.colors.shape[1], settings.space, metric, scale)
    centers: Array = np.array([entry["center"] for entry in entries], embedding.precision)
    expected = embedding.embed(listed.colors, np.zeros((len(entries), 2)))
    if centers.shape != expected.shape or not np.isfinite([centers, expected]).all():
        raise ValueError("its centres do not fit its settings")
    if scale and not settings.spatial:
        raise ValueError("it has a position scale, but no spatial weight")
    if [entry["hex"] for entry in entries] != listed.hex:
        raise ImgquantError("a hex colour was edited; to change colours, list them in a text file")
    names = tuple(str(entry["name"]) for entry in entries)
    return Palette(listed.colors, names, settings, embedding, centers)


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
