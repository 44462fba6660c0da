"""imgquant index and imgquant search"""

from pathlib import Path
from typing import Any

import click

from imgquant import jobs
from imgquant.cli.console import Console, complain, printable, route
from imgquant.cli.options import PRINTING, Flag, command, inputs
from imgquant.jobs.reports import SearchReport
from imgquant.options.outputs import Cluster, SearchOutputs


@command(
    click.Argument(["folder"], type=Path),
    Flag("Updating", "--retrain", "Learn the visual words afresh.", is_flag=True),
    Flag("Updating", "--prune",
         "Drop every photo that is not found, even if its drive seems merely to be away.",
         is_flag=True),
    Flag("Output", "-o --output", "The index file.", type=Path, required=True, metavar="INDEX"),
    *PRINTING,
    Cluster,
    examples=("index photos/ -o photos.index       # run it again to update",),
)  # fmt: skip
def index(folder: Path, output: Path, **options: Any) -> None:
    """Index a folder of photos, for 'imgquant search'.

    If INDEX exists, new and changed photos are added to it and deleted ones are dropped. It is safe
    to stop a run: the next goes on from there.
    """
    console = Console(options)
    update = jobs.index(folder, output, progress=console.progress, **options)
    for path, cause in update.failures.items():
        complain(f"{path}: {cause}")
    if console.as_json:
        failures = {"failures": list(map(str, update.failures))}
        console.show_json({"input": str(folder), "output": str(output)} | vars(update) | failures)
    else:
        console.show(
            f"{route(str(folder), [str(output)])}\n"
            f"  photos: {update.photos:,} ({update.added:,} added, {update.changed:,} changed, "
            f"{update.removed:,} removed)\n"
            f"  visual words: {update.words:,}{' (newly learnt)' if update.trained else ''}"
        )
    if update.failures:
        click.get_current_context().exit(1)


@command(
    click.Argument(["index"]),
    inputs("photos"),
    Flag("Matches", "--top", "How many to list for each photo.  [default: 10]",
         type=int, metavar="COUNT"),
    SearchOutputs,
    *PRINTING,
    examples=(
        "search photos.index tower.jpg",
        "search photos.index tower.jpg --top 4 --figure matches.png",
    ),
)  # fmt: skip
def search(**options: Any) -> None:
    """Find the indexed photos that show the same thing.

    INDEX is from 'imgquant index'. PHOTOS are images, folders of them, or - for standard input. A
    match with points that line up is nearly certain; one without is only the nearest there is.
    """
    Console(options).present(jobs.search(**options), _describe_matches, record=_record)


def _record(report: SearchReport) -> dict[str, Any]:
    rows = [vars(match) | {"path": str(match.path)} for match in report.matches]
    return {"query": report.query, "matches": rows}


def _describe_matches(report: SearchReport) -> str:
    lines = [printable(report.query)]
    for place, match in enumerate(report.matches, 1):
        evidence = f"  ({match.inliers} points line up)" if match.inliers else ""
        lines.append(f"  {place:3}  {match.score:.4f}  {printable(match.path)}{evidence}")
    return "\n".join(lines if report.matches else [*lines, "  no matches"])
