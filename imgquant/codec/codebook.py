"""The codebook of the block mode, as the file stores it."""

import struct
from dataclasses import dataclass
from typing import Self

from imgquant._types import Array
from imgquant.codec.container import Container, damaged, pack_rows, unpack_rows
from imgquant.options.compress import MAX_BLOCK_SIDE, MAX_CODEWORDS

_LAYOUT = struct.Struct("<BBHHI")
BLOCKS_PER_STRIPE = 1 << 19  # Stripes are coded apart, one to a thread; each costs about 1 kB.


@dataclass(frozen=True)
class Codebook:
    """Section B.

    Attributes:
        words: (k, h, w, C), in the order of `tree_order`.
        asked: The number of codewords asked for, which k is below if the image needs no more.
        stripe_rows: The rows of blocks in each stripe.
    """

    words: Array
    asked: int
    stripe_rows: int

    @property
    def block(self) -> tuple[int, int]:
        return self.words.shape[1], self.words.shape[2]

    def to_bytes(self) -> bytes:
        layout = _LAYOUT.pack(*self.block, self.asked, len(self.words), self.stripe_rows)
        return layout + pack_rows(self.words.reshape(len(self.words), -1))

    @classmethod
    def parse(cls, container: Container) -> Self:
        if len(body := container.one(b"B")) < _LAYOUT.size:
            raise damaged("its codebook is too short")
        height, width, asked, k, stripe_rows = _LAYOUT.unpack_from(body)
        sides_fit = 1 <= height <= MAX_BLOCK_SIDE and 1 <= width <= MAX_BLOCK_SIDE
        if not (sides_fit and 1 <= k <= asked <= MAX_CODEWORDS and stripe_rows):
            raise damaged("its codebook is impossible")
        columns = -(-container.width // width)
        if (stripe_rows - 1) * columns > BLOCKS_PER_STRIPE:
            raise damaged("its stripes are too long")
        shape = k, height * width * container.color_channels
        words = unpack_rows(body[_LAYOUT.size :], shape, container.dtype)
        return cls(words.reshape(k, height, width, -1), asked, stripe_rows)
