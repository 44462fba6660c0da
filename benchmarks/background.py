"""How well, and how quickly, `background="auto"` finds specimens that lie on paper.

Give it a folder of cut-outs: PNG files with alpha. Each is laid on several sheets, and what is kept
is compared with its alpha. The peers are given their best side: their holes are filled, and so
that no speck counts against them, only their largest object is scored.
"""

import io
from functools import partial

import numpy as np
from common import parser, photo_paths, print_setup, print_table, read_photo, timed
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu

from imgquant.labels.background import find_ground

MARGIN = 40
# The paper's colour, the share of light lost across it, noise in levels, a shadow's depth, JPEG.
SHEETS = {
    "White, shaded, noisy": ((240, 238, 232), 0.25, 3, 0, None),
    "Cream, deeply shaded, very noisy": ((238, 230, 212), 0.45, 7, 0, None),
    "White, with a soft shadow": ((240, 238, 232), 0.25, 3, 0.35, None),
    "White, with a soft shadow, as JPEG": ((240, 238, 232), 0.25, 3, 0.35, 80),
    "Grey card": ((150, 150, 152), 0.25, 3, 0.2, None),
}


def on_paper(cutout: np.ndarray, sheet: tuple, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The photo (H, W, 3) of a `cutout` on a sheet, and where that is more than half opaque."""
    paper, falloff, noise, shadow, quality = sheet
    cutout = np.pad(cutout, ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)))
    alpha = cutout[..., 3:] / 255
    y, x = np.meshgrid(*(np.linspace(0, 1, side) for side in alpha.shape[:2]), indexing="ij")
    light = 1 - falloff * (0.5 * x + 0.2 * y + 0.6 * ((y - 0.5) ** 2 + (x - 0.5) ** 2))
    light *= 1 - shadow * ndimage.gaussian_filter(np.roll(alpha[..., 0], (6, 8), (0, 1)), 5)
    photo = alpha * cutout[..., :3] + (1 - alpha) * light[..., None] * paper
    photo = rng.normal(photo, noise).round().clip(0, 255).astype(np.uint8)
    if quality:
        Image.fromarray(photo).save(stream := io.BytesIO(), "JPEG", quality=quality)
        photo = np.array(Image.open(stream))
    return photo, alpha[..., 0] > 0.5


def ours(photo: np.ndarray) -> np.ndarray:
    ground = find_ground(photo)
    return np.ones(photo.shape[:2], bool) if ground is None else ~ground


def otsu(photo: np.ndarray) -> np.ndarray:
    """Otsu's threshold on the distance from the border's median colour."""
    border = np.concatenate([photo[0], photo[-1], photo[:, 0], photo[:, -1]])
    distance = np.linalg.norm(photo - np.median(border, axis=0).astype(np.float32), axis=2)
    return _largest(distance > threshold_otsu(distance))


def grabcut(photo: np.ndarray) -> np.ndarray:
    """OpenCV's GrabCut, told that the outer pixels are ground."""
    import cv2

    marks, (height, width) = np.zeros(photo.shape[:2], np.uint8), photo.shape[:2]
    box = MARGIN // 2, MARGIN // 2, width - MARGIN, height - MARGIN
    cv2.grabCut(photo, marks, box, None, None, 3, cv2.GC_INIT_WITH_RECT)
    return _largest(marks % 2 == 1)


def _largest(mask: np.ndarray) -> np.ndarray:
    objects = ndimage.label(ndimage.binary_fill_holes(mask), np.ones((3, 3)))[0]
    return objects == 1 + np.bincount(objects.ravel(), minlength=2)[1:].argmax()


METHODS = {"imgquant": ours, "Otsu": otsu, "GrabCut": grabcut}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--time", action="store_true", help="also time a 12 MP photo")
    options = arguments.parse_args()
    print_setup("scikit-image")
    cutouts = [read_photo(path, "RGBA") for path in photo_paths(options.folder)]
    rng, rows = np.random.default_rng(0), []
    for name, sheet in SHEETS.items():
        cases = [on_paper(cutout, sheet, rng) for cutout in cutouts]
        rows.append([name])
        for method in METHODS.values():
            found = [(method(photo), truth) for photo, truth in cases]
            scores = [(mask & truth).sum() / (mask | truth).sum() for mask, truth in found]
            rows[-1] += [f"{np.mean(scores):.3f}", f"{min(scores):.3f}"]
    kinds = "mean IoU", "lowest IoU"
    print_table(["Paper", *(f"{name}, {kind}" for name in METHODS for kind in kinds)], rows)

    if options.time:
        small = on_paper(cutouts[0], SHEETS["White, with a soft shadow"], rng)[0]
        large = np.array(Image.fromarray(small).resize((3000, 4000), Image.Resampling.BICUBIC))
        large = rng.normal(large, 3).round().clip(0, 255).astype(np.uint8)
        rows = []
        for photo, names in ((small, METHODS), (large, ("imgquant", "Otsu"))):
            size = f"{photo.shape[1]}×{photo.shape[0]}"
            for name in names:
                METHODS[name](photo)  # The first call loads or compiles code.
                seconds = timed(partial(METHODS[name], photo), budget=3)[1]
                rows.append([size, name, f"{1000 * seconds:.0f} ms"])
        print_table(["Photo", "Method", "Time"], rows)


if __name__ == "__main__":
    main()
