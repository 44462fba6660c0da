"""Finding the watermarks and captions that a query shares with otherwise unrelated photos.

An overlay is pasted in, so it lines up exactly, by a zoom and a shift with no turn or slant. A copy
of the whole photo does too, but then the largest features all over the picture line up with it.
"""

import numpy as np

from imgquant._types import Array
from imgquant.retrieval.inverted import GRID, InvertedFile, Pairs
from imgquant.retrieval.records import frames, places

# A small patch of a real scene may line up exactly, but not the same one in several photos.
_MIN_PHOTOS = 2
_MIN_RECURRING = 6
_MIN_PAIRS = 4
# How far a pasted keypoint may be from its place: in longer sides, and in its own diameters.
_SLACK, _SLACK_PER_DIAMETER = 0.001, 0.08
_FRAME_SLACK = 0.25  # In its turn and zoom: about 14°, or a quarter.
_MIN_EXACT_SHARE = 0.75  # Of the weight of a photo's agreeing pairs.
_MAX_LINED_UP = 0.25  # The share of the picture that an overlay accounts for.
_LANDMARKS_PER_CELL = 3
_MARGIN, _MARGIN_PER_DIAMETER = 0.015, 1.0
_REFITS = 5


def overlay_keypoints(
    query: Array,
    keypoints: Array,
    shape: tuple[int, ...],
    pairs: Pairs,
    agreeing: Array,
    inverted: InvertedFile,
) -> Array:
    """(m,) bool: the `query` records (m,) that belong to an overlay.

    Args:
        keypoints: (m,) the keypoint of each record.
        shape: The height and width of the query.
        agreeing: The rows of `pairs` that passed the geometric check.
    """
    ours, theirs = _sides(query, pairs, agreeing, inverted)
    owners, weights = pairs.photos[agreeing], pairs.weights[agreeing]
    zooms, shifts = _fit_upright(places(ours), places(theirs), weights, owners, inverted.photos)
    is_exact = _fits(ours, theirs, zooms[owners], shifts[owners])
    counts, exact, total = (
        np.bincount(owners, part, inverted.photos)
        for part in (is_exact, is_exact * weights, weights)
    )
    is_pasted = (counts >= _MIN_PAIRS) & (exact >= _MIN_EXACT_SHARE * total)
    found = np.zeros(len(query), bool)
    if is_pasted.sum() < _MIN_PHOTOS:
        return found

    # The check saw only each photo's strongest pairs.
    rows = np.flatnonzero(is_pasted.take(pairs.photos))
    owners = pairs.photos[rows]
    rows = rows[_fits(*_sides(query, pairs, rows, inverted), zooms[owners], shifts[owners])]
    owners, matched = pairs.photos[rows], keypoints[pairs.records[rows]]
    landmarks = _Landmarks(query, keypoints, shape)
    stamped = [
        own
        for photo in np.flatnonzero(is_pasted)
        if landmarks.lined_up(
            own := matched[owners == photo], zooms[photo], shifts[photo], inverted.occupied[photo]
        )
        < _MAX_LINED_UP
    ]
    recurs = np.bincount(np.concatenate([keypoints[:0], *map(np.unique, stamped)])) >= _MIN_PHOTOS
    if recurs.sum() < _MIN_RECURRING:
        return found
    # Keypoints among the letters are the overlay's too, though no other photo has just these.
    from scipy.spatial import KDTree  # Slow to import.

    points = places(query).view(float).reshape(-1, 2)
    distances, _ = KDTree(points[np.isin(keypoints, np.concatenate(stamped))]).query(points)
    return distances < _MARGIN + _MARGIN_PER_DIAMETER * abs(frames(query))


def _sides(query: Array, pairs: Pairs, rows: Array, inverted: InvertedFile) -> tuple[Array, Array]:
    return query.take(pairs.records[rows]), inverted.postings.take(pairs.postings[rows])


def _fit_upright(
    sources: Array, targets: Array, weights: Array, owners: Array, photos: int
) -> tuple[Array, Array]:
    """Each photo's real zoom and complex shift (photos,), by reweighted least squares."""

    def mean(values: Array, trust: Array) -> Array:
        return np.bincount(owners, values * trust, photos) / np.bincount(
            owners, trust, photos
        ).clip(1e-300)

    trust = weights
    for _ in range(_REFITS):
        source, target = (
            mean(z.real, trust) + 1j * mean(z.imag, trust) for z in (sources, targets)
        )
        offsets, moved = sources - source[owners], targets - target[owners]
        zooms = mean((moved * offsets.conj()).real, trust) / mean(abs(offsets) ** 2, trust).clip(
            1e-12
        )
        trust = weights / (1 + (abs(moved - zooms[owners] * offsets) / _SLACK) ** 2)
    return zooms, target - zooms * source


def _fits(ours: Array, theirs: Array, zooms: Array, shifts: Array) -> Array:
    """(n,) bool: the pairs of records that their zooms and shifts carry exactly onto each other."""
    own, other = frames(ours) * zooms, frames(theirs)
    slack = _SLACK * np.maximum(zooms, 1) + _SLACK_PER_DIAMETER * abs(other)
    is_in_place = abs(places(ours) * zooms + shifts - places(theirs)) < slack
    return is_in_place & (abs(own - other) < _FRAME_SLACK * abs(other))


class _Landmarks:
    """The largest keypoints in each cell of a grid over the query. A copy keeps them best."""

    def __init__(self, query: Array, keypoints: Array, shape: tuple[int, ...]) -> None:
        firsts = np.flatnonzero(np.diff(keypoints, prepend=-1))
        self._all_keypoints, self._places = keypoints[firsts], places(query[firsts])
        cells = _cells(self._places)
        order = np.lexsort((query["size"][firsts], cells))  # A lower code is a larger size.
        cells = cells[order]
        is_kept = np.arange(len(order)) - cells.searchsorted(cells) < _LANDMARKS_PER_CELL
        self._keypoints, self._cells = keypoints[firsts[order[is_kept]]], cells[is_kept]
        rows, columns = np.divmod(np.arange(GRID * GRID), GRID)
        self._middles = ((columns + 0.5) + 1j * (rows + 0.5)) / GRID
        height, width = np.divide(shape, max(shape))
        self._is_in_query = (self._middles.imag < height) & (self._middles.real < width)

    def lined_up(self, matched: Array, zoom: float, shift: complex, occupied: Array) -> float:
        """The share of another photo's detail that the query's `matched` keypoints account for.

        Args:
            zoom, shift: Carry the query onto the other photo.
            occupied: (GRID²,) bool, the other photo's cells that hold a keypoint.
        """
        middles = self._middles * zoom + shift
        is_in_other = (abs(middles.real - 0.5) < 0.5) & (abs(middles.imag - 0.5) < 0.5)
        is_shared = self._is_in_query & is_in_other & occupied[_cells(middles)]
        is_matched = np.zeros(GRID * GRID, bool)
        is_matched[self._cells[np.isin(self._keypoints, matched)]] = True
        # A caption touches a whole row of cells, but spans little of them.
        points = self._places[np.isin(self._all_keypoints, matched)]
        spanned = np.ptp(points.real) * np.ptp(points.imag) * GRID * GRID
        return float(min(is_matched.sum(), spanned) / max(1, (is_shared | is_matched).sum()))


def _cells(points: Array) -> Array:
    row, column = (
        (part * GRID).astype(int).clip(0, GRID - 1) for part in (points.imag, points.real)
    )
    return row * GRID + column
