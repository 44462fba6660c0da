"""The fitted tables of the wavelet mode, one file for each version of the format.

tools/fit_wavelet_tables.py makes them. All but `prices` are part of the format: with other values,
stored files would not decode.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from imgquant._types import Array

FACTOR_BITS = 12
_FILES = {1: "tables.json", 2: "tables-2.json"}


@dataclass(frozen=True, eq=False)
class Tables:
    """int32 arrays.

    Attributes:
        scales: (3, levels, 4) by plane, level and orientation: a band's step, out of 65,536.
        factors: (3, coarsenesses) by plane: what a cell of the step map multiplies steps by, out
            of 4,096.
        transitions: (states, 2) the state after an even and after an odd number; see trellis.py.
        codebook: (states, 256, 4) the magnitudes of a 2×2 block, in 256ths of a step.
        weights: (3, 4, features) by plane and orientation: how much each neighbour foretells.
        priors: (cells,) the log-odds, in 256ths, with which the entropy coder starts.
        prices: (classes, states, 256) what each codeword costs in each class of surroundings, as a
            squared error in 256ths of a squared step.
        light: (256,) the light of each sRGB value, in version 2; see opsin.py.
    """

    scales: Array
    factors: Array
    transitions: Array
    codebook: Array
    weights: Array
    priors: Array
    prices: Array
    light: Array


@cache
def shipped(version: int) -> Tables:
    fields = json.loads(Path(__file__).with_name(_FILES[version]).read_bytes())
    if version == 1:  # All planes and all places have the same steps, and there is one state.
        fields |= {"scales": [fields["scales"]] * 3, "factors": [[1 << FACTOR_BITS]] * 3}
        fields |= {"transitions": [[0, 0]], "codebook": [fields["codebook"]], "light": []}
        fields["prices"] = [[prices] for prices in fields["prices"]]
    return Tables(**{name: np.array(values, np.int32) for name, values in fields.items()})
