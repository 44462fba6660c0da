"""imgquant compress"""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from imgquant.cli import options
from imgquant.cli.console import Report, decibels, remark, route, show, show_json
from imgquant.cli.options import option, usage_errors

if TYPE_CHECKING:
    from imgquant.cli.outputs import Target
    from imgquant.codec.compress import Recipe


def _parse_block(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([0-9]{1,9})(?:\s*[xX×,]\s*([0-9]{1,9}))?", text.strip())):
        raise click.BadParameter("give a height and a width, such as 2x2")
    return int(match[1]), int(match[2] or match[1])


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "compress photo.png                  # photo.ivq",
        "compress photo.png --codewords 4    # 0.5 bits a pixel, before entropy coding",
        "compress scans/ --block 4x4 --codewords 1024 -o small/",
    ),
)
@options.inputs
@option("Codebook", "--codewords", default=200, show_default=True, help="From 1 to 4096.")
@option(
    "Codebook",
    "--block",
    default="2x2",
    show_default=True,
    metavar="HxW",
    callback=_parse_block,
    help="Height and width, each up to 16.",
)
@option("Codebook", "--seed", default=0, show_default=True, help="Another random start.")
@options.outputs
def compress(
    inputs: tuple[Path, ...],
    codewords: int,
    block: tuple[int, int],
    seed: int,
    output: Path | None,
    force: bool,
    skip_existing: bool,
    as_json: bool,
) -> None:
    """Compress images with a codebook of blocks.

    INPUTS are images, or folders to search. Each becomes an .ivq file.
    """
    from imgquant.cli.inputs import IMAGE_SUFFIXES
    from imgquant.cli.runner import Runner
    from imgquant.codec.compress import Recipe

    with usage_errors():
        recipe = Recipe.checked(codewords, block, seed)
    runner = Runner(inputs, IMAGE_SUFFIXES, (".ivq",), output, force)
    for reports in runner.run(partial(compress_file, recipe, skip_existing), "Compressing"):
        for report in reports:
            (show_json if as_json else show_rates)(report)
        size, before = sum(report["bytes"] for report in reports), reports[0]["input_bytes"]
        if size > before:
            name = reports[0]["input"]
            remark(f"{name}: the output is larger than the input ({size:,} > {before:,} bytes)")
    runner.finish()


def compress_file(recipe: "Recipe", skip_existing: bool, target: "Target") -> list[Report]:
    """Compress every frame of a file; a report for each."""
    from imgquant.codec.compress import compress_picture
    from imgquant.codec.decompress import info
    from imgquant.imagefile.read import open_frames

    reports = []
    with open_frames(target.source) as frames:
        for frame in range(len(frames)):
            path = target.output(frame, len(frames), "", ".ivq")
            if skipped := skip_existing and path.exists():
                header = info(path)
            else:
                target.guard.check(path)
                data = compress_picture(frames[frame], recipe, may_be_blank=len(frames) > 1).data
                target.guard.write(path, data)
                header = info(data)
            report: Report = {"input": str(target.source), "frame": frame + 1, "output": str(path)}
            report |= {"bytes": header.size, "input_bytes": target.source.stat().st_size}
            for key in ("bpp", "nominal_bpp", "entropy_bpp", "psnr", "codewords"):
                report[key] = getattr(header, key)
            reports.append(report | ({"skipped": True} if skipped else {}))
    return reports


def show_rates(report: Report) -> None:
    show(f"{route(report)}\n{rates(report)}")


def rates(report: Report) -> str:
    return (
        f"  {report['bytes']:,} bytes, {report['codewords']} codewords, "
        f"{decibels(report['psnr'])}\n"
        f"  bits per pixel: {report['bpp']:.3f} in the file, {report['nominal_bpp']:.2f} nominal, "
        f"{report['entropy_bpp']:.2f} entropy of the indices"
    )
