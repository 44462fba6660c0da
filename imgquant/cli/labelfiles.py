"""The files of a labelled image: itself, its label image and its masks."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.cli.console import Report
from imgquant.cli.outputs import Guard, Target
from imgquant.errors import ImgquantError
from imgquant.imagefile.notes import read_note
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import open_input
from imgquant.imagefile.write import encode_image
from imgquant.labels.result import LabelledImage


@dataclass(frozen=True)
class LabelFiles:
    """Which files each result becomes.

    The main image is written last, and holds its own report and a fingerprint of what made it. So
    a later run can tell that the result is complete and current, and report it without redoing it.
    """

    ROWS: ClassVar[str] = "clusters"  # A report's key for the table.

    labels: bool
    masks: bool
    skip_existing: bool

    def earlier_report(self, candidates: Iterable[Path], fingerprint: str) -> Report | None:
        """The report of a finished result, if one of the `candidates` is that and may be kept."""
        for path in candidates if self.skip_existing else ():
            if report := self._stored_report(path, fingerprint):
                extras = self.extras(path, len(report[self.ROWS]))
                if all(extra.exists() for extra in extras):
                    return report | {"skipped": True}
        return None

    def write(
        self, target: Target, results: Mapping[Path, tuple[LabelledImage, Report]], fingerprint: str
    ) -> list[Report]:
        """Write each result with its facts, unless one may not be; return their reports."""
        for path, (result, _) in results.items():
            self._check(target.guard, path, len(result.palette), fingerprint)

        def write_one(path: Path) -> Report:
            result, facts = results[path]
            rows = result.table()
            for extra, draw in self.extras(path, len(rows)).items():
                picture = Picture(draw(result), None, result.metadata)
                data = encode_image(picture, ".png", fingerprint)
                target.guard.write(extra, data, self.skip_existing)
            if self.masks:
                _remove_other_masks(target.guard, path, self.extras(path, len(rows)))
            keys = [key for row in rows[:1] for key in row if key != "share"]
            stored = {
                "fingerprint": fingerprint,
                "area": result.labels.size,
                "facts": facts | {"psnr": result.psnr},
                "columns": {key: [row[key] for row in rows] for key in keys},
            }
            data = result.encode(path.suffix, json.dumps(stored, separators=(",", ":")))
            target.guard.write(path, data, self.skip_existing)
            return self._report(path, stored)

        paths = list(results)
        if not paths or any(_is_bulky(result) for result, _ in results.values()):
            return [write_one(path) for path in paths]
        return map_chunks(lambda index, _: write_one(paths[index]), len(paths), 1)

    def extras(self, path: Path, k: int) -> dict[Path, Callable[[Any], Array]]:
        """The files that go with a main image, and how to get the pixels of each from a result."""
        extras: dict[Path, Callable[[Any], Array]] = {}
        if self.labels:
            extras[path.with_suffix(".labels.png")] = lambda result: result.labels
        for label, mask in enumerate(_mask_paths(path, k) if self.masks else (), 1):
            extras[mask] = partial(_mask, label)
        return extras

    def _check(self, guard: Guard, main: Path, k: int, fingerprint: str) -> None:
        for path in [main, *self.extras(main, k)]:
            is_same = self.skip_existing and fingerprint in (read_note(path) or "")
            if self.skip_existing and path.exists() and not (is_same or guard.force):
                raise ImgquantError(
                    f"{path} was not made from this input with these options; "
                    "use --force to replace it"
                )
            guard.check(path, is_same)

    def _stored_report(self, path: Path, fingerprint: str) -> Report | None:
        note = read_note(path) or ""
        return self._report(path, json.loads(note)) if f'"{fingerprint}"' in note else None

    def _report(self, path: Path, stored: dict[str, Any]) -> Report:
        columns = stored["columns"]
        areas = columns.get("pixels", [])
        counted = max(1, sum(areas))
        columns = columns | {"share": [pixels / counted for pixels in areas]}
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        bpp = path.stat().st_size * 8 / stored["area"]
        return {"output": str(path), **stored["facts"], "bpp": bpp, self.ROWS: rows}


def fingerprint_of(source: Path, recipe: str) -> str:
    with open_input(source) as stream:
        digest = hashlib.file_digest(stream, "sha256")
    digest.update(recipe.encode())
    return digest.hexdigest()[:16]


def _is_bulky(result: LabelledImage) -> bool:
    """Whether writing several such at once would take too much memory."""
    is_plain = result.palette.dtype == np.uint8 and result.alpha is None
    return result.labels.size > 1 << 23 and not is_plain


def _remove_other_masks(guard: Guard, main: Path, current: Collection[Path]) -> None:
    """The result that is being replaced may have had more masks, which would pass for new ones."""
    if (note := read_note(main) or "").startswith("{"):
        earlier = json.loads(note)
        count = len(earlier["columns"].get("label", []))
        for path in _mask_paths(main, count):
            if path not in current and read_note(path) == earlier["fingerprint"]:
                guard.check(path, replace=True)
                path.unlink()


def _mask_paths(main: Path, k: int) -> list[Path]:
    return [main.with_suffix(f".mask{label:0{len(str(k))}}.png") for label in range(1, k + 1)]


def _mask(label: int, result: LabelledImage) -> Array:
    return result.mask(label) * np.uint8(255)
