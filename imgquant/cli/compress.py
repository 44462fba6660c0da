"""imgquant compress"""

import math
import re
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imgquant.cli import options
from imgquant.cli.console import Report, decibels, remark, route, show, show_json
from imgquant.cli.options import option, usage_errors
from imgquant.errors import ImgquantError

if TYPE_CHECKING:
    from imgquant.cli.outputs import Target
    from imgquant.imagefile.picture import Picture
    from imgquant.options.compress import CompressOptions

_BLOCKS = "Blocks of pixels (the default)"
_TARGET = "A target, for much smaller files"


def _parse_block(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([0-9]{1,9})(?:\s*[xX×,]\s*([0-9]{1,9}))?", text.strip())):
        raise click.BadParameter("give a height and a width, such as 2x2")
    return int(match[1]), int(match[2] or match[1])


def _parse_size(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([0-9]*\.?[0-9]+) ?(?:([kmg])(i?))?b?", text.strip().lower())):
        raise click.BadParameter("give bytes, such as 50000, 200kB or 1.5MB")
    return int(Decimal(match[1]) * (1024 if match[3] else 1000) ** " kmg".index(match[2] or " "))


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "compress photo.png                  # photo.ivq, by the lecture's method",
        "compress photo.png --codewords 4    # 0.5 bits a pixel, before entropy coding",
        "compress photo.png --psnr 36 --compare",
        "compress scans/ --size 200kB -o small/",
    ),
)
@options.inputs
@option(_BLOCKS, "--codewords", type=int, help="From 1 to 4096.  [default: 200]")
@option(
    _BLOCKS,
    "--block",
    metavar="HxW",
    callback=_parse_block,
    help="Height and width, each up to 16.  [default: 2x2]",
)
@option(_BLOCKS, "--seed", default=0, show_default=True, help="Another random start.")
@option(_TARGET, "--psnr", type=float, metavar="DB", help="At least this quality; try 36.")
@option(_TARGET, "--bpp", type=float, metavar="RATE", help="At most so many bits per pixel.")
@option(
    _TARGET,
    "--size",
    metavar="BYTES",
    callback=_parse_size,
    help="At most this size, such as 200kB.",
)
@options.outputs
@option("Output", "--compare", is_flag=True, help="Show what JPEG and WebP need for the same PSNR.")
@options.scheduler
def compress(
    inputs: tuple[Path, ...],
    output: Path | None,
    force: bool,
    skip_existing: bool,
    as_json: bool,
    compare: bool,
    scheduler: str | None,
    **chosen: Any,
) -> None:
    """Compress images with a codebook of blocks.

    INPUTS are images, or folders to search. Each becomes an .ivq file. For small files, give a
    target: the blocks are then of wavelet coefficients, not of pixels.
    """
    from imgquant.cli.inputs import IMAGE_SUFFIXES
    from imgquant.cli.runner import Runner
    from imgquant.options.compress import CompressOptions

    with usage_errors():
        recipe = CompressOptions(**chosen)
    runner = Runner(inputs, IMAGE_SUFFIXES, (".ivq",), output, force, scheduler=scheduler)
    job = partial(_compress_file, recipe, skip_existing, compare)
    for reports in runner.run(job, "Compressing"):
        for report in reports:
            (show_json if as_json else show_rates)(report)
        _remark_if_dim(reports[0])
        size, before = sum(report["bytes"] for report in reports), reports[0]["input_bytes"]
        if size > before:
            name = reports[0]["input"]
            remark(f"{name}: the output is larger than the input ({size:,} > {before:,} bytes)")
    runner.finish()


def _compress_file(
    recipe: "CompressOptions", skip_existing: bool, compare: bool, target: "Target"
) -> list[Report]:
    """Compress every frame of a file; a report for each."""
    from imgquant.codec.compress import compress_picture
    from imgquant.codec.decompress import info
    from imgquant.codec.rivals import rival_sizes
    from imgquant.imagefile.read import open_frames

    reports = []
    with open_frames(target.source) as frames:
        for frame in range(len(frames)):
            path, picture = target.output(frame, len(frames), "", ".ivq"), frames[frame]
            skipped = skip_existing and path.exists() and _is_done(path, picture, recipe, target)
            if not skipped:
                target.guard.check(path)
                data = compress_picture(picture, recipe, may_be_blank=len(frames) > 1).data
                target.guard.write(path, data)
            header = info(path if skipped else data)
            report: Report = {
                "input": target.name,
                "frame": frame + 1,
                "output": target.shown(path),
            }
            report |= {"bytes": header.size, "input_bytes": target.source.stat().st_size}
            for key in ("bpp", "nominal_bpp", "entropy_bpp", "psnr", "codewords"):
                report[key] = getattr(header, key)
            if compare:
                report["rivals"] = rival_sizes(picture, header.psnr)
            if recipe.psnr and header.depth == 16:
                report["brightest"] = int(picture.color.max())
            reports.append(report | ({"skipped": True} if skipped else {}))
    return reports


def _is_done(path: Path, picture: "Picture", recipe: "CompressOptions", target: "Target") -> bool:
    """Cameras repeat their file names, so a name alone proves nothing."""
    from imgquant.codec.compress import was_made_from
    from imgquant.codec.decompress import info

    with suppress(ImgquantError):
        if recipe.is_met_by(info(path)) and was_made_from(path, picture):
            return True
    if not target.guard.force:
        raise ImgquantError(
            f"{path} was not made from this input with these options; use --force to replace it"
        )
    return False


def _remark_if_dim(report: Report) -> None:
    if 0 < (brightest := report.get("brightest", 0)) < 1 << 14 and report["psnr"] < math.inf:
        loss = 20 * math.log10(65535 / brightest)
        remark(
            f"{report['input']}: PSNR is against 65,535, but the values only reach {brightest:,}; "
            f"add {loss:.0f} to --psnr for that quality within their own range"
        )


def show_rates(report: Report) -> None:
    lines = [route(report), rates(report)]
    for name, size in report.get("rivals", {}).items():
        needs = size and f"needs {size:,} bytes, {size / report['bytes']:.2f} times as many"
        lines.append(f"  {name} {needs or 'cannot store this image at that PSNR'}")
    show("\n".join(lines))


def rates(report: Report) -> str:
    return (
        f"  {report['bytes']:,} bytes, {report['codewords']} codewords, "
        f"{decibels(report['psnr'])}\n"
        f"  bits per pixel: {report['bpp']:.3f} in the file, {report['nominal_bpp']:.2f} nominal, "
        f"{report['entropy_bpp']:.2f} entropy of the indices"
    )
