"""imgquant info"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from imgquant.cli import options
from imgquant.cli.compress import rates
from imgquant.cli.console import Report, printable, show, show_json
from imgquant.cli.options import PATH, option

if TYPE_CHECKING:
    from imgquant.cli.outputs import Target

_KINDS = {1: "grey", 2: "grey with alpha", 3: "RGB", 4: "RGB with alpha"}


@click.command(cls=options.Command, epilog=options.examples("info photo.ivq --codebook words.png"))
@options.inputs
@option(
    "Output",
    "--codebook",
    type=PATH,
    metavar="FILE",
    callback=options.figure_path,
    help="Draw the codewords of one file: .png, .pdf or .svg.",
)
@option("Output", "-f", "--force", is_flag=True, help="Replace that picture.")
@options.as_json
def info(inputs: tuple[Path, ...], codebook: Path | None, force: bool, as_json: bool) -> None:
    """Check .ivq files and show what they hold.

    INPUTS are .ivq files, or folders to search.
    """
    from imgquant.cli.runner import Runner

    runner = Runner(inputs, (".ivq",), force=force)
    if codebook and len(runner.targets) > 1:
        raise click.UsageError("--codebook draws one file's codewords: give a single input")
    for report in runner.run(_describe, "Reading"):
        words = report.pop("codebook")
        (show_json if as_json else _show)(report)
        if codebook:
            from imgquant import plot

            drawing = plot.canvas.encode(plot.codebook(words).figure, codebook.suffix)
            runner.guard.write(codebook, drawing)
    runner.finish()


def _describe(target: "Target") -> Report:
    from imgquant.codec.decompress import info as read_info

    fields = dict(vars(read_info(target.source)))
    fields["bytes"], fields["profile_bytes"] = fields.pop("size"), len(fields.pop("profile") or b"")
    return {"input": str(target.source), **fields}


def _show(report: Report) -> None:
    lines = [
        f"{printable(report['input'])}: .ivq version {report['version']}, {report['mode']} mode",
        "  {width} x {height}, {depth}-bit {kind}, {block[0]}x{block[1]} blocks".format(
            **report, kind=_KINDS[report["channels"]]
        ),
        rates(report),
        "  bytes: " + ", ".join(f"{size:,} {part}" for part, size in report["parts"].items()),
    ]
    if report["date"]:
        lines.append(f"  taken {report['date']}")
    if report["dpi"]:
        lines.append("  {:.0f} x {:.0f} pixels per inch".format(*report["dpi"]))
    show("\n".join(lines))
