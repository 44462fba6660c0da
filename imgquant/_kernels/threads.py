"""Running kernels on all cores.

Numba's `parallel=True` aborts under concurrent calls and after `fork`, so kernels release the GIL
and share one ordinary thread pool instead.
"""

import os
import weakref
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from imgquant.errors import ImgquantError

Result = TypeVar("Result")


class lazy(cached_property[Result]):
    """`cached_property` without the lock of Python 3.11, which all instances share."""

    if not TYPE_CHECKING:

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


@cache
def thread_count() -> int:
    """The cores that this process may use, unless NUMBA_NUM_THREADS says otherwise."""
    # Numba's own rule, but without the quarter of a second that importing it takes.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    given = os.environ.get("NUMBA_NUM_THREADS", "").strip()
    if given and not (given.isdecimal() and int(given) > 0):
        raise ImgquantError(f"NUMBA_NUM_THREADS must be a whole number above 0, not {given!r}")
    return int(given or cores or 1)


@cache
def _pool() -> Executor:
    return ThreadPoolExecutor(max(1, thread_count() - 1), thread_name_prefix="imgquant")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def map_chunks(work: Callable[[int, int], Result], total: int, size: int) -> list[Result]:
    """Call `work(start, stop)` on each run of `size` items in `range(total)`; results in order.

    The calling thread works too, so nested and concurrent calls cannot wait on each other.
    """
    if total <= size:
        return [work(0, total)]
    starts = range(0, total, size)
    waiting = iter(starts)
    results: dict[int, Result] = {}

    def drain() -> None:
        for start in waiting:
            results[start] = work(start, min(start + size, total))

    # A cancelled task stays queued while the pool is busy, so it must not keep the arrays alive.
    task = weakref.proxy(drain)
    helpers = []
    try:
        # Once the main script has ended, the pool takes no more work, and this thread does it all.
        with suppress(RuntimeError):
            for _ in range(min(thread_count(), len(starts)) - 1):
                helpers.append(_pool().submit(task))
        drain()
    finally:
        list(waiting)  # After an error or Ctrl-C, leave the helpers nothing more to start.
        running = [helper for helper in helpers if not helper.cancel()]
        wait(running)
    for helper in running:
        helper.result()
    return [results[start] for start in starts]
