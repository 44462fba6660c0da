"""Where a batch runs: on this machine's threads, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager

from imgquant._threads import thread_count
from imgquant.errors import ImgquantError

_CONNECT_SECONDS = 3


@contextmanager
def workers(scheduler: str | None, jobs: int) -> Iterator[tuple[Executor | None, int]]:
    """An executor for so many `jobs`, and how many it runs at once; None means this thread."""
    if scheduler:
        with cluster(scheduler) as found:
            yield found
    elif (count := min(thread_count(), jobs)) > 1:
        with ThreadPoolExecutor(count) as executor:
            yield executor, count
    else:
        yield None, 1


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
