"""Posters as SVG, beside vtracer on the same flat pictures. Needs rsvg-convert.

python benchmarks/svg.py FOLDER                   # Bytes, and how the files render
python benchmarks/svg.py FOLDER --time PHOTO      # Tracing time, and its growth up to 12 MP
"""

import io
import statistics
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import vtracer
from common import geomean, parser, photo_paths, print_setup, print_table, read_photo, timed
from PIL import Image

import imgquant as iq
from imgquant.labels.smoothing import smooth_labels
from imgquant.labels.specks import absorb_specks
from imgquant.labels.svg import encode_svg

K, SMOOTH, MIN_SIZE = 8, 2, 40
PEER_SETTINGS = {"color_precision": 8, "layer_difference": 1, "path_precision": 1}
MEGAPIXELS = (0.75, 3, 12)


def poster(photo: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Labels, their colours, and those as text."""
    result = iq.segment(photo, K, smooth=SMOOTH, min_size=MIN_SIZE)
    return result.labels, result.palette, result.hex


def flat_file(labels: np.ndarray, palette: np.ndarray) -> bytes:
    """The flat picture as a BMP, the form that vtracer reads soonest."""
    stream = io.BytesIO()
    Image.fromarray(palette[labels - 1]).save(stream, "BMP")
    return stream.getvalue()


def peer_svg(flat: bytes) -> bytes:
    return vtracer.convert_raw_image_to_svg(flat, "bmp", **PEER_SETTINGS).encode()


def rendering(svg: bytes, labels: np.ndarray, palette: np.ndarray) -> tuple[float, int]:
    """The share of pixels drawn nearest to their own colour, and how many are not fully opaque."""
    png = subprocess.run(["rsvg-convert"], input=svg, capture_output=True, check=True).stdout
    drawn = np.array(Image.open(io.BytesIO(png)).convert("RGBA")).astype(np.int32)
    gaps = np.array([np.square(drawn[..., :3] - color).sum(axis=2) for color in palette])
    return float((gaps.argmin(axis=0) + 1 == labels).mean()), int((drawn[..., 3] < 255).sum())


def compare_files(paths: list[Path]) -> None:
    rows = []
    for path in paths:
        labels, palette, colors = poster(read_photo(path))
        files = encode_svg(labels, colors), peer_svg(flat_file(labels, palette))
        rows.append([(len(svg), *rendering(svg, labels, palette)) for svg in files])
    sizes, shares, holes = np.transpose(rows)
    print_table(
        ["Tracer", "Mean kB", "Own colour, mean", "Own colour, worst", "See-through pixels"],
        [
            [name, f"{size.mean() / 1000:.1f}", f"{share.mean():.2%}", f"{share.min():.2%}", int(n)]
            for name, size, share, n in zip(
                ("imgquant", "vtracer"), sizes, shares, holes.sum(axis=1), strict=True
            )
        ],
    )
    ratios = sizes[0] / sizes[1]
    print(f"Bytes: {geomean(ratios):.2f} × vtracer's, and at most {ratios.max():.2f} ×.")
    print(f"At least its share on {(shares[0] >= shares[1]).sum()} of {len(paths)} pictures.")


def compare_times(paths: list[Path], large: Path) -> None:
    times = []
    for path in paths:
        labels, palette, colors = poster(read_photo(path))
        encode_svg(labels, colors)
        ours = timed(partial(encode_svg, labels, colors))[1]
        times.append((ours, timed(partial(peer_svg, flat_file(labels, palette)), 3)[1]))
    ours, theirs = (1000 * statistics.median(column) for column in zip(*times, strict=True))
    speedups = [peer / own for own, peer in times]
    print_table(
        ["imgquant, ms", "vtracer, ms", "Times as fast", "At least"],
        [[f"{ours:.1f}", f"{theirs:.1f}", f"{geomean(speedups):.1f}", f"{min(speedups):.1f}"]],
    )

    # Mirrored copies of one piece have the same detail for each megapixel, at every size.
    piece, rows = read_photo(large)[:750, :1000], []
    for megapixels in MEGAPIXELS:
        height, width = (round(side * (megapixels / 0.75) ** 0.5) for side in (750, 1000))
        more = (0, height - piece.shape[0]), (0, width - piece.shape[1]), (0, 0)
        photo = np.pad(piece, more, "symmetric")
        result = iq.segment(photo, K)
        labels, smoothing = timed(partial(smooth_labels, result.labels, photo, SMOOTH))
        labels, absorbing = timed(partial(absorb_specks, labels, result.palette, MIN_SIZE))
        tracing = timed(partial(encode_svg, labels, result.hex))[1]
        rows.append(
            [megapixels, *(f"{1000 * t / megapixels:.1f}" for t in (smoothing, absorbing, tracing))]
        )
    print_table(["MP", "Smoothing, ms/MP", "Specks, ms/MP", "Tracing, ms/MP"], rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--time", type=Path, metavar="PHOTO", help="a photo to tile up to 12 MP")
    options = arguments.parse_args()
    print_setup("vtracer")
    if options.time:
        compare_times(photo_paths(options.folder), options.time)
    else:
        compare_files(photo_paths(options.folder))


if __name__ == "__main__":
    main()
