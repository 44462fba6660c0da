"""Printing: results to standard output, all else to standard error."""

import json
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias, TypeVar

import click

Item = TypeVar("Item")
Report: TypeAlias = dict[str, Any]

_ESCAPES = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160)]}
_ESCAPES |= {0xDC00 + byte: f"\\x{byte:x}" for byte in range(128, 256)}


def printable(name: object) -> str:
    """A file's name may hold line breaks, codes that a terminal would obey, or stray bytes."""
    return str(name).translate(_ESCAPES)


def show(text: str) -> None:
    with _above_progress():
        click.echo(text)


def show_json(report: Report) -> None:
    finite = {key: None if value == math.inf else value for key, value in report.items()}
    show(json.dumps(finite))


def remark(text: str) -> None:
    with _above_progress():
        click.echo(printable(text), err=True)


def complain(text: str) -> None:
    remark(f"imgquant: {text}")


def decibels(psnr: float) -> str:
    return "lossless" if psnr == math.inf else f"PSNR {psnr:.2f} dB"


def route(report: Report) -> str:
    """The first line about an output."""
    kept = " (already there)" if report.get("skipped") else ""
    return printable(f"{report['input']} -> {report['output']}{kept}")


def with_progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """`items`, with a progress bar if there are several and someone is watching."""
    if total > 1 and sys.stderr.isatty():
        from tqdm import tqdm

        items = tqdm(items, label, total, leave=False, unit="file")
    return iter(items)


def _above_progress() -> AbstractContextManager[Any]:
    tqdm = sys.modules.get("tqdm")
    return tqdm.tqdm.external_write_mode() if tqdm else nullcontext()
