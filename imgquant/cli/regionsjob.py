"""The work of `imgquant regions` on one file."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from imgquant._types import Array
from imgquant.cli.console import Report, decibels, route, show
from imgquant.cli.labelfiles import LabelFiles, fingerprint_of
from imgquant.cli.outputs import Target
from imgquant.cli.overview import Outcome, area_lines
from imgquant.errors import NoPixelsError
from imgquant.imagefile.display import to_display
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import open_frames
from imgquant.imagefile.write import default_suffix
from imgquant.labels.result import LabelledImage
from imgquant.options.labelling import RegionOptions
from imgquant.regiontree.regions import find_regions
from imgquant.regiontree.result import Regions

_TAG = ".regions"


@dataclass(frozen=True)
class RegionFiles(LabelFiles):
    ROWS: ClassVar[str] = "regions"

    overlay: bool

    def extras(self, path: Path, k: int) -> dict[Path, Callable[[Any], Array]]:
        extras = super().extras(path, k)
        if self.overlay:
            extras[path.with_suffix(".overlay.png")] = lambda result: result.overlay()
        return extras


@dataclass(frozen=True)
class RegionsJob:
    """Finds the regions of every frame of a file, and writes the results.

    Attributes:
        pictured: The inputs for which to draw a row of the figure.
    """

    count: int | None
    settings: RegionOptions
    mask: Picture | None
    files: RegionFiles
    pictured: frozenset[str]

    def __call__(self, target: Target) -> Outcome:
        outcome = Outcome()
        with open_frames(target.source) as frames:
            fingerprint = fingerprint_of(target.source, self._recipe)
            for frame in range(len(frames)):
                names = {s: target.output(frame, len(frames), _TAG, s) for s in (".png", ".tif")}
                report = self.files.earlier_report(names.values(), fingerprint)
                draws = frame == 0 and target.name in self.pictured
                if report is None or draws:
                    picture = frames[frame].in_srgb()
                    result = self._divide(picture, is_frame=len(frames) > 1)
                    if draws:
                        lines = "Boundaries", result.overlay()
                        outcome.draw(target.source.name, picture, [result], lines)
                if report is None:
                    facts = {"n": result.n, "asked": self.count}
                    made = {names[default_suffix(picture.pixels)]: (result, facts)}
                    (report,) = self.files.write(target, made, fingerprint)
                outcome.add(target, frame, report)
        return outcome

    def _divide(self, picture: Picture, is_frame: bool) -> "Regions | _Blank":
        try:
            return find_regions(picture, self.mask, self.settings)
        except NoPixelsError:
            if not is_frame:
                raise
            return _Blank.like(picture)

    @cached_property
    def _recipe(self) -> str:
        """Differs whenever the results may."""
        digest = hashlib.sha256(repr((_TAG, self.count, self.settings)).encode())
        digest.update(self.mask.pixels.tobytes() if self.mask else b"")
        return digest.hexdigest()


class _Blank(LabelledImage):
    """For a frame in which no pixel counts, such as an empty one in an animation."""

    n = 0
    caption = "No regions"

    @classmethod
    def like(cls, picture: Picture) -> Self:
        labels = np.zeros(picture.pixels.shape[:2], np.uint8)
        unused = np.zeros_like(picture.color[0, :1])  # A palette sets the image's depth.
        return cls(labels, unused, np.zeros(1, np.int64), np.inf, None, picture.metadata)

    def table(self) -> list[dict[str, Any]]:
        return []

    def overlay(self) -> Array:
        return to_display(self.image)


def show_regions(report: Report) -> None:
    count = report["n"]
    asked = count and (report["asked"] or count)
    reason = "one for each island" if count > asked else "one for each pixel"
    found = f"{count} region{'' if count == 1 else 's'}" + f" ({reason})" * (count != asked)
    lines = [route(report), f"  {found}, {decibels(report['psnr'])}"]
    show("\n".join(lines + area_lines(report[RegionFiles.ROWS], _place)))


def _place(row: Report) -> str:
    width, height = row["bbox_right"] - row["bbox_left"], row["bbox_bottom"] - row["bbox_top"]
    return (
        f"centroid x={row['centroid_x']:.1f} y={row['centroid_y']:.1f}, "
        f"box {width}x{height}+{row['bbox_left']}+{row['bbox_top']}"
    )
