"""The area table, as CSV."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any

from imgquant._atomic import atomic_write
from imgquant._types import PathLike
from imgquant.errors import ImgquantError
from imgquant.labels.result import LabelledImage


def save_table(results: Mapping[str, LabelledImage], path: PathLike) -> None:
    """Write a CSV file with a row for each label of each result; the keys fill column `input`."""
    if not (
        isinstance(results, Mapping) and all(isinstance(r, LabelledImage) for r in results.values())
    ):
        raise ImgquantError('results must map names to results, as in {"leaf": result}')
    rows = [
        {"input": str(name)} | row for name, result in results.items() for row in result.table()
    ]
    with atomic_write(path) as stream:
        stream.write(encode_table(rows))


def encode_table(rows: Iterable[Mapping[str, Any]], columns: Iterable[str] = ()) -> bytes:
    """CSV in UTF-8, with the mark that tells Excel so. With no rows, it has only `columns`."""
    rows = list(rows)
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list(dict.fromkeys(key for row in rows for key in row) or columns)
    )
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return value[0] if len(value) == 1 else "(" + " ".join(map(str, value)) + ")"
    # A spreadsheet would run this as a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value
    return value
