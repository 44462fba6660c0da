"""Running a command over its inputs, and reporting those that fail."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TypeVar

import click

from imgquant.batch import run_batch
from imgquant.cli.console import complain, with_progress
from imgquant.cli.inputs import IMAGE_SUFFIXES, find_inputs, without_earlier_outputs
from imgquant.cli.outputs import Target, guard_for, plan_targets
from imgquant.errors import ImgquantError

Result = TypeVar("Result")


class Runner:
    """The inputs of one command, each with its outputs' names.

    Args:
        reads, writes: The extensions of the command's inputs and outputs.
        also_read: Other files that it reads, such as a mask.

    Attributes:
        targets: The inputs that have not failed so far.
        guard: For writing the outputs that belong to no single input.
    """

    def __init__(
        self,
        arguments: Sequence[Path],
        reads: Collection[str],
        writes: Collection[str] = (),
        output: Path | None = None,
        force: bool = False,
        also_read: Collection[Path] = (),
    ) -> None:
        found, problems = find_inputs(arguments, reads, also_read)
        inputs = without_earlier_outputs(found) if reads is IMAGE_SUFFIXES else found
        self.names_a_file = bool(output and output.suffix.lower() in writes and not output.is_dir())
        if self.names_a_file and len(inputs) > 1:
            raise click.UsageError(f"-o names one file, but there are {len(inputs)} inputs")
        is_folder = output and (
            output.is_dir() or not (output.exists() or output.suffix.lower() in IMAGE_SUFFIXES)
        )
        if output and not (self.names_a_file or is_folder):
            kinds = " or ".join(writes)
            raise click.UsageError(f"-o takes a folder or a {kinds} file, and {output} is neither")
        self.guard = guard_for([*(item.path for item in inputs), *also_read], force)
        self.targets = plan_targets(inputs, output, self.names_a_file, self.guard)
        self._failed = bool(problems)
        for problem in problems:
            complain(problem)

    def run(self, job: Callable[[Target], Result], label: str) -> Iterator[Result]:
        """The results of `job`, in the order of the inputs, computed on all cores."""
        from imgquant._threads import thread_count

        targets, self.targets = self.targets, []
        workers = min(thread_count(), len(targets))
        with (
            ThreadPoolExecutor(workers) if workers > 1 else nullcontext() as executor,
            closing(run_batch(job, targets, executor, 3 * workers)) as outcomes,
        ):
            for target, outcome in with_progress(outcomes, len(targets), label):
                if isinstance(outcome, ImgquantError):
                    self._failed = True
                    cause = str(outcome).removeprefix(f"{target.source}: ")
                    complain(f"{target.source}: {cause}")
                else:
                    self.targets.append(target)
                    yield outcome

    def finish(self) -> None:
        if self._failed:
            click.get_current_context().exit(1)
