"""imgquant shrink"""

from typing import Any

from imgquant import jobs
from imgquant.cli.console import Console, route
from imgquant.cli.options import PRINTING, command, inputs
from imgquant.jobs.reports import ShrinkReport
from imgquant.options.outputs import Outputs
from imgquant.options.shrink import ShrinkOptions


@command(
    inputs(),
    ShrinkOptions,
    Outputs,
    *PRINTING,
    examples=(
        "shrink logo.png                     # logo.min.png",
        "shrink assets/ -o public/           # under their own names",
        "shrink chart.png --size 20kB",
    ),
)
def shrink(**options: Any) -> None:
    """Make small palette PNGs that any browser opens.

    INPUTS are images, folders to search, or - for standard input. Transparency and animation are
    kept, a GIF stays a GIF, and neither a PNG nor a GIF ever grows.
    """
    before = after = 0

    def in_brief(reports: list[ShrinkReport]) -> str:
        nonlocal before, after
        (report,) = reports
        before, after = before + report.input_bytes, after + report.bytes
        if report.unchanged:
            return f"{report.bytes:,} bytes, unchanged, {report.bpp:.3f} bpp"
        colors = f", {report.colors} colour{'s' * (report.colors != 1)}" if report.colors else ""
        return f"{_saving(report.input_bytes, report.bytes)}, {report.bpp:.3f} bpp{colors}"

    def in_full(report: ShrinkReport) -> str:
        return f"{route(report.input, [report.output], report.skipped)}\n  {in_brief([report])}"

    def summary() -> str:
        return f"; in all, {_saving(before, after)}" if before else ""

    Console(options).present(jobs.shrink(**options), in_full, in_brief, summary)


def _saving(before: int, after: int) -> str:
    change = f"{before - after:,} saved" if after <= before else f"{after - before:,} more"
    return f"{before:,} -> {after:,} bytes ({change}, {abs(before - after) / before:.0%})"
