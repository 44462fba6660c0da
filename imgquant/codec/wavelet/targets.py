"""Coding an image `color` (H, W, C) to a target. Only its `visible` (H, W) pixels matter."""

import math

import numpy as np

from imgquant._types import Array
from imgquant.codec.coded import Coded
from imgquant.codec.graphics import seems_grey
from imgquant.codec.wavelet.encode import Encoder, PerceptualEncoder, SquaredErrorEncoder
from imgquant.codec.wavelet.estimate import lossless_step
from imgquant.codec.wavelet.search import COARSEST_STEP, FINEST_STEP, best_step

_PSNR_SLACK = 0.06  # In dB.
_SIZE_SLACK = 0.018
# Fitted to 86 photos of the CID22 and BSDS500 training sets. Each row has:
# - a SSIMULACRA 2 score, and the median step that gets it, in 8-bit grey levels;
# - the forecast error in brightness of a photo that needs just that step;
# - the power of a photo's own forecast by which its step differs;
# - how much the log of its step grows with its mean coarseness.
_CALIBRATION = np.array([
    (0, 63.2, 37.4, -1.215, 0.154),
    (30, 33.3, 19.2, -0.966, 0.102),
    (50, 20.6, 10.9, -0.772, 0.066),
    (65, 12.4, 6.02, -0.610, 0.030),
    (80, 5.96, 2.14, -0.498, -0.011),
    (90, 2.29, 0.477, -0.521, -0.047),
    (95, 0.861, 0.0814, -0.348, -0.073),
    (100, 0.2, 0.01, 0, 0),
])  # fmt: skip
_TYPICAL_COARSENESS = 5
_GREY_FACTOR = 1.16  # With no errors of colour, a grey photo gets the same score at a larger step.
# How far a photo's step may be from the median. More would starve what little a smooth photo has.
_STEP_RANGE = (0.4, 1.8)
# A photo's share of detail, and the share that its error is averaged over. A subject on a large
# plain ground is judged by itself, less the rim that the ground shares with it. A photo with some
# sky is judged whole.
_JUDGED_SHARES = ((0, 0.35, 0.7), (0.001, 0.25, 1))
_GREY_LEVEL = 1 << 20  # In the unit of steps.
# Beyond this quality the least squared error looks as good, and further
# bytes go towards the exact samples.
_TRANSPARENT = 99.5
_MAX_MAP_SHARE = 0.08  # Of a file's bytes. A larger share costs more than the maps save.


def step_for_quality(quality: float) -> int:
    """That of a typical photo."""
    scores, steps = _CALIBRATION.T[:2]
    return round(_GREY_LEVEL * math.exp(np.interp(quality, scores, np.log(steps))))


def to_quality(color: Array, visible: Array | None, white: int, quality: float) -> Coded:
    """A coding whose SSIMULACRA 2 score is near `quality`; at 100, an exact one."""
    if quality == 100:
        return to_error(color, visible, 0)
    encoder, step = PerceptualEncoder(color, visible, white), step_for_quality(quality)
    scores, _, errors, powers, slopes = _CALIBRATION.T
    log_error, power, slope = (
        np.interp(quality, scores, y) for y in (np.log(errors), powers, slopes)
    )
    share = np.interp(encoder.masking.detailed, *_JUDGED_SHARES)
    error = max(encoder.estimate(planes=1).error(step) / share, 1e-9)
    coarseness = min(encoder.masking.cells.mean() / share, int(encoder.masking.cells.max()))
    log_factor = power * (math.log(error) - log_error) + slope * (coarseness - _TYPICAL_COARSENESS)
    factor = np.exp(log_factor).clip(*_STEP_RANGE) * (_GREY_FACTOR if seems_grey(color) else 1)
    return encoder.coded(round(step * factor))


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
    limit = max(limit, 0.5 / encoder.samples)  # Errors are whole numbers.
    estimate = encoder.estimate()

    def room(step: int) -> float:
        error = encoder.squared_error(step) / encoder.samples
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
