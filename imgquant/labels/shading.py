"""What the ground of an image looks like everywhere, under the specimens too."""

from dataclasses import dataclass

import numpy as np

from imgquant._types import Array
from imgquant.labels.cells import Cells, blur, filled_in, unit_planes
from imgquant.labels.patches import connected_patches

# Differences are fractions of the range from black to white.
_LEAST_SHADE = 0.03  # A smaller one is not told from the ground, even if clean.
_TINT_SHARE = 0.6  # A tint is a length in several bands, so it strays less far beyond its median.
_LEAST_EDGE = 0.012
# Lower values would keep more blurred specimens, and more of the crisper shadows too.
_EDGE_STEEPNESS, _SHARP_BEND = 1.15, 3.0
_DEVIATIONS = 4.0  # Fewer would find paler specimens, and more specks in noise.

# What tells a plain ground from scenery: how much each band may vary, and by how many times the
# limits the specimens must stand out if it is uneven, or more than that.
_MOST_TINT, _EVEN, _UNEVEN = 0.016, 0.036, 0.16
_STANDING_OUT, _STANDING_FAR_OUT = 2.5, 3.5
# A ground that is mottled in both shade and tint, like a wall or a lawn, is scenery unless that is
# slight and it holds nearly all of the rim, or the specimens stand out by so many times the limits.
_MOTTLED_SHADE, _MOTTLED_TINT, _COARSELY_MOTTLED = 0.0065, 0.0033, 0.025
_LEAST_MOTTLED_SHARE, _SURROUNDING_SHARE, _STANDING_ALONE = 0.6, 0.88, 9.0
_LEAST_REST = 0.1  # If less than this is not ground, it may be mostly the ground's own flaws.

_RIM_WIDTH = 0.03  # Of the longer side: enough to see past the dark frame that a scanner leaves.
_LEAST_RIM_SHARE, _LEAST_LIT_SHARE = 0.5, 0.35  # Of the rim, with and without shadows.
_RIM_FITS, _WHOLE_FITS = 8, 5
# A surface can bend to take in a ruler along one side, so a slightly closer fit proves nothing.
_STEEP_FIT_GAIN = 0.45
_CORE = 0.3  # The squared share of the limits within which a cell is surely ground.
_FITTED_CELLS = 4000

_DEEPEST_SHADOW = 0.6  # The share of the light that it may take.
# A lamp's glow may add this share times the ground's lightness: on a dark field, it is a specimen.
_BRIGHTEST_GLOW = 1.5
_TINT_PER_SHADE, _TINT_PER_GLOW = 0.12, 0.02  # Shadows are lit by light of another colour.
_LEAST_SOFT_SHARE = 0.15  # Of a shadow's outline; the rest may lie against the specimen.

_DEVIATIONS_PER_MEDIAN = 1.4826


@dataclass(frozen=True)
class Limits:
    """How far a colour may be from the ground's, and still be ground.

    Attributes:
        shade: The limit along `direction` (C,), in which the ground gets lighter.
        tint: The limit across it. Paper and lamps vary far less in hue than in lightness.
    """

    direction: Array
    shade: float
    tint: float

    def excess(self, gaps: Array) -> Array:
        """The square (...) of `gaps` (C, ...) from the ground, in units of the limits."""
        shade, tint = split_gaps(gaps, self.direction)
        return (shade / self.shade) ** 2 + (tint / self.tint) ** 2


def noise_limits(gaps: Array, direction: Array) -> Limits:
    """The limits that suit a sample of `gaps` (C, n), most of which are the ground's own noise."""
    shade, tint = (_deviation(part) for part in split_gaps(gaps, direction))
    shade, tint = (max(_DEVIATIONS * noise, _LEAST_SHADE) for noise in (shade, tint))
    return Limits(direction, shade, _TINT_SHARE * tint)


def split_gaps(gaps: Array, direction: Array) -> tuple[Array, Array]:
    """The signed part of `gaps` (C, ...) along `direction` (C,), and the length of the rest."""
    shade = np.einsum("c,c...->...", direction, gaps)
    return shade, np.sqrt((np.einsum("c...,c...->...", gaps, gaps) - shade * shade).clip(min=0))


@dataclass(frozen=True)
class Shading:
    """A plain ground, on the grid of some `Cells`.

    Attributes:
        planes: (C, h, w) float32, its colour with its shadows, from 0 for black to 1 for white.
        clear: (h, w) bool, the cells that hold nothing but ground.
        rim: (h, w) bool, the cells along the border.
        direction: (C,) the unit vector along which it gets lighter.
    """

    planes: Array
    clear: Array
    rim: Array
    direction: Array


def find_shading(cells: Cells) -> Shading | None:
    """None unless most of the border is one smooth surface."""
    planes = blur(unit_planes(cells.means, cells.span), 1)
    rim = _rim(cells.counted)
    lit, limits = _lit_ground(planes, cells.counted, rim)
    gaps = planes - lit
    is_lit = cells.counted & (limits.excess(gaps) < 1)
    if is_lit[rim].mean() < _LEAST_LIT_SHARE:
        return None

    is_smooth = cells.counted & ~_edges(split_gaps(planes, limits.direction)[0], is_lit)
    is_shaded = _could_be_shade(gaps, lit, limits) & is_smooth & ~is_lit
    ground = _reaching(is_lit | _soft_patches(is_shaded, is_lit & is_smooth), rim)
    if ground[rim].mean() < _LEAST_RIM_SHARE or not (clear := ground & is_smooth).any():
        return None
    if not _is_plain(gaps, is_lit, cells.counted & ~ground, limits, ground[rim].mean()):
        return None
    return Shading(lit + filled_in(gaps, clear, (1, 2, 4, 8)), clear, rim, limits.direction)


def _lit_ground(planes: Array, counted: Array, rim: Array) -> tuple[Array, Limits]:
    """The ground (C, h, w) without shadows, as a quadratic surface, and the noise about it."""
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) for side in rim.shape)
    y, x = down[:, None], across[None]
    terms = np.stack(np.broadcast_arrays(np.float32(1), y, x, y * y, y * x, x * x))

    # Least trimmed squares: specimens may cover almost half of the rim.
    known, values = _some(terms, rim), _some(planes, rim)
    typical = np.median(values, axis=1)
    direction = typical.clip(min=0) + np.float32(0.05)  # Black has no direction of its own.
    direction /= np.linalg.norm(direction)
    # A plane suits a crowded rim, as it cannot bend to the specimens, and the plain fit a lamp.
    starts = _plane_gaps(known[:3], values), values - _surface(_fit(known, values), known)
    fits = [_trimmed_fit(known, values, gaps) for gaps in starts]
    crowded, steep = (_median_length(gaps) for _, gaps in fits)
    weights, gaps = fits[int(steep < _STEEP_FIT_GAIN * crowded)]
    limits = noise_limits(gaps, direction)

    # Then all that continues the rim, since a lamp may be brightest in the middle.
    known, values = _some(terms, counted), _some(planes, counted)
    for _ in range(_WHOLE_FITS):
        kept = limits.excess(values - _surface(weights, known)) < _CORE
        if not kept.any():
            break
        weights = _fit(known[:, kept], values[:, kept])
        gaps = (values - _surface(weights, known))[:, kept]
        if (own := noise_limits(gaps, direction)).shade < limits.shade:
            limits = own
    return _surface(weights, terms), limits


def _plane_gaps(terms: Array, values: Array) -> Array:
    """From the plane (1, y, x) near most `values` (C, n), though a ruler may fill a whole side."""
    starts = [values - np.median(values, axis=1, keepdims=True)]
    for place in (terms[1], -terms[1], terms[2], -terms[2]):
        kept = place <= np.quantile(place, _LEAST_RIM_SHARE)
        starts.append(values - _surface(_fit(terms[:, kept], values[:, kept]), terms))
    return _trimmed_fit(terms, values, min(starts, key=_median_length))[1]


def _median_length(gaps: Array) -> float:
    return float(np.median(np.linalg.norm(gaps, axis=0)))


def _trimmed_fit(terms: Array, values: Array, gaps: Array) -> tuple[Array, Array]:
    """As `_fit`, again and again to the half with the least `gaps`; also the new gaps."""
    for _ in range(_RIM_FITS):
        distances = np.linalg.norm(gaps, axis=0)
        kept = distances <= np.median(distances)
        weights = _fit(terms[:, kept], values[:, kept])
        gaps = values - _surface(weights, terms)
    return weights, gaps


def _surface(weights: Array, terms: Array) -> Array:
    return np.einsum("ic,i...->c...", weights, terms)


def _is_plain(gaps: Array, is_lit: Array, rest: Array, limits: Limits, rim_share: float) -> bool:
    """Whether the ground, with these `gaps` (C, h, w) from a smooth surface, is not just scenery.

    Noise and grain do not count against it. It may be uneven, if the `rest` stands out.
    """
    smoothed, bands = _some(blur(gaps * is_lit, 2), is_lit), len(gaps) ** 0.5
    blotches = noise_limits(smoothed, limits.direction)
    if blotches.tint > _MOST_TINT * max(bands, 3**0.5):
        return False
    contrast = float(np.median(limits.excess(_some(gaps, rest)))) ** 0.5 if rest.any() else 0.0
    shade, tint = (_deviation(part) / bands for part in split_gaps(smoothed, limits.direction))
    is_mottled = shade > _MOTTLED_SHADE and tint > _MOTTLED_TINT
    if is_mottled and (rim_share < _SURROUNDING_SHARE or shade > _COARSELY_MOTTLED):
        return contrast > _STANDING_ALONE and rim_share > _LEAST_MOTTLED_SHARE
    unevenness = blotches.shade / bands
    is_bare = rest.sum() <= _LEAST_REST * is_lit.sum()
    if unevenness <= (_UNEVEN if is_bare else _EVEN):
        return True
    return contrast > (_STANDING_OUT if unevenness <= _UNEVEN else _STANDING_FAR_OUT)


def _edges(light: Array, plain: Array) -> Array:
    """The cells (h, w) at which `light` changes too abruptly for a shadow, and their neighbours."""
    bends, slope = abs(light - blur(light[None], 2)[0]), _slope(light)
    noise = max(_DEVIATIONS * _deviation(_some(bends[None], plain)), _LEAST_EDGE)
    # Even a faint edge is steeper than its surroundings, and the slope of a shadow is not.
    is_steep = slope > _EDGE_STEEPNESS * blur(blur(slope[None], 2), 4)[0] + noise
    return _grown(is_steep | (bends > _SHARP_BEND * noise), 1)


def _slope(plane: Array) -> Array:
    around = np.pad(plane, 1, mode="edge")
    down, across = around[2:, 1:-1] - around[:-2, 1:-1], around[1:-1, 2:] - around[1:-1, :-2]
    return np.sqrt(down * down + across * across) / 2


def _reaching(mask: Array, goal: Array) -> Array:
    """The connected parts of `mask` (h, w) that have a cell in `goal` (h, w)."""
    patches = _patches(mask)
    return (np.bincount(patches[goal & mask], minlength=patches.max() + 1) > 0)[patches]


def _patches(mask: Array) -> Array:
    return connected_patches(mask.astype(np.uint8))[0]


def _rim(counted: Array) -> Array:
    """The cells (h, w) near the image's border, or near what is left out along that border."""
    outside = np.pad(~counted, 1, constant_values=True)
    zones = _patches(outside)
    width = int(_RIM_WIDTH * min(max(counted.shape), 2 * min(counted.shape))) + 1
    return counted & _grown(zones == zones[0, 0], width)[1:-1, 1:-1]


def _grown(mask: Array, cells: int) -> Array:
    near = mask.astype(np.float32)[None]
    for _ in range(cells):
        near = blur(near, 1)
    return near[0] > 0


def _deviation(values: Array) -> float:
    """The standard deviation of noise about zero, whatever a minority of the `values` are."""
    return _DEVIATIONS_PER_MEDIAN * float(np.median(abs(values)))


def _some(planes: Array, chosen: Array) -> Array:
    """An even sample (C, n) of the `chosen` cells (h, w) of `planes` (C, h, w)."""
    cells = np.flatnonzero(chosen)
    return planes.reshape(len(planes), -1)[:, cells[:: len(cells) // _FITTED_CELLS + 1]]


def _fit(terms: Array, values: Array) -> Array:
    """The weights (6, C) of the quadratic `terms` (6, n) that come nearest to `values` (C, n)."""
    terms = terms.astype(np.float64)
    # Where the cells leave the surface open, as one side of the image does, prefer a flat one.
    stiffness = np.diag(np.arange(len(terms)) > 0) * 1e-3 * terms.shape[1]
    normal = np.einsum("in,jn->ij", terms, terms) + stiffness
    return np.linalg.solve(normal, np.einsum("in,cn->ic", terms, values)).astype(np.float32)


def _could_be_shade(gaps: Array, lit: Array, limits: Limits) -> Array:
    """(h, w) bool: the `gaps` (C, h, w) from the `lit` ground that more or less light explains."""
    shade, tint = split_gaps(gaps, limits.direction)
    level = split_gaps(lit, limits.direction)[0].clip(min=0)
    return (
        (tint < limits.tint + np.maximum(-_TINT_PER_SHADE * shade, _TINT_PER_GLOW * shade))
        & (shade > -(_DEEPEST_SHADOW * level + limits.shade))
        & (shade < _BRIGHTEST_GLOW * level**2 / len(lit) ** 0.5 + limits.shade)
    )


def _soft_patches(shaded: Array, plain: Array) -> Array:
    """The patches of `shaded` (h, w) that fade into the `plain` ground with no edge between.

    A grey specimen is shaded too, but a sharp edge runs all around it, or very nearly.
    """
    patches = _patches(shaded)
    outline, soft = np.zeros((2, patches.max() + 1))
    for turns in range(4):
        here, beside = np.rot90(patches, turns), np.rot90(plain, turns)[1:]
        ends = (here[:-1] > 0) & (here[1:] == 0)
        outline += np.bincount(here[:-1][ends], minlength=len(outline))
        soft += np.bincount(here[:-1][ends & beside], minlength=len(outline))
    return (soft > _LEAST_SOFT_SHARE * outline)[patches]
