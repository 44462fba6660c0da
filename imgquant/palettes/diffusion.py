"""Error diffusion: what a pixel's colour misses by is made up for by the pixels after it."""

from typing import NamedTuple

import numpy as np

from imgquant._kernels.compile import inline, u
from imgquant._types import Array


class Diffusion(NamedTuple):
    """The shares of a pixel's error that go to its neighbours, and the most that it passes on.

    Without a `limit`, error piles up wherever the palette cannot reach a colour, and comes out as
    dots of quite another one.
    """

    right: float
    below_left: float
    below: float
    below_right: float
    limit: float

    def single(self) -> "Diffusion":
        """In float32, for a kernel."""
        return Diffusion(*np.array(self, np.float32))


def no_errors(axes: int, width: int) -> Array:
    """The errors of the row above the first. Pixel x is at x + 1, between two that stay 0."""
    return np.zeros((axes, width + 2), np.float32)


@inline
def from_above(diffusion: Diffusion, errors: Array, axis: int, x: int) -> float:
    """What the `errors` of the row above hand to pixel `x`."""
    return (
        diffusion.below_right * errors[axis, u(x)]
        + diffusion.below * errors[axis, u(x + 1)]
        + diffusion.below_left * errors[axis, u(x + 2)]
    )


@inline
def limited(diffusion: Diffusion, error: float) -> float:
    error = error if error < diffusion.limit else diffusion.limit
    return error if error > -diffusion.limit else -diffusion.limit
