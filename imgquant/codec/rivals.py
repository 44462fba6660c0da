"""What other formats need to be as good as an .ivq file.

Their files hold the colour channels at 8 bits, and no alpha or metadata.
"""

import io
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.codec.decompress import decode_picture
from imgquant.errors import real_number
from imgquant.imagefile.lossy import SETTINGS, round_trip
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.quality import peak_value, squared_error
from imgquant.quality import psnr as to_psnr

_RIVALS_BY_PSNR = ("JPEG", "WebP")  # The others are not tuned for it.
_NEAR_SCORE = 0.4  # A file that scores only so much too well ends the search: about 1% in bytes.
# SSIMULACRA 2 takes seconds for each megapixel, so a large image is scored on 3×3 tiles of it.
_TILE, _TILES = 256, 3
_LEAST_SCORED_SIDE = 8


@dataclass(frozen=True, eq=False)
class Rival:
    """A file's `size` in bytes, its `score`, and the uint8 `pixels` (H, W, C) that it gives."""

    size: int
    score: float
    pixels: Array = field(repr=False)


def rival_sizes(image: ImageLike, psnr: float) -> dict[str, int | None]:
    """The bytes of the smallest "JPEG" and "WebP" with at least this PSNR; None if there is none.

    They hold the colour channels at 8 bits, and no alpha or metadata.
    """
    if psnr != math.inf:  # That of a lossless result.
        psnr = real_number("psnr", psnr)
    picture = as_picture(image)
    color, peak = picture.color, peak_value(picture.color)
    visible = None if picture.alpha is None else picture.alpha > 0
    samples = color.shape[2] * max(1, color[..., 0].size if visible is None else visible.sum())
    widened = np.rint(np.arange(256) * (peak / 255)).astype(color.dtype)

    def measure(decoded: Array) -> float:
        return to_psnr(squared_error(color, widened[decoded], visible) / samples, peak)

    return sizes_of(_match(_at_8_bits(picture, peak), _RIVALS_BY_PSNR, measure, psnr, 0))


def at_equal_looks(picture: Picture, data: bytes) -> tuple[Rival, dict[str, Rival | None]]:
    """The .ivq file `data`, and each format's smallest file with as high a SSIMULACRA 2 score."""
    peak = peak_value(picture.color)
    color, ours = _at_8_bits(picture, peak), _at_8_bits(decode_picture(data), peak)
    original = _scored_part(color)

    def measure(decoded: Array) -> float:
        from ssimulacra2 import compute_ssimulacra2

        part = _scored_part(_without_hidden(decoded, picture))
        return float(compute_ssimulacra2(io.BytesIO(original), io.BytesIO(part)))

    score = measure(ours)
    return Rival(len(data), score, ours), _match(color, SETTINGS, measure, score, _NEAR_SCORE)


def sizes_of(rivals: dict[str, Rival | None]) -> dict[str, int | None]:
    return {kind: rival.size if rival else None for kind, rival in rivals.items()}


def _at_8_bits(picture: Picture, peak: float) -> Array:
    narrowed = np.rint(np.arange(peak + 1) * (255 / peak)).astype(np.uint8)
    return _without_hidden(narrowed.take(picture.color, mode="clip"), picture)


def _without_hidden(color: Array, picture: Picture) -> Array:
    return color if picture.alpha is None else color * (picture.alpha > 0)[..., None]


def _scored_part(color: Array) -> bytes:
    """Tiles from all over `color` (H, W, C), or the whole of a small image, as a PPM file."""
    for axis, side in enumerate(color.shape[:2]):
        kept = np.arange(max(side, _LEAST_SCORED_SIDE))
        if side > _TILES * _TILE:
            starts = np.arange(1, 2 * _TILES, 2) * side // (2 * _TILES) - _TILE // 2
            kept = np.add.outer(starts, np.arange(_TILE)).ravel()
        color = color.take(kept, axis, mode="clip")
    Image.fromarray(color.repeat(3 // color.shape[2], axis=2)).save(stream := io.BytesIO(), "PPM")
    return stream.getvalue()


def _match(
    color: Array,
    kinds: Iterable[str],
    measure: Callable[[Array], float],
    wanted: float,
    near: float,
) -> dict[str, Rival | None]:
    best: dict[str, Rival | None] = dict.fromkeys(kinds)
    usable = [kind for kind in best if max(color.shape) <= SETTINGS[kind][0]]
    entries = [(kind, settings) for kind in usable for settings in SETTINGS[kind][1]]

    def search(number: int, _: int) -> Rival | None:
        return _smallest(color, *entries[number], measure, wanted, near)

    found = map_chunks(search, len(entries), 1) if entries else []
    for (kind, _), rival in zip(entries, found, strict=True):
        best[kind] = min(filter(None, (best[kind], rival)), key=lambda r: r.size, default=None)
    return best


def _smallest(
    color: Array, kind: str, settings: dict[str, Any], measure: Callable[[Array], float],
    wanted: float, near: float,
) -> Rival | None:  # fmt: skip
    """The file of the lowest quality that measures up, or of any that is `near` enough."""
    failing, passing, best = -1, 101, None
    scores: dict[int, float] = {}
    while passing - failing > 1 and not (best and best.score < wanted + near):
        quality = (failing + passing) // 2
        if best and failing in scores and np.isfinite(best.score):
            crossing = np.interp(wanted, (scores[failing], best.score), (failing, passing))
            quality = min(max(int(np.ceil(crossing)), failing + 1), passing - 1)
        size, decoded = round_trip(color, kind, quality=quality, **settings)
        scores[quality] = score = measure(decoded)
        if score >= wanted:
            passing, best = quality, Rival(size, score, decoded)
        else:
            failing = quality
    return best
