"""The samples of many images together, in bounded memory."""

from collections.abc import Iterable

import numpy as np

from imgquant._types import Array
from imgquant.color import at_depth, check_unit_range
from imgquant.errors import ImgquantError, NoPixelsError
from imgquant.palettes.samples import Samples

MAX_ROWS = 1 << 21


class MixedUnitsError(ImgquantError):
    """Floats in units of their own have met unsigned integers, or bands have met other bands."""


def pool(parts: Iterable[Samples], seed: int) -> Samples:
    """Merge the results of `portable`. Exact up to about two million distinct colours."""
    rng = np.random.default_rng(seed)
    held: list[Samples] = []
    waiting = 0
    for part in parts:
        held.append(part)
        waiting += len(part.colors)
        if waiting > _most_rows(part):
            held, waiting = [_thin(_merge(held), _most_rows(part), rng)], 0
    if not held:
        raise NoPixelsError("no pixel is left to fit a palette to")
    return _thin(_merge(held), _most_rows(held[0]), rng)


def portable(samples: Samples, seed: int) -> Samples:
    """A copy of bounded size that holds on to nothing else of its image."""
    return _thin(samples, _most_rows(samples) // 2, np.random.default_rng(seed))


def _most_rows(samples: Samples) -> int:
    return MAX_ROWS // (samples.colors.shape[1] // 8 + 1)  # Many bands must fit in memory too.


def _thin(samples: Samples, limit: int, rng: np.random.Generator) -> Samples:
    """At most `limit` rows, drawn in proportion to their counts, with plain arrays throughout."""
    rows: Array = np.arange(min(limit, len(samples.colors)))
    counts = np.ones(len(rows)) if samples.counts is None else samples.counts.astype(np.float64)
    if len(samples.colors) > limit:
        pixels = len(samples.colors) if samples.counts is None else counts.sum()
        drawn = (rows + rng.random(limit)) * (pixels / limit)
        found = drawn if samples.counts is None else np.cumsum(counts).searchsorted(drawn)
        rows, repeats = np.unique(
            found.astype(np.intp).clip(max=len(samples.colors) - 1), return_counts=True
        )
        counts = repeats * (pixels / limit)
    positions = None if samples.positions is None else samples.positions[rows]
    return Samples(samples.colors.take(rows, axis=0), counts, positions, bands=samples.bands)


def _merge(parts: list[Samples]) -> Samples:
    """One table, at the greatest depth among the parts. Equal integer colours are joined."""
    dtype = np.result_type(*{part.colors.dtype for part in parts})
    channels = max(part.colors.shape[1] for part in parts)
    bands = max((part.bands for part in parts), key=len)
    if len(bands) > 1 and (fewest := min(part.colors.shape[1] for part in parts)) < channels:
        raise MixedUnitsError(f"images of {fewest} and of {channels} bands cannot share a palette")
    if len(bands) > 1 and any(len(part.bands) <= 1 for part in parts):
        raise MixedUnitsError("bands and colours cannot share a palette")
    if any(part.colors.dtype.kind != dtype.kind for part in parts):
        try:
            for part in parts:
                check_unit_range(part.colors)
        except ImgquantError as error:
            raise MixedUnitsError(
                f"float or signed images cannot share a palette with unsigned ones: {error}"
            ) from error
    colors = np.concatenate(
        [np.broadcast_to(at_depth(p.colors, dtype), (len(p.colors), channels)) for p in parts]
    )
    counts = np.concatenate([np.asarray(part.counts) for part in parts])
    if parts[0].positions is not None:
        positions = np.concatenate([np.asarray(part.positions) for part in parts])
        return Samples(colors, counts, positions, bands=bands)
    if dtype.kind == "f" or channels > 3:
        return Samples(colors, counts, bands=bands)
    keys = colors.astype(np.int64) @ (1 << 16 * np.arange(channels))
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return Samples(colors[first], np.bincount(inverse, counts), bands=bands)
