"""imgquant decompress"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from imgquant.cli import options
from imgquant.cli.console import Report, route, show, show_json

if TYPE_CHECKING:
    from imgquant.cli.outputs import Target


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "decompress photo.ivq                # photo.decoded.png",
        "decompress photo.ivq -o photo.tif",
    ),
)
@options.inputs
@options.outputs
@options.scheduler
def decompress(
    inputs: tuple[Path, ...],
    output: Path | None,
    force: bool,
    skip_existing: bool,
    as_json: bool,
    scheduler: str | None,
) -> None:
    """Turn .ivq files back into images.

    INPUTS are .ivq files, or folders to search.
    """
    from imgquant.cli.runner import Runner
    from imgquant.imagefile.write import SUFFIXES

    runner = Runner(inputs, (".ivq",), SUFFIXES, output, force, scheduler=scheduler)
    for report in runner.run(partial(_decompress_file, skip_existing), "Decompressing"):
        show_json(report) if as_json else show(route(report))
    runner.finish()


def _decompress_file(skip_existing: bool, target: "Target") -> Report:
    from imgquant.codec.decompress import decode_picture, read_ivq
    from imgquant.imagefile.write import encode_image

    data = read_ivq(target.source)
    path = target.output(0, 1, ".decoded", ".png")
    report: Report = {"input": target.name, "output": target.shown(path)}
    if skip_existing and path.exists():
        return report | {"skipped": True}
    target.guard.check(path)
    target.guard.write(path, encode_image(decode_picture(data), path.suffix))
    return report
