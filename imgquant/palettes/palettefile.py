"""Palettes as files: our own JSON, and the swatches of other programs."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from imgquant._atomic import atomic_write
from imgquant._types import Array, PathLike
from imgquant.cluster.metrics import Metric
from imgquant.color import Color
from imgquant.documents import read_document
from imgquant.errors import ImgquantError, naming, one_of, real_number, whole_number
from imgquant.imagefile.display import Look
from imgquant.imagefile.read import open_input
from imgquant.options.labelling import SegmentOptions, Selection
from imgquant.palettes.edits import checksum, following_edits
from imgquant.palettes.embedding import Embedding
from imgquant.palettes.palette import Palette, rule_behind


@runtime_checkable
class HasModel(Protocol):
    """The result of `segment`."""

    @property
    def model(self) -> Palette: ...


@runtime_checkable
class HasColors(Protocol):
    """The result of `regions` or `classify`, whose labels come from no rule of colour."""

    @property
    def palette(self) -> Array: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def look(self) -> Look: ...


PaletteLike: TypeAlias = Palette | HasModel | HasColors | PathLike | Sequence[Color] | Array

FORMAT_VERSION = 2  # It adds `bands`, `white` and `gains`. A palette with none is written as 1.
_MAX_BYTES = 1 << 26  # Enough for 4,096 clusters in 256 bands.


def as_palette(source: PaletteLike) -> Palette:
    """A palette from a result, from a file, from "#rrggbb,#rrggbb", or from a list of colours."""
    if isinstance(source, Palette):
        return source
    if isinstance(source, HasModel):
        return source.model
    if isinstance(source, HasColors):
        return Palette.of(source.palette, source.names, look=source.look)
    if known := rule_behind(source):
        return known
    if isinstance(source, str) and not names_a_file(source):
        return Palette.of(re.findall(r"[^,;\s]+", source))
    return read_palette(source) if isinstance(source, str | os.PathLike) else Palette.of(source)


def names_a_file(text: str) -> bool:
    """As opposed to listing colours."""
    return bool(re.search(r"[./\\]", text)) or os.path.isfile(text)


def read_palette(path: PathLike) -> Palette:
    """Read a saved palette, another program's, a list or table of colours, or an image of them."""
    with naming(path):
        with open_input(path) as stream:
            data = stream.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ImgquantError(f"too large to be a palette: the limit is {_MAX_BYTES >> 20} MiB")
        if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            return read_document(data, "palette", FORMAT_VERSION, _from_document)
        from imgquant.palettes.swatches import read_swatches

        entries = read_swatches(
            data, Path(path).suffix if isinstance(path, str | os.PathLike) else ""
        )
        return Palette.of([color for color, _ in entries], [name for _, name in entries])


def save_palette(palette: PaletteLike, path: PathLike) -> None:
    """Write a palette whole as .json, or its colours as .gpl, .ase, .css, .hex, .txt or .png."""
    with atomic_write(path) as stream:
        stream.write(encode_palette(as_palette(palette), Path(path)))


def checked_suffix(path: Path) -> str:
    from imgquant.palettes.swatches import SWATCH_SUFFIXES  # Slow to import, and seldom needed.

    return one_of("a palette's extension", path.suffix.lower(), (".json", *SWATCH_SUFFIXES))


def encode_palette(palette: Palette, path: Path) -> bytes:
    if (suffix := checked_suffix(path)) != ".json":
        from imgquant.palettes.swatches import encode_swatches

        return encode_swatches(palette.hex, palette.names, suffix)
    embedding, metric = palette.embedding, palette.embedding.metric
    entries = zip(palette.hex, palette.names, palette.colors, palette.centers, strict=True)
    added = {"bands": palette.look.bands, "white": palette.look.white, "gains": embedding.gains}
    added = {key: value for key, value in added.items() if value}
    rule = {name: value for name, value in embedding.options.items() if value is not False}
    document = {
        "format": "imgquant palette",
        "version": FORMAT_VERSION if added else 1,
        "settings": rule | dict(palette.run_options),
        **added,
        "dtype": embedding.dtype,
        "position_scale": embedding.position_scale,
        "origin": None if metric.origin is None else metric.origin.tolist(),
        "whitening": None if metric.whitening is None else metric.whitening.tolist(),
        "colors": [
            {"name": name, "hex": color, "value": value.tolist(), "center": center.tolist()}
            | {"checksum": checksum(value)}
            for color, name, value, center in entries
        ],
    }
    return json.dumps(document, indent=1, ensure_ascii=False).encode() + b"\n"


def _from_document(document: dict[str, Any]) -> Palette:
    entries, settings = document["colors"], SegmentOptions().updated(document["settings"])
    dtype = one_of("dtype", document["dtype"], ("uint8", "uint16", "float32", "float64"))
    listed = Palette.of(np.array([entry["value"] for entry in entries], dtype))
    channels, white = listed.colors.shape[1], document.get("white")
    look = Look(
        Selection(bands=document.get("bands", listed.look.bands)).bands,
        None if white is None else whole_number("white", white, 255, 65535),
    )
    gains = tuple(real_number("a gain", gain) for gain in document.get("gains", ()))
    if len(look.bands) not in (len(listed.look.bands), channels):
        raise ValueError("its bands do not fit its colours")
    if len(gains) != channels * settings.standardize:
        raise ValueError("its gains do not fit its settings")
    metric = Metric.fitted(settings.metric, listed.colors[:1])
    if metric.whitening is not None:
        origin, whitening = (np.array(document[key], float) for key in ("origin", "whitening"))
        metric = Metric(settings.metric, origin, whitening)
    scale = real_number("position_scale", document["position_scale"])
    embedding = Embedding(dtype, channels, settings.space, metric, settings.spatial, scale, gains)
    centers: Array = np.array([entry["center"] for entry in entries], embedding.precision)
    expected = embedding.embed(listed.colors, np.zeros((len(entries), 2)))
    if centers.shape != expected.shape or not np.isfinite([centers, expected]).all():
        raise ValueError("its centres do not fit its settings")
    if scale and not settings.spatial:
        raise ValueError("it has a position scale, but no spatial weight")
    if not look.is_bands and [entry["hex"] for entry in entries] != look.hex(listed.colors):
        raise ImgquantError("a colour's hex and value differ: one was edited, so edit both")
    names = tuple(str(entry["name"]) for entry in entries)
    saved = Palette(listed.colors, names, embedding, centers, look=look).remembering(settings)
    return following_edits(saved, [entry.get("checksum") for entry in entries])
