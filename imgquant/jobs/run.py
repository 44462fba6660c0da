"""A run: what every job returns."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, Generic, TypeVar

from imgquant.errors import ImgquantError
from imgquant.jobs.plan import Plan
from imgquant.jobs.reports import Kind, Outcome
from imgquant.jobs.targets import Target
from imgquant.jobs.workers import map_targets

Result = TypeVar("Result")


class Run(Generic[Kind]):
    """A checked job. Iterating over it does the work, and gives each input's `Outcome` in turn.

    The outputs of the whole run, such as its table, are written after the last. Leaving the loop
    stops the run, once the files under way are finished.

    Attributes:
        inputs: The names of the files to work on.
        remarks: What was passed over in finding them, and the like.
        details: Set it to False if only `Outcome.outputs` matter. A resumed run then need not
            measure again the inputs that it skips.
        progress: If set, it is called with the stage's name, the inputs done and their number.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.inputs = [target.input.name for target in plan.targets]
        self.remarks = plan.remarks
        self.details = True
        self.progress: Callable[[str, int, int], None] | None = None

    def __iter__(self) -> Generator[Outcome[Kind], None, None]:
        for name, cause in self._plan.failures.items():
            yield Outcome(name, error=cause)
        yield from self._work()

    def finish(self) -> list[Kind]:
        """Do all the work, and return the reports. If any input failed, raise afterwards."""
        outcomes = list(self)
        if failed := [outcome for outcome in outcomes if outcome.error]:
            others = f" (and {len(failed) - 1} more failed)" if len(failed) > 1 else ""
            raise ImgquantError(f"{failed[0].input}: {failed[0].error}{others}")
        return [report for outcome in outcomes for report in outcome.reports]

    def _work(self) -> Iterator[Outcome[Kind]]:
        raise NotImplementedError

    def _map(
        self,
        job: Callable[[Target], Result],
        stage: str,
        targets: Sequence[Target] | None = None,
        may_fork: bool = True,
    ) -> Iterator[tuple[Target, Result | Outcome[Any]]]:
        """Each target with the result of `job`, or with an `Outcome` that says why it failed."""
        targets = self._plan.targets if targets is None else targets
        with closing(map_targets(job, targets, self._plan.scheduler, may_fork)) as results:
            for done, (result, target) in enumerate(zip(results, targets, strict=True), 1):
                if self.progress:
                    self.progress(stage, done, len(targets))
                if isinstance(result, ImgquantError):
                    cause, path = str(result), target.input.path
                    cause = cause.removeprefix(f"{path}: ").removeprefix(f"{path.absolute()}: ")
                    yield target, Outcome(target.input.name, error=cause)
                else:
                    yield target, result


class FileByFile(Run[Kind]):
    """A run with nothing to it but one `job` for each input."""

    def __init__(self, plan: Plan, job: Callable[[Target], Outcome[Kind]], stage: str) -> None:
        super().__init__(plan)
        self._job, self._stage = job, stage

    def _work(self) -> Iterator[Outcome[Kind]]:
        yield from (outcome for _, outcome in self._map(self._job, self._stage))
