"""What each pixel of a row should look like, and what it costs to give it another colour.

Costs are in bits: weighted squared error is divided by the `price` of a bit. The error that counts
is the one left after diffusion, so a choice gains by making up for its neighbours' errors.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from imgquant._kernels.compile import inline, u
from imgquant._types import Array
from imgquant.palettes.diffusion import Diffusion, from_above, limited
from imgquant.webimage.palette import Palette
from imgquant.webimage.source import Source
from imgquant.webimage.space import ALPHA, ALPHA_SCALE, AXES, embed

Vector: TypeAlias = tuple[Any, Any, Any, Any]

# More goes to the right than downwards: matches run along rows, and would otherwise leave streaks.
_IN_PHOTOS = Diffusion(right=0.42, below_left=0.1, below=0.16, below_right=0.06, limit=24.0)
_IN_GRAPHICS = Diffusion(right=0.33, below_left=0.07, below=0.13, below_right=0.05, limit=24.0)

# The columns of a row's targets, after the AXES of the wanted vector: the weights of squared
# error, and the shares that the pixel takes of the error to its left.
LIGHT_WEIGHT, HUE_WEIGHT, ALPHA_WEIGHT, COLOR_SHARE, ALPHA_SHARE = range(AXES, AXES + 5)
COLUMNS = AXES + 5

NO_ERROR = (np.float32(0),) * AXES
_EXACT = np.float32(1e15)  # A weight that no saving of bits or of other error can outdo.
_OPAQUE = np.float32(255) * np.float32(ALPHA_SCALE)
_PIXELS_PER_BAND = 1 << 15


def diffusion_for(source: Source) -> Diffusion:
    return (_IN_GRAPHICS if source.is_graphic else _IN_PHOTOS).single()


def bands(
    source: Source, palette: Palette, start: int, stop: int
) -> Iterator[tuple[int, Array, Array]]:
    """These rows, a few at a time: the first one's number, vectors (AXES, h, W), weights (h, W)."""
    width = source.pixels.shape[1]
    step = _PIXELS_PER_BAND // width + 1
    for top in range(start, stop, step):
        bottom = min(top + step, stop)
        vectors = embed(source.pixels[top:bottom]).reshape(AXES, -1, width)
        yield top, vectors, source.weights(top, bottom, palette.pinned)


@inline
def aim(
    vectors: Array, weights: Array, y: int, price: float, diffusion: Diffusion, errors: Array,
    targets: Array,
) -> None:  # fmt: skip
    """Fill `targets` (W, COLUMNS) for row `y` of a band, given the `errors` of the row above."""
    per_price, one, zero = np.float32(1 / price), np.float32(1), np.float32(0)
    for x in range(len(targets)):
        weight = weights[y, x]
        is_free = weight < np.inf
        is_translucent = is_free and vectors[ALPHA, y, x] < _OPAQUE
        color_gain, alpha_gain = one if is_free else zero, one if is_translucent else zero
        for axis in range(AXES):
            gain = alpha_gain if axis == ALPHA else color_gain
            targets[x, axis] = vectors[axis, y, x] + gain * from_above(diffusion, errors, axis, x)
        targets[x, LIGHT_WEIGHT] = weight * per_price if is_free else _EXACT
        # Texture is mostly of lightness, and hides less of an error in hue.
        targets[x, HUE_WEIGHT] = np.sqrt(weight) * per_price if is_free else _EXACT
        targets[x, ALPHA_WEIGHT] = weight * per_price if is_translucent else _EXACT
        targets[x, COLOR_SHARE] = color_gain * diffusion.right
        targets[x, ALPHA_SHARE] = alpha_gain * diffusion.right


@inline
def error_at(targets: Array, x: int, left: Vector, vectors: Array, entry: int) -> Vector:
    """The error of giving pixel `x` an `entry` of `vectors` (k, AXES), after that to its `left`."""
    at, row = u(x), u(entry)
    return (
        (targets[at, 0] - vectors[row, 0]) + targets[at, COLOR_SHARE] * left[0],
        (targets[at, 1] - vectors[row, 1]) + targets[at, COLOR_SHARE] * left[1],
        (targets[at, 2] - vectors[row, 2]) + targets[at, COLOR_SHARE] * left[2],
        (targets[at, 3] - vectors[row, 3]) + targets[at, ALPHA_SHARE] * left[3],
    )


@inline
def cost_at(targets: Array, x: int, error: Vector) -> float:
    at = u(x)
    return (
        targets[at, LIGHT_WEIGHT] * (error[0] * error[0])
        + targets[at, HUE_WEIGHT] * (error[1] * error[1] + error[2] * error[2])
        + targets[at, ALPHA_WEIGHT] * (error[3] * error[3])
    )


@inline
def record(diffusion: Diffusion, errors: Array, x: int, error: Vector) -> None:
    """Keep the `error` of pixel `x`, for the pixels after it."""
    at = u(x + 1)
    errors[0, at], errors[1, at] = limited(diffusion, error[0]), limited(diffusion, error[1])
    errors[2, at], errors[3, at] = limited(diffusion, error[2]), limited(diffusion, error[3])


@inline
def left_of(errors: Array, x: int) -> Vector:
    return errors[0, u(x)], errors[1, u(x)], errors[2, u(x)], errors[3, u(x)]
