"""One job over many files, on any executor."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import TypeVar

from imgquant.errors import ImgquantError, as_failure

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_batch(
    job: Callable[[Item], Result],
    items: Iterable[Item],
    executor: Executor | None,
    in_flight: int,
    weight: Callable[[Item], float] = lambda _: 1,
) -> Generator[tuple[Item, Result | ImgquantError], None, None]:
    """Yield each item with its result, or with why it failed, in the order of `items`.

    The items under way weigh at most `in_flight` together, unless there is just one. With no
    executor, jobs run in this thread.
    """
    pending: deque[tuple[Item, float, Future[Result | ImgquantError]]] = deque()

    def finish_until(room: float) -> Iterator[tuple[Item, Result | ImgquantError]]:
        while pending and sum(load for _, load, _ in pending) + room > in_flight:
            yield pending[0][0], pending[0][2].result()
            pending.popleft()

    try:
        for item in items:
            if executor is not None:
                yield from finish_until(load := weight(item))
                if future := _submit(executor, job, item):
                    pending.append((item, load, future))
                    continue
            yield from finish_until(math.inf)
            yield item, _attempt(job, item)
        yield from finish_until(math.inf)
    except BrokenExecutor:
        pending.clear()  # It is failing them all, and on Python 3.11 hangs if one is cancelled.
        raise
    finally:
        for *_, future in pending:
            future.cancel()


def _submit(
    executor: Executor, job: Callable[[Item], Result], item: Item
) -> Future[Result | ImgquantError] | None:
    """None if the executor takes no more work, as none does once the main script has ended."""
    try:
        return executor.submit(_attempt, job, item)
    except BrokenExecutor:
        raise
    except RuntimeError:
        return None


def _attempt(job: Callable[[Item], Result], item: Item) -> Result | ImgquantError:
    try:
        return job(item)
    except (ImgquantError, OSError, MemoryError) as error:
        return as_failure(error)
