"""Running a job over its targets, on this machine's threads or processes or on a cluster."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from imgquant._atomic import abandon_writes
from imgquant._kernels.threads import thread_count
from imgquant.batch import run_batch
from imgquant.codec.container import declared_pixels
from imgquant.errors import ImgquantError
from imgquant.imagefile.read import open_frames
from imgquant.jobs.dask import cluster
from imgquant.jobs.targets import Target

Result = TypeVar("Result")

# Small images spend much of their time in Python, where threads only get in each other's way.
_PROCESSES_FROM_JOBS = 24
# Larger photos run one at a time, which loses little: each uses all the cores by itself.
_PIXELS_IN_FLIGHT = 60_000_000
_QUEUED_PER_WORKER = 3

_inherited_job: Callable[[Target], Any]  # In a worker process.
_lifelines: set[Any] = set()  # Workers end when the other end of their pipe is closed.


def map_targets(
    job: Callable[[Target], Result],
    targets: Sequence[Target],
    scheduler: str | None = None,
    may_fork: bool = True,
) -> Generator[Result | ImgquantError, None, None]:
    """The result of `job` for each of `targets`, or why it failed, in their order."""
    if scheduler:
        with cluster(scheduler) as (executor, count):
            sent = map(Target.for_cluster, targets)
            yield from _results(run_batch(job, sent, executor, _QUEUED_PER_WORKER * count))
        return
    if (count := min(thread_count(), len(targets))) <= 1:
        yield from _results(run_batch(job, targets, None, 1))
        return
    places = _QUEUED_PER_WORKER * count
    weight = partial(_places_taken, places)
    if may_fork and len(targets) >= _PROCESSES_FROM_JOBS and _can_fork():
        # The first runs here, so that the processes inherit the kernels that it loads or compiles.
        yield from _results(run_batch(job, targets[:1], None, 1))
        with _processes(count, job) as executor:
            yield from _results(run_batch(_run_inherited, targets[1:], executor, places, weight))
    else:
        with ThreadPoolExecutor(count, "imgquant") as executor:
            yield from _results(run_batch(job, targets, executor, places, weight))


def end_workers() -> None:
    """End all worker processes now. Each removes the files that it has only begun."""
    from multiprocessing import active_children

    for lifeline in list(_lifelines):
        lifeline.close()
    for worker in active_children():
        worker.join(0.5)


def _results(pairs: Generator[tuple[Target, Result], None, None]) -> Iterator[Result]:
    with closing(pairs):
        yield from (result for _, result in pairs)


def _can_fork() -> bool:
    """Only Linux forks quickly and safely, and only while no stranger's thread may hold a lock."""
    from multiprocessing import current_process

    strangers = [
        thread
        for thread in threading.enumerate()
        if thread is not threading.current_thread() and not thread.name.startswith("imgquant")
    ]
    return sys.platform == "linux" and not strangers and not current_process().daemon


@contextmanager
def _processes(count: int, job: Callable[[Target], Any]) -> Iterator[Executor]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import Pipe, get_context

    watched, lifeline = Pipe(duplex=False)
    _lifelines.add(lifeline)
    try:
        with ProcessPoolExecutor(count, get_context("fork"), _serve, (job, watched)) as executor:
            try:
                yield executor
            except BrokenExecutor as error:
                lifeline.close()
                raise ImgquantError(
                    "a worker was killed, perhaps for want of memory; go on with --skip-existing"
                ) from error
    finally:
        lifeline.close()
        watched.close()
        _lifelines.discard(lifeline)


def _serve(job: Callable[[Target], Any], watched: Any) -> None:
    """Start a worker, which leaves signals to its parent and ends as soon as that lets go."""
    global _inherited_job
    _inherited_job = job
    for lifeline in _lifelines:
        lifeline.close()

    def watch() -> None:
        watched.poll(None)
        abandon_writes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _run_inherited(target: Target) -> Any:
    return _inherited_job(target)


def _places_taken(places: int, target: Target) -> float:
    """How many of the `places` for jobs under way an input takes up, by the size in its header."""
    with suppress(ImgquantError):  # The job itself will report it.
        source: Any = target.input.source
        if (pixels := declared_pixels(source)) is None:
            with open_frames(source) as frames:
                pixels = frames.most_pixels
        return max(1, places * pixels / _PIXELS_IN_FLIGHT)
    return 1
