"""`iq.compress(quality=…)` beside JPEG, WebP, AVIF and JPEG XL, from real file bytes.

Each format's size at a score is interpolated between its own files of that photo, on a log scale.
A score outside a rival's range is left out of its mean, and counted. With --speed, times instead.
"""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path

import looks
import numpy as np
from common import geomean, parser, photo_paths, print_setup, print_table, read_photo, timed

import imgquant as iq
from imgquant._kernels.threads import thread_count
from imgquant.imagefile.lossy import DECODERS, SETTINGS, encode, round_trip

SCORES = (50, 65, 80)
OWN_QUALITIES = (30, 50, 65, 80, 88)
RIVAL_QUALITIES = {
    "JPEG": (15, 30, 50, 72, 86, 95),
    "WebP": (10, 35, 60, 80, 90, 98),
    "AVIF": (22, 36, 48, 60, 72, 86),
    "JPEG XL": (15, 35, 55, 72, 83, 91),
}
# For --speed: each rival's settings at which typical photos get about those three scores.
TIMED_QUALITIES = {"WebP": (37, 65, 86), "AVIF": (41, 53, 71), "JPEG XL": (44, 66, 84)}

Curve = list[tuple[int, float, float]]  # Each file's bytes, SSIMULACRA 2 and butteraugli.


def scored(image: np.ndarray, size: int, decoded: np.ndarray) -> tuple[int, float, float]:
    return size, looks.ssimulacra2(image, decoded), looks.butteraugli(image, decoded)


def own_curve(image: np.ndarray) -> Curve:
    results = (iq.compress(image, quality=quality) for quality in OWN_QUALITIES)
    return [scored(image, len(result.data), result.image) for result in results]


def rival_curves(path: Path, cache: Path | None) -> dict[str, list[Curve]]:
    """For each format, a curve for each of its settings."""
    stored = cache and cache / f"{path.name}.json"
    if stored and stored.exists():
        return json.loads(stored.read_text())
    image = read_photo(path)
    curves = {
        kind: [
            [scored(image, *round_trip(image, kind, quality=q, **settings)) for q in qualities]
            for settings in SETTINGS[kind][1]
        ]
        for kind, qualities in RIVAL_QUALITIES.items()
    }
    if stored:
        stored.parent.mkdir(parents=True, exist_ok=True)
        stored.write_text(json.dumps(curves))
    return curves


def needed(curves: list[Curve], score: float, by_butteraugli: bool = False) -> float:
    """The fewest bytes at which one of `curves` has this score; NaN if none passes through it."""
    sizes = []
    for curve in curves:
        points = [(size, -np.log(b) if by_butteraugli else s) for size, s, b in curve]
        wanted = -np.log(score) if by_butteraugli else score
        if min(s for _, s in points) <= wanted <= max(s for _, s in points):
            sizes.append(looks.bytes_at(points, wanted, np.nan))
    return min(sizes, default=np.nan)


def mean_ratio(ratios: np.ndarray) -> str:
    known = ratios[np.isfinite(ratios)]
    left_out = f" ({len(known)} of {ratios.size})" if len(known) < ratios.size else ""
    return f"{geomean(known):.3f}{left_out}" if len(known) else "none"


def print_ratios(title: str, labels: list[str], ours: np.ndarray, theirs: dict) -> None:
    """`ours`, and each of `theirs`, are bytes (photos, labels)."""
    rows = [*((label, [i]) for i, label in enumerate(labels)), ("all", slice(None))]
    print_table(
        [title, *(f"× {kind}" for kind in theirs)],
        (
            [label, *(mean_ratio((ours / sizes)[:, at]) for sizes in theirs.values())]
            for label, at in rows
        ),
    )


def report_sizes(paths: list[Path], cache: Path | None, figure_path: Path | None) -> None:
    rivals = [rival_curves(path, cache) for path in paths]
    own = np.array([own_curve(read_photo(path)) for path in paths])
    ours = np.array([[needed([curve], score) for score in SCORES] for curve in own.tolist()])
    theirs = {
        kind: np.array([[needed(curves[kind], score) for score in SCORES] for curves in rivals])
        for kind in RIVAL_QUALITIES
    }
    print_ratios("Bytes at equal SSIMULACRA 2", [f"score {s}" for s in SCORES], ours, theirs)

    sizes, scores, distances = own[:, [OWN_QUALITIES.index(s) for s in SCORES]].transpose(2, 0, 1)
    at_distance = {
        kind: np.array(
            [
                [needed(c[kind], d, True) for d in row]
                for c, row in zip(rivals, distances, strict=True)
            ]
        )
        for kind in RIVAL_QUALITIES
    }
    print_ratios("Bytes at equal butteraugli", [f"quality {s}" for s in SCORES], sizes, at_distance)
    print_table(
        ["Quality", "Least score", "Median", "Greatest", "Photos within 5"],
        (
            [q, *np.percentile(s, (0, 50, 100)).round(1), f"{(abs(s - q) <= 5).sum()} of {len(s)}"]
            for q, s in zip(SCORES, scores.T, strict=True)
        ),
    )
    if figure_path:
        pixels = np.array([[read_photo(path)[..., 0].size] for path in paths])
        rates = {name: 8 * sizes / pixels for name, sizes in {".ivq": ours, **theirs}.items()}
        draw(rates).savefig(figure_path)


def draw(rates: dict[str, np.ndarray]) -> iq.plot.Figure:
    """Rivals are placed by their mean ratio to us, which a photo that they lack cannot shift."""
    figure, axes = iq.plot.figure(size=(6.4, 4.0))
    ours = np.exp(np.nanmean(np.log(rates[".ivq"]), axis=0))
    axes.plot(ours, SCORES, "o-", color="black", label=".ivq")
    for kind, color, marker in zip(RIVAL_QUALITIES, iq.plot.COLORS, "s^vD", strict=False):
        ratios = np.exp(np.nanmean(np.log(rates[kind] / rates[".ivq"]), axis=0))
        axes.plot(ours * ratios, SCORES, marker + "--", color=color, label=kind, markersize=4)
    axes.set(xlabel="Bits per pixel", ylabel="SSIMULACRA 2", xlim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def report_speed(paths: list[Path]) -> None:
    """Each photo at one of the three qualities. Rivals get every core that they can use."""
    threads = {"AVIF": {"numthreads": thread_count()}, "JPEG XL": {"numthreads": thread_count()}}
    for options in ({"quality": 65}, {"size": 20_000}):
        iq.decompress(iq.compress(read_photo(paths[0]), **options).data)
    encoding, decoding = defaultdict(list), defaultdict(list)

    def time_both(name: str, write: partial, read: partial) -> bytes:
        data, seconds = timed(write, 3, 0.2)
        data = getattr(data, "data", data)
        encoding[name].append(seconds)
        decoding[name].append(timed(partial(read, data), 5, 0.2)[1])
        return data

    for number, path in enumerate(paths):
        image, at = read_photo(path), number % len(SCORES)
        ours = partial(iq.compress, image)
        data = time_both(
            ".ivq, to a quality", partial(ours, quality=SCORES[at]), partial(iq.decompress)
        )
        time_both(".ivq, to a size", partial(ours, size=len(data)), partial(iq.decompress))
        for kind, qualities in TIMED_QUALITIES.items():
            # Pillow's AVIF encoder takes all cores by itself.
            settings = SETTINGS[kind][1][0] | (threads[kind] if kind == "JPEG XL" else {})
            write = partial(encode, image, kind, quality=qualities[at], **settings)
            time_both(kind, write, partial(DECODERS[kind], **threads.get(kind, {})))

    def cells(times: dict[str, list[float]], name: str) -> list[str]:
        mean = geomean(times[name])
        return [f"{1000 * mean:,.1f}", f"{mean / geomean(times['WebP']):.2f}"]

    print_table(
        ["", "Encoding, ms", "× WebP", "Decoding, ms", "× WebP"],
        ([name, *cells(encoding, name), *cells(decoding, name)] for name in encoding),
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--speed", action="store_true")
    arguments.add_argument("--cache", type=Path, help="a folder in which to keep rivals' scores")
    arguments.add_argument("--figure", type=Path, help="where to draw the curves")
    options = arguments.parse_args()
    print_setup("pillow", "imagecodecs")
    if options.speed:
        report_speed(photo_paths(options.folder))
    else:
        report_sizes(photo_paths(options.folder), options.cache, options.figure)


if __name__ == "__main__":
    main()
