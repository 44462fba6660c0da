"""The lecture's codec: each block of pixels is replaced by the nearest of a few codewords."""

import math

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.blocks import Blocks, from_blocks, grid_shape
from imgquant.cluster.fit import Problem
from imgquant.cluster.rules import Rules
from imgquant.codec.codebook import BLOCKS_PER_STRIPE, Codebook
from imgquant.codec.coded import Coded
from imgquant.codec.container import Container, damaged
from imgquant.codec.indices import IndexModel, tree_order
from imgquant.quality import entropy, squared_error

_TOL = 1e-3
_MAX_FITTED_VALUES = 1 << 21  # A larger image's codebook is fitted on a sample of its blocks.


def encode(
    color: Array, visible: Array | None, codewords: int, block: tuple[int, int], seed: int
) -> Coded:
    """Code `color` (H, W, C), of which only the `visible` (H, W) pixels matter."""
    vectors = Blocks(color, block, visible)
    shown = vectors.shown
    problem = Problem(codewords, Rules(integer=True), np.random.default_rng(seed))
    limit = max(_MAX_FITTED_VALUES // vectors.dimensions, 128 * codewords)
    run, labels = problem.fit_sampled(vectors, limit, _TOL)
    del vectors
    order = tree_order(run.centers)
    entries = run.centers[order].clip(0, np.iinfo(color.dtype).max).astype(color.dtype)
    ranks, indices = np.argsort(order), np.empty(len(labels), np.uint16)

    def renumber(start: int, stop: int) -> Array:
        indices[start:stop] = part = ranks.take(labels[start:stop])
        return np.bincount(part, minlength=len(ranks))

    index_bits = entropy(np.sum(map_chunks(renumber, len(labels), 1 << 19), axis=0)) * len(labels)
    # A hidden block repeats the last one shown.
    grid = indices if shown is None else indices[(np.cumsum(shown, dtype=np.int32) - 1).clip(0)]
    grid = grid.reshape(grid_shape(color.shape, block))
    stripes = 1 if grid.size < 1 << 16 else 2 * math.ceil(grid.size / BLOCKS_PER_STRIPE / 2)
    book = Codebook(entries.reshape(len(entries), *block, -1), codewords, -(-len(grid) // stripes))
    model = IndexModel.of(book.words)

    def code(start: int, stop: int) -> tuple[bytes, int]:
        rows = slice(start * block[0], stop * block[0])
        rebuilt = _rebuild(book, grid[start:stop], color[rows].shape)
        error = squared_error(color[rows], rebuilt, None if visible is None else visible[rows])
        return model.encode(grid[start:stop]), error

    coded = map_chunks(code, len(grid), book.stripe_rows)
    sections = [(b"B", book.to_bytes()), *((b"I", stream) for stream, _ in coded)]
    return Coded("blocks", 1, sections, sum(error for _, error in coded), index_bits)


def decode(container: Container) -> Array:
    """The colour channels (H, W, C)."""
    book = Codebook.parse(container)
    rows, columns = grid_shape((container.height, container.width), book.block)
    if len(streams := container.all(b"I")) != -(-rows // book.stripe_rows):
        raise damaged("it has the wrong number of stripes")
    model = IndexModel.of(book.words)
    shape = container.height, container.width, container.color_channels
    color: Array = np.empty(shape, container.dtype)

    def decode_stripe(start: int, stop: int) -> None:
        grid = np.zeros((stop - start, columns), np.uint16)
        if not model.decode(streams[start // book.stripe_rows], grid):
            raise damaged("a stripe has the wrong length")
        stripe = color[start * book.block[0] : stop * book.block[0]]
        stripe[...] = _rebuild(book, grid, stripe.shape)

    map_chunks(decode_stripe, rows, book.stripe_rows)
    return color


def _rebuild(book: Codebook, grid: Array, size: tuple[int, ...]) -> Array:
    vectors = book.words.reshape(len(book.words), -1).take(grid.ravel(), axis=0)
    return from_blocks(vectors, book.block, size)
