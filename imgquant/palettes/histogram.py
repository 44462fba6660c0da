"""The distinct colours of an 8-bit RGB, or 8- or 16-bit grey, image, and the way back to pixels.

A photo has far fewer colours than pixels, and K-Means on the colours, weighted by their counts, is
exactly K-Means on the pixels. A colour's key is its grey level, or the interleaved bits of its red,
green and blue: like colours then share cache lines, and come out of the table in Z-order.
"""

import numpy as np

from imgquant._kernels.compile import inline, kernel, u
from imgquant._kernels.lanes import LANES, bit_count, bits, load, lowest_bit
from imgquant._kernels.memory import aligned
from imgquant._kernels.threads import lazy, map_chunks, thread_count
from imgquant._types import Array
from imgquant.cluster.summary import Grid
from imgquant.cluster.tiles import Tiles

_BATCH = 1024  # Keys are made so many at a time, in a loop that vectorises.
# Tables are mostly empty, so they hold only the pages of keys that occur, in the order met.
_PAGE_BITS = 12
_PAGE = 1 << _PAGE_BITS
_PAGE_ROWS = _PAGE // LANES
# For fewer pixels, waking a thread and moving the data to its cache costs more than it saves.
_PIXELS_PER_TASK = 1 << 20
_MAX_TABLES = 8
_BITS_AT_ONCE = 8
_TOP_BIT = -(1 << 63)  # `lowest_bit` needs a bit to find.


class Histogram:
    """The colours of `pixels` (n, C), which must take at most three bytes each.

    Attributes:
        counts: (colours,) the exact number of pixels of each distinct colour, in Z-order.
        grid: Their keys.
    """

    def __init__(self, pixels: Array) -> None:
        count, channels = pixels.shape
        # Always read-only, so that there is one signature to compile.
        self._bytes = np.ascontiguousarray(pixels).view(np.uint8).view()
        self._bytes.flags.writeable = False

        # Each thread fills a table of its own.
        size = -(-count // min(thread_count(), _MAX_TABLES, count // _PIXELS_PER_TASK + 1))
        pages = -(-(1 << 8 * self._bytes.shape[1]) // _PAGE)
        # What to add to a key for its address in each table. Absent pages share the one at 0.
        first_keys = np.arange(pages, dtype=np.uint32) * np.uint32(_PAGE)
        shifts = np.tile(-first_keys, (-(-count // size), 1))
        tables = np.empty((len(shifts), (min(pages, size) + 1) * _PAGE_ROWS, LANES), np.uint8)
        tables[:, :_PAGE_ROWS] = 255

        def tally(start: int, stop: int) -> Array:
            carries = np.empty((stop - start) // 255 + 1, np.uint32)
            own = shifts[start // size], tables[start // size].ravel()
            return carries[: _tally(self._bytes[start:stop], *_key_buffer(), *own, carries)]

        carries = np.concatenate(map_chunks(tally, count, size))
        carried, repeats = np.unique(carries, return_counts=True)
        tables[:, :_PAGE_ROWS] = 0
        starts = shifts + first_keys
        is_used = starts.any(axis=0)
        self._table_size = int(is_used.sum()) * _PAGE
        self._shifts = ((np.cumsum(is_used) - 1) * _PAGE - first_keys).astype(np.uint32)
        keys, self.counts = _read_tables(starts, tables, np.flatnonzero(is_used))
        self.counts[keys.searchsorted(carried)] += 255 * repeats.astype(np.uint32)
        self.grid = Grid(keys, 2.0 ** (np.arange(32) // channels))
        self._grey_type = pixels.dtype if channels == 1 else None

    @property
    def colors(self) -> Array:
        """(colours, C) the distinct colours, in Z-order."""
        return self._unpacked[0]

    @property
    def tiles(self) -> Tiles:
        """The same as weighted points."""
        return self._unpacked[1]

    @lazy
    def _unpacked(self) -> tuple[Array, Tiles]:
        if self._grey_type is None:
            return _rgb_of(self.grid.keys, self.counts)
        colors = self.grid.keys[:, None].astype(self._grey_type)
        return colors, Tiles.pack(colors, self.counts)

    def paint(self, values: Array) -> Array:
        """Give each pixel (n,) the entry of `values` (colours,) for its colour."""
        keys = self.grid.keys
        table = self._shifts, np.empty(self._table_size, values.dtype)
        map_chunks(lambda a, b: _scatter(keys[a:b], values[a:b], *table), len(keys), 1 << 17)
        painted = np.empty(len(self._bytes), values.dtype)

        def look_up(start: int, stop: int) -> None:
            _look_up(self._bytes[start:stop], *_key_buffer(), *table, painted[start:stop])

        map_chunks(look_up, len(painted), _PIXELS_PER_TASK // 2)
        return painted


def _key_buffer() -> tuple[Array, Array]:
    keys = np.empty(_BATCH, np.uint32)
    return keys, keys.view(np.uint8)


def _read_tables(starts: Array, tables: Array, pages: Array) -> tuple[Array, Array]:
    """The keys on these `pages` that occur in any table, ascending, and their summed counts."""
    rows = np.ascontiguousarray(starts[:, pages].T // LANES)
    sizes = np.empty(len(pages), np.int64)
    per_task = len(pages) if len(tables) == 1 else 128
    map_chunks(lambda a, b: _survey(tables, rows[a:b], sizes[a:b]), len(pages), per_task)
    offsets = np.append(0, np.cumsum(sizes))
    keys, counts = np.empty((2, offsets[-1]), np.uint32)

    def collect(start: int, stop: int) -> None:
        scratch = np.empty((2, _PAGE_ROWS), np.int64), np.empty(_PAGE + LANES, np.uint32)
        _collect(
            tables, rows[start:stop], pages[start:stop], offsets[start], *scratch, keys, counts
        )

    map_chunks(collect, len(pages), per_task)
    return keys, counts


def _rgb_of(keys: Array, counts: Array) -> tuple[Array, Tiles]:
    padded = np.append(keys, np.full(-len(keys) % LANES, keys[-1])).reshape(-1, LANES)
    values = aligned((len(padded), 3, LANES))
    weights = np.zeros(padded.shape, np.float32)
    weights.ravel()[: len(keys)] = counts.view(np.int32)
    colors = np.empty((len(padded), LANES * 3), np.uint8)
    map_chunks(lambda a, b: _unpack(padded[a:b], values[a:b], colors[a:b]), len(padded), 4096)
    return colors.reshape(-1, 3)[: len(keys)], Tiles(values, weights, len(keys))


@inline
def _make_keys(pixels: Array, first: int, keys: Array, key_bytes: Array) -> int:
    """Fill `keys` for the pixels from `first` on; return how many there were."""
    batch = pixels[first : first + len(keys)]
    flat = batch.flat
    if pixels.shape[1] == 3:
        for i in range(len(batch)):
            for byte in range(3):  # Bytewise, so that 32 pixels fit in a vector register.
                mixed = np.uint8(0)
                for bit in range(8):
                    level, channel = divmod(8 * byte + bit, 3)
                    mixed = np.uint8(mixed | (flat[3 * i + channel] >> level & 1) << bit)
                key_bytes[4 * i + byte] = mixed
            key_bytes[4 * i + 3] = 0
    elif pixels.shape[1] == 2:
        for i in range(len(batch)):
            keys[i] = flat[2 * i] | flat[2 * i + 1] << 8
    else:
        for i in range(len(batch)):
            keys[i] = flat[i]
    return len(batch)


@kernel
def _unpack(keys: Array, values: Array, colors: Array) -> None:
    for tile in range(len(keys)):
        for channel in range(3):
            for lane in range(keys.shape[1]):
                value = np.uint32(keys[tile, lane] >> channel & 0x249249)
                value = np.uint32((value | value >> 2) & 0x0C30C3)
                value = np.uint32((value | value >> 4) & 0x00F00F)
                values[tile, channel, lane] = np.int32((value | value >> 8) & 0xFF)
        for lane in range(keys.shape[1]):
            for channel in range(3):
                colors[tile, 3 * lane + channel] = np.int32(values[tile, channel, lane])


@inline
def _address(shifts: Array, key: int) -> int:
    return u(np.uint32(key + shifts[key >> _PAGE_BITS]))


@kernel
def _tally(
    pixels: Array, keys: Array, key_bytes: Array, shifts: Array, table: Array, carries: Array
) -> int:
    """Count in single bytes, to stay in the cache. Each 255 that do not fit are a carry.

    The page that stands for absent ones is full, so one rare branch serves both cases.
    """
    carried, used = 0, _PAGE
    for first in range(0, len(pixels), len(keys)):
        for i in range(_make_keys(pixels, first, keys, key_bytes)):
            key = keys[i]
            address = _address(shifts, key)
            table[address] = count = np.uint8(table[address] + 1)
            if count == 0:
                if address < _PAGE:
                    table[address] = 255
                    shifts[key >> _PAGE_BITS] += used
                    for offset in range(_PAGE):
                        table[u(used + offset)] = 0
                    address, used = address + u(used), used + _PAGE
                else:
                    carries[carried] = key
                    carried += 1
                table[address] = 1
    return carried


@inline
def _present(tables: Array, first_rows: Array, row: int) -> int:
    present = 0
    for table in range(len(tables)):
        present |= bits(load(tables, (table, first_rows[table] + row)) != 0)
    return present


@kernel
def _survey(tables: Array, first_rows: Array, sizes: Array) -> None:
    for page in range(len(sizes)):
        size = 0
        for row in range(_PAGE_ROWS):
            size += bit_count(_present(tables, first_rows[page], row))
        sizes[page] = size


@kernel
def _collect(
    tables: Array, first_rows: Array, pages: Array, found: int, occupied: Array, places: Array,
    keys: Array, counts: Array,
) -> None:  # fmt: skip
    """List the keys that are present, from position `found` on.

    `occupied` and `places` are scratch space. Entries are written first and kept only if they
    count, since a branch on each row and each bit would be mispredicted too often.
    """
    for page in range(len(pages)):
        rows = size = 0
        for row in range(0, _PAGE_ROWS, 2):
            low, high = (
                _present(tables, first_rows[page], row),
                _present(tables, first_rows[page], row + 1),
            )
            occupied[0, u(rows)], occupied[1, u(rows)] = row * LANES, low | (high << LANES)
            rows += (low | high) != 0
        for row in range(rows):
            first, present = occupied[0, row], occupied[1, row]
            end = size + bit_count(present)
            while size < end:
                for step in range(_BITS_AT_ONCE):
                    places[u(size + step)] = first + lowest_bit(present | _TOP_BIT)
                    present &= present - 1
                size += _BITS_AT_ONCE
            size = end
        own_keys, own_counts = keys[found : found + size], counts[found : found + size]
        for i in range(size):
            own_keys[i], own_counts[i] = pages[page] * _PAGE + places[i], 0
        for table in range(len(tables)):
            cells = tables[table, first_rows[page, table] :].flat
            for i in range(size):
                own_counts[i] += cells[u(places[i])]
        found += size


@kernel
def _scatter(keys: Array, values: Array, shifts: Array, table: Array) -> None:
    for i in range(len(keys)):
        table[_address(shifts, keys[i])] = values[i]


@kernel
def _look_up(
    pixels: Array, keys: Array, key_bytes: Array, shifts: Array, table: Array, painted: Array
) -> None:
    for first in range(0, len(pixels), len(keys)):
        batch = painted[first:]
        for i in range(_make_keys(pixels, first, keys, key_bytes)):
            batch[i] = table[_address(shifts, keys[i])]
