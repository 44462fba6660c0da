"""The space in which `shrink` measures error.

A packed colour is RGBA as one uint32, with alpha highest. To get its vector, it is laid on mid grey
and taken to XYB, the opponent space of JPEG XL. The axes are lightness, red-green, blue-yellow and
alpha, scaled so that black and white are 255 apart.
"""

from typing import Any

import numpy as np

from imgquant._kernels.compile import inline, kernel
from imgquant._types import Array
from imgquant.color import to_linear

CLEAR = 0  # Every fully transparent pixel is packed as this.
OPAQUE = 0xFF000000  # The least packed colour that is fully opaque.

AXES = 4
ALPHA = 3
# Alpha hides or shows a ground that may be this far from mid grey, as a share of black to white.
ALPHA_SCALE = 0.45

_GROUND = 128
_TO_CONES = np.array(
    [[0.30, 0.622, 0.078], [0.23, 0.692, 0.078], [0.2434227, 0.2047674, 0.5518099]], np.float32
)
_BIAS: Any = np.float32(0.0037930733)
# Lightness, and the two axes of hue at the weights that give the best looks for the bytes.
_TO_OPPONENTS = 302 * np.array([[0.5, 0.5, 0], [2.0, -2.0, 0], [-0.35, -0.35, 0.7]], np.float32)
_STEPS = 16  # Laying on grey gives fractions of a level.
_LEVELS = np.arange(255 * _STEPS + 1) / _STEPS
_LIGHT = to_linear(_LEVELS / 255).astype(np.float32)


def pack(rgba: Array) -> Array:
    """Colours (..., 4) uint8 as packed ones (...), in the same memory."""
    return rgba.view("<u4")[..., 0]


def unpack(packed: Array) -> Array:
    return np.ascontiguousarray(packed, "<u4")[..., None].view(np.uint8)


def embed(packed: Array) -> Array:
    """The vectors (AXES, n) float32 of n packed colours."""
    colors = unpack(packed).reshape(-1, 4)
    planes = np.empty((AXES, len(colors)), np.float32)
    _embed(colors, _LIGHT, planes)
    return planes


def to_colors(planes: Array) -> Array:
    """The packed colours (n,) of vectors (AXES, n): the inverse of `embed`."""
    alpha = np.rint(planes[ALPHA] / ALPHA_SCALE).clip(0, 255)
    cones = np.linalg.solve(_TO_OPPONENTS.astype(float), planes[:ALPHA]) ** 3 - _BIAS
    laid = np.interp(np.linalg.solve(_TO_CONES.astype(float), cones), _LIGHT, _LEVELS)
    color = _GROUND + (laid - _GROUND) * 255 / alpha.clip(1)
    return pack(np.column_stack([*np.rint(color).clip(0, 255), alpha]).astype(np.uint8))


@inline
def _cube_root(value: float) -> float:
    """Two of Halley's steps from value^(5/16): this vectorises, and is the same on any machine."""
    fourth_root = np.sqrt(np.sqrt(value))
    root = fourth_root * np.sqrt(np.sqrt(fourth_root))
    for _ in range(2):
        cube = root * root * root
        root *= (cube + value + value) / (cube + cube + value)
    return root


@inline
def _mix(matrix: Array, row: int, first: float, second: float, third: float) -> float:
    return matrix[row, 0] * first + matrix[row, 1] * second + matrix[row, 2] * third


@kernel
def _embed(colors: Array, light: Array, planes: Array) -> None:
    for i in range(len(colors)):
        alpha = np.uint32(colors[i, ALPHA])
        for channel in range(3):
            laid = np.uint32(colors[i, channel] * alpha + _GROUND * (255 - alpha))
            planes[channel, i] = light[np.uint32(laid * _STEPS) // np.uint32(255)]
        planes[ALPHA, i] = np.float32(alpha) * np.float32(ALPHA_SCALE)
    first, second, third = planes[0], planes[1], planes[2]
    for i in range(len(colors)):
        red, green, blue = first[i], second[i], third[i]
        long = _cube_root(_mix(_TO_CONES, 0, red, green, blue) + _BIAS)
        medium = _cube_root(_mix(_TO_CONES, 1, red, green, blue) + _BIAS)
        short = _cube_root(_mix(_TO_CONES, 2, red, green, blue) + _BIAS)
        first[i] = _mix(_TO_OPPONENTS, 0, long, medium, short)
        second[i] = _mix(_TO_OPPONENTS, 1, long, medium, short)
        third[i] = _mix(_TO_OPPONENTS, 2, long, medium, short)
