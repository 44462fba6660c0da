"""Figures as JPEG, which keeps a notebook of photos small, and as animated GIF."""

import base64
import io
from collections.abc import Iterable
from dataclasses import dataclass, field

from PIL import Image

from imgquant._atomic import atomic_write
from imgquant._types import PathLike
from imgquant.errors import ImgquantError, real_number, whole_number
from imgquant.plot.canvas import Figure, to_png
from imgquant.plot.checks import listed


@dataclass(frozen=True)
class Media:
    """The bytes of an image file, which show themselves in a notebook."""

    data: bytes = field(repr=False)
    mime_type: str

    def save(self, path: PathLike) -> None:
        with atomic_write(path) as stream:
            stream.write(self.data)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return {self.mime_type: base64.b64encode(self.data).decode()}


def as_jpeg(canvas: Figure, quality: int = 88) -> Media:
    """A figure as a JPEG, with colour at full resolution."""
    stream, quality = io.BytesIO(), whole_number("quality", quality, 1, 100)
    _render(canvas).save(stream, "JPEG", quality=quality, subsampling=0, optimize=True)
    return Media(stream.getvalue(), "image/jpeg")


def as_gif(canvases: Iterable[Figure], seconds: float = 0.8) -> Media:
    """Figures of one size as a looping GIF. Each shows for `seconds`, the last thrice as long."""
    duration = round(1000 * real_number("seconds", seconds, 0.02, 60))
    frames = [_render(canvas) for canvas in listed("the figures", canvases)]
    if len({frame.size for frame in frames}) != 1:
        raise ImgquantError("an animation needs one or more figures, all of the same size")
    stream, durations = io.BytesIO(), [duration] * (len(frames) - 1) + [3 * duration]
    frames[0].save(
        stream, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
    )
    return Media(stream.getvalue(), "image/gif")


def _render(canvas: Figure) -> Image.Image:
    return Image.open(io.BytesIO(to_png(canvas))).convert("RGB")
