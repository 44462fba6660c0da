"""Keeping the little that is worth keeping between requests."""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Generic, TypeVar

from imgquant.errors import ImgquantError

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """The values that were used last, up to a total `weight`. By default, only the very last."""

    def __init__(self, limit: int = 0, weight: Callable[[Value], int] = lambda _: 1) -> None:
        self._limit, self._weight = limit, weight
        self._values: dict[Hashable, Value] = {}
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:  # Two views often want one photo at the same moment.
            if key not in self._values:
                self._trim(spared=0)  # So that a large value is freed before the next is made.
                self._values[key] = make()
            self._values[key] = value = self._values.pop(key)
            self._trim(spared=1)
            return value

    def _trim(self, spared: int) -> None:
        values = self._values
        while len(values) > spared and sum(map(self._weight, values.values())) > self._limit:
            del values[next(iter(values))]


def version_of(path: Path) -> Hashable:
    """A key that changes when the file does."""
    try:
        status = path.stat()
    except OSError as error:
        raise ImgquantError(str(error.strerror).lower()) from error
    return path, status.st_ino, status.st_mtime_ns, status.st_size
