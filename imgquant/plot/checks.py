"""Checks of the figures' arguments, so that a mistake is named before Matplotlib meets it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from imgquant._types import Array
from imgquant.cluster.metrics import as_points
from imgquant.errors import ImgquantError


def instance(name: str, value: Any, kind: type[Any]) -> Any:
    if not isinstance(value, kind):
        raise ImgquantError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
    return value


def listed(
    name: str, items: Any, kind: type[Any] = object, *, least: int = 0, most: int | None = None
) -> list[Any]:
    """`items` as a list of `least` to `most` things of one `kind`."""
    is_scalar = isinstance(items, np.ndarray) and items.ndim == 0
    if is_scalar or isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise ImgquantError(f"{name} must be a list, not {type(items).__name__}")
    found = [instance(f"each of {name}", item, kind) for item in items]
    if len(found) < least or (most is not None and len(found) > most):
        allowed = f"at least {least}" if most is None else f"{least} to {most}"
        raise ImgquantError(
            f"the length of {name} must be {least if least == most else allowed}, not {len(found)}"
        )
    return found


def named(name: str, entries: Any, *, least: int = 1) -> dict[str, Any]:
    """`entries` as a dictionary whose keys can be shown."""
    if len(instance(name, entries, Mapping)) < least:
        raise ImgquantError(f"{name} must have at least {least} entry")
    return {str(key): value for key, value in entries.items()}


def numbers(name: str, values: Any, dimensions: int) -> Array:
    """`values` as a real array of so many `dimensions`. It may be empty, or hold NaN."""
    try:
        array = np.asarray(values)
        array = array.astype(float) if array.dtype.kind in "Ob" else array
    except (TypeError, ValueError) as error:
        raise ImgquantError(f"{name} must be a rectangular array of numbers") from error
    if array.dtype.kind not in "iuf" or array.ndim != dimensions:
        raise ImgquantError(
            f"{name} must be a {dimensions}-dimensional array of numbers, "
            f"not {array.dtype} of shape {array.shape}"
        )
    return array


def plane_points(name: str, values: Any) -> Array:
    """`values` as finite points (n, 2)."""
    points = as_points(name, values, flat_is_one_point=True)
    if points.shape[1] != 2:
        raise ImgquantError(f"{name} must have 2 dimensions, not {points.shape[1]}")
    return points
