"""How good a picture looks, and what equal looks cost in bytes.

Pictures are uint8 arrays: (H, W) grey, or (H, W, C) grey + alpha, RGB or RGBA. The scorers are
PyPI's `ssimulacra2`, and `butteraugli_main` from Debian's `libjxl-devtools`.
"""

import io
import math
import re
import subprocess
import tempfile
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

# Both scorers ignore alpha, so a cut-out is laid on each of these greys: 10% and 90% of white.
GROUNDS = (26, 230)
# What a peer's score counts as, in multiples of the peer's bytes, if a curve never reaches it.
UNREACHED = 1.1


def ssimulacra2(original: np.ndarray, rebuilt: np.ndarray) -> float:
    """100 for the same picture; about 90 where no loss can be seen, and 70 for high quality."""
    from ssimulacra2 import compute_ssimulacra2

    return min(
        float(compute_ssimulacra2(io.BytesIO(_as_ppm(a)), io.BytesIO(_as_ppm(b))))
        for a, b in on_grounds(original, rebuilt)
    )


def butteraugli(original: np.ndarray, rebuilt: np.ndarray) -> float:
    """The 3-norm of butteraugli's distances: 0 for the same picture, and lower is better."""
    distances = []
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "original.ppm"), Path(folder, "rebuilt.ppm")
        for pair in on_grounds(original, rebuilt):
            for path, pixels in zip(paths, pair, strict=True):
                path.write_bytes(_as_ppm(pixels))
            command = ["butteraugli_main", *paths, "--pnorm", "3"]
            printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            distances.append(float(re.findall(r"3-norm: (\S+)", printed)[0]))
    return max(distances)


def on_grounds(original: np.ndarray, rebuilt: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The pairs of RGB pictures to score: one if both are opaque, or else one for each ground."""
    a, b = (np.asarray(Image.fromarray(pixels).convert("RGBA")) for pixels in (original, rebuilt))
    if a[..., 3].min() == b[..., 3].min() == 255:
        return [(a[..., :3], b[..., :3])]
    return [(_laid_on(a, ground), _laid_on(b, ground)) for ground in GROUNDS]


def bytes_at(curve: Iterable[tuple[float, float]], score: float, peer_bytes: float) -> float:
    """The bytes that one picture's `curve` of (bytes, score) needs for a peer's `score`.

    Higher scores must be better, so negate butteraugli's. Log bytes are interpolated between the
    two points around `score`. Nothing is extrapolated: a score below the whole curve costs its
    smallest file, and one above it costs `UNREACHED` × `peer_bytes`.
    """
    frontier: list[tuple[float, float]] = []
    for size, reached in sorted(curve):
        if not frontier or reached > frontier[-1][1]:
            frontier.append((size, reached))
    if score <= frontier[0][1]:
        return frontier[0][0]
    for (small, low), (large, high) in pairwise(frontier):
        if score <= high:
            return small * math.pow(large / small, (score - low) / (high - low))
    return UNREACHED * peer_bytes


def _laid_on(rgba: np.ndarray, ground: int) -> np.ndarray:
    opacity = rgba[..., 3:] / 255
    return np.rint(rgba[..., :3] * opacity + ground * (1 - opacity)).astype(np.uint8)


def _as_ppm(rgb: np.ndarray) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(rgb).save(stream, "PPM")
    return stream.getvalue()
