"""What covers a whole run over labelled images: the printed reports, the table and the figure."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import click

from imgquant._types import Array
from imgquant.cli.console import Report, decibels, printable, remark, route, show
from imgquant.cli.outputs import Target
from imgquant.cli.runner import Runner
from imgquant.color import parse_color
from imgquant.imagefile.display import display_span, thumbnail
from imgquant.imagefile.notes import read_note
from imgquant.imagefile.picture import Picture
from imgquant.labels.result import LabelledImage
from imgquant.labels.table import encode_table

_MAX_FIGURE_ROWS = 12
_PANEL_PIXELS = 640


@dataclass
class Outcome:
    """One input's reports, and its row of the figure."""

    reports: list[Report] = field(default_factory=list)
    panels: list[tuple[str, Array]] = field(default_factory=list)

    def add(self, target: Target, frame: int, report: Report) -> None:
        """Report on a frame, counted from 0, with paths as the user spelt them."""
        place = {"input": target.name, "frame": frame + 1}
        self.reports.append(place | report | {"output": target.shown(report["output"])})

    def draw(
        self,
        name: str,
        picture: Picture,
        results: Iterable[LabelledImage],
        *others: tuple[str, Array],
    ) -> None:
        """The original, its `results`, and any `others`, each a title and a uint8 image."""
        span = display_span(picture.color)
        row = [(printable(name), picture.pixels), *((r.caption, r.image) for r in results)]
        row += others
        self.panels = [(title, thumbnail(pixels, span, _PANEL_PIXELS)) for title, pixels in row]


@dataclass(frozen=True)
class Overview:
    """The table and the figure of a run.

    Attributes:
        keys: Those under which a report has its number of labels, and its table.
    """

    runner: Runner
    table: Path | None
    figure: Path | None
    resuming: bool
    keys: tuple[str, str] = "k", "clusters"

    @property
    def pictured(self) -> frozenset[str]:
        """The names of the inputs that the figure shows."""
        shown = self.runner.targets[:_MAX_FIGURE_ROWS] if self.figure else []
        return frozenset(target.name for target in shown)

    def check(self, result: Path | None, *others: Path | None) -> None:
        """Refuse now, not after all the work. `result` is the file that -o names."""
        paths = [path for path in (self.table, self.figure, *others) if path]
        places = [os.path.realpath(path) for path in (*paths, result) if path]
        if len(set(places)) < len(places):
            raise click.UsageError("two outputs are given the same name")
        for path in paths:
            self.runner.guard.check(path, replace=self.resuming)
        if self.figure and len(self.runner.targets) > _MAX_FIGURE_ROWS:
            remark(f"The figure shows the first {_MAX_FIGURE_ROWS} inputs.")

    def present(self, outcomes: Iterable[Outcome], print_report: Callable[[Report], None]) -> None:
        """Print each report as it comes, then write the table and the figure of them all."""
        rows: list[Report] = []
        panels = []
        written = set()
        for outcome in outcomes:
            for report in outcome.reports:
                print_report(report)
                written.add(Path(report["output"]).absolute())
                if self.table:
                    shared = {key: report[key] for key in ("input", "frame", self.keys[0])}
                    rows += [shared | row for row in report[self.keys[1]]]
            if outcome.panels:
                panels.append(outcome.panels)
        if self.table and rows:
            self.write(self.table, encode_table(rows))
        if self.figure and panels:
            from imgquant.plot import canvas, compare

            if self.figure.absolute() in written:
                raise click.UsageError(f"{self.figure} is the name of a result: rename the figure")
            self.write(self.figure, canvas.encode(compare(panels), self.figure.suffix))

    def write(self, path: Path, data: bytes) -> None:
        """A resumed run may replace its figure, and any file of which it keeps every line."""
        loses_nothing = (
            self.resuming
            and path.is_file()
            and (
                read_note(path) == ""
                or set(path.read_bytes().splitlines()) <= set(data.splitlines())
            )
        )
        self.runner.guard.write(path, data, replace=loses_nothing)


def show_clusters(report: Report) -> None:
    clusters = report["clusters"]
    found = "" if len(clusters) == report["k"] else f" (only {len(clusters)} distinct)"
    lines = [
        route(report),
        f"  K={report['k']}{found}, {decibels(report['psnr'])}, "
        f"{report['bpp']:.3f} bpp in the file, {report['nominal_bpp']:.2f} nominal",
    ]
    show("\n".join(lines + area_lines(clusters, lambda row: printable(row["name"]))))


def area_lines(rows: list[Report], describe: Callable[[Report], str]) -> list[str]:
    """A line for each row of a table: its colour, its area, and what `describe` says of it."""
    lines = []
    width = len(f"{max((row['pixels'] for row in rows), default=0):,}")
    for row in rows:
        swatch = click.style("    ", bg=parse_color(row["hex"]))
        # Where hex is not the whole story, as at 16 bits, add the value itself.
        is_8_bit = row["value"] == list(parse_color(row["hex"]))[: len(row["value"])]
        value = "" if is_8_bit else "(" + ", ".join(f"{part:g}" for part in row["value"]) + ")  "
        line = f"  {row['label']:4} {swatch} {row['hex']}  {row['pixels']:{width},} px"
        lines.append(f"{line}  {row['share']:7.2%}  {value}{describe(row)}".rstrip())
    return lines
