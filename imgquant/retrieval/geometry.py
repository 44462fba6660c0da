"""The geometric check: which pairs of keypoints agree on how one photo maps onto the other.

Points are complex numbers, so an affine map is `z -> turn * z + skew * conj(z) + shift`.
"""

import numpy as np

from imgquant._kernels.compile import inline, kernel
from imgquant._types import Array
from imgquant.retrieval.records import frames, places

_GUESSES = 24
_REFITS = 3
# How far a keypoint may be from where the map puts it, as a share of an image's longer side.
_TOLERANCE = 0.03
# A guess from one pair is less sure the further it reaches.
_DRIFT = 0.2
# How far a pair's own turn and zoom may be from the map's: about 30°, or a factor of 1.7.
_FRAME_TOLERANCE = 0.55


def agreeing(query: Array, found: Array, weights: Array, edges: Array) -> Array:
    """(n,) bool: which pairs of the records `query` and `found` (n,) fit their photo's best map.

    Photo i has the pairs from `edges[i]` to `edges[i + 1]`, in falling order of `weights` (n,).
    """
    agrees = np.zeros(len(weights), np.bool_)
    turns = frames(found) / frames(query)
    _check(places(query), places(found), turns, weights, edges, np.empty_like(agrees), agrees)
    return agrees


@kernel
def _check(
    sources: Array,
    targets: Array,
    turns: Array,
    weights: Array,
    edges: Array,
    trial: Array,
    agrees: Array,
) -> None:
    for photo in range(len(edges) - 1):
        start, stop = edges[photo], edges[photo + 1]
        best_guess = best = 0.0
        for guess in range(start, min(stop, start + _GUESSES)):
            if agrees[guess]:
                continue  # It would lead to the same map.
            # One pair fixes a shift, a turn and a zoom, so there is no need for random samples.
            mapping = sources[guess], targets[guess], turns[guess], 0j
            support = _mark(sources, targets, turns, weights, start, stop, mapping, _DRIFT, trial)
            if support <= best_guess:
                continue
            best_guess = support
            for _ in range(_REFITS):
                mapping = _fit(sources, targets, turns, weights, start, stop, trial)
                support = _mark(sources, targets, turns, weights, start, stop, mapping, 0.0, trial)
                if support == 0:
                    break
            if support > best:
                best = support
                for pair in range(start, stop):
                    agrees[pair] = trial[pair]


@inline
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inline
def _mark(
    sources: Array,
    targets: Array,
    turns: Array,
    weights: Array,
    start: int,
    stop: int,
    mapping: tuple[complex, complex, complex, complex],
    drift: float,
    marks: Array,
) -> float:
    """Mark the pairs that fit `mapping` (source, its target, turn, skew); return their weight."""
    source, target, turn, skew = mapping
    # The tolerance holds in both images, so the one that shows the scene larger sets it.
    allowed = _TOLERANCE**2 * min(1.0, _square(turn))
    zoom, support = np.sqrt(_square(turn)), 0.0
    for pair in range(start, stop):
        offset = sources[pair] - source
        moved = turn * offset + skew * offset.conjugate()
        marks[pair] = _square(targets[pair] - target - moved) < allowed + drift**2 * _square(
            moved
        ) and _square(turns[pair] - turn) < _FRAME_TOLERANCE**2 * zoom * np.sqrt(
            _square(turns[pair])
        )
        support += weights[pair] * marks[pair]
    return support


@inline
def _fit(
    sources: Array,
    targets: Array,
    turns: Array,
    weights: Array,
    start: int,
    stop: int,
    marks: Array,
) -> tuple[complex, complex, complex, complex]:
    """The least-squares affine map of the marked pairs."""
    mass, source, target, own_turn = 0.0, 0j, 0j, 0j
    for pair in range(start, stop):
        if marks[pair]:
            mass += weights[pair]
            source += weights[pair] * sources[pair]
            target += weights[pair] * targets[pair]
            own_turn += weights[pair] * turns[pair]
    source, target = source * (1 / mass), target * (1 / mass)
    # A slight pull towards the keypoints' own turn settles the map when they lie in a line.
    spread = mass * _TOLERANCE**2 / 4
    along, across, stretch = own_turn * (spread / mass), 0j, 0j
    for pair in range(start, stop):
        if marks[pair]:
            offset, moved = sources[pair] - source, weights[pair] * (targets[pair] - target)
            spread += weights[pair] * _square(offset)
            stretch += weights[pair] * offset * offset
            along += moved * offset.conjugate()
            across += moved * offset
    scale = 1 / (spread * spread - _square(stretch))
    turn = (along * spread - across * stretch.conjugate()) * scale
    return source, target, turn, (across * spread - along * stretch) * scale
