"""`iq.compress(psnr=…)` beside JPEG, WebP, JPEG 2000 and AVIF, from real file bytes.

Each rival's size at our PSNR is interpolated between its own files, on a log scale. A PSNR that a
rival cannot reach, or cannot go down to, is left out of its mean. With --speed, times instead.
"""

import io
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from common import geomean, parser, photo_paths, print_setup, print_table, psnr, read_photo, timed
from PIL import Image
from skimage.metrics import structural_similarity

import imgquant as iq
from imgquant.imagefile.lossy import SETTINGS, round_trip

TARGETS = (30, 33, 36, 39, 42)
MODES = {"grey": "L", "colour": "RGB"}
QUALITIES = (1, 8, 20, 35, 55, 72, 83, 90, 95, 98, 100)


def rival_ladders(is_colour: bool) -> dict[str, list[list[dict]]]:
    """For each format, one or more series of settings of rising quality."""
    ladders = {
        kind: [[{"quality": q, **settings} for q in QUALITIES] for settings in SETTINGS[kind][1]]
        for kind in ("JPEG", "WebP")
    }
    jpeg2000 = {"irreversible": True, "mct": int(is_colour), "quality_mode": "dB"}
    ladders["JPEG2000"] = [[{"quality_layers": [db], **jpeg2000} for db in range(28, 49, 3)]]
    avif = {"subsampling": "4:4:4", "advanced": {"tune": "psnr"}}
    ladders["AVIF"] = [[{"quality": q, **avif} for q in (5, 25, 40, 55, 70, 82, 92)]]
    return ladders


def ssim(original: np.ndarray, decoded: np.ndarray) -> float:
    pair = (np.atleast_3d(image).astype(np.float32) for image in (original, decoded))
    return float(structural_similarity(*pair, data_range=255, channel_axis=2))


def interpolate(at: float, xs: list[float], ys: list[float]) -> float:
    order = np.argsort(xs)
    return float(np.interp(at, np.take(xs, order), np.take(ys, order), np.nan, np.nan))


def compare_sizes(image: np.ndarray) -> dict[str, list[float]]:
    """At each target: our bpp and PSNR, our bytes over each rival's, and SSIM at our size."""
    ours = [iq.compress(image, psnr=target) for target in TARGETS]
    found = {"bpp": [r.bpp for r in ours], "psnr": [psnr(image, r.image) for r in ours]}
    found["ssim"] = [ssim(image, r.image) for r in ours]
    own_sizes = np.log([len(r.data) for r in ours])
    for kind, ladders in rival_ladders(image.ndim == 3).items():
        needs, scores = [], []
        for ladder in ladders:
            files = [round_trip(np.atleast_3d(image), kind, **settings) for settings in ladder]
            sizes, qualities = np.log([n for n, _ in files]), [psnr(image, d) for _, d in files]
            needs.append([interpolate(at, qualities, sizes) for at in found["psnr"]])
            if kind == "JPEG":
                similarities = [ssim(image, decoded) for _, decoded in files]
                scores.append([interpolate(at, sizes, similarities) for at in own_sizes])
        found[kind] = np.exp(own_sizes - np.fmin.reduce(needs)).tolist()
        if scores:
            found["jpeg_ssim"] = np.fmax.reduce(scores).tolist()
    return found


def report_sizes(paths: list[Path]) -> None:
    rivals = list(rival_ladders(True))
    for name, mode in MODES.items():
        results = [compare_sizes(read_photo(path, mode)) for path in paths]
        found = {key: np.array([r[key] for r in results]) for key in results[0]}
        rows = [(f"{db} dB", [i]) for i, db in enumerate(TARGETS)] + [("all", slice(None))]
        print_table(
            [name, "bpp", *(f"× {kind}" for kind in rivals)],
            (
                [label]
                + [
                    f"{np.exp(np.nanmean(np.log(found[key][:, at]))):.3f}"
                    for key in ("bpp", *rivals)
                ]
                for label, at in rows
            ),
        )
        both = ~np.isnan(found["jpeg_ssim"])
        own, theirs = found["ssim"][both], found["jpeg_ssim"][both]
        print(f"SSIM at equal bytes: {fmean(own):.4f}, JPEG {fmean(theirs):.4f}", end="; ")
        print(f"ours is higher in {(own > theirs).sum()} of {both.sum()}")
        over = found["psnr"] - TARGETS
        print(f"PSNR over its target: {over.min():.3f} to {over.max():.3f} dB")
        print(
            "Points compared:", {kind: int(np.isfinite(found[kind]).sum()) for kind in rivals}, "\n"
        )


def report_speed(paths: list[Path]) -> None:
    """WebP is timed at one quality, with no search; our target is the PSNR that it reached."""

    def save_webp(image: np.ndarray, quality: int) -> bytes:
        Image.fromarray(image).save(stream := io.BytesIO(), "WebP", quality=quality, method=6)
        return stream.getvalue()

    def load_webp(data: bytes) -> np.ndarray:
        return np.asarray(Image.open(io.BytesIO(data)))

    rows = []
    for name, mode in MODES.items():
        iq.decompress(iq.compress(read_photo(paths[0], mode)[:600, :600], psnr=36).data)
        seconds = defaultdict(list)
        for number, path in enumerate(paths):
            image, quality = read_photo(path, mode), (30, 60, 85)[number % 3]
            webp, took = timed(partial(save_webp, image, quality), 3, 0.3)
            seconds["WebP encode"].append(took)
            decoded, took = timed(partial(load_webp, webp))
            seconds["WebP decode"].append(took)
            target = psnr(image, np.array(Image.fromarray(decoded).convert(mode)))
            ours, took = timed(partial(iq.compress, image, psnr=target), 3, 0.3)
            seconds["encode to a PSNR"].append(took)
            seconds["decode"].append(timed(partial(iq.decompress, ours.data))[1])
        rows.append([name, *(f"{1000 * geomean(times):,.1f} ms" for times in seconds.values())])
    print_table(["", *seconds], rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--speed", action="store_true")
    options = arguments.parse_args()
    print_setup("pillow")
    Image.init()
    if options.speed:
        report_speed(photo_paths(options.folder))
    else:
        report_sizes(photo_paths(options.folder))


if __name__ == "__main__":
    main()
