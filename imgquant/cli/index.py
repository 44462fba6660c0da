"""imgquant index"""

from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from imgquant.cli import options
from imgquant.cli.console import complain, printable, show, show_json, with_progress
from imgquant.cli.options import PATH, option


@click.command(
    cls=options.Command,
    epilog=options.examples("index photos/ -o photos.index       # run it again to update"),
)
@click.argument("folder", type=PATH)
@option("Updating", "--retrain", is_flag=True, help="Learn the visual words afresh.")
@option(
    "Updating",
    "--prune",
    is_flag=True,
    help="Drop every photo that is not found, even if its drive seems merely to be away.",
)
@option(
    "Output", "-o", "--output", type=PATH, required=True, metavar="INDEX", help="The index file."
)
@options.as_json
@options.scheduler
def index(
    folder: Path, retrain: bool, prune: bool, output: Path, as_json: bool, scheduler: str | None
) -> None:
    """Index a folder of photos, for 'imgquant search'.

    If INDEX exists, new and changed photos are added to it and deleted ones are dropped. It is safe
    to stop a run: the next goes on from there.
    """
    from imgquant.cli.workers import cluster
    from imgquant.retrieval.indexing import index_folder

    progress = partial(with_progress, label="Indexing")
    with cluster(scheduler) if scheduler else nullcontext((None, 1)) as (executor, _):
        update = index_folder(
            folder, output, retrain=retrain, prune=prune, executor=executor, progress=progress
        )
    for path, cause in update.failures.items():
        complain(f"{path}: {cause}")
    if as_json:
        failures = {"failures": list(map(str, update.failures))}
        show_json({"input": str(folder), "output": str(output)} | asdict(update) | failures)
    else:
        show(
            f"{printable(folder)} -> {printable(output)}\n"
            f"  photos: {update.photos:,} ({update.added:,} added, {update.changed:,} changed, "
            f"{update.removed:,} removed)\n"
            f"  visual words: {update.words:,}{' (newly learnt)' if update.trained else ''}"
        )
    if update.failures:
        click.get_current_context().exit(1)
