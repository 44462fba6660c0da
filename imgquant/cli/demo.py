"""imgquant demo"""

from pathlib import Path
from typing import Any

from imgquant.cli.compress import describe_rates
from imgquant.cli.console import Console, printable
from imgquant.cli.labelling import describe_clusters
from imgquant.cli.options import QUIET, Flag, command
from imgquant.jobs.reports import CompressReport, SegmentReport


@command(
    Flag("Output", "-o --output", "The folder to write to.",
         type=Path, metavar="FOLDER", default="imgquant-demo", show_default=True),
    Flag("Output", "-f --force", "Replace files that are not the demo's own.", is_flag=True),
    QUIET,
)  # fmt: skip
def demo(output: Path, force: bool, **options: Any) -> None:
    """Segment and compress two sample photos, and draw the lecture's figures."""
    from imgquant.jobs.demo import demo

    console = Console(options)
    for report in demo(output, force):
        if isinstance(report, SegmentReport):
            console.show(describe_clusters(report))
        elif isinstance(report, CompressReport):
            console.show(describe_rates(report))
        else:
            console.show(f"Figure: {printable(report.output)}")
