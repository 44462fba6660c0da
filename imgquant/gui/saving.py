"""Saving: running the very commands that the page shows, through the jobs."""

import glob
import os
import re
import threading
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from imgquant import jobs
from imgquant.errors import ImgquantError
from imgquant.gui.failures import explain
from imgquant.gui.folder import Folder
from imgquant.jobs.commandline import command_line

_IN_THE_WAY = re.compile(r"(.*); use --force to \w+ it", re.DOTALL)
_MAX_LISTED = 20


@dataclass(frozen=True)
class Command:
    job: str
    inputs: list[Path]
    arguments: dict[str, Any]

    def __str__(self) -> str:
        return command_line(self.job, self.inputs, self.arguments)

    @property
    def named_outputs(self) -> list[Path]:
        """The files that it names itself. They hold no fingerprint by which to be known again."""
        names = ["csv", "objects", "save_palette"] + ["output"] * (self.job == "learn")
        return [self.arguments[name] for name in names if name in self.arguments]


def script(commands: list[Command]) -> str:
    return " && ".join(map(str, commands))


class Saving:
    """Runs `commands` in turn, on a thread of its own. Only with `force` is anything replaced.

    Attributes:
        files: What the page may offer as downloads, by names that are valid Unicode.
    """

    def __init__(self, folder: Folder, commands: list[Command], force: bool) -> None:
        if force:
            commands = [replace(c, arguments=c.arguments | {"force": True}) for c in commands]
        self._folder, self._commands, self._force = folder, commands, force
        self._stopping = threading.Event()
        self._state: dict[str, Any] = {
            "stage": "Starting", "done": 0, "total": 0, "failed": 0, "failures": [], "remarks": [],
            "in_the_way": None, "error": None, "stopped": False, "command": script(commands),
        }  # fmt: skip
        self.files: dict[str, Path] = {}
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self._stopping.set()

    def state(self) -> dict[str, Any]:
        running = self.is_running  # First, so that a finished state is whole.
        return self._state | {"running": running, "files": list(self.files)}

    def _work(self) -> None:
        try:
            for command in self._commands:
                self._folder.check_links(command.inputs)
                for path in filter(os.path.lexists, [] if self._force else command.named_outputs):
                    self._state["in_the_way"] = f"{self._folder.name(path)} already exists"
                    return
            for command in self._commands:
                if not (self._state["failed"] or self._state["stopped"]):
                    self._run(command)
        except Exception as error:
            self._state["error"] = explain(error, self._folder)

    def _run(self, command: Command) -> None:
        state = self._state
        run = getattr(jobs, command.job)(command.inputs, **command.arguments)
        run.details = False
        state.update(stage=command.job, done=0, total=len(run.inputs))
        outputs: list[Path] = []
        with closing(iter(run)) as outcomes:
            for outcome in outcomes:
                state["done"] += 1
                if outcome.error:
                    self._fail(outcome.input, outcome.error)
                elif len(run.inputs) == 1:
                    outputs = [Path(output) for output in outcome.outputs[:_MAX_LISTED]]
                    state["remarks"] = outcome.remarks
                if self._stopping.is_set() and state["done"] < state["total"]:
                    state["stopped"] = True
                    return
        for output in outputs:
            self._folder.notice(output)
        if command.arguments.get("labels"):
            outputs = [
                labels
                for main in outputs
                for labels in main.parent.glob(f"{glob.escape(main.stem)}.labels.*")
            ] + outputs
        if state["failed"] < state["total"]:
            named = filter(os.path.isfile, command.named_outputs)
            new = {path.name.encode(errors="replace").decode(): path for path in [*named, *outputs]}
            self.files = new | self.files

    def _fail(self, name: str, cause: str) -> None:
        state = self._state
        state["failed"] += 1
        if found := _IN_THE_WAY.fullmatch(cause):
            state["in_the_way"] = explain(ImgquantError(found[1]), self._folder)
        elif len(state["failures"]) < _MAX_LISTED:
            failure = explain(ImgquantError(f"{name}: {cause}"), self._folder)
            state["failures"] = [*state["failures"], failure]
