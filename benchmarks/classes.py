"""`learn` and `classify` beside a random forest on scikit-image's multiscale features.

The folder holds `field/` and `membranes/`, each with `train/` and `test/`, and `scenes/`.
NAME.examples.png marks a photo, and NAME.truth.png scores it. The forest has 100 trees, learns
from every marked pixel, and uses all the cores, as its features do.
"""

import statistics
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import parser, print_setup, print_table, read_photo, timed
from PIL import Image, ImageDraw
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

from imgquant.classes.classify import classify, preview_labels
from imgquant.classes.learn import learn
from imgquant.color import to_linear
from imgquant.imagefile.read import as_picture, read_image

Pairs = list[tuple[np.ndarray, np.ndarray]]
Labeller = Callable[[np.ndarray], np.ndarray]

SETS = "field", "membranes", "scenes"
LIGHTS = {
    "Exposure +20%": (1.2, 1.2, 1.2),
    "Exposure −20%": (0.8, 0.8, 0.8),
    "Red +8%, blue −8%": (1.08, 1, 0.92),
    "Red −8%, blue +8%": (0.92, 1, 1.08),
    "Green +8%": (1, 1.08, 1),
    "Green −8%": (1, 0.92, 1),
}
# Strokes on PlantCV's rust.jpg, as x and y of each end: paper, leaf and rust. Model-labelled.
RUST_STROKES = {
    1: [(70, 20, 200, 60), (90, 250, 190, 180), (217, 60, 217, 130), (5, 60, 5, 150)],
    2: [(35, 60, 38, 200), (25, 215, 30, 260), (245, 65, 250, 110), (228, 20, 255, 40),
        (250, 175, 240, 250), (224, 140, 226, 170)],
    3: [(33, 32, 33, 40), (45, 188, 45, 202), (19, 27, 19, 36), (235, 148, 235, 153),
        (250, 20, 250, 25)],
}  # fmt: skip


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=("scores", "times"), help="one table")
    arguments.add_argument("--large", type=Path, help="a photo, to be made 12 MP")
    arguments.add_argument("--rust", type=Path, help="PlantCV's rust.jpg, for changes of light")
    given = arguments.parse_args()
    print_setup("scikit-learn", "scikit-image")
    sets = {name: tasks(given.folder / name) for name in SETS}
    if given.only != "times":
        print_scores(sets)
        if given.rust:
            print_light(read_photo(given.rust))
    if given.only != "scores":
        print_times(sets)
        if given.large:
            print_large(given.large)


def tasks(folder: Path) -> list[tuple[Pairs, Pairs]]:
    """For each task, the photos with their examples, and the photos with their truth."""
    if (folder / "train").is_dir():
        return [(pairs(folder / "train", "examples"), pairs(folder / "test", "truth"))]
    both = zip(pairs(folder, "examples"), pairs(folder, "truth"), strict=True)
    return [([train], [test]) for train, test in both]


def pairs(folder: Path, kind: str) -> Pairs:
    found = []
    for labels in sorted(folder.glob(f"*.{kind}.png")):
        (photo,) = folder.glob(labels.name.partition(".")[0] + ".[jp][pn]g")
        found.append((read_image(photo), read_image(labels)))
    return found


def ours(train: Pairs) -> Labeller:
    classes = learn(*zip(*train, strict=True))
    return lambda image: classify(image, classes).labels


def forest(train: Pairs) -> Labeller:
    def features(image: np.ndarray) -> np.ndarray:
        axis = -1 if image.ndim == 3 else None
        return multiscale_basic_features(image, sigma_min=1, sigma_max=16, channel_axis=axis)

    trees = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(
        np.vstack([features(image)[marks > 0] for image, marks in train]),
        np.concatenate([marks[marks > 0] for _, marks in train]),
    )

    def label(image: np.ndarray) -> np.ndarray:
        values = features(image)
        return trees.predict(values.reshape(-1, values.shape[2])).reshape(values.shape[:2])

    return label


def mean_iou(label: Labeller, test: Pairs) -> float:
    """Over the classes, of all the scored pixels of a task's photos together."""
    found = np.concatenate([label(image)[truth > 0] for image, truth in test])
    true = np.concatenate([truth[truth > 0] for _, truth in test])
    return statistics.mean(
        float(((found == c) & (true == c)).sum() / ((found == c) | (true == c)).sum())
        for c in np.unique(true)
    )


def print_scores(sets: dict[str, list[tuple[Pairs, Pairs]]]) -> None:
    rows = []
    for name, method in ("imgquant", ours), ("Random forest", forest):
        scores = [
            statistics.mean(mean_iou(method(train), test) for train, test in set_tasks)
            for set_tasks in sets.values()
        ]
        rows.append([name, *(f"{score:.3f}" for score in (*scores, statistics.mean(scores)))])
    print_table(["Mean IoU", *sets, "Average"], rows)


def print_times(sets: dict[str, list[tuple[Pairs, Pairs]]]) -> None:
    """Medians over every fourth scene, and the one task of the others."""
    rows = []
    for name, set_tasks in sets.items():
        times = []
        for train, test in set_tasks[::4]:
            mine, theirs, image = ours(train), forest(train), test[0][0]
            mine(image)
            work = partial(ours, train[:1]), partial(mine, image), partial(theirs, image)
            times.append([timed(job)[1] for job in work])
        learning, labelling, rival = np.median(times, axis=0)
        milliseconds = (
            f"{1000 * t:,.0f} ms" for t in (learning, max(t[0] for t in times), labelling, rival)
        )
        rows.append([name, *milliseconds, f"{rival / labelling:.0f}×"])
    header = "Learning one photo", "Slowest learning", "Labelling", "Forest's labelling", "Ratio"
    print_table(["Set", *header], rows)


def print_large(path: Path) -> None:
    """Three classes, by thirds of brightness, along ten strokes right across the photo."""
    photo = Image.fromarray(read_photo(path)).resize((4000, 3000))
    image, grey = np.array(photo), np.array(photo.convert("L"))
    thirds = 1 + np.digitize(grey, np.quantile(grey[::20, ::20], [1 / 3, 2 / 3])).astype(np.uint8)
    marks = thirds * (np.arange(3000) % 300 < 8)[:, None]
    classes, picture = learn([image], [marks]), as_picture(image)
    preview_labels(picture, classes, 4)
    tracemalloc.start()
    classify(image, classes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # All of the forest's features would take gigabytes, so it labels a twelfth of the photo.
    part = image[:1000, :1000], marks[:1000, :1000]
    work = {
        "Learning": partial(learn, [image], [marks]),
        "Preview of every fourth pixel": partial(preview_labels, picture, classes, 4),
        "Labelling": partial(classify, image, classes),
        "Forest's labelling of 1 MP of it": partial(forest([part]), part[0]),
    }
    rows = [[name, f"{timed(job, budget=3)[1]:.2f} s"] for name, job in work.items()]
    print_table(["12 MP", "Cost"], [*rows, ["Labelling's peak of arrays", f"{peak / 1e6:.0f} MB"]])


def rust_examples(size: tuple[int, int]) -> np.ndarray:
    layer = Image.new("L", size)
    for number, strokes in RUST_STROKES.items():
        for stroke in strokes:
            ImageDraw.Draw(layer).line(stroke, number, width=3)
    return np.array(layer)


def relit(image: np.ndarray, gains: tuple[float, ...], is_linear: bool) -> np.ndarray:
    """With its stored values, or the light that they stand for, multiplied by `gains`."""
    if not is_linear:
        return np.rint(image * np.array(gains)).clip(0, 255).astype(np.uint8)
    levels = to_linear(np.arange(256) / 255)
    return np.rint(np.interp(levels[image] * gains, levels, np.arange(256))).astype(np.uint8)


def print_light(image: np.ndarray) -> None:
    classes = learn([image], [rust_examples(image.shape[1::-1])], background=1)
    rows = []
    for name, gains in {"As taken": (1, 1, 1), **LIGHTS}.items():
        shares = [
            classify(relit(image, gains, is_linear), classes, fixed_light=fixed).shares[2]
            for is_linear, fixed in ((False, False), (True, False), (False, True))
        ]
        rows.append([name, *(f"{share:.1%}" for share in shares)])
    header = "Stored values changed", "Linear light changed", "Stored values, `fixed_light`"
    print_table(["Rust's share of the leaf", *header], rows)


if __name__ == "__main__":
    main()
