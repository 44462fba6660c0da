"""The options of `compress`."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from imgquant.errors import ImgquantError, real_number, whole_number
from imgquant.options.base import Options, option
from imgquant.options.labelling import seed_option

MAX_CODEWORDS = 4096
MAX_BLOCK_SIDE = 16

_BLOCKS = "Blocks of pixels (the default)"
_TARGET = "A target, for much smaller files"


def _parse_block(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([0-9]{1,9})(?:\s*[xX×,]\s*([0-9]{1,9}))?", text.strip())):
        raise ImgquantError("give a height and a width, such as 2x2")
    return int(match[1]), int(match[2] or match[1])


def _block(name: str, value: Any) -> tuple[int, ...]:
    try:
        height, width = value
    except (TypeError, ValueError):
        raise ImgquantError(
            f"{name} must be a height and a width, such as (2, 2), not {value!r}"
        ) from None
    return tuple(whole_number("a block's side", n, 1, MAX_BLOCK_SIDE) for n in (height, width))


def _parse_size(text: str) -> int:
    if not (match := re.fullmatch(r"([0-9]*\.?[0-9]+) ?(?:([kmg])(i?))?b?", text.strip().lower())):
        raise ImgquantError("give bytes, such as 50000, 200kB or 1.5MB")
    return int(Decimal(match[1]) * (1024 if match[3] else 1000) ** " kmg".index(match[2] or " "))


def _size(name: str, value: object) -> int:
    return int(real_number(name, value, high=1e18))


def size_option(group: str) -> Any:
    return option(None, _size, group, "At most this size, such as 200kB.", "BYTES", _parse_size)


@dataclass(frozen=True, kw_only=True)
class CompressOptions(Options):
    codewords: int | None = option(
        None, partial(whole_number, low=1, high=MAX_CODEWORDS), _BLOCKS,
        "From 1 to 4096.  [default: 200]", "INTEGER", int,
    )  # fmt: skip
    block: tuple[int, int] | None = option(
        None, _block, _BLOCKS,
        "Height and width, each up to 16.  [default: 2x2]", "HxW", _parse_block,
    )  # fmt: skip
    seed: int = seed_option(_BLOCKS)
    quality: float | None = option(
        None, partial(real_number, high=100), _TARGET,
        "How good it looks, from 0 to 100; try 70 for photos.", "Q", float,
    )  # fmt: skip
    psnr: float | None = option(
        None, partial(real_number, high=1000), _TARGET,
        "At least this PSNR; try 36.", "DB", float,
    )  # fmt: skip
    bpp: float | None = option(
        None, partial(real_number, high=1e9), _TARGET,
        "At most so many bits per pixel.", "RATE", float,
    )  # fmt: skip
    size: int | None = size_option(_TARGET)

    def check_together(self) -> None:
        if self._targets > 1:
            raise ImgquantError("give only one target: quality, psnr, bpp or size")
        if self._targets and (self.codewords or self.block or self.seed):
            raise ImgquantError(
                "a target chooses the codebook, so leave out codewords, block and seed"
            )

    @property
    def _targets(self) -> int:
        return sum(target is not None for target in (self.quality, self.psnr, self.bpp, self.size))

    @property
    def has_target(self) -> bool:
        return self._targets > 0

    @property
    def goes_by_looks(self) -> bool:
        """Whether the aim is the best looks, not the least squared error."""
        return self.has_target and self.psnr is None

    def byte_limit(self, pixels: int) -> int:
        return int((self.bpp or 0) * pixels / 8) if self.size is None else self.size
