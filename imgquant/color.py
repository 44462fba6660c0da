"""Colours as text, at other depths, and in perceptual spaces."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from PIL import ImageColor

from imgquant._types import Array
from imgquant.errors import ImgquantError

Color: TypeAlias = str | Sequence[int]

# The distance from black to white in each perceptual space.
LIGHTNESS_RANGE = {"lab": 100.0, "oklab": 1.0}

# Okabe and Ito's eight, which colour-blind readers can tell apart, then wine, lime, violet and tan.
DISTINCT_COLORS = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555",
    "#882255", "#8fd744", "#8a4fff", "#c9b18a",
)  # fmt: skip

_LUMA = np.array([0.299, 0.587, 0.114])
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])
_TO_LMS = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_TO_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)


def parse_color(color: Color) -> tuple[int, int, int]:
    """8-bit sRGB from "#rrggbb", "rrggbb", a CSS name or three numbers."""
    values: Sequence[int] = ()
    if not isinstance(color, str):
        values = np.ravel(color).tolist()
    else:
        for text in (color.strip(), "#" + color.strip()):
            try:
                values = ImageColor.getrgb(text)
                break
            except ValueError:
                continue
    if len(values) == 4 and values[3] == 255:
        values = values[:3]
    if len(values) != 3 or not all(isinstance(v, int) and 0 <= v <= 255 for v in values):
        raise ImgquantError(f"{color!r} is not a colour; write it as #rrggbb, or by its name")
    return values[0], values[1], values[2]


def to_hex(color: Sequence[int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*color)


def white_level(dtype: DTypeLike) -> int:
    kind, bits = np.dtype(dtype).kind, 8 * np.dtype(dtype).itemsize
    return 1 if kind == "f" else (1 << (bits - (kind == "i"))) - 1


def check_unit_range(colors: Array) -> None:
    """Floats mean sRGB colours only when 1 is white. Overshoot, as from resizing, is fine."""
    if colors.dtype.kind == "f":
        largest = np.abs(colors).max(initial=0, where=np.isfinite(colors))
        if largest > 2:
            raise ImgquantError(
                f"float values reach {largest:g}, but must run from 0 to 1 to be read as colours"
            )


def at_depth(colors: Array, dtype: DTypeLike) -> Array:
    """The same colours in another dtype, where floats run from 0 to 1."""
    if colors.dtype == dtype:
        return colors
    return as_dtype(colors * (white_level(dtype) / white_level(colors.dtype)), dtype)


def as_dtype(values: Array, dtype: DTypeLike) -> Array:
    """The nearest values that `dtype` holds."""
    if np.dtype(dtype).kind != "f":
        values = np.rint(values).clip(0, white_level(dtype))
    return values.astype(dtype)


def brightness(colors: Array) -> Array:
    """What clusters are ordered by (n,): the luma of `colors` (n, 3), or the mean of any others."""
    return (
        (colors * _LUMA).sum(axis=1) if colors.shape[1] == 3 else colors.mean(axis=1, dtype=float)
    )


def to_linear(signal: Array) -> Array:
    """Linear light from sRGB values that run from 0 to 1."""
    return np.where(signal <= 0.04045, signal / 12.92, ((signal.clip(0) + 0.055) / 1.055) ** 2.4)


def to_space(colors: Array, space: str) -> Array:
    """sRGB `colors` (n, C) in "rgb", which leaves them alone, "lab" or "oklab" (n, 3) float32."""
    if space == "rgb":
        return colors
    planes = np.broadcast_to(colors.T, (3, len(colors)))
    if colors.dtype == np.uint8:
        light = _LINEAR_BYTES.take(planes)
    else:
        light = to_linear(planes / white_level(colors.dtype)).astype(np.float32)
    if space == "oklab":
        return _mix(_TO_OKLAB, np.cbrt(_mix(_TO_LMS, light))).T
    xyz = _mix(_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True), light)
    curved = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * (841 / 108) + 4 / 29)
    return _mix(_TO_LAB, curved - 4 / 29).T


def _mix(matrix: Array, planes: Array) -> Array:
    """`matrix @ planes`, with each colour rounded the same way wherever it stands."""
    weights = matrix.astype(np.float32)[:, :, None]
    return np.asarray(
        weights[:, 0] * planes[0] + weights[:, 1] * planes[1] + weights[:, 2] * planes[2]
    )


_LINEAR_BYTES = to_linear(np.arange(256) / 255).astype(np.float32)
