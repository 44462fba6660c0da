"""Coding an image to a target: a search for the quantiser's step."""

import math
from collections.abc import Callable

import numpy as np

from imgquant._kernels.threads import lazy
from imgquant._types import Array
from imgquant.codec.coded import Coded
from imgquant.codec.container import SECTION_OVERHEAD
from imgquant.codec.wavelet import coefficients, transform
from imgquant.codec.wavelet.estimate import Estimate
from imgquant.codec.wavelet.hidden import fill_hidden
from imgquant.codec.wavelet.layout import level_count
from imgquant.codec.wavelet.mode import map_stripes, rebuild, to_pixels
from imgquant.codec.wavelet.parameters import Parameters
from imgquant.codec.wavelet.pixels import FILTER_WEIGHTS, ColorAxes, fit_filter, fitted_rows
from imgquant.codec.wavelet.quantize import codeword_counts, quantize
from imgquant.codec.wavelet.tables import shipped
from imgquant.quality import entropy, squared_error

FINEST_STEP = 1 << 8
COARSEST_STEP = (1 << 32) - 1

_PSNR_SLACK = 0.08  # In dB.
_SIZE_SLACK = 0.015
_MAX_TRIALS = 24
# A filter's weights repay their bytes only in a plane with some detail to mend.
_FILTER_FROM_BLOCKS = 400
_FILTER_TAPS = (6, 4, 2)  # For each plane. More gain under 0.2% and slow the decoder.


class Encoder:
    """An image, transformed, to be quantised at any step. Only `visible` (H, W) pixels matter."""

    def __init__(self, color: Array, visible: Array | None) -> None:
        self.color, self.visible = color, visible
        self.samples = color.shape[2] * int(
            color[..., 0].size if visible is None else visible.sum()
        )
        filled = color if visible is None else fill_hidden(color, visible)
        self.colors = ColorAxes.fitted(filled)
        self.planes = self.colors.to_planes(filled)
        self.original_rows = self.planes[:, fitted_rows(*color.shape[:2])]
        transform.forward(self.planes, level_count(*color.shape[:2]))
        self.estimate = Estimate.of(self.planes, 8 * color.itemsize)

    def to_error(self, limit: float) -> "Trial":
        """The smallest coding whose mean squared error is at most `limit`."""

        def room(trial: Trial) -> float:
            return math.log(limit / max(trial.squared_error / self.samples, limit / 1e6))

        slack = _PSNR_SLACK * math.log(10) / 10
        trial = self._search(
            room, lambda step: -math.log(self.estimate.error(step) / limit), slack, -1
        )
        assert trial is not None  # The finest step is lossless.
        return trial

    def to_size(self, limit: int) -> "Trial":
        """The best coding whose sections take at most `limit` bytes, or else the smallest."""
        lossless = self.estimate.lossless_step()

        def room(trial: Trial) -> float:
            spare = math.log(max(limit, 1) / trial.size)
            return 0 if spare > 0 and trial.step <= lossless and trial.squared_error == 0 else spare

        def guess(step: float) -> float:
            return math.log(max(limit, 1) / self.estimate.size(step))

        trial = self._search(room, guess, _SIZE_SLACK, 1) or Trial(self, COARSEST_STEP)
        if trial.step < lossless and trial.size <= limit:
            return min(trial, self.to_error(0.5 / self.samples), key=lambda t: (t.size, t.step))
        return trial

    def _search(
        self,
        room: Callable[["Trial"], float],
        guess: Callable[[float], float],
        slack: float,
        sign: int,
    ) -> "Trial | None":
        """The trial with the least `room` that is not negative; `slack` is near enough.

        `guess` foretells the room at a step. Both rise with the step if `sign` is 1, or else fall.
        """
        low, high = math.log(FINEST_STEP) - 1e-3, math.log(COARSEST_STEP) + 1e-3
        best, least, bias, gain = None, math.inf, 0.0, 1.0
        tried: dict[int, tuple[float, float]] = {}
        for attempt in range(_MAX_TRIALS):
            # Follow the guess, corrected by the trials so far; halve the range if that is slow.
            below, above = low, high
            for _ in range(1 if attempt > 3 and attempt % 2 else 18):
                middle = (below + above) / 2
                is_past = sign * (gain * guess(math.exp(middle)) + bias - slack / 2) > 0
                below, above = (below, middle) if is_past else (middle, above)
            step = min(max(round(math.exp(middle)), FINEST_STEP), COARSEST_STEP)
            if step in tried:
                if high - low < 2e-3 or len(tried) + 6 < attempt:
                    break
                continue
            found = room(trial := Trial(self, step))
            if 0 <= found <= least:
                best, least = trial, found
            del trial
            if least <= slack:
                break
            if sign * found > 0:
                high = math.log(step)
            else:
                low = math.log(step)
            foretold = guess(step)
            if tried and (earlier := list(tried.values())[-1])[0] != foretold:
                gain = min(max((found - earlier[1]) / (foretold - earlier[0]), 0.3), 3)
            tried[step], bias = (foretold, found), found - gain * foretold
        return best


class Trial:
    """The image at one step. Its error and its size are each worked out only when asked for."""

    def __init__(self, encoder: Encoder, step: int) -> None:
        self._encoder, self.step, self._shape = encoder, step, encoder.planes.shape
        self._values = map_stripes(
            lambda _, stripe: quantize(encoder.planes, stripe, step, shipped()), self._shape
        )
        counts = map_stripes(
            lambda n, stripe: codeword_counts(self._values[n], stripe), self._shape
        )
        self._counts = np.sum(counts, axis=0)
        is_detailed = self._counts[:, 1:].sum(axis=1) >= _FILTER_FROM_BLOCKS
        self._filtered = int(np.logical_and.accumulate(is_detailed).sum())

    @property
    def size(self) -> int:
        blank = np.zeros((self._filtered, FILTER_WEIGHTS), np.int8)
        parameters = Parameters(
            self.step, self._encoder.colors.axes, self._encoder.colors.mean, blank
        ).to_bytes()
        return sum(SECTION_OVERHEAD + len(body) for body in (parameters, *self._streams))

    @property
    def squared_error(self) -> int:
        return self._decoded[1]

    def coded(self) -> Coded:
        sections = [(b"W", self._decoded[0].to_bytes()), *((b"I", body) for body in self._streams)]
        counts = self._counts.sum(axis=0)
        return Coded(sections, self.squared_error, entropy(counts) * int(counts.sum()))

    @lazy
    def _streams(self) -> list[bytes]:
        return map_stripes(
            lambda n, stripe: coefficients.encode(self._values[n], stripe, shipped()), self._shape
        )

    @lazy
    def _decoded(self) -> tuple[Parameters, int]:
        encoder = self._encoder
        planes = rebuild(self._shape, self.step, shipped(), lambda n, _: self._values[n])
        filters = np.empty((self._filtered, FILTER_WEIGHTS), np.int8)
        for channel in range(self._filtered):
            filters[channel] = fit_filter(
                planes[channel], encoder.original_rows[channel], self.step, _FILTER_TAPS[channel]
            )
        parameters = Parameters(self.step, encoder.colors.axes, encoder.colors.mean, filters)
        pixels = to_pixels(parameters, planes, encoder.color.dtype.type)
        return parameters, squared_error(encoder.color, pixels, encoder.visible)
