"""Running a command over its inputs, and reporting those that fail."""

from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import click

from imgquant.batch import run_batch
from imgquant.cli.console import complain, with_progress
from imgquant.cli.inputs import IMAGE_SUFFIXES, find_inputs, without_earlier_outputs
from imgquant.cli.outputs import Target, guard_for, plan_targets
from imgquant.cli.workers import forks, workers
from imgquant.errors import ImgquantError

Result = TypeVar("Result")

# Larger photos run one at a time, which loses little: each uses all the cores by itself.
_PIXELS_IN_FLIGHT = 60_000_000


class Runner:
    """The inputs of one command, each with its outputs' names.

    Args:
        reads, writes: The extensions of the command's inputs and outputs.
        also_read: Other files that it reads, such as a mask.
        scheduler: The address of a Dask cluster to run on, instead of this machine.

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
        scheduler: str | None = None,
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
        self._scheduler = scheduler
        self._failed = bool(problems)
        for problem in problems:
            complain(problem)

    def run(
        self, job: Callable[[Target], Result], label: str, may_fork: bool = True
    ) -> Iterator[Result]:
        """The results of `job`, in the order of the inputs, computed on all cores.

        A job that `may_fork` is pickled for each input, so one that holds much must use threads.
        """
        targets, self.targets = self.targets, []
        in_processes = may_fork and forks(len(targets))
        with (
            workers(self._scheduler, len(targets), in_processes) as (executor, count),
            closing(self._outcomes(job, targets, executor, count)) as outcomes,
        ):
            for sent, outcome in with_progress(outcomes, len(targets), label):
                target = sent.given or sent
                if isinstance(outcome, ImgquantError):
                    self._failed = True
                    cause = str(outcome).removeprefix(f"{sent.source}: ")
                    complain(f"{target.source}: {cause}")
                else:
                    self.targets.append(target)
                    yield outcome

    def _outcomes(
        self,
        job: Callable[[Target], Result],
        targets: list[Target],
        executor: Executor | None,
        count: int,
    ) -> Generator[tuple[Target, Result | ImgquantError], None, None]:
        places = 3 * count
        if self._scheduler:
            yield from run_batch(job, map(Target.for_cluster, targets), executor, places)
            return
        # The first runs here, so that processes inherit the kernels that it loads or compiles.
        ahead = int(forks(len(targets)))
        yield from run_batch(job, targets[:ahead], None, places)
        yield from run_batch(job, targets[ahead:], executor, places, partial(_places_taken, places))

    def finish(self) -> None:
        if self._failed:
            click.get_current_context().exit(1)


def _places_taken(places: int, target: Target) -> float:
    """How many of the `places` for jobs under way an input takes up, by the size in its header."""
    from imgquant.codec.container import declared_pixels
    from imgquant.imagefile.read import open_frames

    with suppress(ImgquantError):  # The job itself will report it.
        if (pixels := declared_pixels(target.source)) is None:
            with open_frames(target.source) as frames:
                pixels = frames.most_pixels
        return max(1, places * pixels / _PIXELS_IN_FLIGHT)
    return 1
