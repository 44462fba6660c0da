"""The plain or shaded ground on which specimens lie."""

import numpy as np

from imgquant._kernels.compile import inline, kernel, u
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.labels.cells import Cells, average_cells, blur, unit_planes
from imgquant.labels.patches import connected_patches
from imgquant.labels.shading import Limits, Shading, find_shading, noise_limits

_MAX_CELLS, _MAX_CELL_VALUES = 130_000, 2_000_000
_VALUES_PER_TASK = 1 << 19
_SAMPLED_ROWS = 24

# What a pixel is taken for, until the patches are judged as wholes.
_LEFT_OUT, _PLAIN, _FAINT, _DISTINCT = range(4)
_DISTINCT_LIMITS = 2.5
# These sizes are in steps of half a cell, or of 2 pixels in a small image.
_LEAST_FAINT = 16  # A smaller patch that is nowhere distinct is noise, or JPEG's ringing.
_LARGEST_CRUMB, _CRUMB_DISTANCE = 2.5, 7
_CRUMB_LEVEL = 0.55  # Of the highest contrast within that distance.

_CONTRAST_LEVELS = 4096
# An edge lies halfway up its slope. Trying eight directions errs inwards, so each stops short.
_EDGE_LEVEL = 0.4
_LEAST_STEP = 0.2  # A pale rim may start lower, if with a step of this share of the height.
_LEAST_RISE = 1.18  # An edge has ended where contrast grows by less than this factor.
# JPEG smears a specimen's colour over its blocks. A faint fringe of up to this many reaches is
# taken for that, if what follows has so many times the contrast.
_WIDEST_FRINGE, _FRINGE_RISE = 7, 3.0
_TRIMMINGS = 2  # The second cuts the bridges that fringes make between neighbours.
_DIRECTIONS = (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)


def find_ground(color: Array, counted: Array | None = None) -> Array | None:
    """The plain or shaded ground that reaches the border, or None if there is no such ground.

    Soft shadows are ground. A patch that a specimen encloses is not, whatever its colour.

    Args:
        color: (H, W, C), of any depth and with any number of bands.
        counted: (H, W) bool, the pixels to consider. Where those along the image's border are
            left out, as around a dish, the border is the outline of the rest.

    Returns:
        (H, W) bool, true only for pixels that are counted.
    """
    cells = average_cells(color, counted, min(_MAX_CELLS, _MAX_CELL_VALUES // color.shape[2]))
    if (shading := find_shading(cells)) is None:
        return None
    kinds, contrast = _judge_pixels(color, counted, cells, shading)
    reach = max(2, round(cells.cell_area**0.5))  # The edges of a larger image are wider.
    for _ in range(_TRIMMINGS):
        _trim_edges(before := kinds.copy(), contrast, reach, kinds)
        _mend_notches(before, kinds)

    step = max(2, reach // 2)
    patches, count = connected_patches((kinds > _LEFT_OUT).view(np.uint8) + (kinds > _PLAIN))
    sizes, highest = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.uint8)
    places = np.zeros((count + 1, 2), np.int64)
    _survey(patches, kinds, sizes, highest, places)
    is_ground = (highest == _FAINT) & (sizes < _LEAST_FAINT * step**2)
    crumbs = np.flatnonzero((highest == _DISTINCT) & (sizes <= _LARGEST_CRUMB * step**2))
    _drop_crumbs(patches, contrast, crumbs, places, _CRUMB_DISTANCE * step, is_ground)
    reached = cells.sample(patches)[shading.rim]
    is_ground[reached[highest[reached] == _PLAIN]] = True
    _follow_hosts(patches, highest, places, is_ground)
    return is_ground[patches]


def _judge_pixels(
    color: Array, counted: Array | None, cells: Cells, shading: Shading
) -> tuple[Array, Array]:
    """The kind (H, W) of each pixel, and its contrast (H, W) with the ground at that place."""
    height, width, bands = color.shape
    down, across = _positions(cells.rows), _positions(cells.columns)
    left = across.astype(np.intp)
    right, weight = np.minimum(left + 1, len(cells.columns) - 2), across % 1

    def gaps_in(start: int, stop: int) -> Array:
        gaps, first = unit_planes(color[start:stop], cells.span), int(down[start])
        near = shading.planes[:, first : int(down[stop - 1]) + 2]
        widened = near.take(left, axis=2) * (1 - weight) + near.take(right, axis=2) * weight
        _subtract_rows(gaps, widened, down[start:stop] - first)
        return gaps if counted is None else gaps * counted[start:stop]

    # The noise of single pixels, which the cells have averaged away.
    rows = np.flatnonzero(shading.clear.any(axis=1))
    samples = []
    for row in rows[:: len(rows) // _SAMPLED_ROWS + 1]:
        y = cells.rows[row]
        line = blur(gaps_in(max(y - 1, 0), min(y + 2, height)), 1)[:, min(y, 1)]
        samples.append(line[:, shading.clear[row].repeat(np.diff(cells.columns))])
    limits = noise_limits(np.hstack(samples), shading.direction)

    kinds, contrast = np.empty((height, width), np.uint8), np.empty((height, width), np.uint16)

    def work(start: int, stop: int) -> None:
        top = max(start - 1, 0)
        gaps = gaps_in(top, min(stop + 1, height))
        _compare(gaps, start - top, limits, kinds[start:stop], contrast[start:stop])
        if counted is not None:
            kinds[start:stop] *= counted[start:stop]

    map_chunks(work, height, max(8, _VALUES_PER_TASK // (width * bands)))
    return kinds, contrast


def _positions(edges: Array) -> Array:
    """Where each pixel (n,) lies among the middles of the cells that have these `edges`."""
    middles = (edges[:-1] + edges[1:] - 1) / 2
    return np.interp(np.arange(edges[-1]), middles, np.arange(len(middles))).astype(np.float32)


def _compare(gaps: Array, first: int, limits: Limits, kinds: Array, contrast: Array) -> None:
    """Fill in `kinds` and `contrast` (h, W) from the rows of `gaps` (C, ·, W) from `first` on."""
    scratch = np.empty((3, gaps.shape[2]), np.float32)
    weights = np.array([limits.shade**-2, limits.tint**-2], np.float32)
    _compare_rows(gaps, blur(gaps, 1), first, limits.direction, weights, scratch, kinds, contrast)


@kernel
def _subtract_rows(gaps: Array, ground: Array, positions: Array) -> None:
    """Take from each row of `gaps` (C, h, W) the `ground` (C, ·, W) at its position (h,)."""
    for band in range(len(gaps)):
        for y in range(len(positions)):
            row = int(positions[y])
            above, below = ground[band, row], ground[band, min(row + 1, ground.shape[1] - 1)]
            line, weight = gaps[band, y], positions[y] - np.float32(row)
            for x in range(len(line)):
                line[x] -= above[x] + weight * (below[x] - above[x])


@kernel
def _compare_rows(
    gaps: Array, smoothed: Array, first: int, direction: Array, weights: Array, scratch: Array,
    kinds: Array, contrast: Array,
) -> None:  # fmt: skip
    """Kinds come from the `smoothed` gaps, which have less noise; contrast keeps edges sharp."""
    shade, whole, sharp = scratch[0], scratch[1], scratch[2]
    per_shade, per_tint = weights[0], weights[1]
    levels = np.float32(_CONTRAST_LEVELS / len(gaps) ** 0.5)
    for y in range(len(kinds)):
        for x in range(len(shade)):
            shade[x] = whole[x] = sharp[x] = 0
        for band in range(len(gaps)):
            line, smooth, along = gaps[band, first + y], smoothed[band, first + y], direction[band]
            for x in range(len(shade)):
                shade[x] += along * smooth[x]
                whole[x] += smooth[x] * smooth[x]
            for x in range(len(shade)):
                sharp[x] += line[x] * line[x]
        for x in range(len(shade)):
            squared = shade[x] * shade[x]
            excess = squared * per_shade + (whole[x] - squared) * per_tint
            is_distinct = whole[x] * per_shade > np.float32(_DISTINCT_LIMITS**2)
            kinds[y, x] = _PLAIN + (excess > 1) + is_distinct
            contrast[y, x] = min(np.sqrt(sharp[x]) * levels, np.float32(65535))


@kernel
def _trim_edges(kinds: Array, contrast: Array, reach: int, trimmed: Array) -> None:
    """Move each outline from the foot of its blurred edge to halfway up, where the edge is."""
    height, width = kinds.shape
    for y in range(height):
        above, here, below = kinds[max(y - 1, 0)], kinds[y], kinds[min(y + 1, height - 1)]
        for x in range(width):
            if here[u(x)] <= _PLAIN:
                continue
            beside = min(here[u(max(x - 1, 0))], here[u(min(x + 1, width - 1))])
            if min(above[u(x)], below[u(x)], beside) > _PLAIN:
                continue
            for dy, dx in _DIRECTIONS:
                if _is_kind(kinds, y - dy, x - dx, _PLAIN, _PLAIN):
                    top, end = _climb(kinds, contrast, y, x, dy, dx, reach)
                    before = float(contrast[y - dy, x - dx])
                    for step in range(end):
                        own = float(contrast[y + step * dy, x + step * dx])
                        after = float(contrast[y + (step + 1) * dy, x + (step + 1) * dx])
                        is_past_steepest = own - before > max(after - own, _LEAST_STEP * top)
                        if own >= _EDGE_LEVEL * top or is_past_steepest:
                            break
                        before = own
                        trimmed[y + step * dy, x + step * dx] = _PLAIN


@kernel
def _mend_notches(before: Array, trimmed: Array) -> None:
    """Put back pixels that were trimmed out of an outline's line, where that joins nothing."""
    height, width = before.shape
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            if trimmed[y, u(x)] == before[y, u(x)]:
                continue
            for dy, dx in _DIRECTIONS[:4]:
                is_notch = True
                for side in range(-1, 2):
                    row, column = y + side * dx, x + side * dy
                    is_notch &= trimmed[row + dy, column + dx] > _PLAIN
                    is_notch &= side == 0 or trimmed[row, column] > _PLAIN
                    is_notch &= trimmed[row - dy, column - dx] <= _PLAIN
                if is_notch:
                    trimmed[y, x] = before[y, x]


@inline
def _climb(
    kinds: Array, contrast: Array, y: int, x: int, dy: int, dx: int, reach: int
) -> tuple[float, int]:
    """The contrast at the top of the edge whose foot is at (y, x), and the steps to get there."""
    top, end, step, is_fringe = contrast[y, x], 0, 1, kinds[y, x] == _FAINT
    while _is_kind(kinds, y + step * dy, x + step * dx, _FAINT, _DISTINCT):
        is_near = step <= end + reach
        if not (is_near or (is_fringe and step <= _WIDEST_FRINGE * reach)):
            break
        if (
            contrast[y + step * dy, x + step * dx]
            > (_LEAST_RISE if is_near else _FRINGE_RISE) * top
        ):
            top, end = contrast[y + step * dy, x + step * dx], step
            is_fringe = kinds[y + step * dy, x + step * dx] == _FAINT
        step += 1
    # The highest point of a textured specimen would put its edge too far in.
    total, count = 0.0, 0
    for beyond in range(end, min(step, end + reach + 1)):
        total, count = total + contrast[y + beyond * dy, x + beyond * dx], count + 1
    return total / count, end


@inline
def _is_kind(kinds: Array, y: int, x: int, lowest: int, highest: int) -> bool:
    height, width = kinds.shape
    return 0 <= y < height and 0 <= x < width and lowest <= kinds[u(y), u(x)] <= highest


@kernel
def _survey(patches: Array, kinds: Array, sizes: Array, highest: Array, places: Array) -> None:
    """Each patch's size, the highest kind in it, and the row and column of its first pixel."""
    for y in range(len(patches)):
        start, kind = 0, kinds[y, 0]
        for stop in range(1, patches.shape[1] + 1):
            kind = max(kind, kinds[y, u(stop - 1)]) if stop > start + 1 else kinds[y, u(start)]
            if stop == patches.shape[1] or patches[y, u(stop)] != patches[y, u(start)]:
                patch = u(patches[y, u(start)])
                if sizes[patch] == 0:
                    places[patch, 0], places[patch, 1] = y, start
                sizes[patch] += stop - start
                highest[patch] = max(highest[patch], kind)
                start = stop


@kernel
def _drop_crumbs(
    patches: Array, contrast: Array, crumbs: Array, places: Array, near: int, is_ground: Array
) -> None:
    """Trimming leaves crumbs of a fringe, which are far fainter than the specimen close by."""
    height, width = patches.shape
    for crumb in crumbs:
        row, column, own, nearby = places[crumb, 0], places[crumb, 1], 0.0, 0.0
        left, right = max(column - near, 0), min(column + near + 1, width)
        for y in range(max(row - near, 0), min(row + near + 1, height)):
            for x in range(left, right):
                nearby = max(nearby, contrast[y, x])
                if patches[y, x] == crumb:
                    own = max(own, contrast[y, x])
        is_ground[crumb] = own < _CRUMB_LEVEL * nearby


@kernel
def _follow_hosts(patches: Array, highest: Array, places: Array, is_ground: Array) -> None:
    """Dust on a specimen's white spot is not ground, and a hole in dust on the ground is.

    A patch's host lies to the left of its first pixel, and so has a lower number.
    """
    for patch in range(1, len(places)):
        host = patches[places[patch, 0], max(places[patch, 1] - 1, 0)]
        if host and highest[patch] == _PLAIN:
            is_ground[patch] |= is_ground[host]
        elif host:
            is_ground[patch] &= is_ground[host]
