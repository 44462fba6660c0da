"""imgquant compress, decompress and info"""

from pathlib import Path
from typing import Any

from imgquant import jobs
from imgquant.cli.console import Console, decibels, printable, route
from imgquant.cli.options import PRINTING, command, inputs
from imgquant.jobs.reports import CompressReport, InfoReport, Report
from imgquant.options.compress import CompressOptions
from imgquant.options.outputs import CompressOutputs, InfoOutputs, Outputs

_KINDS = {1: "grey", 2: "grey with alpha", 3: "RGB", 4: "RGB with alpha"}


@command(
    inputs(),
    CompressOptions,
    CompressOutputs,
    *PRINTING,
    examples=(
        "compress photo.png                  # photo.ivq, by the lecture's method",
        "compress photo.png --codewords 4    # 0.5 bits a pixel, before entropy coding",
        "compress photo.png --quality 70 --compare",
        "compress scans/ --size 200kB -o small/",
    ),
)
def compress(**options: Any) -> None:
    """Compress images with a codebook of blocks.

    INPUTS are images, folders to search, or - for standard input. Each becomes an .ivq file. For
    photos, give --quality: the blocks are then of wavelet coefficients, and take far fewer bytes.
    """
    Console(options).present(jobs.compress(**options), describe_rates, _rates_in_brief)


@command(
    inputs(),
    Outputs,
    *PRINTING,
    examples=(
        "decompress photo.ivq                # photo.decoded.png",
        "decompress photo.ivq -o photo.tif",
    ),
)
def decompress(**options: Any) -> None:
    """Turn .ivq files back into images.

    INPUTS are .ivq files, folders to search, or - for standard input.
    """
    Console(options).present(jobs.decompress(**options), _route, lambda _: "")


@command(inputs(), InfoOutputs, *PRINTING, examples=("info photo.ivq --codebook words.png",))
def info(**options: Any) -> None:
    """Check .ivq files and show what they hold.

    INPUTS are .ivq files, folders to search, or - for standard input.
    """
    Console(options).present(jobs.info(**options), _describe_file, record=_file_record)


def describe_rates(report: CompressReport) -> str:
    lines = [_route(report), _rates(report.bytes, report)]
    lines += [f"  {line}" for line in _rivals(report)]
    if report.rivals_by == "looks" and report.output != "-":
        lines.append(
            f"  Crops of each: {printable(Path(report.output).with_suffix('.compare.png'))}"
        )
    return "\n".join(lines)


def _rates_in_brief(reports: list[CompressReport]) -> str:
    size = f"{sum(report.bytes for report in reports):,} bytes"
    if len(reports) > 1:
        return size
    (report,) = reports
    return "; ".join([f"{size}, {report.bpp:.3f} bpp, {decibels(report.psnr)}", *_rivals(report)])


def _rivals(report: CompressReport) -> list[str]:
    goal = "to look as good" if report.rivals_by == "looks" else "for that PSNR"
    return [
        f"{name} needs {size:,} bytes {goal}, {size / report.bytes:.2f} times as many"
        if size
        else f"{name} has no setting {goal}"
        for name, size in (report.rivals or {}).items()
    ]


def _route(report: Report) -> str:
    return route(report.input, [report.output], report.skipped)


def _rates(size: int, file: Any) -> str:
    return (
        f"  {size:,} bytes, {file.codewords} codewords, {decibels(file.psnr)}\n"
        f"  bits per pixel: {file.bpp:.3f} in the file, {file.nominal_bpp:.2f} nominal, "
        f"{file.entropy_bpp:.2f} entropy of the indices"
    )


def _describe_file(report: InfoReport) -> str:
    file = report.info
    lines = [
        f"{printable(report.input)}: .ivq version {file.version}, {file.mode} mode",
        f"  {file.width} x {file.height}, {file.depth}-bit {_KINDS[file.channels]}, "
        f"{file.block[0]}x{file.block[1]} blocks",
        _rates(file.size, file),
        "  bytes: " + ", ".join(f"{size:,} {part}" for part, size in file.parts.items()),
    ]
    if file.date:
        lines.append(f"  taken {file.date}")
    if file.dpi:
        lines.append("  {:.0f} x {:.0f} pixels per inch".format(*file.dpi))
    return "\n".join(lines)


def _file_record(report: InfoReport) -> dict[str, Any]:
    fields = {key: value for key, value in vars(report.info).items() if key != "codebook"}
    fields["bytes"], fields["profile_bytes"] = fields.pop("size"), len(fields.pop("profile") or b"")
    return {"input": report.input, **fields}
