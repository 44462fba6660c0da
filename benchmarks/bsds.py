"""BSDS500's human segmentations, and the three measures of agreement with them."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat


def human_labels(photo: Path) -> list[np.ndarray]:
    """Each person's label map (H, W), from the .mat file beside a photo."""
    people = loadmat(photo.with_suffix(".mat"))["groundTruth"][0]
    return [person["Segmentation"][0, 0] for person in people]


def overlaps(labels: np.ndarray, human: np.ndarray) -> np.ndarray:
    """The number of pixels (labels, human labels) that have each pair of labels."""
    rows, columns = int(labels.max()) + 1, int(human.max()) + 1
    pairs = labels.ravel().astype(np.int64) * columns + human.ravel()
    return np.bincount(pairs, minlength=rows * columns).reshape(rows, columns)


def agreement(table: np.ndarray) -> tuple[float, float, float]:
    """Covering of the human regions, Rand index and variation of information, from `overlaps`."""
    table = table.astype(float)
    ours, theirs, pixels = table.sum(axis=1), table.sum(axis=0), table.sum()
    unions = (ours[:, None] + theirs - table).clip(min=1)
    covering = (table / unions).max(axis=0) @ theirs / pixels
    disagreeing = ours @ ours + theirs @ theirs - 2 * np.square(table).sum()
    variation = 2 * _entropy(table) - _entropy(ours) - _entropy(theirs)
    return covering, 1 - disagreeing / (pixels * (pixels - 1)), variation


def mean_agreement(labels: np.ndarray, humans: list[np.ndarray]) -> np.ndarray:
    return np.mean([agreement(overlaps(labels, human)) for human in humans], axis=0)


def merit(scores: np.ndarray) -> np.ndarray:
    """The one number for which every method is tuned, from the three measures (..., 3)."""
    return scores @ [1, 2, -1 / 6]


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return -shares @ np.log2(shares)
