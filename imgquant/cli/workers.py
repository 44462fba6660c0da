"""Where a batch runs: on this machine's threads or processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager

from imgquant._kernels.threads import thread_count
from imgquant.errors import ImgquantError

_CONNECT_SECONDS = 3
# Small images spend much of their time in Python, where threads only get in each other's way.
_PROCESSES_FROM_JOBS = 24


@contextmanager
def workers(
    scheduler: str | None, jobs: int, in_processes: bool
) -> Iterator[tuple[Executor | None, int]]:
    """An executor for so many `jobs`, and how many it runs at once; None means this thread."""
    if scheduler:
        with cluster(scheduler) as found:
            yield found
    elif (count := min(thread_count(), jobs)) <= 1:
        yield None, 1
    else:
        with (_processes if in_processes else ThreadPoolExecutor)(count) as executor:
            yield executor, count


def forks(jobs: int) -> bool:
    """Whether a local batch runs in processes, which only Linux starts both quickly and safely."""
    return sys.platform == "linux" and jobs >= _PROCESSES_FROM_JOBS


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import active_children, get_context

    with ProcessPoolExecutor(count, get_context("fork"), _follow_parent) as executor:
        try:
            yield executor
        except BrokenExecutor as error:
            for worker in active_children():
                worker.kill()
            raise ImgquantError(
                "a worker was killed, perhaps for want of memory; go on with --skip-existing"
            ) from error


def _follow_parent() -> None:
    """In a worker: leave stopping to the parent, so that files are whole; never outlive it."""
    from multiprocessing import parent_process

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """The executor of the Dask cluster at `address`, and its number of threads."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ImgquantError("--scheduler needs the 'dask' extra: pip install distributed") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ImgquantError(f"no Dask scheduler answers at {address}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise ImgquantError(f"the Dask scheduler at {address} has no workers") from None
        try:
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except (KilledWorker, CancelledError) as error:
            raise ImgquantError(
                "the cluster lost its scheduler, or a file kept killing its workers; "
                "run again to go on, with --skip-existing where the command has it"
            ) from error
