"""`index` and `search`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from imgquant._types import PathLike
from imgquant.errors import as_path, as_usage, whole_number
from imgquant.jobs.dask import cluster
from imgquant.jobs.inputs import Sources, find_images
from imgquant.jobs.plan import Plan
from imgquant.jobs.reports import Outcome, SearchReport
from imgquant.jobs.run import Run
from imgquant.jobs.targets import Target
from imgquant.options.outputs import Outputs, SearchOutputs
from imgquant.retrieval.features import opencv
from imgquant.retrieval.index import open_index
from imgquant.retrieval.indexing import IndexUpdate, index_folder

_DRAWN_QUERIES = 8


def index(
    folder: PathLike,
    output: PathLike,
    *,
    scheduler: str | None = None,
    progress: Callable[[str, int, int], None] | None = None,
    **options: bool,
) -> IndexUpdate:
    """`index_folder`, on a cluster if there is a `scheduler`. `progress` is as in `Run`."""

    def counted(photos: Iterable[Path], total: int) -> Iterator[Path]:
        for done, photo in enumerate(photos, 1):
            yield photo
            if progress:
                progress("Indexing", done, total)

    with cluster(scheduler) if scheduler else nullcontext((None, 1)) as (executor, _):
        return index_folder(folder, output, executor=executor, progress=counted, **options)


def search(index: PathLike, photos: Sources, top: int = 10, **options: Any) -> Run[SearchReport]:
    """Look up each of `photos` in the file `index`. The arguments are as for `segment`."""
    with as_usage():
        top, outputs = whole_number("top", top, 1), SearchOutputs().updated(options)
        file = as_path("index", index)
    return _SearchRun(file, photos, top, outputs)


class _SearchRun(Run[SearchReport]):
    def __init__(self, path: Path, photos: Sources, top: int, options: SearchOutputs) -> None:
        opencv()
        self._index, self._top, self._figure = open_index(path), top, options.figure
        # A figure must not replace an indexed photo any more than a query.
        name = options.figure and options.figure.name
        namesakes = [self._index.folder / n for n in self._index.names if n.name == name]
        outputs = Outputs(force=options.force)
        super().__init__(
            Plan.of(find_images(photos), outputs, (), [path, *namesakes], [self._figure])
        )
        if self._figure:
            self._plan.guard.check(self._figure)
            if len(self.inputs) > _DRAWN_QUERIES:
                self.remarks.append(f"The figure shows the first {_DRAWN_QUERIES} queries.")

    def _work(self) -> Iterator[Outcome[SearchReport]]:
        drawn: list[Any] = []
        # OpenCV's threads do not survive a fork, and it releases the GIL anyway.
        for target, outcome in self._map(self._look_up, "Searching", may_fork=False):
            if outcome.reports and len(drawn) < _DRAWN_QUERIES:
                drawn.append((target.input.source, outcome.reports[0].matches))
            yield outcome
        if self._figure and drawn:
            from imgquant.plot.canvas import encode
            from imgquant.plot.retrieval import searches

            self._plan.guard.write(self._figure, encode(searches(drawn), self._figure.suffix))

    def _look_up(self, target: Target) -> Outcome[SearchReport]:
        matches = self._index.search(target.input.source, self._top)
        return Outcome(target.input.name, [SearchReport(target.input.name, matches)])
