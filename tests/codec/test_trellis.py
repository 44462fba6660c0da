from itertools import product

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant.codec.wavelet import trellis
from imgquant.codec.wavelet.tables import shipped


@kernel
def choose(book, run, indices):
    state = 0
    for n in range(len(indices)):
        state = trellis.extend(book, run, n)
    for n in range(len(indices) - 1, -1, -1):
        state, indices[n] = trellis.way_into(book, run, n, state)


def test_the_path_is_the_best_of_all_pairs_of_codewords(rng):
    tables = shipped(2)
    after = np.zeros(256, int)
    for index, digits in enumerate(product(range(4), repeat=4)):
        for digit in digits:
            after[index] = tables.transitions[after[index], digit % 2]
    exact = 0
    for _ in range(100):
        blocks, kind = rng.random((2, 4)) * rng.uniform(0.5, 2.9), rng.integers(24)
        run, indices = trellis.new_run(2, 8), np.zeros(2, np.int64)
        for part, value in zip(run, (blocks, kind, 1, np.square(blocks).sum(axis=1)), strict=False):
            part[...] = value
        choose(tuple(trellis.branches(tables)), run, indices)
        errors = np.square(blocks[:, None, None] - tables.codebook / 256).sum(axis=3)
        first, second = errors + tables.prices[kind] / 256
        totals = first[0][:, None] + second[after]
        exact += totals[tuple(indices)] < totals.min() + 1e-4
    assert exact >= 97  # The beam may drop a path that would have won.
