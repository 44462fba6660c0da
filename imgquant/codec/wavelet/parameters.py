"""The parameters of the wavelet mode, as the file stores them."""

import struct
from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._types import Array
from imgquant.codec.container import Container, damaged

FILTER_WEIGHTS = 12
_STEP = struct.Struct("<I")


@dataclass(frozen=True)
class Parameters:
    """Section W.

    Attributes:
        step: The quantiser's step, in 256ths of the planes' unit.
        axes, mean: (C, C) and (C,), those of `ColorAxes`.
        filters: (C or fewer, FILTER_WEIGHTS) int8, for the first planes.
    """

    step: int
    axes: Array
    mean: Array
    filters: Array

    def to_bytes(self) -> bytes:
        arrays = self.mean.astype("<u2"), self.axes.astype("<i2"), self.filters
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
        return cls(_STEP.unpack_from(body)[0], axes.reshape(channels, -1), mean, filters)
