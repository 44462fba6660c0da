"""One input, written at any price of a bit."""

from typing import NamedTuple

import numpy as np

from imgquant._kernels.threads import lazy
from imgquant.imagefile.animation import Patch, used_entries
from imgquant.imagefile.gif import encode_gif
from imgquant.imagefile.indexed import encode_patches, encode_streams
from imgquant.imagefile.notes import signature
from imgquant.imagefile.write import describing_chunks
from imgquant.webimage.frames import gif_patches, png_patches
from imgquant.webimage.original import Original
from imgquant.webimage.palette import Palette, PaletteFit, background_first
from imgquant.webimage.parse import parse
from imgquant.webimage.source import Source, few_colors, indices_in
from imgquant.webimage.space import CLEAR, unpack

# In a photo, libdeflate's slow search finds about 1% more than the matches that were chosen. In a
# graphic it finds far more, and in a small image it takes no time.
_SEARCHED_PIXELS = 1 << 17
_FEW_COLORS = 16  # So few can be packed into half a byte.


class Encoded(NamedTuple):
    data: bytes
    colors: int
    is_lossless: bool


class Encoder:
    """Writes `original` with at most `most` colours, and with the `note` and other `texts`."""

    def __init__(
        self, original: Original, most: int, is_gif: bool, note: str, texts: dict[str, str]
    ) -> None:
        self._original, self._most, self._is_gif = original, most, is_gif
        self._note, self._texts = note, texts
        frames = original.frames
        self._source = Source.of(frames.reshape(-1, frames.shape[2]))

    @lazy
    def fit(self) -> PaletteFit:
        frames, source = self._original.frames, self._source
        needs_clear = bool(frames.min() == CLEAR)
        if len(frames) > 1:  # A still pixel counts once.
            changes = frames.copy()
            changes[1:][frames[1:] == frames[:-1]] = CLEAR
            source = source.patch(changes.reshape(source.pixels.shape), (0, 0))
            needs_clear |= self._most > _FEW_COLORS
        return PaletteFit(source, self._most, needs_clear)

    def lossless(self) -> Encoded | None:
        """None if the input has too many colours."""
        if (colors := few_colors(self._original.frames, self._most)) is None:
            return None
        if self._original.timing and len(colors) < self._most:
            colors = np.union1d(colors, np.uint32(CLEAR))
        return self._encode(Palette(background_first(colors, self._source), colors[:0]), 0)

    def lossy(self, price: float) -> Encoded:
        """`price` is the weighted squared error that is worth one bit."""
        return self._encode(self.fit.palette(price), price)

    def _encode(self, palette: Palette, price: float) -> Encoded:
        original, source, rgba = self._original, self._source, unpack(palette.colors)
        if self._is_gif:
            patches = list(gif_patches(original.frames, source, palette, price))
            comments = [signature(self._note), *map(" ".join, self._texts.items())]
            data = encode_gif(patches, rgba, original.timing, comments)
            return Encoded(data, _count_used(patches), not price)

        chunks = describing_chunks(original.metadata, original.profile, self._note)
        chunks += [(b"tEXt", "\0".join(text).encode()) for text in self._texts.items()]
        if original.timing:
            patches = list(png_patches(original.frames, source, palette, price))
        elif price:
            is_small = source.pixels.size <= _SEARCHED_PIXELS or len(rgba) <= _FEW_COLORS
            lines, stream = parse(source, palette, price, not (is_small or source.is_graphic))
            patches = [Patch(lines[:, 1:])]
            if stream:
                data = encode_streams(patches, [stream], 8, rgba, None, chunks)
                return Encoded(data, len(rgba), False)
        else:
            patches = [Patch(indices_in(palette.colors, source.pixels))]
        data = encode_patches(patches, rgba, original.timing, chunks)
        return Encoded(data, _count_used(patches), not price)


def _count_used(patches: list[Patch]) -> int:
    return int(used_entries(patches).sum())
