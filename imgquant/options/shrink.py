"""The options of `shrink`."""

from dataclasses import dataclass
from functools import partial

from imgquant.errors import real_number, whole_number
from imgquant.options.base import Options, option
from imgquant.options.compress import size_option

MAX_COLORS = 256
BEST_QUALITY = 100

_GROUP = "Looks and bytes"


@dataclass(frozen=True, kw_only=True)
class ShrinkOptions(Options):
    quality: float | None = option(
        None, partial(real_number, high=BEST_QUALITY), _GROUP,
        "From 0 to 100; try 70.  [default: as good as a plain palette]", "Q", float,
    )  # fmt: skip
    colors: int | None = option(
        None, partial(whole_number, low=2, high=MAX_COLORS), _GROUP,
        "At most so many, from 2 to 256.  [default: 256]", "N", int,
    )  # fmt: skip
    size: int | None = size_option(_GROUP)
