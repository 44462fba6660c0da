"""An .ivq decoder that follows docs/format.md line by line, and shares no code with imgquant."""

import json
import struct
import zlib
from collections import defaultdict
from itertools import accumulate, product
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parents[1] / "imgquant/codec/wavelet"
TABLES = {
    version: json.loads((FOLDER / name).read_text())
    for version, name in {1: "tables.json", 2: "tables-2.json"}.items()
}
TABLES[1] |= {"scales": [TABLES[1]["scales"]] * 3, "factors": [[4096]] * 3}
TABLES[1] |= {"codebook": [TABLES[1]["codebook"]], "transitions": [[0, 0]]}
ODDS = list(accumulate(range(2559), lambda odds, _: (odds * 4_311_777_323) >> 32, initial=2**32))


def clamp(n, limit):
    return max(-limit, min(n, limit))


class Reader:
    def __init__(self, stream):
        self.low, self.high, self.code = 0, 2**32 - 1, int.from_bytes(stream[:4])
        self.rest = iter(stream[4:])

    def bit(self, p=32768):
        middle = self.low + (((self.high - self.low) * p) >> 16)
        bit = int(self.code <= middle)
        self.low, self.high = (self.low, middle) if bit else (middle + 1, self.high)
        while self.low >> 24 == self.high >> 24:
            self.low, self.high = self.low * 256 % 2**32, (self.high * 256 + 255) % 2**32
            self.code = (self.code * 256 + next(self.rest)) % 2**32
        return bit

    def modelled(self, t):
        odds = ODDS[abs(clamp(t, 2559))]
        p = odds * 65536 // (odds + 2**32)
        p = p if t >= 0 else 65536 - p
        bit = self.bit(p)
        return bit, bit * 65536 - p


def decode(data):
    _, version, mode, width, height, channels, depth = struct.unpack_from("<4sBBIIBB", data)
    sections, at = defaultdict(list), 32
    while at < len(data) - 4:
        tag, length = struct.unpack_from("<cI", data, at)
        sections[tag.decode()].append(data[at + 5 : at + 5 + length])
        at += 5 + length
    arguments = sections, height, width, 1 if channels < 3 else 3, depth
    image = wavelet(version, *arguments) if mode else blocks(*arguments)
    if channels in (2, 4):
        alpha = packed_rows(sections["A"][0], height, depth)[..., None]
        image = np.dstack([image * (alpha > 0), alpha])
    return image[..., 0] if channels == 1 else image


def packed_rows(data, rows, depth):
    steps = np.frombuffer(zlib.decompress(data), f"<u{depth // 8}").reshape(rows, -1)
    return steps.astype(int).cumsum(axis=0) % 2**depth


def blocks(sections, height, width, channels, depth):
    h, w, _, k, stripe_rows = struct.unpack_from("<BBHHI", sections["B"][0])
    words = packed_rows(sections["B"][0][10:], k, depth).reshape(k, h, w, channels)
    level = (words - words.min()) * 1023 // max(1, np.ptp(words))
    rows, columns = -(-height // h), -(-width // w)
    grid = []
    for stream in sections["I"]:
        grid += block_stripe(Reader(stream), level, min(stripe_rows, rows - len(grid)), columns)
    return words[grid].swapaxes(1, 2).reshape(rows * h, columns * w, channels)[:height, :width]


def block_stripe(reader, level, rows, columns):
    k, h, w, _ = level.shape
    index, surprise, cells = {}, defaultdict(int), defaultdict(int)
    for row, column in product(range(rows), range(columns)):
        left = index.get((row, column - 1), index.get((row - 1, column), 0))
        above = index.get((row - 1, column), left)
        corner, right = (index.get((row - 1, column + side), above) for side in (-1, 1))
        guess = np.zeros_like(level[0])
        for y, x in product(range(1, h + 1), range(1, w + 1)):
            a, b = (64 * n // (y + x) + 12 // max(y, x) for n in (y, x))
            r = 8 * x * y // (h * w)
            total = a * level[left, y - 1, -1] + b * level[above, -1, x - 1]
            total += (64 - a - b - r) * level[corner, -1, -1] + r * level[right, -1, 0]
            guess[y - 1, x - 1] = total >> 6
        near = 3 * surprise[row, column - 1] + 3 * surprise[row - 1, column]
        doubt = 32 + ((near + 2 * surprise[row - 1, column + 1]) >> 3)
        band, lo, hi = min((doubt >> 5).bit_length() - 1, 7), 0, k
        while hi - lo > 1:
            f = (lo + hi) >> 1
            a, b = level[lo:f].sum(axis=0) // (f - lo), level[f:hi].sum(axis=0) // (hi - f)
            n = (b - a) * 4096 // max(1, abs(b - a).sum())
            offset = int(-((a + b) * n).sum() // 2 + (n * guess).sum())
            e = clamp((offset * (6_291_456 // doubt)) >> 27, 511)
            lean = 2048 * e // (256 + abs(e))
            sides = tuple((lo <= i < hi) * (1 + (i >= f)) for i in (left, above, right))
            gain, learning = ("gain", f, band), [(f, band, (lean + 2048) >> 7), (f, sides)]
            t = ((lean * (65536 + cells[gain])) >> 16) + sum(cells[z] >> 14 for z in learning)
            bit, miss = reader.modelled(t)
            cells[gain] += (3 * miss * lean) >> 14
            for z in learning:
                uses = cells[z] & 63
                cells[z] += 64 * ((miss * (900 // (uses + 4) + 24)) >> 8) + (uses < 63)
            lo, hi = (f, hi) if bit else (lo, f)
        index[row, column] = lo
        surprise[row, column] = int(4 * abs(level[lo] - guess).sum() // guess.size)
    return [[index[row, column] for column in range(columns)] for row in range(rows)]


def wavelet(version, sections, height, width, channels, depth):
    body, tables = sections["W"][0], TABLES[version]
    step, *numbers = struct.unpack_from(f"<I{version - 1 + channels}H{channels**2}h", body)
    filters = np.frombuffer(body[4 + 2 * len(numbers) :], np.int8).reshape(-1, 6, 2).astype(int)
    white = numbers.pop(0) if version == 2 else None
    coarseness = read_map(sections["S"] if version == 2 else [], 16, height, width)
    steps = (np.array(tables["factors"]) * step) >> 12

    levels = min(max(max(height, width).bit_length() - 3, 1), 7)
    planes, rows = np.zeros((channels, height, width), int), 256 * max(1, 512 // width)
    for number, stream in enumerate(sections["I"]):
        part = slice(number * rows, (number + 1) * rows)
        found = wavelet_stripe(Reader(stream), tables, planes[:, part].shape, levels)
        restore(planes[:, part], found, tables, steps, coarseness[part])
        if version == 2:
            predict(planes[:, part], levels, step, read_map(sections["N"], 2, height, width)[part])
    for level in reversed(range(levels)):
        for low in planes[:, :: 2**level, : -(-width // 2**level)]:
            unlift(low)
            low[:, ::2], low[:, 1::2] = np.array_split(low.copy(), 2, axis=1)
            unlift(low.T)
    for plane, weights in zip(planes, filters, strict=False):
        apply_filter(plane, weights, np.minimum(steps[0][coarseness] >> 8, 2**17))
    mixed = planes.transpose(1, 2, 0) @ np.reshape(numbers[channels:], (channels, channels)).T
    d = depth if version == 1 else 15
    values = (numbers[:channels] + ((mixed + 2 ** (31 - d)) >> (32 - d))).clip(0, 2**d - 1)
    return values if version == 1 else samples_of(values, np.array(tables["light"]), white)


def read_map(streams, k, height, width):
    """The value of each pixel's cell."""
    cells = np.zeros((-(-height // 32), -(-width // 32)), int)
    if streams:
        level = np.arange(k).reshape(k, 1, 1, 1) * 1023 // (k - 1)
        cells = np.array(block_stripe(Reader(streams[0]), level, *cells.shape))
    return cells.repeat(32, axis=0).repeat(32, axis=1)[:height, :width]


def band_of(stripe, c, level, o):
    low = stripe[c, :: 2**level, : -(-stripe.shape[2] // 2**level)]
    return np.array_split(low[o // 2 :: 2], 2, axis=1)[o % 2]


def restore(stripe, numbers, tables, steps, coarseness):
    for (c, level, o), q in numbers.items():
        band, side = band_of(stripe, c, level, o), 2 ** (level + 2)
        for y, x in np.ndindex(band.shape):
            k = coarseness[y // 2 * side :, x // 2 * side :][:side, :side].min()
            delta = max((tables["scales"][c][level][o] * int(steps[c][k])) >> 16, 256)
            sizes = [abs(q[(y & ~1) + i // 2, (x & ~1) + i % 2]) for i in range(4)]
            digits = [min(n, 3 if tables is TABLES[1] else 2 + (n & 1)) for n in sizes]
            word = tables["codebook"][q["state", y & ~1, x & ~1]][int("".join(map(str, digits)), 4)]
            i = y % 2 * 2 + x % 2
            size = word[i] + 256 * (sizes[i] - digits[i])
            band[y, x] = np.sign(q[y, x]) * ((size * delta + 32768) >> 16)


def predict(stripe, levels, step, neutral):
    for c, level, o in product(range(1, len(stripe)), reversed(range(levels - 1)), (1, 2, 3)):
        band, luma = band_of(stripe, c, level, o), band_of(stripe, 0, level, o)
        for i, j in np.ndindex(-(-band.shape[0] // 4), -(-band.shape[1] // 4)):
            near = np.s_[max(2 * i - 1, 0) : 2 * i + 3, max(2 * j - 1, 0) : 2 * j + 3]
            ys, xs = (
                np.hstack([band_of(stripe, n, level + 1, k)[near].ravel() for k in (1, 2, 3)]) >> 6
                for n in (0, c)
            )
            gain = clamp((256 * (xs @ ys)) // (ys @ ys + ((step >> 14) + 1) ** 2), 1024)
            side = 2 ** (level + 3)
            if neutral[i * side :, j * side :][:side, :side].any():
                gain = 0
            square = np.s_[4 * i : 4 * i + 4, 4 * j : 4 * j + 4]
            band[square] += gain * (luma[square] >> 8)


def apply_filter(plane, weights, z):
    change = 0
    for offset, pair in zip(
        [(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0)], weights, strict=True
    ):
        for weight, limit in zip(pair, ((3 * z) >> 3, (7 * z) >> 2), strict=True):
            for way in (1, -1):
                neighbours = np.roll(plane, np.multiply(offset, way), (0, 1))
                change += weight * (neighbours - plane).clip(-limit, limit)
    plane[2:-2, 2:-2] += change[2:-2, 2:-2] >> 8


def samples_of(responses, light, white):
    cubes = (((responses * responses) >> 15) * responses) >> 12
    unmix = np.array([(2824, -2526, -42), (-833, 1131, -42), (-937, 695, 498)])
    lit = cubes >> 2 if cubes.shape[2] == 1 else (cubes @ unmix.T) >> 10
    v = (np.searchsorted(light, lit, "right") - 1).clip(0, 254)
    e = 256 * v + 256 * (lit - light[v]) // (light[v + 1] - light[v])
    return np.select([lit < light[0], lit >= light[255]], [0, white], (e * white + 32640) // 65280)


def unlift(lines):
    for turn, factor in enumerate((29066, 57862, -3472, -103949) if len(lines) > 1 else ()):
        mirrored = np.pad(lines, ((1, 1), (0, 0)), "reflect")
        lines[turn % 2 :: 2] -= ((factor * (mirrored[:-2] + mirrored[2:]) + 32768) >> 16)[
            turn % 2 :: 2
        ]


def scale(n):
    e = (n + 4).bit_length()
    return 4 * e - 16 + ((n + 4) >> (e - 3))


def wavelet_stripe(reader, tables, shape, levels):
    cells = [prior * 2**14 for prior in tables["priors"]]

    def decide(i, j, k=0):
        bit, miss = reader.modelled((cells[i] + cells[j] + cells[k]) >> 14)
        for cell in {i, j, k}:
            cells[cell] += (24 * miss) >> 4
        return bit

    bands = {}
    for c, level in product(range(shape[0]), reversed(range(levels))):
        size = [2 * -(-side // 2 ** (level + 2)) for side in shape[1:]]
        for o in range(0 if level == levels - 1 else 1, 4):
            used = reader.bit()
            bands[c, level, o] = (
                read_band(reader, decide, tables, bands, (c, level, o), size)
                if used
                else defaultdict(int)
            )
    return bands


def read_band(reader, decide, tables, done, name, size):
    c, level, o = name
    q, w = defaultdict(int), tables["weights"][c][o]
    guide = done[0, level, o] if c else done[0, level, 1] if o > 1 else q
    kind, own = 3 * c + min(level, 2), 4 * c + o
    others = [(c, level, n if o else None) for n in (1, 2, 3) if n != o][:2]
    others += [(n, level, o) for n in range(3) if n != c]

    def m(y, x, band=q):
        size = abs(band[y, x]) if tables is TABLES[1] else 2 * abs(band[y, x]) - band["odd", y, x]
        return min(max(size, 0), 1023)

    def blur(band, y, x):
        around = product((-1, 0, 1), repeat=2)
        return (
            sum((8, 2, 1)[abs(i) + abs(j)] * m(y + i, x + j, done[band]) for i, j in around)
            if band in done
            else 0
        )

    def hint(y, x):
        total = sum(weight * blur(band, y, x) for weight, band in zip(w[8:], others, strict=True))
        return (total + w[7] * blur((c, level + 1, o), y >> 1, x >> 1)) >> 4

    def mix(near, far):
        return 64 * kind + 8 * min((near >> 1).bit_length(), 7) + min((far >> 1).bit_length(), 7)

    def number(y, x, i, pending):
        places = (0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0), (1, -1)
        near, far = (
            sum(k * m(y + a, x + b) for k, (a, b) in zip(w, places, strict=False)),
            hint(y, x),
        )
        v, n = min(scale(near + far), 63), int(pending and i == 3)
        first = (8274 if q["odd", y, x] else 730) + 3 * (64 * (8 * (c > 0) + 4 * pending + i) + v)
        while n < 3 and decide(first + n, 3802 + 3 * mix(near, far) + n, 5530 + 3 * own + n):
            n += 1
        if n == 3:
            e, n = 0, 1
            while e < 27 and decide(5566 + 64 * min(e, 15) + v, 6590 + e):
                e += 1
            for position in range(e):
                n = 2 * n + (reader.bit() if position else decide(6622 + e, 6622))
            n += 2
        if n == 0:
            return 0
        s, g = ([clamp(band[y + a, x + b], 1) for a, b in places] for band in (q, guide))
        b = 81 * (4 * (level > 0) + o) + 40 + 27 * s[0] + 9 * s[1]
        guided = 7963 + 27 * own + 9 * clamp(guide[y, x], 1) + sum(s[j] * g[j] for j in range(4))
        return -n if decide(6654 + b + 3 * s[2] + s[3], 7302 + b + 3 * s[4] + s[5], guided) else n

    for y in range(0, size[0], 2):
        empty, state = range(0), 0
        for x in range(0, size[1], 2):
            if x % 16 == 0 and x + 16 <= size[1]:
                span = range(x, x + 16)
                total = sum(hint(y, n) + hint(y + 1, n) + 32 * m(y - 1, n) for n in span)
                v = scale((total + 32 * (m(y, x - 1) + m(y + 1, x - 1))) >> 2)
                empty = span if v < 9 and not decide(1 + 9 * kind + v, 82 + own) else empty
            if x in empty:
                state = 0
                continue
            places = list(product((y, y + 1), (x, x + 1)))
            near = w[2] * m(y - 1, x - 1) + w[3] * m(y - 1, x + 2)
            for n in (0, 1):
                near += w[0] * m(y + n, x - 1) + w[1] * m(y - 1, x + n)
                near += w[4] * m(y + n, x - 2) + w[5] * m(y - 2, x + n)
            far = sum(hint(*place) for place in places)
            v = scale((near + far) >> 1)
            q["state", y, x], k = state, state and 11346 + 20 * state + v
            pending = v < 20 and decide(94 + 20 * c + v, 154 + mix(near, far), k)
            for i, place in enumerate(places if pending or v >= 20 else ()):
                q["odd", *place] = state & 1
                q[place] = number(*place, i, pending)
                pending = pending and not q[place]
                state = tables["transitions"][state][q[place] & 1]
            state = state if any(q[place] for place in places) else 0
    return q
