"""imgquant search"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from imgquant.cli import options
from imgquant.cli.console import printable, remark, show, show_json
from imgquant.cli.options import PATH, option

if TYPE_CHECKING:
    from imgquant.cli.outputs import Target
    from imgquant.retrieval.index import Match

_DRAWN_QUERIES = 8


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "search photos.index tower.jpg",
        "search photos.index tower.jpg --top 4 --figure matches.png",
    ),
)
@click.argument("index", type=PATH)
@click.argument("photos", nargs=-1, required=True, type=PATH)
@option(
    "Matches",
    "--top",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    metavar="COUNT",
    help="How many to list for each photo.",
)
@option(
    "Output",
    "--figure",
    type=PATH,
    metavar="FILE",
    callback=options.figure_path,
    help="Draw each photo beside its matches: .png, .pdf or .svg.",
)
@option("Output", "-f", "--force", is_flag=True, help="Replace that figure.")
@options.as_json
def search(
    index: Path, photos: tuple[Path, ...], top: int, figure: Path | None, force: bool, as_json: bool
) -> None:
    """Find the indexed photos that show the same thing.

    INDEX is from 'imgquant index'. PHOTOS are images, or folders of them. A match with points that
    line up is nearly certain; one without is only the nearest there is.
    """
    from imgquant.cli.inputs import IMAGE_SUFFIXES
    from imgquant.cli.runner import Runner
    from imgquant.retrieval.features import opencv
    from imgquant.retrieval.index import open_index

    opencv()
    opened = open_index(index)
    # A figure must not replace an indexed photo any more than a query.
    namesakes = [opened.folder / n for n in opened.names if figure and n.name == figure.name]
    runner = Runner(photos, IMAGE_SUFFIXES, force=force, also_read=[index, *namesakes])
    if figure:
        runner.guard.check(figure)

    def look_up(target: "Target") -> tuple[Path, list["Match"]]:
        return target.source, opened.search(target.source, top)

    results = []
    for query, matches in runner.run(look_up, "Searching", may_fork=False):
        (_show_json if as_json else _show)(query, matches)
        results.append((query, matches))
    if figure and results:
        from imgquant.plot.canvas import encode
        from imgquant.plot.retrieval import searches

        if len(results) > _DRAWN_QUERIES:
            remark(f"The figure shows the first {_DRAWN_QUERIES} of {len(results)} queries.")
        runner.guard.write(figure, encode(searches(results[:_DRAWN_QUERIES]), figure.suffix))
    runner.finish()


def _show_json(query: Path, matches: list["Match"]) -> None:
    rows = [vars(match) | {"path": str(match.path)} for match in matches]
    show_json({"query": str(query), "matches": rows})


def _show(query: Path, matches: list["Match"]) -> None:
    lines = [printable(query)]
    for place, match in enumerate(matches, 1):
        evidence = f"  ({match.inliers} points line up)" if match.inliers else ""
        lines.append(f"  {place:3}  {match.score:.4f}  {printable(match.path)}{evidence}")
    show("\n".join(lines if matches else [*lines, "  no matches"]))
