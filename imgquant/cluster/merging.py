"""Removing centres, by merging the pairs of clusters that cost least to join (Ward's criterion)."""

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.lanes import LANES, bits, load, lowest_bit, smallest
from imgquant._types import Array
from imgquant.cluster.tiles import EUCLIDEAN, Tiles, cost_to


def merge_centers(centers: Array, mass: Array, k: int, pinned: int) -> Array:
    """Reduce `centers` (n, d), whose clusters weigh `mass` (n,), to (k, d).

    The first `pinned` centres may absorb others, but neither move nor go.
    """
    centers = centers.copy()
    inverse_mass = np.zeros(len(centers))  # So that a pinned centre can be infinitely heavy.
    inverse_mass[pinned:] = mass.max() / mass[pinned:]
    tiles = Tiles.pack(centers, inverse_mass.clip(max=1e30), centers.dtype)
    prices = np.zeros(len(centers))
    _merge(centers, tiles.values, tiles.weights, pinned, len(centers) - k, prices)
    return centers[prices >= 0]


@kernel
def _merge(
    centers: Array, values: Array, inverse_mass: Array, pinned: int, merges: int, prices: Array
) -> None:
    """Merge in place, and mark the centres that go with a negative price.

    A merge never makes another one cheaper, so an old price is a lower bound, and only the
    cheapest needs to be checked again.
    """
    count = len(centers)
    for spare in range(count, len(values) * LANES):
        values[spare // LANES, 0, spare % LANES] = np.inf
    priced = pinned
    while merges > 0:
        leaver = priced
        if priced == count:
            cheapest = np.inf
            for center in range(pinned, count):
                if 0 <= prices[center] <= cheapest:
                    leaver, cheapest = center, prices[center]
        home, lane = leaver // LANES, leaver % LANES

        values[home, 0, lane] = np.inf  # Hidden, so that it does not choose itself.
        partner, price = 0, np.inf
        for tile in range(len(values)):
            joint = load(inverse_mass, tile) + inverse_mass[home, lane]
            offers = cost_to(values, tile, centers, leaver, EUCLIDEAN) / joint
            if smallest(offers) < price:
                price = smallest(offers)
                partner = tile * LANES + lowest_bit(bits(offers == price))

        if priced < count or price > prices[leaver]:
            priced += priced < count
            prices[leaver] = price
            values[home, 0, lane] = centers[leaver, 0]
            continue
        tile, slot = partner // LANES, partner % LANES
        pull = inverse_mass[tile, slot] / (inverse_mass[tile, slot] + inverse_mass[home, lane])
        for axis in range(centers.shape[1]):
            centers[partner, axis] += pull * (centers[leaver, axis] - centers[partner, axis])
            values[tile, axis, slot] = centers[partner, axis]
        inverse_mass[tile, slot] = pull * inverse_mass[home, lane]
        prices[leaver] = -1
        merges -= 1
