"""The options of a run over files: where outputs go, and which are written."""

import io
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from imgquant.errors import ImgquantError, as_path, one_of
from imgquant.options.base import Options, option, switch

FIGURE_SUFFIXES = (".png", ".pdf", ".svg")


def path(name: str, value: Any) -> Path:
    if isinstance(value, str) and (value in ("", "-") or "\0" in value):
        raise ImgquantError(f"{name} must be the name of a file, not {value!r}")
    return as_path(name, value)


def _table(name: str, value: Any) -> Path:
    if isinstance(value, str) and value.endswith(("/", os.sep)):
        raise ImgquantError(f"{value} is a folder: give the name of a file")
    return path(name, value)


def _path_or_stream(name: str, value: Any) -> Path | BinaryIO:
    if isinstance(value, io.TextIOBase):
        raise ImgquantError("the stream takes text: open it in binary mode")
    return value if hasattr(value, "write") else path(name, value)


def _figure(name: str, value: Any) -> Path:
    if (file := path(name, value)).suffix.lower() not in FIGURE_SUFFIXES:
        raise ImgquantError("a figure's name ends in .png, .pdf or .svg")
    return file


def figure_option(subject: str, group: str = "Output") -> Any:
    return option(None, _figure, group, f"Draw {subject}: .png, .pdf or .svg.", "FILE")


@dataclass(frozen=True, kw_only=True)
class Replacing(Options):
    force: bool = option(
        False, switch, "Output", "Replace outputs; never an input.", flag="-f --force"
    )


@dataclass(frozen=True, kw_only=True)
class Cluster(Options):
    scheduler: str | None = option(
        None, lambda _, address: str(address), "Cluster",
        "Run on a Dask cluster whose workers see the same files.", "ADDRESS",
    )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Outputs(Cluster, Replacing):
    output: Path | BinaryIO | None = option(
        None, _path_or_stream, "Output",
        "A folder; or, for a single result, a file or - for standard output.  "
        "[default: beside each input]", "PATH", flag="-o --output",
    )  # fmt: skip
    skip_existing: bool = option(
        False, switch, "Output", "Resume: keep the outputs that an earlier run finished."
    )


@dataclass(frozen=True, kw_only=True)
class LabelOutputs(Outputs):
    mask: Path | None = option(
        None, path, "Leaving pixels out",
        "Count only the pixels that are not black in this image, or in the one of the same name "
        "in this folder.", "PATH",
    )  # fmt: skip
    format: str | None = option(
        None, partial(one_of, choices=("png", "tif", "svg")), "Output",
        "png; tif, for a stack or a map; or svg, for shapes.  [default: png; tif for floats]",
        "TYPE", str.lower,
    )  # fmt: skip
    labels: bool = option(False, switch, "More outputs", "An integer label image.")
    masks: bool = option(False, switch, "More outputs", "A mask for each label.")
    overlay: bool = option(False, switch, "More outputs", "The original, with outlines on it.")
    sheet: bool = option(False, switch, "More outputs", "A paint-by-number sheet, as SVG.")
    csv: Path | None = option(
        None, _table, "More outputs", "A table of the areas in all the inputs.", "FILE"
    )
    figure: Path | None = figure_option("the originals beside their results", "More outputs")
    objects: Path | None = option(
        None, _table, "Measuring", "A table with a row for each connected object.", "FILE"
    )
    split: bool = option(False, switch, "Measuring", "Count touching round objects apart.")

    def check_together(self) -> None:
        if self.split and not self.objects:
            raise ImgquantError("split parts the objects of a table, so it needs objects")


@dataclass(frozen=True, kw_only=True)
class SegmentOutputs(LabelOutputs):
    palette: Any = option(
        None, lambda _, palette: palette, "Palettes",
        "Apply a palette file or '#rrggbb,...'. With -k, choose the best K of it.", "FILE|COLOURS",
    )  # fmt: skip
    shared: bool = option(False, switch, "Palettes", "Fit one palette to all the inputs.")
    save_palette: Path | None = option(
        None, path, "Palettes",
        "Store the palette and its options as .json, or its colours as .gpl, .ase, .css, .hex, "
        ".txt or .png.", "FILE",
    )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class CompressOutputs(Outputs):
    compare: bool = option(
        False,
        switch,
        "Output",
        "Show what other formats need to look as good, or to reach the same PSNR.",
    )


@dataclass(frozen=True, kw_only=True)
class InfoOutputs(Replacing):
    codebook: Path | None = figure_option("the codewords of one file")


@dataclass(frozen=True, kw_only=True)
class SearchOutputs(Replacing):
    figure: Path | None = figure_option("each photo beside its matches")
