"""The parameters of the wavelet mode, as the file stores them."""

import struct
from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._types import Array
from imgquant.codec.container import Container, damaged

FILTER_WEIGHTS = 12
# The fields at the start of the section, in each version: the step, and then the white.
_LEADING = {1: struct.Struct("<I"), 2: struct.Struct("<IH")}


@dataclass(frozen=True)
class Parameters:
    """Section W.

    Attributes:
        step: The quantiser's step, in 256ths of the planes' unit.
        white: In version 2, whose planes hold what the eye senses, the sample that is white.
            None in version 1, whose planes hold the samples themselves.
        axes, mean: (C, C) and (C,), those of `ColorAxes`.
        filters: (C or fewer, FILTER_WEIGHTS) int8, for the first planes.
    """

    step: int
    white: int | None
    axes: Array
    mean: Array
    filters: Array

    @property
    def version(self) -> int:
        return 1 if self.white is None else 2

    def to_bytes(self) -> bytes:
        leading = (self.step,) if self.white is None else (self.step, self.white)
        arrays = self.mean.astype("<u2"), self.axes.astype("<i2"), self.filters
        return _LEADING[self.version].pack(*leading) + b"".join(a.tobytes() for a in arrays)

    @classmethod
    def parse(cls, container: Container) -> Self:
        body, channels = container.one(b"W"), container.color_channels
        leading = _LEADING[container.version]
        fixed = leading.size + 2 * channels * (1 + channels)
        if len(body) not in range(fixed, fixed + channels * FILTER_WEIGHTS + 1, FILTER_WEIGHTS):
            raise damaged("its wavelet parameters have the wrong length")
        step, white, *_ = *leading.unpack_from(body), None
        if white is not None and not 0 < white < 1 << container.depth:
            raise damaged("its white is impossible")
        mean = np.frombuffer(body, "<u2", channels, leading.size).astype(np.int32)
        axes = np.frombuffer(body[:fixed], "<i2")[-channels * channels :].astype(np.int32)
        filters = np.frombuffer(body[fixed:], np.int8).reshape(-1, FILTER_WEIGHTS)
        return cls(step, white, axes.reshape(channels, -1), mean, filters)
