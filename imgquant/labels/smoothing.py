"""Rounding the borders of a label image, and clearing its noise.

Each pixel is offered the label with the most votes in a Gaussian window. It resists by as much as
the picture sets it apart from that label's pixels nearby, so edges and distinct features stay. The
colours are local, so labels need not stand for colours: regions and classes are smoothed alike.
"""

import math

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.errors import real_number
from imgquant.labels.fringes import without_fringes
from imgquant.labels.patches import as_bands

MAX_SCALE = 100

# Each pass's deviation, as a share of the scale, and how many times the usual contrast resists it.
# The later passes are finer and firmer, to tidy what the first left ragged.
_PASSES = ((1.0, 1.0), (0.7, 1.4), (0.45, 2.2))
_MIN_DEVIATION = 0.7  # Below about this, a pixel outvotes all its neighbours together.
_WINDOW_DEVIATIONS = 2.2
# A feature outlasts any vote if its contrast is this share of the picture's span, on a flat ground.
_DISTINCT_CONTRAST = 0.22
# On a rough ground it must also stand out by about this many of the ground's deviations.
_DISTINCT_DEVIATIONS = 3.0
_SAMPLES_EACH_WAY = 3  # Local colours are taken from a grid of 7×7 pixels.
_SPAN_SAMPLES = 1 << 14
_MIN_TILE = 64


def smooth_labels(labels: Array, picture: Array, scale: float) -> Array:
    """`labels` (H, W) with borders rounded and noise cleared at about `scale` pixels.

    Strong edges and small, distinct features of `picture` (H, W[, C]) stay. Pixels with label 0
    keep it, no other pixel gets it, and their colours are never read.
    """
    if real_number("smooth", scale, 0, MAX_SCALE) == 0 or not labels.any():
        return labels.copy()
    bands = as_bands(picture)
    contrast = _DISTINCT_CONTRAST * _span(labels, bands)
    smoothed = without_fringes(labels.astype(np.uint16, order="C"), bands)
    for share, firmness in _PASSES:
        deviation = max(share * scale, min(scale, _MIN_DEVIATION))
        smoothed = _vote(smoothed, bands, deviation, (firmness * contrast) ** 2)
    return smoothed.astype(labels.dtype, copy=False)


def _span(labels: Array, bands: Array) -> float:
    """The diagonal of the box that holds nearly all the colours of the labelled pixels."""
    step = (int(np.count_nonzero(labels)) // _SPAN_SAMPLES) | 1
    colors = bands.reshape(labels.size, -1)[::step][labels.ravel()[::step] > 0]
    if not len(colors):
        return 0.0
    low, high = np.percentile(colors, [0.5, 99.5], axis=0)
    return math.hypot(*(high - low))


def _vote(labels: Array, bands: Array, deviation: float, squared_contrast: float) -> Array:
    """One pass over `labels` (H, W) uint16, tile by tile."""
    radius = math.ceil(_WINDOW_DEVIATIONS * deviation)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(deviation, 0.1)) ** 2)
    weights = (weights / weights.sum()).astype(np.float32)
    stride = max(1, round(deviation / 2))
    side = max(_MIN_TILE, 2 * radius)
    result, label_count = labels.copy(), int(labels.max()) + 1

    def work(top: int, bottom: int) -> None:
        rows = np.empty((side + 2 * radius + 2, side + 2 * radius), np.float32)
        votes, winners = np.empty((3, side, side), np.float32), np.empty((side, side), np.uint16)
        boxes, means = np.empty((label_count, 4), np.int64), np.empty((2, bands.shape[2]))
        for left in range(0, labels.shape[1], side):
            tile = top, bottom, left, min(left + side, labels.shape[1])
            if _count_votes(labels, *tile, weights, boxes, rows, votes, winners):
                _settle(
                    labels, bands, *tile, votes, winners, stride, squared_contrast, means, result
                )

    map_chunks(work, len(labels), side)
    return result


@kernel
def _count_votes(
    labels: Array, top: int, bottom: int, left: int, right: int, weights: Array, boxes: Array,
    rows: Array, votes: Array, winners: Array,
) -> bool:  # fmt: skip
    """Elect the `winners` of a tile, unless only one label is near; return whether it did.

    The three planes of `votes` get those for the winner, for the pixel's own label, and for all.
    """
    height, width = labels.shape
    radius, columns = len(weights) // 2, right - left
    for label in range(len(boxes)):
        boxes[label, 0], boxes[label, 1], boxes[label, 2], boxes[label, 3] = height, 0, width, 0
    for y in range(max(top - radius, 0), min(bottom + radius, height)):
        for x in range(max(left - radius, 0), min(right + radius, width)):
            box = boxes[u(labels[u(y), u(x)])]
            box[0], box[1] = min(box[0], y), y + 1
            box[2], box[3] = min(box[2], x), max(box[3], x + 1)
    present = 0
    for label in range(1, len(boxes)):
        present += boxes[label, 1] > 0
    if present < 2:
        return False

    for y in range(bottom - top):
        for x in range(columns):
            votes[0, y, x] = votes[2, y, x] = 0
    marks, total = rows[-1], rows[-2]
    for label in range(1, len(boxes)):
        first, last = boxes[label, 0], boxes[label, 1]
        if last == 0:
            continue
        start, stop = max(boxes[label, 2] - radius, left), min(boxes[label, 3] + radius, right)
        count = stop - start
        for y in range(first, last):
            for x in range(count + 2 * radius):
                marks[x] = 0
            inside = max(start - radius, 0)
            for x in range(min(stop + radius, width) - inside):
                marks[u(x + inside - start + radius)] = labels[u(y), u(x + inside)] == label
            row = rows[y - first]
            for x in range(count):
                row[x] = 0
            for tap in range(len(weights)):
                weight = weights[tap]
                for x in range(count):
                    row[x] += weight * marks[u(x + tap)]
        for y in range(max(first - radius, top), min(last + radius, bottom)):
            for x in range(count):
                total[x] = 0
            for source in range(max(y - radius, first), min(y + radius + 1, last)):
                weight, row = weights[source - y + radius], rows[source - first]
                for x in range(count):
                    total[x] += weight * row[x]
            best, own, everyone = votes[0, y - top], votes[1, y - top], votes[2, y - top]
            winner, current = winners[y - top], labels[y]
            for x in range(count):
                at = u(x + start - left)
                winner[at] = label if total[x] > best[at] else winner[at]
                best[at] = max(best[at], total[x])
            for x in range(count):
                at = u(x + start - left)
                own[at] = total[x] if current[u(x + start)] == label else own[at]
                everyone[at] += total[x]
    return True


@kernel
def _settle(
    labels: Array, bands: Array, top: int, bottom: int, left: int, right: int, votes: Array,
    winners: Array, stride: int, squared_contrast: float, means: Array, result: Array,
) -> None:  # fmt: skip
    """Give each pixel of a tile its winner, if the winner's lead is more than its resistance."""
    for row in range(bottom - top):
        for column in range(right - left):
            y, x, winner = top + row, left + column, winners[row, column]
            if labels[u(y), u(x)] == 0 or labels[u(y), u(x)] == winner:
                continue
            lead = (votes[0, row, column] - votes[1, row, column]) / votes[2, row, column]
            # A lone pixel is noise whatever its colour, but the end of a line is not.
            resistance = 0.0
            if _has_company(labels, y, x):
                resistance = _resistance(
                    labels, bands, y, x, winner, stride, squared_contrast, means
                )
            if lead > resistance:
                result[u(y), u(x)] = winner


@inline
def _has_company(labels: Array, y: int, x: int) -> bool:
    """Whether any of a pixel's eight neighbours has its label."""
    alike = 0
    for row in range(max(y - 1, 0), min(y + 2, labels.shape[0])):
        for column in range(max(x - 1, 0), min(x + 2, labels.shape[1])):
            alike += labels[u(row), u(column)] == labels[u(y), u(x)]
    return alike > 1


@inline
def _resistance(
    labels: Array, bands: Array, y: int, x: int, winner: int, stride: int, squared_contrast: float,
    means: Array,
) -> float:  # fmt: skip
    """How much nearer a pixel is to its own label's colour than to the winner's; 1 is distinct.

    `means` (2, C) is scratch space for those colours, measured from the pixel's.
    """
    height, width, depth = bands.shape
    for band in range(depth):
        means[0, band] = means[1, band] = 0
    own, friends, rivals, squares = labels[u(y), u(x)], 0, 0, 0.0
    reach = _SAMPLES_EACH_WAY * stride
    for row in range(y - reach, y + reach + 1, stride):
        for column in range(x - reach, x + reach + 1, stride):
            if not (0 <= row < height and 0 <= column < width):
                continue
            label = labels[u(row), u(column)]
            if label in (own, winner):
                is_rival = i64(label == winner)
                rivals, friends = rivals + is_rival, friends + 1 - is_rival
                for band in range(depth):
                    gap = np.float64(bands[u(row), u(column), band]) - bands[u(y), u(x), band]
                    means[u(is_rival), band] += gap
                    squares += is_rival * gap * gap
    if rivals == 0:
        return 1.0
    to_own = to_winner = 0.0
    for band in range(depth):
        to_own += (means[0, band] / friends) ** 2
        to_winner += (means[1, band] / rivals) ** 2
    if to_winner <= to_own:
        return 0.0
    variance = max(squares / rivals - to_winner, 0.0)
    return (to_winner - to_own) / (squared_contrast + _DISTINCT_DEVIATIONS**2 * variance)
