"""Colour management: from what a file's values mean to sRGB."""

from collections.abc import Sequence
from functools import lru_cache

import imagecodecs
import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.color import to_linear
from imgquant.errors import ImgquantError

_SPACES = {b"GRAY": ("gray", 1), b"RGB ": ("rgb", 3), b"CMYK": ("cmyk", 4)}
_PIXELS_PER_TASK = 1 << 21
_D65 = (0.3127, 0.3290)
# Red, green and blue as x and y, by their code in ITU-T H.273.
_PRIMARIES = {
    1: (0.640, 0.330, 0.300, 0.600, 0.150, 0.060),
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
_SRGB_POINTS = (*_D65, *_PRIMARIES[1])
_ADOBE_POINTS, _ADOBE_EXPONENT = (*_D65, 0.640, 0.330, 0.210, 0.710, 0.150, 0.060), 563 / 256
_SRGB_GAMMAS = (0.449, 0.46)  # Programs write 1 / 2.2, to two digits or more, when they mean sRGB.
_LINEAR, _SRGB, _PQ, _HLG = 8, 13, 16, 18


def describes(profile: bytes | None, channels: int) -> bool:
    """Whether `profile` is for so many channels. Editors often leave one behind that is not."""
    return profile is not None and _SPACES.get(profile[16:20], ("", 0))[1] == channels


def to_srgb(color: Array, profile: bytes) -> Array:
    """Convert `color` (H, W, C), uint8 or uint16. Grey stays grey; sRGB is returned as it is."""
    return color if _is_srgb(profile) else _transform(color, profile)


def cmyk_to_srgb(inks: Array, profile: bytes | None) -> Array:
    """Convert `inks` (H, W, 4), in which 0 is no ink."""
    if profile is not None and describes(profile, 4):
        return _transform(inks, profile)
    top = np.iinfo(inks.dtype).max
    light = (top - inks[..., :3]).astype(np.uint32) * (top - inks[..., 3:])
    return ((light + top // 2) // top).astype(inks.dtype)


def lab_to_srgb(lab: Array) -> Array:
    """Convert `lab` (H, W, 3), unsigned, with a* and b* offset by half the range."""
    srgb = imagecodecs.cms_profile("srgb")
    source = imagecodecs.cms_profile("lab4")
    return np.asarray(
        imagecodecs.cms_transform(
            np.ascontiguousarray(lab), source, srgb, colorspace="lab", outcolorspace="rgb",
            flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE,
        )
    )  # fmt: skip


def from_code_points(primaries: int, transfer: int, is_grey: bool = False) -> bytes | None:
    """A profile for the H.273 codes with which AVIF, HEIC and PNG may name their colour space."""
    primaries = primaries if primaries in _PRIMARIES else 1
    if primaries == 1 and transfer not in (_LINEAR, _PQ, _HLG):
        return None
    return _make_profile((*_D65, *_PRIMARIES[primaries]), is_grey, transfer=transfer)


def from_gamma(gamma: float | None, points: Sequence[float], is_grey: bool) -> bytes | None:
    """A profile for PNG's gAMA and cHRM; None if they stand for sRGB, or for nothing possible.

    `points` are the x and y of white, red, green and blue, if the file gives them.
    """
    if is_grey or not _span_a_gamut(points) or np.allclose(points, _SRGB_POINTS, atol=0.002):
        points = _SRGB_POINTS
    if gamma is None or not 0.05 <= gamma <= 20:
        return None if points is _SRGB_POINTS else _make_profile(points, is_grey)
    if points is _SRGB_POINTS and _SRGB_GAMMAS[0] <= gamma <= _SRGB_GAMMAS[1]:
        return None
    return _make_profile(points, is_grey, exponent=1 / gamma)


def adobe_rgb() -> bytes:
    return _make_profile(_ADOBE_POINTS, False, exponent=_ADOBE_EXPONENT)


def _span_a_gamut(points: Sequence[float]) -> bool:
    if len(points) != 8 or max(points) > 1 or points[1] <= 0:
        return False
    return bool(abs(np.linalg.det(np.c_[np.reshape(points[2:], (3, 2)), np.ones(3)])) > 1e-3)


def _make_profile(
    points: Sequence[float], is_grey: bool, *, transfer: int = _SRGB, exponent: float | None = None
) -> bytes:
    """Light is the signal to the power of `exponent`, or else follows the H.273 `transfer`."""
    white, *primaries = ([x, y, 1.0] for x, y in zip(points[::2], points[1::2], strict=True))
    curve = np.rint(_to_light(np.linspace(0, 1, 4096), transfer) * 65535).astype(np.uint16)
    profile = imagecodecs.cms_profile(
        "gray" if is_grey else "rgb",
        whitepoint=white,
        primaries=None if is_grey else np.ravel(primaries).tolist(),
        transferfunction=None if exponent else curve,
        gamma=exponent,
    )
    return bytes(profile[:24] + bytes(12) + profile[36:])  # No creation time: outputs must repeat.


def _to_light(signal: Array, transfer: int) -> Array:
    """Linear light from 0 to 1. Other standard-range curves are shown as sRGB, as browsers do."""
    if transfer == _LINEAR:
        return signal
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** 6.277395
    elif transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    else:
        return to_linear(signal)
    # HDR puts paper white at 203 nits. Keep the lower half as it is, and roll the rest off.
    light = nits / 203
    return np.where(light <= 0.5, light, 1 - 0.25 / light.clip(0.5))


@lru_cache(maxsize=16)
def _is_srgb(profile: bytes) -> bool:
    """Whether this is one of sRGB's many profiles, which differ only in rounding."""
    if describes(profile, 3):
        probe = (np.indices((16, 16, 16)).reshape(3, 1, -1).transpose(1, 2, 0) * 17).astype("u1")
    else:
        probe = np.arange(256, dtype=np.uint8).reshape(1, -1, 1)
    difference = np.abs(_transform(probe, profile).astype(int) - probe)
    return bool(difference.mean() < 0.25 and difference.max() <= 8)


def _transform(color: Array, profile: bytes) -> Array:
    space, channels = _SPACES[profile[16:20]]
    flags = int(imagecodecs.CMS.FLAGS.BLACKPOINTCOMPENSATION)
    if color.dtype != np.uint8 or channels == 1:
        flags |= imagecodecs.CMS.FLAGS.NOOPTIMIZE  # Its look-up tables are too coarse for these.
    if channels == 1 and color.size > 1 << 16:
        levels = np.arange(np.iinfo(color.dtype).max + 1, dtype=color.dtype)
        return _transform(levels.reshape(1, -1, 1), profile).ravel()[color]
    converted = np.empty((*color.shape[:2], 1 if channels == 1 else 3), color.dtype)

    def work(start: int, stop: int) -> None:
        rows = np.ascontiguousarray(color[start:stop, :, 0] if channels == 1 else color[start:stop])
        rgb = imagecodecs.cms_transform(
            rows,
            profile,
            imagecodecs.cms_profile("srgb"),
            colorspace=space,
            outcolorspace="rgb",
            intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
            flags=flags,
        )
        converted[start:stop] = rgb[..., 1:2] if channels == 1 else rgb

    try:
        map_chunks(work, len(color), _PIXELS_PER_TASK // color.shape[1] + 1)
    except imagecodecs.CmsError as error:
        raise ImgquantError("its colour profile is damaged, so its colours are unknown") from error
    return converted
