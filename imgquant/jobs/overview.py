"""A run that gives label images, with the table and the figure that cover it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from imgquant.errors import ImgquantError, UsageError
from imgquant.fingerprint import fingerprint
from imgquant.imagefile.read import as_picture
from imgquant.jobs.inputs import Found
from imgquant.jobs.labelling import LabelJob, Labelled, Method
from imgquant.jobs.masks import match_masks
from imgquant.jobs.plan import FILE_SUFFIXES, Plan
from imgquant.jobs.reports import Kind, Outcome
from imgquant.jobs.run import Run
from imgquant.jobs.spool import Spool
from imgquant.jobs.targets import Target
from imgquant.labels.result import SUFFIXES
from imgquant.options.outputs import LabelOutputs

_MAX_FIGURE_ROWS = 12
_FIRST_COLUMNS = "input,frame,"
_AREA_COLUMNS = ("input", "frame", "label", "pixels", "share")
_OBJECT_COLUMNS = ("input", "frame", "object", "label", "class", "pixels", "area", "unit")


class LabelRun(Run[Kind]):
    """Labels the inputs by one `method`.

    Args:
        also_read, also_written: Files that are particular to the method.
    """

    stage = "Labelling"

    def __init__(
        self,
        found: Found,
        method: Method,
        options: LabelOutputs,
        also_read: Sequence[Path | None] = (),
        also_written: Sequence[Path | None] = (),
    ) -> None:
        self._method, self._options = method, options
        self._overall = [path for path in (options.csv, options.objects, *also_written) if path]
        written = [*self._overall, options.figure]
        plan = Plan.of(found, options, SUFFIXES, [options.mask, *also_read], written)
        targets, self._mask = plan.targets, None
        if options.mask and os.path.isdir(options.mask):
            targets = match_masks(targets, options.mask)
        elif options.mask:
            self._mask = as_picture(options.mask)
        if options.figure:
            shown = [replace(target, is_pictured=True) for target in targets[:_MAX_FIGURE_ROWS]]
            targets = shown + targets[_MAX_FIGURE_ROWS:]
            if len(targets) > len(shown):
                plan.remarks.append(f"The figure shows the first {len(shown)} inputs.")
        super().__init__(replace(plan, targets=targets))
        self._figure_note = fingerprint("figure", method, found.arguments)
        self._check()

    def _check(self) -> None:
        """Refuse now, and not after all the work."""
        options, guard = self._options, self._plan.guard
        for target in self._plan.targets[:1]:
            if target.stream and (
                options.labels or options.masks or options.overlay or options.sheet
            ):
                raise UsageError("a stream takes one file: for more outputs, give -o a name")
            if (
                target.suffix
                and options.format
                and not target.suffix.lower().startswith(f".{options.format}")
            ):
                raise UsageError(f"-o names a {target.suffix} file, so leave out --format")
        for path in self._overall:
            guard.check(path, replace=guard.resuming)
        for path in filter(None, (options.csv, options.objects)):
            if path.suffix.lower() in FILE_SUFFIXES - {".csv", ".txt"}:
                raise UsageError(f"a table is written as CSV, so {path} needs another extension")
            if path.is_file() and not _is_table(path):
                guard.check(path)
        if options.figure:
            guard.check(options.figure, self._figure_note)

    def _work(self) -> Iterator[Outcome[Kind]]:
        yield from self._label(self._method, self._plan.targets)

    def _label(self, method: Method, targets: Sequence[Target]) -> Iterator[Outcome[Kind]]:
        options, guard = self._options, self._plan.guard
        details = self.details or bool(self._overall)
        job = LabelJob(method, replace(options, output=None), self._mask, details)
        panels = []
        has_results = False
        with Spool(_AREA_COLUMNS) as areas, Spool(_OBJECT_COLUMNS) as objects:
            for _, done in self._map(job, self.stage, targets):
                if isinstance(done, Outcome):
                    yield done
                    continue
                if options.csv:
                    rows = [row for report in done.outcome.reports for row in report.table()]
                    areas.add(rows + done.totals)
                objects.add(done.objects)
                panels += done.panels
                has_results = True
                self._take(done)
                yield done.outcome
            for path, table in (options.csv, areas), (options.objects, objects):
                if path and has_results:
                    self._write_text(path, table.csv)
        if options.figure and panels:
            from imgquant.plot import canvas
            from imgquant.plot.labels import compare_labels

            drawing = canvas.encode(
                compare_labels(panels), options.figure.suffix, self._figure_note
            )
            guard.write(options.figure, drawing, self._figure_note)

    def _take(self, done: Labelled) -> None:
        """For a method that keeps something of each input."""

    def _write_text(self, path: Path, pieces: Callable[[], Iterable[bytes]]) -> None:
        """A table has no room for a fingerprint. A resumed run replaces it if no line is lost."""
        guard = self._plan.guard
        if resumes := guard.resuming and not guard.force and path.is_file():
            lost = set(path.read_bytes().splitlines())
            for piece in pieces():
                lost.difference_update(piece.splitlines())
            if lost:
                raise ImgquantError(
                    f"{path} already exists, with lines that this run lacks; "
                    "use --force to replace it"
                )
        guard.write(path, pieces(), replace=resumes)


def _is_table(path: Path) -> bool:
    """Whether a file is empty, or begins as the tables of a run do."""
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(len(_FIRST_COLUMNS)) in ("", _FIRST_COLUMNS)
