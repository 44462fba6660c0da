"""The wavelet mode's sections of the file, and the way from them to pixels."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.codec.container import Container, damaged
from imgquant.codec.wavelet import coefficients, transform
from imgquant.codec.wavelet.layout import Stripe, level_count, stripe_at, stripe_height
from imgquant.codec.wavelet.pixels import FILTER_WEIGHTS, ColorAxes
from imgquant.codec.wavelet.quantize import restore
from imgquant.codec.wavelet.tables import Tables, shipped

Result = TypeVar("Result")

_STEP = struct.Struct("<I")


@dataclass(frozen=True)
class Parameters:
    """Section W.

    Attributes:
        step: The quantiser's step, in 256ths of the planes' unit.
        filters: (C or fewer, FILTER_WEIGHTS) int8, for the first planes.
    """

    step: int
    colors: ColorAxes
    filters: Array

    def to_bytes(self) -> bytes:
        arrays = self.colors.mean.astype("<u2"), self.colors.axes.astype("<i2"), self.filters
        return _STEP.pack(self.step) + b"".join(array.tobytes() for array in arrays)

    @classmethod
    def parse(cls, container: Container) -> Self:
        body, channels = container.one(b"W"), container.color_channels
        fixed = _STEP.size + 2 * channels * (1 + channels)
        if len(body) not in range(fixed, fixed + channels * FILTER_WEIGHTS + 1, FILTER_WEIGHTS):
            raise damaged("its wavelet parameters have the wrong length")
        mean = np.frombuffer(body, "<u2", channels, _STEP.size).astype(np.int32)
        axes = np.frombuffer(body[:fixed], "<i2")[-channels * channels :].astype(np.int32)
        filters = np.frombuffer(body[fixed:], np.int8).reshape(-1, FILTER_WEIGHTS)
        return cls(_STEP.unpack_from(body)[0], ColorAxes(axes.reshape(channels, -1), mean), filters)

    def to_pixels(self, planes: Array, dtype: type) -> Array:
        filters = np.zeros((len(planes), FILTER_WEIGHTS), np.int8)
        filters[: len(self.filters)] = self.filters
        return self.colors.to_pixels(planes, filters, self.step, dtype)


def codebook() -> Array:
    """(256, 2, 2, 1) magnitudes, in steps."""
    return shipped().codebook.reshape(-1, 2, 2, 1) / 256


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
    return parameters.to_pixels(rebuild(shape, parameters.step, tables, read), container.dtype)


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
