"""imgquant segment and imgquant regions"""

import re
from collections.abc import Callable
from typing import Any

import click

from imgquant import jobs
from imgquant.cli.console import Console, decibels, printable, route
from imgquant.cli.options import PRINTING, Flag, command, inputs
from imgquant.jobs.reports import RegionReport, Row, SegmentReport
from imgquant.options.labelling import RegionOptions, SegmentOptions
from imgquant.options.outputs import LabelOutputs, SegmentOutputs

_MAX_SHOWN_BANDS = 8  # Tables and JSON have them all.


def _parse_ks(text: str) -> list[int | str]:
    parts = [part.strip() for part in text.split(",")]
    if not all(re.fullmatch("[0-9]{1,9}|auto", part) for part in parts):
        raise ValueError("give whole numbers, such as 3 or 2,3,10, or 'auto'")
    return [part if part == "auto" else int(part) for part in parts]


@command(
    inputs(),
    Flag("Clusters", "-k", "How many, up to 4096, or 'auto'.  [default: 2,3,10]",
         metavar="K[,K...]", type=_parse_ks),
    SegmentOptions,
    SegmentOutputs,
    *PRINTING,
    examples=(
        "segment photo.jpg                     # photo.k2.png, .k3.png and .k10.png",
        "segment photo.jpg -k 6 --space oklab --save-palette photo.gpl",
        "segment leaves/ -k 3 --shared --ignore white --tolerance 20 --csv areas.csv",
        "segment sprite.png --palette '#000000,#ff004d,#ffffff' --dither",
    ),
)  # fmt: skip
def segment(**options: Any) -> None:
    """Cluster each image's pixels by colour.

    INPUTS are images, folders to search, or - for standard input. Each K gives an image in its
    clusters' colours, and a table of their areas. Labels run from dark to light.
    """
    Console(options).present(jobs.segment(**options), describe_clusters, _clusters_in_brief)


@command(
    inputs(),
    RegionOptions,
    LabelOutputs,
    *PRINTING,
    examples=(
        "regions photo.jpg                     # photo.regions.png",
        "regions photo.jpg -n 12 --overlay     # and photo.regions.overlay.png",
        "regions photos/ -o out/ --labels --csv regions.csv",
    ),
)
def regions(**options: Any) -> None:
    """Divide each image into connected regions.

    INPUTS are images, folders to search, or - for standard input. Each gives an image in its
    regions' mean colours, and a table of their areas, centroids and bounding boxes. The largest
    region comes first.
    """
    Console(options).present(jobs.regions(**options), _describe_regions, _regions_in_brief)


def describe_clusters(report: SegmentReport) -> str:
    found = "" if len(report.clusters) == report.k else f" (only {len(report.clusters)} distinct)"
    lines = [
        route(report.input, [report.output], report.skipped),
        f"  K={report.k}{found}, {decibels(report.psnr)}, "
        f"{report.bpp:.3f} bpp in the file, {report.nominal_bpp:.2f} nominal",
    ]
    return "\n".join(lines + area_lines(report.clusters, lambda row: printable(row["name"])))


def _clusters_in_brief(reports: list[SegmentReport]) -> str:
    if (frames := max(report.frame for report in reports)) > 1:
        return f"{frames:,} frames"
    return "; ".join(f"K={report.k}, {decibels(report.psnr)}" for report in reports)


def _describe_regions(report: RegionReport) -> str:
    asked = report.n and (report.asked or report.n)
    reason = "one for each island" if report.n > asked else "one for each pixel"
    found = _regions_in_brief([report]) + (f" ({reason})" if report.n != asked else "")
    lines = [
        route(report.input, [report.output], report.skipped),
        f"  {found}, {decibels(report.psnr)}",
    ]
    return "\n".join(lines + area_lines(report.regions, _place))


def _regions_in_brief(reports: list[RegionReport]) -> str:
    fewest, most = min(report.n for report in reports), max(report.n for report in reports)
    count = f"{most}" if fewest == most else f"{fewest} to {most}"
    return f"{count} region{'' if count == '1' else 's'}"


def _place(row: Row) -> str:
    width, height = row["bbox_right"] - row["bbox_left"], row["bbox_bottom"] - row["bbox_top"]
    return (
        f"centroid x={row['centroid_x']:.1f} y={row['centroid_y']:.1f}, "
        f"box {width}x{height}+{row['bbox_left']}+{row['bbox_top']}"
    )


def area_lines(rows: list[Row], describe: Callable[[Row], str]) -> list[str]:
    """A line for each row of a table: its colour, its area, and what `describe` says of it."""
    lines = []
    width = len(f"{max((row['pixels'] for row in rows), default=0):,}")
    for row in rows:
        red, green, blue = color = bytes.fromhex(row["hex"][1:])
        swatch = click.style("    ", bg=(red, green, blue))
        # Where hex is not the whole story, as at 16 bits, add the value itself.
        is_8_bit = not row["value"] or row["value"] == list(color)[: len(row["value"])]
        value = "" if is_8_bit else f"({_listed(row['value'])})  "
        line = f"  {row['label']:4} {swatch} {row['hex']}  {row['pixels']:{width},} px"
        if "area" in row:
            line += f"  {row['area']:11.6g} {row['unit']}²"
        lines.append(f"{line}  {row['share']:7.2%}  {value}{describe(row)}".rstrip())
    return lines


def _listed(values: list[float]) -> str:
    shown = ", ".join(f"{part:g}" for part in values[:_MAX_SHOWN_BANDS])
    return shown + (f" and {more} more" if (more := len(values) - _MAX_SHOWN_BANDS) > 0 else "")
