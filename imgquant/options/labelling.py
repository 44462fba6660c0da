"""The options of the commands that give a label image."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

from imgquant.errors import ImgquantError, one_of, real_number, whole_number
from imgquant.options.base import Options, option, switch
from imgquant.options.measuring import Measuring

MAX_LABELS = 4096
MAX_SMOOTHING = 100
SPACES = ("rgb", "lab", "oklab")
METRICS = ("euclidean", "manhattan", "correlation", "mahalanobis")


def _colors(name: str, given: Any) -> tuple[str, ...]:
    """One colour or several, as "#rrggbb"."""
    if isinstance(given, tuple) and not given:
        return ()
    from imgquant.color import parse_color, to_hex

    if not isinstance(given, Iterable):
        raise ImgquantError(f"{name} must be a colour or a list of colours, not {given!r}")
    colors: list[Any] = [given] if isinstance(given, str) else list(given)
    if colors and isinstance(colors[0], Integral):
        colors = [colors]
    return tuple(dict.fromkeys(to_hex(parse_color(color)) for color in colors))


def _band_numbers(name: str, given: Any) -> tuple[int, ...]:
    """From a number, a list of them, or text such as "1,2,4-7"."""
    if isinstance(given, str):
        parts = [re.fullmatch(r"\s*(\d{1,4})(?:-(\d{1,4}))?\s*", part) for part in given.split(",")]
        runs = [range(int(part[1]), int(part[2] or part[1]) + 1) if part else () for part in parts]
        if not all(runs):
            raise ImgquantError(f"{name} must be numbers such as 1,2,4 or 1-3, not {given!r}")
        given = [number for run in runs for number in run]
    listed = given if isinstance(given, Iterable) else [given]
    numbers = tuple(whole_number("a band", number, 1) for number in listed)
    if len(set(numbers)) < len(numbers):
        raise ImgquantError(f"{name} names a band twice")
    return numbers


def seed_option(group: str) -> Any:
    help_text = "Another random start.  [default: 0]"
    return option(0, partial(whole_number, low=0), group, help_text, "INTEGER", int)


@dataclass(frozen=True, kw_only=True)
class Selection(Measuring):
    """Which pixels and bands count, and how large a pixel is."""

    bands: tuple[int, ...] = option(
        (), _band_numbers, "Bands",
        "Use only these bands or channels, counted from 1, as in 1,2,4 or 1-3.", "NUMBERS",
    )  # fmt: skip
    background: str | None = option(
        None, partial(one_of, choices=("auto",)), "Leaving pixels out",
        "auto: leave out the plain or shaded ground that reaches the border.", "auto", str.lower,
    )  # fmt: skip
    ignore: tuple[str, ...] = option(
        (), _colors, "Leaving pixels out",
        "Leave this colour out, as in '#ffffff' or white. Repeatable.", "COLOUR", repeats=True,
    )  # fmt: skip
    tolerance: float = option(
        0.0, partial(real_number, high=255), "Leaving pixels out",
        "How far each channel may be from --ignore, 0 to 255.  [default: 0]", "LEVELS", float,
    )  # fmt: skip

    def check_together(self) -> None:
        super().check_together()
        if self.tolerance and not self.ignore:
            raise ImgquantError("tolerance needs a colour to ignore")


@dataclass(frozen=True, kw_only=True)
class Finishing(Options):
    """What is done to the labels afterwards."""

    smooth: float = option(
        0.0, partial(real_number, high=MAX_SMOOTHING), "Finishing",
        "Round borders and clear noise at about this scale; try 2.", "PIXELS", float,
    )  # fmt: skip
    min_size: int = option(
        0, partial(whole_number, low=0, high=10**12), "Finishing",
        "Absorb smaller specks.", "PIXELS", int,
    )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Fitting(Options):
    """How a palette is fitted."""

    space: str = option(
        "rgb", partial(one_of, choices=SPACES), "Clusters",
        "Where colours are compared: rgb (the default), lab or oklab.", "NAME", str.lower,
    )  # fmt: skip
    metric: str = option(
        "euclidean", partial(one_of, choices=METRICS), "Clusters",
        "euclidean (the default), manhattan, correlation or mahalanobis.", "NAME", str.lower,
    )  # fmt: skip
    spatial: float = option(
        0.0, partial(real_number, high=1000), "Clusters",
        "Let position count too; try 0.5.", "WEIGHT", float,
    )  # fmt: skip
    standardize: bool = option(
        False, switch, "Bands", "Give a faint band as much say as a bright one."
    )  # fmt: skip
    pin: tuple[str, ...] = option(
        (), _colors, "Palettes",
        "Keep this colour in the palette. Repeatable.", "COLOUR", repeats=True,
    )  # fmt: skip
    accents: bool = option(
        False, switch, "Palettes", "Give rare hues more say. Best with --space lab."
    )  # fmt: skip
    seed: int = seed_option("Clusters")

    def check_together(self) -> None:
        super().check_together()
        if self.metric == "correlation" and (self.spatial or self.space != "rgb"):
            raise ImgquantError("correlation compares RGB channels: leave out space and spatial")
        if self.standardize and (self.space != "rgb" or self.metric == "mahalanobis"):
            raise ImgquantError("lab, oklab and mahalanobis set their own scale: omit standardize")
        if self.pin and self.spatial:
            raise ImgquantError("a pinned colour has no position, so pin cannot go with spatial")


@dataclass(frozen=True, kw_only=True)
class SegmentOptions(Finishing, Selection, Fitting):
    dither: bool = option(False, switch, "Finishing", "Floyd-Steinberg dithering.")

    def check_together(self) -> None:
        super().check_together()
        needs_colors = self.space != "rgb" or self.dither or self.pin
        if needs_colors and len(self.bands) not in (0, 1, 3):
            raise ImgquantError("space, dither and pin are for colours, and cannot go with bands")
        if self.dither and (self.min_size > 1 or self.smooth or self.spatial):
            raise ImgquantError(
                "dither scatters labels, so it cannot go with min_size, smooth or spatial"
            )


@dataclass(frozen=True, kw_only=True)
class RegionOptions(Finishing, Selection):
    n: int | None = option(
        None, partial(whole_number, low=1, high=MAX_LABELS), "Regions",
        "Exactly so many, up to 4096.  [default: as many as the image seems to have]",
        "COUNT", int, flag="-n",
    )  # fmt: skip
    seed: int = seed_option("Regions")
