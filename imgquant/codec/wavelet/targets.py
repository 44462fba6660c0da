"""Coding an image `color` (H, W, C) to a target. Only its `visible` (H, W) pixels matter."""

import math

import numpy as np

from imgquant._types import Array
from imgquant.codec.coded import Coded
from imgquant.codec.wavelet.encode import Encoder, PerceptualEncoder, SquaredErrorEncoder
from imgquant.codec.wavelet.estimate import lossless_step
from imgquant.codec.wavelet.search import COARSEST_STEP, FINEST_STEP, best_step

_PSNR_SLACK = 0.06  # In dB.
_SIZE_SLACK = 0.015
# SSIMULACRA 2 scores, and at each of them the medians over the tuning photos of the step and of the
# forecast error in brightness. Both are in 8-bit grey levels.
_SCORES = (0, 30, 50, 65, 80, 90, 95, 100)
_STEPS = (78.0, 43.5, 26.9, 16.6, 8.0, 3.3, 1.27, 0.3)
_ERRORS = (52.6, 28.6, 15.7, 8.35, 3.02, 0.80, 0.16, 0.01)
# How far a photo's step may be from the median. More would starve what little a smooth photo has.
_STEP_RANGE = (0.4, 1.5)
# A photo's share of detail, and the share that its error is averaged over. A subject on a large
# plain ground is judged by itself; a photo with some sky is judged whole.
_JUDGED_SHARES = ((0, 0.35, 0.75), (0.001, 0.35, 1))
_GREY_LEVEL = 1 << 20  # In the unit of steps.
# Beyond this quality no error shows, and further bytes go towards the exact samples.
_TRANSPARENT = 94
_MAX_MAP_SHARE = 0.08  # Of a file's bytes. A larger share costs more than the maps save.


def step_for_quality(quality: float) -> int:
    """That of a typical photo."""
    return round(_GREY_LEVEL * math.exp(np.interp(quality, _SCORES, np.log(_STEPS))))


def to_quality(color: Array, visible: Array | None, white: int, quality: float) -> Coded:
    """A coding whose SSIMULACRA 2 score is near `quality`; at 100, an exact one."""
    if quality == 100:
        return to_error(color, visible, 0)
    encoder = PerceptualEncoder(color, visible, white)
    error = math.exp(np.interp(quality, _SCORES, np.log(_ERRORS)))
    error *= float(np.interp(encoder.masking.detailed, *_JUDGED_SHARES))
    low, high = np.multiply(_STEP_RANGE, step_for_quality(quality))
    return encoder.coded(round(encoder.estimate(planes=1).step_for_error(error, low, high)))


def to_error(color: Array, visible: Array | None, limit: float) -> Coded:
    """The smallest coding whose mean squared error is at most `limit`."""
    encoder = SquaredErrorEncoder(color, visible)
    return encoder.coded(_step_for_error(encoder, limit))


def to_size(color: Array, visible: Array | None, white: int, limit: int) -> Coded:
    """The best-looking coding whose sections take at most `limit` bytes, or else the smallest."""
    if coded := _perceptual_to_size(color, visible, white, limit):
        return coded
    encoder = SquaredErrorEncoder(color, visible)
    lossless = lossless_step(8 * color.itemsize)
    step = _step_for_size(encoder, limit, FINEST_STEP, lossless) or COARSEST_STEP
    if step < lossless and encoder.size(step) <= limit:
        step = min(step, _step_for_error(encoder, 0), key=lambda s: (encoder.size(s), s))
    return encoder.coded(step)


def _perceptual_to_size(
    color: Array, visible: Array | None, white: int, limit: int
) -> Coded | None:
    """None if `limit` is too small for this mode, or more than it can use."""
    encoder = PerceptualEncoder(color, visible, white)
    encoder.limit_maps(_MAX_MAP_SHARE * limit)
    finest = step_for_quality(_TRANSPARENT)
    step = _step_for_size(encoder, limit, finest, 0)
    if step is None or (step == finest and encoder.size(step) < limit * (1 - _SIZE_SLACK)):
        return None
    return encoder.coded(step)


def _step_for_error(encoder: Encoder, limit: float) -> int:
    limit = max(limit, 0.5 / max(encoder.samples, 1))  # Errors are whole numbers.
    estimate, tried = encoder.estimate(), []

    def room(step: int) -> float:
        # The first trial is seldom near enough, so its streams are not worth writing.
        error = encoder.squared_error(step, may_be_final=bool(tried)) / encoder.samples
        tried.append(step)
        return math.log(limit / max(error, limit / 1e6))

    slack = _PSNR_SLACK * math.log(10) / 10
    step = best_step(room, lambda step: -math.log(estimate.error(step) / limit), slack, -1)
    assert step is not None  # The finest step is lossless.
    return step


def _step_for_size(encoder: Encoder, limit: int, finest: int, lossless: float) -> int | None:
    """A step at or below `lossless` will do, however small its file, if it leaves no error."""
    estimate, limit = encoder.estimate(), max(limit, 1)

    def room(step: int) -> float:
        spare = math.log(limit / encoder.size(step))
        return 0 if spare > 0 and step <= lossless and encoder.squared_error(step) == 0 else spare

    def guess(step: float) -> float:
        return math.log(limit / estimate.size(step))

    return best_step(room, guess, _SIZE_SLACK, 1, finest)
