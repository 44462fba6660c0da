"""The fitted tables of the wavelet mode, which tools/fit_wavelet_tables.py makes.

All but `prices` are part of the file format: with other values, stored files would not decode.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from imgquant._types import Array

PATH = Path(__file__).with_name("tables.json")


@dataclass(frozen=True)
class Tables:
    """int32 arrays.

    Attributes:
        scales: (levels, 4) each band's step, out of 65,536, for errors of equal size in the image.
        codebook: (256, 4) the magnitudes of a 2×2 block, in 256ths of a step.
        weights: (3, 4, features) by channel and orientation: how much each neighbour foretells.
        priors: (cells,) the log-odds, in 256ths, with which the entropy coder starts.
        prices: (classes, 256) what each codeword costs in each class of surroundings, as a squared
            error in 256ths of a squared step.
    """

    scales: Array
    codebook: Array
    weights: Array
    priors: Array
    prices: Array


@cache
def shipped() -> Tables:
    fields = json.loads(PATH.read_bytes())
    return Tables(**{name: np.array(values, np.int32) for name, values in fields.items()})
