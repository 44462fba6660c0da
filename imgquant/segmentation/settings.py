"""The options of segmentation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypedDict

import numpy as np

from imgquant.color import SPACES, Color, parse_color, to_hex
from imgquant.errors import ImgquantError, one_of, real_number, whole_number

MAX_CLUSTERS = 4096


class Options(TypedDict, total=False):
    """Keyword options of `segment` and `fit_palette`.

    Attributes:
        space: Where colours are compared: "rgb" (the default), "lab" or "oklab".
        metric: "euclidean" (the default), "manhattan", "correlation" or "mahalanobis".
        spatial: How much position counts. At 1, crossing the image's longer side costs as much
            as going from black to white in one channel.
        pin: Colours that are in the palette whatever the image; they count towards K.
        seed: Another seed may find another, equally good, palette.
        min_size: Patches of fewer pixels are absorbed by a neighbour.
        dither: Label by Floyd–Steinberg error diffusion.
        ignore: Colours to leave out.
        tolerance: How far, from 0 to 255, each channel may be from a colour to `ignore`.
    """

    space: str
    metric: str
    spatial: float
    pin: Color | Sequence[Color]
    seed: int
    min_size: int
    dither: bool
    ignore: Color | Sequence[Color]
    tolerance: float


@dataclass(frozen=True)
class Settings:
    """`Options`, checked and complete, with colours as "#rrggbb"."""

    space: str = "rgb"
    metric: str = "euclidean"
    spatial: float = 0.0
    pin: tuple[str, ...] = ()
    seed: int = 0
    min_size: int = 0
    dither: bool = False
    ignore: tuple[str, ...] = ()
    tolerance: float = 0.0

    def updated(self, options: Options) -> Self:
        if unknown := options.keys() - vars(self).keys():
            raise TypeError(f"unknown option {min(unknown)!r}; there are {', '.join(vars(self))}")
        given = {**vars(self), **options}
        settings = type(self)(
            one_of("space", given["space"], SPACES),
            given["metric"],
            real_number("spatial", given["spatial"], high=1000),
            _colors(given["pin"]),
            whole_number("seed", given["seed"], 0),
            whole_number("min_size", given["min_size"], 0),
            bool(given["dither"]),
            _colors(given["ignore"]),
            real_number("tolerance", given["tolerance"], high=255),
        )
        if settings.dither and (settings.min_size > 1 or settings.spatial):
            raise ImgquantError("dither scatters labels, so it cannot go with min_size or spatial")
        if settings.metric == "correlation" and (settings.spatial or settings.space != "rgb"):
            raise ImgquantError("correlation compares RGB channels: leave out space and spatial")
        if settings.tolerance and not settings.ignore:
            raise ImgquantError("tolerance needs a colour to ignore")
        return settings


def _colors(given: Color | Sequence[Color]) -> tuple[str, ...]:
    is_one = isinstance(given, str) or (len(given) > 0 and isinstance(given[0], int | np.integer))
    colors: Sequence[Color] = [given] if is_one else given  # type: ignore[assignment,list-item]
    return tuple(dict.fromkeys(to_hex(parse_color(color)) for color in colors))
