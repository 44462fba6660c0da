"""imgquant segment"""

import re
from pathlib import Path
from typing import Any

import click

from imgquant.cli import options
from imgquant.cli.console import show_json
from imgquant.cli.options import PATH, option, usage_errors


def _parse_ks(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    parts = [part.strip() for part in text.split(",")]
    if not all(re.fullmatch("[0-9]{1,9}|auto", part) for part in parts):
        raise click.BadParameter("give whole numbers, such as 3 or 2,3,10, or 'auto'")
    return tuple(dict.fromkeys(part if part == "auto" else int(part) for part in parts))


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "segment photo.jpg                     # photo.k2.png, .k3.png and .k10.png",
        "segment photo.jpg -k 6 --space oklab --save-palette photo.gpl",
        "segment leaves/ -k 3 --shared --ignore white --tolerance 20 --csv areas.csv",
        "segment sprite.png --palette '#000000,#ff004d,#ffffff' --dither",
    ),
)
@options.inputs
@option(
    "Clusters",
    "-k",
    "ks",
    metavar="K[,K...]",
    callback=_parse_ks,
    help="How many, up to 4096, or 'auto'.  [default: 2,3,10]",
)
@option(
    "Clusters",
    "--space",
    type=click.Choice(["rgb", "lab", "oklab"], case_sensitive=False),
    help="Where colours are compared.  [default: rgb]",
)
@option(
    "Clusters",
    "--metric",
    metavar="NAME",
    type=click.Choice(
        ["euclidean", "manhattan", "correlation", "mahalanobis"], case_sensitive=False
    ),
    help="euclidean (the default), manhattan, correlation or mahalanobis.",
)
@option(
    "Clusters", "--spatial", type=float, metavar="WEIGHT", help="Let position count too; try 0.5."
)
@option("Clusters", "--seed", type=int, help="Another random start.  [default: 0]")
@option(
    "Palettes",
    "--palette",
    metavar="FILE|COLOURS",
    help="Apply a saved palette, a .gpl, a hex list or '#rrggbb,...' instead of fitting.",
)
@option("Palettes", "--shared", is_flag=True, help="Fit one palette to all the inputs.")
@option(
    "Palettes",
    "--pin",
    multiple=True,
    metavar="COLOUR",
    help="Keep this colour in the palette. Repeatable.",
)
@option(
    "Palettes",
    "--save-palette",
    type=PATH,
    metavar="FILE",
    help="Store the palette and its settings as JSON, or its colours as .gpl.",
)
@options.selection
@option("Finishing", "--min-size", type=int, metavar="PIXELS", help="Absorb smaller specks.")
@option("Finishing", "--dither/--no-dither", default=None, help="Floyd-Steinberg dithering.")
@options.outputs
@options.label_outputs
@options.scheduler
def segment(
    inputs: tuple[Path, ...],
    ks: Any,
    palette: str | None,
    shared: bool,
    save_palette: Path | None,
    mask: Path | None,
    output: Path | None,
    force: bool,
    skip_existing: bool,
    as_json: bool,
    labels: bool,
    masks: bool,
    table: Path | None,
    figure: Path | None,
    scheduler: str | None,
    **chosen: Any,
) -> None:
    """Cluster each image's pixels by colour.

    INPUTS are images, or folders to search. Each K gives an image in its clusters' colours, and a
    table of their areas. Labels run from dark to light.
    """
    from imgquant.cli.inputs import IMAGE_SUFFIXES
    from imgquant.cli.labelfiles import LabelFiles
    from imgquant.cli.overview import Overview, show_clusters
    from imgquant.cli.runner import Runner
    from imgquant.cli.segmentjob import SegmentJob
    from imgquant.errors import whole_number
    from imgquant.imagefile.read import as_picture
    from imgquant.imagefile.write import SUFFIXES
    from imgquant.options.labelling import MAX_LABELS, SegmentOptions
    from imgquant.palettes.palettefile import as_palette, encode_palette, names_a_file

    given: Any = {name: value for name, value in chosen.items() if value not in (None, ())}
    if palette is not None and (ks or shared):
        raise click.UsageError("--palette gives the colours, so it cannot go with -k or --shared")
    palette_file = Path(palette) if palette is not None and names_a_file(palette) else None
    stored = as_palette(palette_file) if palette_file else None
    with usage_errors():
        model = None if palette is None else (stored or as_palette(palette)).updated(given)
        settings = model.options if model else SegmentOptions().updated(given)
        ks = (len(model),) if model else ks or (2, 3, 10)
        for k in set(ks) - {"auto"}:
            whole_number("K", k, max(1, 0 if model else len(settings.pin)), MAX_LABELS)

    also_read = [path for path in (mask, palette_file) if path]
    runner = Runner(inputs, IMAGE_SUFFIXES, SUFFIXES, output, force, also_read, scheduler)
    if len(ks) > 1 and (runner.names_a_file or save_palette):
        raise click.UsageError("one file takes one result: choose a single K, as in -k 3")
    if save_palette and len(runner.targets) > 1 and not (shared or model):
        raise click.UsageError("add --shared to save one palette for several inputs")

    overview = Overview(runner, table, figure, skip_existing)
    overview.check(output if runner.names_a_file else None, save_palette)
    files = LabelFiles(labels, masks, skip_existing)
    job = SegmentJob(ks, settings, as_picture(mask) if mask else None, files, overview.pictured)
    if model:
        job = job.applying({ks[0]: model})
    elif shared or save_palette:
        job = job.sharing(runner)
    overview.present(runner.run(job, "Segmenting"), show_json if as_json else show_clusters)
    if save_palette and job.palettes:
        overview.write(save_palette, encode_palette(job.palettes[ks[0]], save_palette))
    runner.finish()
