"""imgquant regions"""

from pathlib import Path
from typing import Any

import click

from imgquant.cli import options
from imgquant.cli.console import show_json
from imgquant.cli.options import option, usage_errors


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "regions photo.jpg                     # photo.regions.png",
        "regions photo.jpg -n 12 --overlay     # and photo.regions.overlay.png",
        "regions photos/ -o out/ --labels --csv regions.csv",
    ),
)
@options.inputs
@option(
    "Regions",
    "-n",
    "count",
    type=int,
    metavar="COUNT",
    help="Exactly so many, up to 4096.  [default: as many as the image seems to have]",
)
@option("Regions", "--seed", type=int, help="Another random start.  [default: 0]")
@options.selection
@options.outputs
@option("Output", "--overlay", is_flag=True, help="Also draw the boundaries on the original.")
@options.label_outputs
@options.scheduler
def regions(
    inputs: tuple[Path, ...],
    count: int | None,
    mask: Path | None,
    output: Path | None,
    force: bool,
    skip_existing: bool,
    as_json: bool,
    overlay: bool,
    labels: bool,
    masks: bool,
    table: Path | None,
    figure: Path | None,
    scheduler: str | None,
    **chosen: Any,
) -> None:
    """Divide each image into connected regions.

    INPUTS are images, or folders to search. Each gives an image in its regions' mean colours, and
    a table of their areas, centroids and bounding boxes. The largest region comes first.
    """
    from imgquant.cli.inputs import IMAGE_SUFFIXES
    from imgquant.cli.overview import Overview
    from imgquant.cli.regionsjob import RegionFiles, RegionsJob, show_regions
    from imgquant.cli.runner import Runner
    from imgquant.imagefile.read import as_picture
    from imgquant.imagefile.write import SUFFIXES
    from imgquant.options.labelling import RegionOptions

    given: Any = {name: value for name, value in chosen.items() if value not in (None, ())}
    with usage_errors():
        settings = RegionOptions(n=count).updated(given)
    also_read = [mask] if mask else []
    runner = Runner(inputs, IMAGE_SUFFIXES, SUFFIXES, output, force, also_read, scheduler)
    overview = Overview(runner, table, figure, skip_existing, ("n", RegionFiles.ROWS))
    overview.check(output if runner.names_a_file else None)
    files = RegionFiles(labels, masks, skip_existing, overlay)
    job = RegionsJob(count, settings, as_picture(mask) if mask else None, files, overview.pictured)
    overview.present(runner.run(job, "Finding regions"), show_json if as_json else show_regions)
    runner.finish()
