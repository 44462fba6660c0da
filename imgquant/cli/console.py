"""Printing: results to standard output, all else to standard error."""

import json
import logging
import math
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from imgquant.jobs import Outcome, Run

_ESCAPES = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160)]}
_ESCAPES |= {0xDC00 + byte: f"\\x{byte:x}" for byte in range(128, 256)}
_ONLY_IF_SET = ("skipped", "rivals", "rivals_by")
_MAX_NAMED_OUTPUTS = 3


def printable(name: object) -> str:
    """A file's name may hold line breaks, codes that a terminal would obey, or stray bytes."""
    return str(name).translate(_ESCAPES)


def complain(text: str) -> None:
    click.echo(printable(f"imgquant: {text}"), err=True)


def decibels(psnr: float) -> str:
    return "lossless" if psnr == math.inf else f"PSNR {psnr:.2f} dB"


def route(name: str, outputs: list[str], skipped: bool = False) -> str:
    """The first line about an input."""
    shown = ", ".join(outputs)
    if len(outputs) > _MAX_NAMED_OUTPUTS:
        shown = f"{outputs[0]} and {len(outputs) - 1:,} more"
    return printable(f"{name} -> {shown}{' (already there)' if skipped else ''}")


class Console(logging.Handler):
    """What one command prints, as its `options` say. It removes those that are its own."""

    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__()
        self.as_json, self.quiet = options.pop("as_json", False), options.pop("quiet", False)
        self._output_is_taken = hasattr(options.get("output"), "write")
        self._bar: Any = None
        self._has_compiled = False
        log = logging.getLogger("imgquant.compile")
        log.handlers, log.propagate = [self], False
        log.setLevel(logging.INFO)

    def emit(self, record: logging.LogRecord) -> None:
        if not self._has_compiled:
            self._has_compiled = True
            self.remark(
                "Compiling for this machine. That takes a few seconds, on the first run only."
            )

    def show(self, text: str) -> None:
        if not self.quiet:
            with self._above_progress():
                click.echo(text, err=self._output_is_taken)

    def show_json(self, fields: dict[str, Any]) -> None:
        kept = {key: value for key, value in fields.items() if value or key not in _ONLY_IF_SET}
        finite = {key: None if value == math.inf else value for key, value in kept.items()}
        with self._above_progress():
            click.echo(json.dumps(finite), err=self._output_is_taken)

    def remark(self, text: str) -> None:
        if not self.quiet:
            with self._above_progress():
                click.echo(printable(text), err=True)

    def progress(self, stage: str, done: int, total: int) -> None:
        """Draw a bar, if there are several files and someone is watching."""
        if self._bar is None and done < total and sys.stderr.isatty() and not self.quiet:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # Its thread would keep a long batch from forking.
            self._bar = tqdm(None, stage, total, leave=False, unit="file")
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
            if done == total:
                self._bar.close()
                self._bar = None

    def present(
        self,
        run: "Run[Any]",
        in_full: Callable[[Any], str],
        in_brief: Callable[[list[Any]], str] | None = None,
        summary: Callable[[], str] = str,
        record: Callable[[Any], dict[str, Any]] = vars,
    ) -> None:
        """Do a run, print its outcomes as they come, and exit with 1 if an input failed.

        Args:
            in_full: Describes one report.
            in_brief: Describes all the reports of an input in a few words, for a batch.
            summary: Gives what the command adds to a batch's last line.
            record: Gives a report's keys for `--json`.
        """
        is_batch = len(run.inputs) > 1 and in_brief is not None
        run.details, run.progress = self.as_json or not (is_batch or self.quiet), self.progress
        for remark in run.remarks:
            self.remark(remark)
        tally = {"done": 0, "already there": 0, "failed": 0}
        for outcome in run:
            tally[
                "failed" if outcome.error else "already there" if outcome.skipped else "done"
            ] += 1
            if outcome.error:
                with self._above_progress():
                    complain(f"{outcome.input}: {outcome.error}")
            elif self.as_json:
                for report in outcome.reports:
                    self.show_json(record(report))
            elif in_brief and (is_batch or _has_frames(outcome)):
                facts = outcome.reports and in_brief(outcome.reports)
                self.show(
                    route(outcome.input, outcome.outputs, outcome.skipped)
                    + (f": {facts}" if facts else "")
                )
            else:
                self.show("\n".join(map(in_full, outcome.reports)))
            for remark in outcome.remarks:
                self.remark(f"{outcome.input}: {remark}")
        if is_batch and not self.as_json:
            counts = ", ".join(f"{count:,} {state}" for state, count in tally.items() if count)
            self.show(f"{sum(tally.values()):,} files: {counts}{summary()}")
        if tally["failed"]:
            click.get_current_context().exit(1)

    def _above_progress(self) -> AbstractContextManager[Any]:
        return nullcontext() if self._bar is None else self._bar.external_write_mode()


def _has_frames(outcome: "Outcome[Any]") -> bool:
    return any(report.frame > 1 for report in outcome.reports)
