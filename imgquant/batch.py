"""One job over many files, on any executor."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from typing import TypeVar

from imgquant.errors import ImgquantError

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_batch(
    job: Callable[[Item], Result], items: Iterable[Item], executor: Executor | None, in_flight: int
) -> Generator[tuple[Item, Result | ImgquantError], None, None]:
    """Yield each item with its result, or with why it failed, in the order of `items`.

    At most `in_flight` results exist at a time. With no executor, jobs run in this thread.
    """
    if executor is None:
        yield from ((item, _attempt(job, item)) for item in items)
        return
    pending: deque[tuple[Item, Future[Result | ImgquantError]]] = deque()
    try:
        for item in items:
            pending.append((item, executor.submit(_attempt, job, item)))
            if len(pending) >= in_flight:
                yield pending[0][0], pending[0][1].result()
                pending.popleft()
        while pending:
            yield pending[0][0], pending[0][1].result()
            pending.popleft()
    finally:
        for _, future in pending:
            future.cancel()


def as_failure(error: ImgquantError | OSError | MemoryError) -> ImgquantError:
    """The one line that a user should see, free of the traceback and the arrays that it holds."""
    if isinstance(error, OSError):
        cause = str(error.strerror or error).lower()
        return ImgquantError(f"cannot write {error.filename}: {cause}" if error.filename else cause)
    return ImgquantError("out of memory" if isinstance(error, MemoryError) else str(error))


def _attempt(job: Callable[[Item], Result], item: Item) -> Result | ImgquantError:
    try:
        return job(item)
    except (ImgquantError, OSError, MemoryError) as error:
        return as_failure(error)
