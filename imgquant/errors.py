"""The errors that imgquant raises for bad input."""

import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path
from typing import Any


class ImgquantError(ValueError):
    """Base of every error raised for bad input. The message is one line that names the cause."""


class UsageError(ImgquantError):
    """A job's arguments cannot work, whatever its inputs hold."""


class NoPixelsError(ImgquantError):
    """Every pixel of an image is left out."""


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, or say that `name` must be a whole number in the given range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    allowed = f"of at least {low}" if high is None else f"from {low} to {high:,}"
    raise ImgquantError(f"{name} must be a whole number {allowed}, not {value!r}")


def real_number(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """Return `value` as a float, or say that `name` must be a number in the given range."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high:
            return number
    allowed = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    raise ImgquantError(f"{name} must be a number {allowed}, not {value!r}")


def one_of(name: str, value: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ImgquantError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def as_path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise ImgquantError(f"{name} must be the name of a file, not {type(value).__name__}")
    return Path(value)


def as_list(name: str, value: object) -> list[Any]:
    """The items of a list or the like. Text is not taken for a list of its letters."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise ImgquantError(f"{name} must be a list, not {type(value).__name__}")
    return list(value)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of `source`, if it is a path, before the message of any error in the block."""
    try:
        yield
    except ImgquantError as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise ImgquantError(f"{source}: {error}") from error


@contextmanager
def as_usage() -> Iterator[None]:
    """What is refused in this block is wrong usage, and not a bad input."""
    try:
        yield
    except ImgquantError as error:
        raise UsageError(str(error)) from error


def as_failure(error: ImgquantError | OSError | MemoryError) -> ImgquantError:
    """The one line that a user should see, free of the traceback and the arrays that it holds."""
    if isinstance(error, OSError):
        cause = str(error.strerror or error).lower()
        return ImgquantError(f"cannot write {error.filename}: {cause}" if error.filename else cause)
    return ImgquantError("out of memory" if isinstance(error, MemoryError) else str(error))
