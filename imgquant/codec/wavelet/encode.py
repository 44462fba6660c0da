"""Coding an image at any step: for the least squared error, or for the best looks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from imgquant._kernels.threads import lazy
from imgquant._types import Array
from imgquant.codec.coded import Coded
from imgquant.codec.container import SECTION_OVERHEAD
from imgquant.codec.wavelet import coefficients, transform
from imgquant.codec.wavelet.deringing import fit_filter, fitted_rows
from imgquant.codec.wavelet.estimate import Estimate
from imgquant.codec.wavelet.hidden import fill_hidden
from imgquant.codec.wavelet.layout import Stripe, level_count
from imgquant.codec.wavelet.masking import Masking
from imgquant.codec.wavelet.mode import map_stripes
from imgquant.codec.wavelet.parameters import FILTER_WEIGHTS, Parameters
from imgquant.codec.wavelet.pixels import ColorAxes, map_rows
from imgquant.codec.wavelet.quantize import Quantizer
from imgquant.codec.wavelet.steps import Steps, even_cells, map_sections
from imgquant.codec.wavelet.tables import Tables, shipped
from imgquant.quality import entropy, squared_error

_EXACT = 0  # Stands for the step of coefficients that are not quantised.
# A filter's weights repay their bytes only in a plane with some detail to mend.
_FILTER_FROM_BLOCKS = 400
_FILTER_TAPS = (6, 4, 2)  # For each plane. More gain under 0.2% and slow the decoder.
# About half the least-squares filter of typical photos: all of it would smooth their texture away.
_GENTLE_FILTER = np.array([[8, 5, 8, 5, 7, -2, 7, -2, 4, -6, 4, -6]], np.int8)


@dataclass
class _Trial:
    """What is known so far of the image at one step."""

    counts: Array
    streams: list[bytes] | None
    filters: Array
    squared_error: int | None = None


class Encoder(ABC):
    """An image `color` (H, W, C), of which only the `visible` (H, W) pixels matter.

    To save memory there is one set of planes. A step is quantised and decoded in them, and the
    image is transformed again if another is tried.
    """

    tables: Tables
    _max_filters: int

    def __init__(self, color: Array, visible: Array | None) -> None:
        self.color, self.visible = color, visible
        self.samples = color.shape[2] * int(
            color[..., 0].size if visible is None else np.count_nonzero(visible)
        )
        self._filled = color if visible is None else fill_hidden(color, visible)
        self._levels = level_count(*color.shape[:2])
        self._planes = np.empty((color.shape[2], *color.shape[:2]), np.int32)
        self._held: int | None = None  # The step of the coefficients in the planes, if any.
        self._trials: dict[int, _Trial] = {}

    @property
    @abstractmethod
    def colors(self) -> ColorAxes: ...

    @abstractmethod
    def quantizer(self, step: int) -> Quantizer: ...

    @abstractmethod
    def _filter(self, channel: int, steps: Steps) -> Array:
        """The weights for a plane, which has just been decoded."""

    def _note_original(self, planes: Array) -> None:  # noqa: B027
        """See the planes before they are transformed."""

    def _side_sections(self) -> list[tuple[bytes, bytes]]:
        return []

    def coefficients(self) -> Array:
        """(C, H, W), valid until a step is tried."""
        if self._held != _EXACT:
            self.colors.to_planes(self._filled, self._planes)
            self._note_original(self._planes)
            transform.forward(self._planes, self._levels)
            self._held = _EXACT
        return self._planes

    def estimate(self, planes: int = 3) -> Estimate:
        """A forecast for so many of the first planes."""
        depth, cells = 8 * self.color.itemsize, self.quantizer(0).steps.cells
        depth = depth if self.colors.white is None else 8  # Responses are alike at every depth.
        return Estimate.of(self.coefficients()[:planes], depth, self.tables, cells)

    def size(self, step: int) -> int:
        """The bytes that the mode's sections take."""
        if step not in self._trials or self._trials[step].streams is None:
            self._quantize(step, writes=True, in_place=self._may_be_final)
        return sum(SECTION_OVERHEAD + len(body) for _, body in self._sections(step))

    def squared_error(self, step: int, is_final: bool = False) -> int:
        """That of what decodes."""
        known = self._trials.get(step)
        if known and known.squared_error is not None:
            return known.squared_error
        if self._held != step:
            writes = (is_final or self._may_be_final) and not (known and known.streams)
            self._quantize(step, writes, in_place=True)
        trial, steps = self._trials[step], self.quantizer(step).steps
        transform.inverse(self._planes, self._levels)
        self._held = None
        for channel in range(len(trial.filters)):
            trial.filters[channel] = self._filter(channel, steps)
        trial.squared_error = self._measure(trial.filters, steps)
        return trial.squared_error

    def coded(self, step: int) -> Coded:
        error, _ = self.squared_error(step, is_final=True), self.size(step)
        counts = self._trials[step].counts.sum(axis=0)
        version = 1 if self.colors.white is None else 2
        bits = entropy(counts) * int(counts.sum())
        return Coded("wavelet", version, self._sections(step), error, bits)

    @property
    def _may_be_final(self) -> bool:
        """A search seldom ends at its first step, so no work is done ahead for that one."""
        return bool(self._trials)

    def _sections(self, step: int) -> list[tuple[bytes, bytes]]:
        trial, colors = self._trials[step], self.colors
        parameters = Parameters(step, colors.white, colors.axes, colors.mean, trial.filters)
        streams = [(b"I", stream) for stream in trial.streams or []]
        return [(b"W", parameters.to_bytes()), *self._side_sections(), *streams]

    def _quantize(self, step: int, writes: bool, in_place: bool) -> None:
        quantizer, planes = self.quantizer(step), self.coefficients()
        self._held = step if in_place else _EXACT

        def work(_: int, stripe: Stripe) -> tuple[Array, bytes]:
            values, counts = quantizer.quantize(planes, stripe, in_place)
            return counts, coefficients.encode(values, stripe, self.tables) if writes else b""

        stripes = map_stripes(work, planes.shape)
        counts = np.sum([counts for counts, _ in stripes], axis=0)
        is_detailed = counts[: self._max_filters, 1:].sum(axis=1) >= _FILTER_FROM_BLOCKS
        filters = np.zeros((np.logical_and.accumulate(is_detailed).sum(), FILTER_WEIGHTS), np.int8)
        trial = self._trials.setdefault(step, _Trial(counts, None, filters))
        if writes:
            trial.streams = [stream for _, stream in stripes]

    def _measure(self, filters: Array, steps: Steps) -> int:
        def work(start: int, stop: int) -> int:
            original = self.color[start:stop]
            decoded = np.empty(original.shape, original.dtype)
            self.colors.to_pixels(self._planes, filters, steps, start, decoded)
            visible = None if self.visible is None else self.visible[start:stop]
            return squared_error(original, decoded, visible)

        return sum(map_rows(work, *self.color.shape[:2]))


class SquaredErrorEncoder(Encoder):
    """Version 1: an error counts the same in every sample. Its finest step is lossless."""

    _max_filters = 3

    def __init__(self, color: Array, visible: Array | None) -> None:
        super().__init__(color, visible)
        self.tables = shipped(1)

    @lazy
    def colors(self) -> ColorAxes:
        return ColorAxes.fitted(self._filled)

    def quantizer(self, step: int) -> Quantizer:
        steps = Steps(self.tables, step, even_cells(*self.color.shape[:2]))
        return Quantizer(steps, np.ones((1, 1, 1), np.float32))

    def _note_original(self, planes: Array) -> None:
        self._original_rows = planes[:, fitted_rows(*planes.shape[1:])]

    def _filter(self, channel: int, steps: Steps) -> Array:
        original = self._original_rows[channel]
        return fit_filter(self._planes[channel], original, steps, _FILTER_TAPS[channel])


class PerceptualEncoder(Encoder):
    """Version 2: an error counts as much as it shows. Samples run from 0 to `white`."""

    _max_filters = 1

    def __init__(self, color: Array, visible: Array | None, white: int) -> None:
        super().__init__(color, visible)
        self.tables, self._white = shipped(2), white

    @lazy
    def colors(self) -> ColorAxes:
        return ColorAxes.opponent(self._filled, self._white)

    @lazy
    def masking(self) -> Masking:
        return Masking.of(self.coefficients(), self.tables)

    def quantizer(self, step: int) -> Quantizer:
        steps = Steps(self.tables, step, self.masking.cells, self.masking.neutral)
        return Quantizer(steps, self.masking.price_scales)

    @lazy
    def _maps(self) -> list[tuple[bytes, bytes]]:
        return map_sections(self.masking.cells, self.masking.neutral)

    def limit_maps(self, limit: float) -> None:
        """Do without maps if they take over `limit` bytes. Call this before any step is tried."""
        if sum(len(body) for _, body in self._maps) > limit:
            even = np.zeros_like(self.masking.cells)
            self.masking, self._maps = replace(self.masking, cells=even, neutral=even), []

    def _side_sections(self) -> list[tuple[bytes, bytes]]:
        return self._maps

    def _filter(self, channel: int, steps: Steps) -> Array:
        return _GENTLE_FILTER[channel]
