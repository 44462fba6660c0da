"""Between samples and what the eye's three kinds of cone sense.

Samples become light, which is mixed as the cones mix it; a response is its cube root. Equal errors
in responses look about equally large, in vivid colours too. The mixture is that of JPEG XL's XYB.
"""

from functools import lru_cache

import numpy as np

from imgquant._kernels.compile import i32, i64, inline, kernel, u
from imgquant._types import Array
from imgquant.codec.wavelet.tables import shipped

RESPONSE_BITS = 15
_LIGHTS = 1 << 16
# Red, green and blue light from the cones' light, out of 256. Each row adds up to 256, so that grey
# stays grey exactly.
_UNMIX = ((2824, -2526, -42), (-833, 1131, -42), (-937, 695, 498))
_MIX_BITS = 14
# Pure white is coded as a little brighter, and pure black as a little darker: about two levels of
# 255. Ripples in a plain ground are then clipped away.
_BEYOND_WHITE, _BEYOND_BLACK = 1100, 30


def to_responses(color: Array, white: int) -> Array:
    """uint16 (H, W, C) from samples (H, W, C) that run from 0 to `white`."""
    samples = np.array(color, order="C")
    responses = np.empty(color.shape, np.uint16)
    tables = _sensing_tables(white)
    _to_responses(samples.ravel(), color.shape[2], *tables, responses.ravel())
    return responses


def to_samples(responses: Array, white: int, color: Array) -> None:
    """Fill the contiguous `color` (H, W, C) from `responses` (H, W, C), which are overwritten."""
    _to_samples(responses.ravel(), color.shape[2], _samples_by_light(white), color.ravel())


@lru_cache(maxsize=4)
def _sensing_tables(white: int) -> tuple[Array, Array, Array]:
    """The light of each sample, the cones' mixture, and the response to each light."""
    lights = np.interp(np.arange(white + 1) * (255 / white), np.arange(256), shipped(2).light)
    mix = np.rint(np.linalg.inv(_UNMIX) * (256 << _MIX_BITS)).astype(np.int32)
    mix[:, 1] += (1 << _MIX_BITS) - mix.sum(axis=1, dtype=np.int32)
    roots = np.cbrt((np.arange(_LIGHTS) + 0.5) / _LIGHTS) * (1 << RESPONSE_BITS)
    return np.rint(lights).astype(np.int32), mix, np.rint(roots).astype(np.uint16)


@lru_cache(maxsize=4)
def _samples_by_light(white: int) -> Array:
    knots = shipped(2).light.astype(np.int64)
    lights, widths = np.arange(knots[0], knots[-1]), np.diff(knots)
    below = np.repeat(np.arange(len(widths)), widths)
    levels = 256 * below + 256 * (lights - knots[below]) // widths[below]  # Out of 255 × 256.
    samples = (levels * white + 255 * 128) // (255 * 256)
    margins = knots[0], _LIGHTS - knots[-1]
    return np.pad(samples, margins, constant_values=(0, white)).astype(np.uint16)


@kernel
def _to_responses(
    samples: Array, channels: int, lights: Array, mix: Array, roots: Array, responses: Array
) -> None:
    white, apart = len(lights) - 1, channels >> 1  # A grey pixel is its own red, green and blue.
    for pixel in range(len(samples) // channels):
        at = pixel * channels
        r, g, b = samples[u(at)], samples[u(at + apart)], samples[u(at + 2 * apart)]
        total = i64(r) + i64(g) + i64(b)
        beyond = _BEYOND_WHITE * (total == 3 * white) - _BEYOND_BLACK * (total == 0)
        red, green, blue = (
            lights[min(r, u(white))],
            lights[min(g, u(white))],
            lights[min(b, u(white))],
        )
        for cone in range(3):
            light = mix[cone, 0] * red + mix[cone, 1] * green + mix[cone, 2] * blue
            responses[u(at + cone * apart)] = roots[u((light >> _MIX_BITS) + beyond)]


@kernel
def _to_samples(responses: Array, channels: int, samples: Array, color: Array) -> None:
    # The arithmetic, which vectorises, is done before the look-ups, which do not.
    if channels == 1:
        for i in range(len(responses)):
            responses[i] = _cube(responses[i]) >> 2
    else:
        for i in range(len(responses) // 3):
            long = _cube(responses[3 * i])
            medium, short = _cube(responses[3 * i + 1]), _cube(responses[3 * i + 2])
            responses[3 * i] = _light(_UNMIX[0], long, medium, short)
            responses[3 * i + 1] = _light(_UNMIX[1], long, medium, short)
            responses[3 * i + 2] = _light(_UNMIX[2], long, medium, short)
    for i in range(len(color)):
        color[i] = samples[responses[i]]


@inline
def _cube(response: int) -> int:
    """The light of a cone, in 18 bits."""
    return i32(i32(i32(response * response) >> RESPONSE_BITS) * i32(response)) >> 12


@inline
def _light(shares: tuple[int, int, int], long: int, medium: int, short: int) -> int:
    light = i32(shares[0] * long + shares[1] * medium + shares[2] * short) >> 10
    return min(max(i32(light), i32(0)), i32(_LIGHTS - 1))
