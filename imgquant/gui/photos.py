"""Photos that have been decoded."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imgquant._kernels.threads import lazy
from imgquant._types import Array
from imgquant.errors import whole_number
from imgquant.gui.folder import Folder
from imgquant.gui.memory import Recent, version_of
from imgquant.imagefile.display import display_span, to_display
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import open_frames
from imgquant.imagefile.windows import thinned

KEPT_BYTES = 256 << 20  # Seven photos of 12 MP: teaching needs all that are marked, every stroke.
_LEAST_WEIGHT = KEPT_BYTES // 32


@dataclass(frozen=True, eq=False)
class Photo:
    """One `frame`, counted from 0, of a file that has so many `frames`."""

    path: Path
    version: Hashable
    frame: int
    frames: int
    stored: Picture

    @property
    def key(self) -> Hashable:
        return self.version, self.frame

    @property
    def size(self) -> tuple[int, ...]:
        return self.stored.pixels.shape[:2]

    @property
    def weight(self) -> int:
        copies = 1 if self.stored.profile is None else 2
        return max(_LEAST_WEIGHT, copies * self.stored.pixels.nbytes)

    @lazy
    def picture(self) -> Picture:
        return self.stored.in_srgb()

    @lazy
    def half(self) -> Picture:
        return thinned(self.picture)

    @lazy
    def span(self) -> tuple[float, float]:
        return display_span(self.picture.color)

    def as_shown(self, picture: Picture) -> Array:
        """A version of this photo, with the same black and white as it has on the page."""
        is_alike = picture.pixels.dtype == self.picture.pixels.dtype
        return to_display(picture.in_srgb(), self.span if is_alike else None)

    def facts(self) -> dict[str, Any]:
        height, width = self.size
        bands, dtype = self.stored.color.shape[2], self.stored.pixels.dtype
        kind = f"{bands} bands" if self.stored.is_bands else "grey" if bands == 1 else "colour"
        depth = "float" if dtype.kind == "f" else f"{8 * dtype.itemsize}-bit"
        return {"width": width, "height": height, "frames": self.frames, "kind": f"{depth} {kind}"}


class Photos:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._kept = Recent[Photo](KEPT_BYTES, lambda photo: photo.weight)

    def open(self, number: object, frame: int = 0) -> Photo:
        path = self.folder.photo(number)
        version = version_of(path)

        def decode() -> Photo:
            with open_frames(path) as frames:
                picture = frames[whole_number("frame", frame, 0, len(frames) - 1)]
                return Photo(path, version, frame, len(frames), picture)

        return self._kept.get((version, frame), decode)
