"""Tune scikit-image's segmentations on the training photos of BSDS500, for `regions.py`.

One setting at a time takes a step along its list, for as long as the merit rises.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
from bsds import human_labels, mean_agreement, merit
from common import parser, photo_paths, read_photo
from skimage import color, filters, graph, segmentation

# What this script finds.
FELZENSZWALB = {"scale": 450, "sigma": 1.2, "min_size": 1600}
SLIC = {"criterion": "color", "n_segments": 400, "compactness": 20, "threshold": 16}

FELZENSZWALB_CHOICES = {
    "scale": [75, 100, 150, 200, 300, 450, 700],
    "sigma": [0.3, 0.5, 0.8, 1.2, 1.8, 2.5],
    "min_size": [400, 800, 1600, 3200, 6400],
}
SLIC_CHOICES = {"n_segments": [50, 100, 200, 400, 800], "compactness": [2.5, 5, 10, 20, 40]}
THRESHOLDS = {"color": [10, 13, 16, 19, 22, 26, 30], "boundary": [2, 2.5, 3, 3.5, 4, 5, 6, 8]}


def felzenszwalb(image: np.ndarray) -> np.ndarray:
    return segmentation.felzenszwalb(image, **FELZENSZWALB)


def slic_merged(image: np.ndarray) -> np.ndarray:
    settings = dict(SLIC)
    return next(slic_levels(image, [settings.pop("threshold")], **settings))


def slic_levels(
    image: np.ndarray, thresholds: Sequence[float], criterion: str, **settings: float
) -> Iterator[np.ndarray]:
    """SLIC's superpixels, merged up to each rising threshold.

    Neighbours merge by the distance of their mean colours, or by the mean gradient on their
    boundary, both in CIELAB.
    """
    labels, lab = segmentation.slic(image, **settings), color.rgb2lab(image)
    gradient = np.sqrt(sum(filters.sobel(filters.gaussian(lab[..., c])) ** 2 for c in range(3)))
    rag = graph.rag_boundary(labels, gradient)
    columns = [np.ones(labels.size), *lab.reshape(-1, 3).T]
    sums = np.column_stack([np.bincount(labels.ravel(), column) for column in columns])

    def join(_: graph.RAG, source: int, target: int) -> None:
        sums[target] += sums[source]

    def by_color(_: graph.RAG, _source: int, one: int, other: int) -> dict:
        gap = sums[one, 1:] / sums[one, 0] - sums[other, 1:] / sums[other, 0]
        return {"weight": np.sqrt(gap @ gap)}

    def by_boundary(rag: graph.RAG, source: int, target: int, other: int) -> dict:
        parts = [rag[node][other] for node in (source, target) if other in rag[node]]
        count = sum(part["count"] for part in parts)
        return {"count": count, "weight": sum(p["count"] * p["weight"] for p in parts) / count}

    weigh = by_color if criterion == "color" else by_boundary
    if criterion == "color":
        for one, other, edge in rag.edges(data=True):
            edge.update(by_color(rag, one, one, other))
    for threshold in thresholds:
        yield graph.merge_hierarchical(labels, rag, threshold, False, True, join, weigh)


def climb(choices: dict[str, list], start: dict, judge: Callable[..., float]) -> dict:
    best, judge = {name: start[name] for name in choices}, cache(judge)
    while True:
        before = best
        for name, values in choices.items():
            at = values.index(best[name])
            steps = [best | {name: value} for value in values[max(at - 1, 0) : at + 2]]
            best = max(steps, key=lambda settings: judge(**settings))
        if best == before:
            return best


def main() -> None:
    paths = photo_paths(parser(__doc__).parse_args().folder)
    photos = [(read_photo(path), human_labels(path)) for path in paths]
    tried: list[tuple[float, dict]] = []

    def record(settings: dict, scores: np.ndarray) -> float:
        print(settings, scores.round(3), f"merit {merit(scores):.4f}", flush=True)
        tried.append((merit(scores), settings))
        return tried[-1][0]

    def judge_felzenszwalb(**settings: float) -> float:
        scores = [mean_agreement(segmentation.felzenszwalb(p, **settings), h) for p, h in photos]
        return record(settings, np.mean(scores, axis=0))

    @cache
    def judge_slic(criterion: str, **settings: float) -> float:
        thresholds = THRESHOLDS[criterion]
        levels = [
            [
                mean_agreement(labels, h)
                for labels in slic_levels(p, thresholds, criterion, **settings)
            ]
            for p, h in photos
        ]
        scores = np.mean(levels, axis=0)
        best = merit(scores).argmax()
        return record(
            {"criterion": criterion, **settings, "threshold": thresholds[best]}, scores[best]
        )

    print("FELZENSZWALB =", climb(FELZENSZWALB_CHOICES, FELZENSZWALB, judge_felzenszwalb))
    tried.clear()
    start = {name: SLIC[name] for name in SLIC_CHOICES}
    criterion = max(THRESHOLDS, key=lambda name: judge_slic(name, **start))
    climb(SLIC_CHOICES, start, lambda **settings: judge_slic(criterion, **settings))
    print("SLIC =", max(tried, key=lambda pair: pair[0])[1])


if __name__ == "__main__":
    main()
