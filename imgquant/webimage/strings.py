"""Choosing a GIF's indices for their error and their LZW bits together.

Every code costs about the same, so the aim is long strings. At each place the dictionary is
searched for the string whose length best repays its error.
"""

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel
from imgquant._types import Array
from imgquant.imagefile.gif import MAX_CODES, NO_CODE, Dictionary, extension, feed
from imgquant.palettes.diffusion import Diffusion, no_errors
from imgquant.webimage.palette import Palette
from imgquant.webimage.source import Source
from imgquant.webimage.space import AXES, CLEAR, embed
from imgquant.webimage.targets import (
    COLUMNS,
    aim,
    bands,
    cost_at,
    diffusion_for,
    error_at,
    left_of,
    record,
)

_CODE_BITS = 11.0
_MEMORY = 0.98  # How much of the running cost per pixel is kept after each pixel.


def choose_strings(source: Source, palette: Palette, price: float, under: Array) -> Array:
    """Indices (h, w) for `source`, laid over the indices `under` (h, w).

    If entry 0 of the palette is clear, it stands for whatever is under it.
    """
    height, width = under.shape
    colors, dictionary = embed(palette.colors).T.copy(), Dictionary.empty(len(palette.colors))
    clear = 0 if palette.colors[0] == CLEAR else NO_CODE
    indices, under = np.empty((height, width), np.uint8), np.ascontiguousarray(under)
    errors, targets = no_errors(AXES, width), np.empty((width, COLUMNS), np.float32)
    codes, trail = np.empty(MAX_CODES, np.int64), np.empty((MAX_CODES, AXES + 1), np.float32)
    usual = 2.0
    for top, vectors, weights in bands(source, palette, 0, height):
        usual = _choose(
            vectors, weights, float(price), diffusion_for(source), colors, clear, under[top:],
            dictionary, usual, errors, targets, codes, trail, indices[top:],
        )  # fmt: skip
    return indices


@kernel
def _choose(
    vectors: Array, weights: Array, price: float, diffusion: Diffusion, colors: Array, clear: int,
    under: Array, dictionary: Dictionary, usual: float, errors: Array, targets: Array,
    codes: Array, trail: Array, indices: Array,
) -> float:  # fmt: skip
    """Fill a band of `indices`. Takes and returns the `usual` cost of a pixel, lately."""
    for y in range(len(weights)):
        aim(vectors, weights, y, price, diffusion, errors, targets)
        x = i64(0)
        while x < len(targets):
            for axis in range(AXES):
                trail[0, axis] = errors[axis, x]
            length, cost = _best_string(
                targets[x:], colors, clear, under[y, x:], dictionary, usual, codes, trail,
                indices[y, x:],
            )  # fmt: skip
            for _ in range(length):
                index = i64(indices[y, x])
                feed(dictionary, index)
                entry = under[y, x] if index == clear else index
                error = error_at(targets, x, left_of(errors, x), colors, entry)
                record(diffusion, errors, x, error)
                usual = _MEMORY * usual + (1 - _MEMORY) * cost / length
                x += 1
    return usual


@inline
def _best_string(
    targets: Array, colors: Array, clear: int, under: Array, dictionary: Dictionary, usual: float,
    codes: Array, trail: Array, chosen: Array,
) -> tuple[int, float]:  # fmt: skip
    """Put the best next indices in `chosen`, and return their number and cost.

    They either extend the string that is open, or start a new one. The search is depth first:
    `codes` holds its path, and `trail` the error and the cost before each code.
    """
    open_code = dictionary.state[0]
    best_gain, best_length, best_cost = np.float64(-np.inf), i64(0), np.float64(0)
    for first in range(len(colors)):
        depth, codes[0], trail[0, AXES] = i64(0), NO_CODE, 0
        while depth >= 0:
            index = first if depth == 0 else dictionary.last[codes[depth]]
            left = trail[depth, 0], trail[depth, 1], trail[depth, 2], trail[depth, 3]
            entry = under[depth] if index == clear else index
            error = error_at(targets, depth, left, colors, entry)
            cost = np.float64(trail[depth, AXES] + cost_at(targets, depth, error))
            is_hopeful = usual * (depth + 1) - cost > min(best_gain, 0) - _CODE_BITS
            if is_hopeful:
                if depth == 0:
                    codes[0] = extension(dictionary, open_code, first)
                    if codes[0] == NO_CODE:
                        codes[0], cost = first, cost + _CODE_BITS
                gain = usual * (depth + 1) - cost
                if gain > best_gain:
                    best_gain, best_length, best_cost = gain, depth + 1, cost
                    for step in range(best_length):
                        chosen[step] = dictionary.last[codes[step]]
                if depth + 1 < len(targets) and dictionary.child[codes[depth]] != NO_CODE:
                    depth += 1
                    codes[depth] = dictionary.child[codes[depth - 1]]
                    trail[depth, 0], trail[depth, 1], trail[depth, 2], trail[depth, 3] = error
                    trail[depth, AXES] = cost
                    continue
            while depth > 0 and dictionary.sibling[codes[depth]] == NO_CODE:
                depth -= 1
            if depth == 0:
                break
            codes[depth] = dictionary.sibling[codes[depth]]
    return best_length, best_cost
