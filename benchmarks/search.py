"""Search quality and speed, on a folder whose groups.csv says which photos show the same thing.

Choose the measures with flags; with none, all but --tuning and --large run.
"""

import csv
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import search_large
from common import parser, print_setup, print_table, read_photo
from PIL import Image
from scipy import sparse
from search_edits import STAMPS, another_view, edited, stamped

import imgquant as iq
from imgquant._kernels.threads import thread_count
from imgquant.retrieval.features import root_sift
from imgquant.retrieval.inverted import InvertedFile
from imgquant.retrieval.ranking import CHECKED, WORD_CHOICES, rank
from imgquant.retrieval.records import encode

BASELINE_WORDS = 1_000
LARGE_WORDS = 16_000
EDITED = 100
STAMPED_SET = 40


def once(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def on_all_cores(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, items))


def average_precisions(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(n,) for each photo as a query of all the others. Ties go against us."""
    precisions = []
    for query, row in enumerate(scores):
        others = np.arange(len(groups)) != query
        relevant = (groups == groups[query])[others]
        places = np.flatnonzero(relevant[np.lexsort((relevant, -row[others]))]) + 1
        precisions.append(np.mean(np.arange(1, len(places) + 1) / places))
    return np.array(precisions)


def plain_scores(features: Sequence[iq.Features], vocabulary: iq.Vocabulary) -> np.ndarray:
    """(n, n) cosines between tf-idf histograms."""
    counts = np.array([vocabulary.histogram(photo) for photo in features])
    weighted = counts * np.log(len(counts) / (counts > 0).sum(axis=0).clip(1))
    rows = sparse.csr_array(weighted / np.linalg.norm(weighted, axis=1, keepdims=True).clip(1e-9))
    return (rows @ rows.T).toarray()


def full_scores(
    features: Sequence[iq.Features], vocabulary: iq.Vocabulary, check: int = CHECKED
) -> np.ndarray:
    """(n, n) the scores that an index with this vocabulary would give."""
    records = [encode(photo, vocabulary)[0] for photo in features]
    inverted = InvertedFile(lambda: records, len(vocabulary))
    return np.array([rank(photo, vocabulary, inverted, check)[0] for photo in features])


class Collection:
    def __init__(self, folder: Path, scratch: Path) -> None:
        with (folder / "groups.csv").open(newline="") as stream:
            rows = list(csv.DictReader(stream))
        self.folder, self.index_path = folder.resolve(), scratch / "photos.index"
        self.paths = [self.folder / row["file"] for row in rows]
        self.groups = np.array([row["group"] for row in rows])
        self.subfolders = np.array([Path(row["file"]).parts[0] for row in rows])

    @cached_property
    def described(self) -> tuple[list[iq.Features], float]:
        """Plain SIFT, and the seconds that decoding and SIFT took."""
        return once(partial(on_all_cores, partial(iq.describe, root=False), self.paths))

    @cached_property
    def features(self) -> list[iq.Features]:
        return [
            iq.Features(**vars(photo) | {"descriptors": root_sift(photo.descriptors)})
            for photo in self.described[0]
        ]

    @cached_property
    def indexed(self) -> tuple[iq.Index, float]:
        _, seconds = once(partial(iq.index_folder, self.folder, self.index_path))
        return iq.open_index(self.index_path), seconds

    def searched(self, check: int) -> tuple[np.ndarray, np.ndarray]:
        """The scores (n, n) from the index file, and which matches it confirmed (n, n)."""
        index, columns = self.indexed[0], {path: n for n, path in enumerate(self.paths)}
        scores, inliers = np.zeros((2, len(columns), len(columns)))
        for row, photo in enumerate(self.features):
            for match in index.search(photo, len(index), check):
                place = row, columns[match.path]
                scores[place], inliers[place] = match.score, match.inliers
        np.fill_diagonal(inliers, 0)
        return scores, inliers > 0


def quality(photos: Collection) -> None:
    plain, vocabulary = photos.described[0], photos.indexed[0].vocabulary
    scores, confirmed = photos.searched(CHECKED)
    methods = {
        f"SIFT, {BASELINE_WORDS:,} words, tf-idf": plain_scores(
            plain, iq.train_vocabulary(plain, BASELINE_WORDS)
        ),
        f"RootSIFT, {len(vocabulary):,} words, tf-idf": plain_scores(photos.features, vocabulary),
        "+ signatures, burstiness, several words a keypoint": photos.searched(0)[0],
        "+ geometric check (the default)": scores,
    }
    parts = {"All": slice(None)} | {
        name: photos.subfolders == name for name in sorted(set(photos.subfolders))
    }
    precisions = {name: average_precisions(s, photos.groups) for name, s in methods.items()}
    print_table(
        ["mAP", *parts],
        (
            [name, *(f"{row[p].mean():.3f}" for p in parts.values())]
            for name, row in precisions.items()
        ),
    )
    right = (photos.groups == photos.groups[:, None])[confirmed]
    print(f"Of {len(right):,} matches with points that line up, {right.mean():.1%} are right.\n")


def edits(photos: Collection) -> None:
    index = photos.indexed[0]

    def finds_itself(number: int) -> bool:
        original = Image.fromarray(read_photo(photos.paths[number]))
        matches = index.search(edited(original, np.random.default_rng(number)), top=1)
        return bool(matches) and matches[0].path == photos.paths[number]

    chosen = np.random.default_rng(0).permutation(len(photos.paths))[:EDITED]
    found = sum(on_all_cores(finds_itself, chosen))
    print(f"Edited copies that find their original first: {found} of {len(chosen)}\n")


def overlays(photos: Collection) -> None:
    """The first 40 photos, of which one in each group of four is stamped."""
    images = [Image.fromarray(read_photo(path)) for path in photos.paths[:STAMPED_SET]]
    same, rows = photos.groups[:STAMPED_SET] == photos.groups[:STAMPED_SET, None], []
    for kind in (None, *STAMPS):
        rng, features = np.random.default_rng(0), photos.features[:STAMPED_SET]
        if kind:
            features[::4] = on_all_cores(iq.describe, [stamped(i, kind, rng) for i in images[::4]])
        vocabulary = iq.train_vocabulary(features)
        records = [encode(photo, vocabulary)[0] for photo in features]
        inverted = InvertedFile(partial(list, records), len(vocabulary))
        scores, inliers = np.stack([rank(photo, vocabulary, inverted) for photo in features], 1)
        np.fill_diagonal(scores, -1)
        top = np.take_along_axis(same, np.argsort(-scores)[:, :3], 1)[::4]
        rows.append(
            [kind or "none", str(np.count_nonzero(inliers * ~same)), f"{top.sum()} of {top.size}"]
        )
    print_table(["Stamp", "Wrong matches that line up", "True views in the top three"], rows)


class ExactSearch:
    """Stands in for a tree: faiss compares each descriptor with every word, once."""

    def __init__(self, centers: np.ndarray) -> None:
        import faiss

        self._flat, self._known = faiss.IndexFlatL2(centers.shape[1]), {}
        self._flat.add(centers)

    def nearest(self, points: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        if id(points) not in self._known:
            self._known[id(points)] = self._flat.search(points.astype(np.float32), WORD_CHOICES)
        costs, labels = self._known[id(points)]
        return labels[:, :count], costs[:, :count].clip(0)


def training(photos: Collection, rounds: int) -> None:
    import faiss

    features = photos.features
    # The seed alone moves mAP by more than the method does, so several are shown.
    runs = [once(partial(iq.train_vocabulary, features, LARGE_WORDS, seed)) for seed in range(5)]
    tree, ours = runs[0]
    points = np.concatenate([photo.descriptors for photo in features]).astype(np.float32)
    model = faiss.Kmeans(points.shape[1], LARGE_WORDS, niter=rounds, min_points_per_centroid=1)
    _, theirs = once(partial(model.train, points))
    flat = iq.Vocabulary(model.centroids, tree.branches, tree.branch_sizes, tree.projection)
    vars(flat)["tree"] = ExactSearch(model.centroids)
    rows = [(f"imgquant, seed {seed}", took, words) for seed, (words, took) in enumerate(runs)]
    rows.append((f"faiss, flat, {rounds} rounds", theirs, flat))
    print_table(
        [
            f"{LARGE_WORDS:,} words from {len(points):,} descriptors",
            "Time",
            "mAP",
            "mAP, tf-idf only",
        ],
        (
            [name, f"{seconds:.1f} s"]
            + [
                f"{average_precisions(score(features, words), photos.groups).mean():.4f}"
                for score in (full_scores, plain_scores)
            ]
            for name, seconds, words in rows
        ),
    )
    print(f"Training is {theirs / ours:.1f} × as fast\n")


def indexing(photos: Collection) -> None:
    alone, whole = photos.described[1], photos.indexed[1]
    size = photos.index_path.stat().st_size / 1e6
    print(f"Indexing: {whole:.1f} s, {whole / alone:.2f} × decoding and SIFT alone ({alone:.1f} s)")
    print(f"Index file: {size:.1f} MB\n")


def tuning(folders: Sequence[Path]) -> None:
    """Some photos with four made-up views of each, pasted on quarters of the other photos."""
    paths = [
        path for f in folders for path in sorted(f.iterdir()) if path.suffix in (".png", ".jpg")
    ]
    rng = np.random.default_rng(0)
    images = [Image.fromarray(read_photo(paths[n])) for n in rng.permutation(len(paths))]
    subjects, quarters = images[: len(images) * 3 // 8], []
    for image in images[len(subjects) :]:
        width, height = image.width // 2, image.height // 2
        boxes = [(x, y, x + width, y + height) for x in (0, width) for y in (0, height)]
        quarters += [image.crop(box).resize((400, 320)) for box in boxes]
    backdrops = (quarters[n] for n in rng.permutation(len(quarters)))
    views = [
        another_view(subject, next(backdrops), rng) if n else subject
        for subject in subjects
        for n in range(5)
    ]
    features = on_all_cores(iq.describe, views)
    scores = full_scores(features, iq.train_vocabulary(features))
    print(f"Tuning mAP: {average_precisions(scores, np.arange(len(views)) // 5).mean():.3f}\n")


def main() -> None:
    options = parser(__doc__)
    add = options.add_argument
    add("--quality", action="store_true", help="mAP, beside plain words")
    add("--edits", action="store_true", help="edited copies in search of their originals")
    add("--overlays", action="store_true", help="photos that share a watermark or a caption")
    add("--training", action="store_true", help="a large vocabulary, beside flat faiss")
    add("--rounds", type=int, default=10, help="for faiss, whose own default of 25 is slower")
    add("--indexing", action="store_true", help="a whole run, beside decoding and SIFT alone")
    add("--large", type=Path, metavar="KEEP", help="queries over crops, kept in this folder")
    add("--crops", type=int, default=10_000)
    add("--tuning", type=Path, nargs="+", metavar="FOLDER", help="mAP on made-up views of these")
    chosen = options.parse_args()
    flags = ("quality", "edits", "overlays", "training", "indexing", "large", "tuning")
    everything = not any(getattr(chosen, flag) for flag in flags)
    print_setup("opencv-python-headless", "faiss-cpu")
    with tempfile.TemporaryDirectory() as scratch:
        photos = Collection(chosen.folder, Path(scratch))
        warm_up = [iq.describe(photos.paths[0])]  # Compiling is not timed.
        full_scores(warm_up, iq.train_vocabulary(warm_up, 300))
        if chosen.indexing or everything:
            indexing(photos)
        if chosen.quality or everything:
            quality(photos)
        if chosen.edits or everything:
            edits(photos)
        if chosen.overlays or everything:
            overlays(photos)
        if chosen.training or everything:
            training(photos, chosen.rounds)
        if chosen.large:
            search_large.run(photos.paths, chosen.large, chosen.crops)
        if chosen.tuning:
            tuning(chosen.tuning)


if __name__ == "__main__":
    main()
