"""The wavelet mode's sections of the file, and the way from them to pixels."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.codec.container import Container, damaged
from imgquant.codec.wavelet import coefficients, transform
from imgquant.codec.wavelet.layout import Stripe, level_count, stripe_at, stripe_height
from imgquant.codec.wavelet.parameters import FILTER_WEIGHTS, Parameters
from imgquant.codec.wavelet.pixels import ColorAxes
from imgquant.codec.wavelet.quantize import restore
from imgquant.codec.wavelet.tables import Tables, shipped

Result = TypeVar("Result")


def decode(container: Container) -> Array:
    """The colour channels (H, W, C)."""
    parameters, tables, streams = Parameters.parse(container), shipped(), container.all(b"I")
    if len(streams) != -(-container.height // stripe_height(container.width)):
        raise damaged("it has the wrong number of stripes")

    def read(number: int, stripe: Stripe) -> Array:
        if (values := coefficients.decode(streams[number], stripe, tables)) is None:
            raise damaged("a stripe has the wrong length")
        return values

    shape = container.color_channels, container.height, container.width
    return to_pixels(parameters, rebuild(shape, parameters.step, tables, read), container.dtype)


def to_pixels(parameters: Parameters, planes: Array, dtype: type) -> Array:
    filters = np.zeros((len(planes), FILTER_WEIGHTS), np.int8)
    filters[: len(parameters.filters)] = parameters.filters
    colors = ColorAxes(parameters.axes, parameters.mean)
    return colors.to_pixels(planes, filters, parameters.step, dtype)


def rebuild(
    shape: tuple[int, ...], step: int, tables: Tables, values: Callable[[int, Stripe], Array]
) -> Array:
    """The planes of `shape` (C, H, W), from the `values` of each stripe."""
    planes = np.zeros(shape, np.int32)
    map_stripes(lambda n, stripe: restore(values(n, stripe), stripe, step, tables, planes), shape)
    transform.inverse(planes, level_count(*shape[1:]))
    return planes


def map_stripes(work: Callable[[int, Stripe], Result], shape: tuple[int, ...]) -> list[Result]:
    """Call `work` with the number and the layout of each stripe of planes (C, H, W)."""
    rows = stripe_height(shape[2])
    return map_chunks(lambda top, _: work(top // rows, stripe_at(*shape, top)), shape[1], rows)
