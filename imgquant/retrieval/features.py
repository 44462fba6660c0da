"""Interest points and their descriptors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from imgquant._types import Array
from imgquant.errors import ImgquantError, whole_number
from imgquant.imagefile.display import to_display
from imgquant.imagefile.read import ImageLike, as_shown
from imgquant.options.base import switch

DIMENSIONS = 128
MAX_KEYPOINTS = 2500
# SIFT sees each image with its longer side in this range: its time and memory grow with the area,
# and it finds next to nothing in a thumbnail.
SMALLEST_SIDE, LARGEST_SIDE = 400, 1024
# A quarter of OpenCV's default, for dim and blurred photos. Others reach MAX_KEYPOINTS first.
_CONTRAST = 0.01
# A descriptor's 4×4 cells cover a square this many times as wide as its keypoint's size.
PATCH_SPAN = 6


@dataclass(frozen=True, eq=False)
class Features:
    """An image's interest points, strongest first, in the pixels of the upright image.

    Attributes:
        positions: (n, 2) float32, x and y.
        sizes: (n,) float32, the diameter of each blob.
        angles: (n,) float32, its direction in radians, clockwise from the right.
        descriptors: (n, 128) uint8, each of length about 512.
        shape: The image's height and width.
    """

    positions: Array
    sizes: Array
    angles: Array
    descriptors: Array
    shape: tuple[int, int]

    def __len__(self) -> int:
        return len(self.descriptors)


def describe(image: ImageLike, keypoints: int = MAX_KEYPOINTS, root: bool = True) -> Features:
    """Find up to so many `keypoints`, perhaps none, and describe the patch around each.

    Args:
        root: Give RootSIFT descriptors. Otherwise they are plain SIFT.
    """
    keypoints = whole_number("keypoints", keypoints, 1, 1 << 30)
    root, cv2 = switch("root", root), opencv()
    full = to_grey(image)
    zoom = np.clip(max(full.size), SMALLEST_SIDE, LARGEST_SIDE) / max(full.size)
    width, height = (max(1, round(side * zoom)) for side in full.size)
    grey = full.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
    sift = cv2.SIFT_create(keypoints, 3, _CONTRAST, 10, 1.6, cv2.CV_8U, True)
    found, descriptors = sift.detectAndCompute(np.asarray(grey), None)
    if not found:
        descriptors = np.empty((0, DIMENSIONS), np.uint8)
    table = np.array([(*p.pt, p.size, p.angle, -p.response) for p in found]).reshape(-1, 5)
    # OpenCV promises no order, and goes over the limit when there are ties.
    order = np.lexsort(table.T)[:keypoints]
    table, descriptors = table[order], descriptors[order]
    positions = (table[:, :2] + 0.5) * (full.width / width, full.height / height) - 0.5
    return Features(
        positions.astype(np.float32),
        (table[:, 2] / zoom).astype(np.float32),
        np.radians(table[:, 3]).astype(np.float32),
        root_sift(descriptors) if root else descriptors,
        (full.height, full.width),
    )


def as_features(image: ImageLike | Features) -> Features:
    return image if isinstance(image, Features) else describe(image)


def root_sift(descriptors: Array) -> Array:
    """Square roots of the shares of each of `descriptors` (n, 128), at the same scale.

    Euclidean distance between the results is Hellinger's between the histograms, which a few
    strong gradients cannot dominate.
    """
    totals = descriptors.sum(axis=1, keepdims=True, dtype=np.float32).clip(1)
    return np.rint(512 * np.sqrt(descriptors / totals)).clip(max=255).astype(np.uint8)


def patches(image: ImageLike, features: Features, side: int = 32) -> Array:
    """What each descriptor saw, turned and scaled to a standard square: (n, side, side) uint8."""
    from scipy.ndimage import map_coordinates

    if not isinstance(features, Features):
        raise ImgquantError("features must be what describe returns")
    steps = np.linspace(-0.5, 0.5, whole_number("side", side, 2, 256)) * PATCH_SPAN
    grey = to_grey(image)
    # Large patches come from a shrunk copy, or they would alias.
    levels = np.log2(features.sizes * PATCH_SPAN / side).clip(0).astype(int)
    centers = features.positions @ np.array([1, 1j])
    frames = features.sizes * np.exp(1j * features.angles)
    result = np.empty((len(features), side, side), np.uint8)
    for level in np.unique(levels).tolist():
        chosen, factor = levels == level, 1 << level
        places = centers[chosen, None, None] + np.multiply.outer(
            frames[chosen], steps + 1j * steps[:, None]
        )
        coordinates = (np.array([places.imag, places.real]) + 0.5) / factor - 0.5
        shrunk = np.asarray(grey.reduce(factor))
        result[chosen] = map_coordinates(shrunk, coordinates, order=1, mode="nearest")
    return result


def to_grey(image: ImageLike) -> Image.Image:
    picture = as_shown(image).in_srgb()
    pixels = picture.pixels
    if pixels.dtype != np.uint8 or picture.is_bands:
        # Cameras put 10 or 12 bits in a 16-bit file, which would leave 8 bits nearly black.
        span = (0, max(1, int(picture.color.max()))) if pixels.dtype == np.uint16 else None
        pixels = to_display(picture, span)
    shown = Image.fromarray(pixels)
    if picture.alpha is None:
        return shown.convert("L")
    # On mid-grey, both dark and light drawings show, and the colours under the alpha do not.
    backdrop = Image.new("L", shown.size, 128)
    backdrop.paste(shown.convert("L"), mask=shown.getchannel("A"))
    return backdrop


def opencv() -> Any:
    try:
        import cv2
    except ImportError as error:
        raise ImgquantError(
            "visual words need the 'search' extra: pip install opencv-python-headless"
        ) from error
    return cv2
