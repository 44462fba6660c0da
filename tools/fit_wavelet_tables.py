"""Fit tables for the perceptual wavelet mode to a folder of lossless photos.

Those of version 2 come from 42 images of the CID22 training set. Shipped tables are part of the
file format, so this never replaces a file: new tables need a new version of the format.
"""

import argparse
import json
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from imgquant.cluster.lloyd import Lloyd
from imgquant.cluster.rules import Rules
from imgquant.cluster.tiles import Tiles
from imgquant.codec.wavelet import coefficients, transform
from imgquant.codec.wavelet.encode import PerceptualEncoder
from imgquant.codec.wavelet.layout import MAX_LEVELS, Stripe
from imgquant.codec.wavelet.mode import map_stripes
from imgquant.codec.wavelet.quantize import CLASSES, Quantizer
from imgquant.codec.wavelet.steps import COARSENESSES
from imgquant.codec.wavelet.tables import FACTOR_BITS, Tables
from imgquant.codec.wavelet.targets import step_for_quality
from imgquant.codec.wavelet.trellis import DIGITS, walk
from imgquant.color import to_linear

# The next three were found by a coordinate search on the same photos, for the fewest bytes at equal
# SSIMULACRA 2 and butteraugli. First, the steps of each plane by level, from the finest.
LEVEL_STEPS = (
    (1.22, 0.75, 0.54, 0.39, 0.44, 0.44, 0.44),
    (2.80, 2.00, 1.80, 1.80, 1.45, 1.15, 1.15),
    (2.30, 1.45, 1.05, 0.72, 0.52, 0.52, 0.52),
)
DIAGONAL_STEPS = (1.3, 1.3, 1.15, 1.15, 1.15, 1.15, 1.15)  # The eye sees diagonal detail less well.
OCTAVES_PER_COARSENESS = (0.18, 0.11, 0.11)  # By plane.

WHITE_LIGHT = 62_000  # Of 65,535, which leaves room to overshoot.
GLARE = 0.0038  # The light that black seems to have, as a share of white's.
BIT_PRICE = 0.036  # The squared error, in steps, that one bit is worth.
_ANCHORS = 8
# Means lie nearer to zero than the grid, and fade a texture. Part of the way back looks better.
_TOWARDS_GRID = 0.5
# Prices only approximate the entropy coder. With more rounds the codebook learns to exploit the
# difference, and real files grow.
_ROUNDS = 4
# Ungerboeck's trellis code of eight states. Odd states have their codewords half a step lower.
TRANSITIONS = np.array([[(s >> 1) ^ (5 * (s & 1)) ^ (2 * odd) for odd in (0, 1)] for s in range(8)])
IS_LOWERED = walk(TRANSITIONS)[..., :4] & 1
GRID = np.maximum(DIGITS - IS_LOWERED / 2, 0)  # (states, 256, 4), where the codewords start.


@dataclass
class Example:
    planes: np.ndarray
    stripe: Stripe
    quantizer: Quantizer

    def values(self, tables: Tables, trace: np.ndarray | None = None) -> np.ndarray:
        quantizer = replace(self.quantizer, steps=replace(self.quantizer.steps, tables=tables))
        return quantizer.quantize(self.planes, self.stripe, False, trace)[0]


def load_examples(folder: Path, tables: Tables, rng: np.random.Generator) -> list[Example]:
    """The stripes of each photo, upright and on its side, at qualities from 35 to 90."""
    examples = []
    for path in sorted(folder.glob("*.png")):
        photo = np.array(Image.open(path).convert("RGB"))
        for color in (photo, photo.swapaxes(0, 1)):
            encoder = PerceptualEncoder(color, None, 255)
            encoder.tables = tables
            planes = encoder.coefficients()
            for stripe in map_stripes(lambda _, stripe: stripe, planes.shape):
                quantizer = encoder.quantizer(step_for_quality(rng.uniform(35, 90)))
                examples.append(Example(planes, stripe, quantizer))
    return [examples[i] for i in rng.permutation(len(examples))]


def band_scales() -> np.ndarray:
    """(3, levels, 4): the steps above × 65,536 / the length of the image that a 1 makes."""
    scales = np.zeros((MAX_LEVELS, 4))
    for level, orientation in np.ndindex(scales.shape):
        planes = np.zeros((1, 32 << level, 32 << level), np.int32)
        planes[0, (16 + orientation // 2) << level, 8 + 16 * (orientation % 2)] = 1 << 24
        transform.inverse(planes, level + 1)
        scales[level, orientation] = 2**40 / np.linalg.norm(planes.astype(float))
    scales[:, 3] *= DIAGONAL_STEPS
    return scales * np.array(LEVEL_STEPS)[..., None]


class CodebookRun(Lloyd):
    """Entropy-constrained K-Means: Lloyd's loop, with the codec's own assignment step."""

    def __init__(self, examples: list[Example], tables: Tables) -> None:
        self.examples, self.tables = examples, tables
        blocks = self._trace()[:, :4]
        self.kept = blocks.max(axis=1) > 0.25  # The rest are zeros under any codebook.
        # A few grid points are always members, so that a rare codeword stays near its digits.
        points = Tiles.pack(
            np.vstack([blocks[self.kept], GRID.reshape(-1, 4).repeat(_ANCHORS, axis=0)])
        )
        super().__init__(
            points, tables.codebook.reshape(-1, 4) / 256, Rules(), np.random.default_rng(0)
        )

    def assign(self) -> bool:
        centers = self.centers.reshape(GRID.shape) * (DIGITS > 0)
        codebook = np.rint(256 * (centers + _TOWARDS_GRID * (GRID - centers))).astype(np.int32)
        self.tables = replace(self.tables, codebook=codebook)
        trace = self._trace()
        classes, labels = trace[:, 4:].T.astype(np.int32)
        errors = np.square(trace[:, :4] - codebook.reshape(-1, 4)[labels] / 256).sum()
        shape = CLASSES, *GRID.shape[:2]
        counts = np.bincount(
            classes * len(self.centers) + labels, minlength=np.prod(shape)
        ).reshape(shape)
        prices = BIT_PRICE * code_lengths(counts)
        self.objective = errors + (counts * prices).sum()
        self.tables = replace(self.tables, prices=np.rint(256 * prices).astype(np.int32))
        self.assignment.labels.fill(0)
        self.labels[:] = np.append(labels[self.kept], np.arange(len(self.centers)).repeat(_ANCHORS))
        return self._regroup()[0] > 0

    def _trace(self) -> np.ndarray:
        traces = []
        for example in self.examples:
            bands = example.stripe.bands
            traces.append(np.empty((bands["rows"] @ bands["columns"] // 4, 6), np.float32))
            example.values(self.tables, traces[-1])
        return np.concatenate(traces)


def code_lengths(counts: np.ndarray) -> np.ndarray:
    """Bits (classes, states, 256), with signs. Rare codewords lean on their digits' frequencies."""
    symbols = 4 * IS_LOWERED + DIGITS
    uses = np.einsum("csw,swd->cd", counts, (symbols[..., None] == np.arange(8)).sum(axis=2)) + 1.0
    uses = uses.reshape(CLASSES, 2, 4)
    frequencies = (uses / uses.sum(axis=2, keepdims=True)).reshape(CLASSES, 8)
    smoothed = counts + 200 * frequencies[:, symbols].prod(axis=3) + 0.02
    shares = smoothed / smoothed.sum(axis=2, keepdims=True)
    # A 3 is followed by how far beyond 3 it is, which takes about a bit even when it is not.
    return -np.log2(shares) + (DIGITS > 0).sum(axis=1) + 0.8 * (DIGITS == 3).sum(axis=1)


def coded_size(streams: list, tables: Tables, cells: np.ndarray, rate: int) -> int:
    """The bytes of all the streams, with `cells` carried from each to the next."""
    buffer = np.empty(0, np.uint8)
    return sum(coefficients.write(v, stripe, tables, buffer, cells, rate) for v, stripe in streams)


def fit_priors(streams: list, tables: Tables) -> Tables:
    cells = coefficients.first_cells(tables)
    for rate in (40, 16, 6, 2):
        coded_size(streams, tables, cells, rate)
    return replace(tables, priors=np.rint(cells / 2**coefficients.CELL_BITS).astype(np.int32))


def fit_weights(streams: list, tables: Tables) -> Tables:
    """A coordinate search. Chroma channels share their steps, and so do mirrored orientations."""
    mirror = [1, 0, 2, 3, 5, 4, *range(6, coefficients.FEATURES)]

    def size(weights: np.ndarray) -> int:
        return coded_size(
            streams,
            replace(tables, weights=weights),
            coefficients.first_cells(tables),
            coefficients.RATE,
        )

    weights, lowest = tables.weights, size(tables.weights)
    for channels in ([0], [1, 2]):
        for orientation in (1, 3):
            for feature in range(coefficients.FEATURES if channels != [0] else 10):
                for factor in (1.5, 0.67):
                    trial = weights.copy()
                    trial[channels, orientation, feature] = np.rint(
                        weights[channels, orientation, feature] * factor
                    )
                    trial[:, 2] = trial[:, 1, mirror]
                    if (found := size(trial)) < lowest:
                        weights, lowest = trial, found
                        break
    print(f"weights: {lowest} bytes")
    return replace(tables, weights=weights)


def first_tables() -> Tables:
    """A plain grid of codewords, and weights that fall with distance."""
    weights = np.tile([8, 8, 3, 3, 3, 3, 3, 3, 3, 2, 5, 3], (3, 4, 1))
    weights[:, 1, [0, 1, 4, 5]], weights[:, 2, [0, 1, 4, 5]] = (6, 12, 2, 5), (12, 6, 5, 2)
    prices = np.tile(np.rint(256 * BIT_PRICE * 2 * DIGITS.sum(axis=1)), (CLASSES, len(GRID), 1))
    factors = 2 ** (FACTOR_BITS + np.outer(OCTAVES_PER_COARSENESS, range(COARSENESSES)))
    light = WHITE_LIGHT * (to_linear(np.arange(256) / 255) + GLARE) / (1 + GLARE)
    priors = np.zeros(coefficients.CELLS)
    arrays = band_scales(), factors, TRANSITIONS, 256 * GRID, weights, priors, prices, light
    return Tables(*(np.rint(array).astype(np.int32) for array in arrays))


def fit(examples: list[Example], tables: Tables) -> Tables:
    run = CodebookRun(examples[:64], tables)
    for _ in islice(run.steps(tol=0), 2 * _ROUNDS):
        pass
    tables = run.tables
    print(f"codebook: objective {run.objective:.0f}")
    streams = [(e.values(tables), e.stripe) for e in examples]
    for _ in range(3):
        tables = fit_weights(streams[:32], fit_priors(streams, tables))
    return fit_priors(streams, tables)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path)
    arguments.add_argument("output", type=Path, help="a .json file that does not exist yet")
    options = arguments.parse_args()
    if options.output.exists():
        arguments.error(f"{options.output} exists, and stored images may need it")
    tables = first_tables()
    tables = fit(load_examples(options.folder, tables, np.random.default_rng(0)), tables)
    lines = (
        f'"{name}":{json.dumps(table.tolist(), separators=(",", ":"))}'
        for name, table in vars(tables).items()
    )
    options.output.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
