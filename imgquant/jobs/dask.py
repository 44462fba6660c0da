"""A Dask cluster as an executor."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from typing import Any

from imgquant import __version__
from imgquant.errors import ImgquantError

_CONNECT_SECONDS = 3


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
            yield _Checking(client.get_executor(pure=False)), sum(client.nthreads().values())
        except ImportError as error:
            raise ImgquantError(str(error)) from error
        except (KilledWorker, CancelledError) as error:
            raise ImgquantError(
                "the cluster lost its scheduler, or a file kept killing its workers; "
                "run again to go on, with --skip-existing where the command has it"
            ) from error


class _Checking(Executor):
    """Sends each call as bytes, which a worker opens only if it has the same imgquant.

    Dask itself would wait for ever on a worker that cannot unpickle its task.
    """

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        # Nested, so that Dask sends its code and not its name.
        def call(version: str, payload: bytes) -> Any:
            from distributed import get_worker

            try:
                from imgquant import __version__ as installed

                if installed != version:
                    raise ImportError(f"it has {installed}")
                function, arguments, keywords = pickle.loads(payload)
            except ImportError as error:
                worker = get_worker().address
                message = f"the Dask worker at {worker} needs imgquant {version} ({error})"
                raise ImportError(message) from None
            return function(*arguments, **keywords)

        return self._executor.submit(call, __version__, pickle.dumps((fn, args, kwargs)))
