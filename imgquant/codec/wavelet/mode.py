"""The way from the wavelet mode's sections of the file to pixels."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.codec.container import Container, damaged
from imgquant.codec.wavelet import coefficients, transform
from imgquant.codec.wavelet.layout import Stripe, level_count, stripe_at, stripe_height
from imgquant.codec.wavelet.parameters import Parameters
from imgquant.codec.wavelet.pixels import ColorAxes, map_rows
from imgquant.codec.wavelet.restore import restore
from imgquant.codec.wavelet.steps import Steps, even_cells, read_map
from imgquant.codec.wavelet.tables import shipped

Result = TypeVar("Result")


def decode(container: Container) -> Array:
    """The colour channels (H, W, C)."""
    parameters, streams = Parameters.parse(container), container.all(b"I")
    height, width, channels = container.height, container.width, container.color_channels
    if len(streams) != -(-height // stripe_height(width)):
        raise damaged("it has the wrong number of stripes")
    if container.version == 1:
        maps = [even_cells(height, width)]
    else:
        maps = [read_map(container, b"S"), read_map(container, b"N")]
    steps = Steps(shipped(container.version), parameters.step, *maps)
    planes = np.zeros((channels, height, width), np.int32)

    def read(number: int, stripe: Stripe) -> None:
        if (values := coefficients.decode(streams[number], stripe, steps.tables)) is None:
            raise damaged("a stripe has the wrong length")
        restore(values, stripe, steps, planes)

    map_stripes(read, planes.shape)
    transform.inverse(planes, level_count(height, width))
    colors = ColorAxes(parameters.axes, parameters.mean, parameters.white)
    color: Array = np.empty((height, width, channels), container.dtype)

    def paint(start: int, stop: int) -> None:
        colors.to_pixels(planes, parameters.filters, steps, start, color[start:stop])

    map_rows(paint, height, width)
    return color


def map_stripes(work: Callable[[int, Stripe], Result], shape: tuple[int, ...]) -> list[Result]:
    """Call `work` with the number and the layout of each stripe of planes (C, H, W)."""
    rows = stripe_height(shape[2])
    return map_chunks(lambda top, _: work(top // rows, stripe_at(*shape, top)), shape[1], rows)
