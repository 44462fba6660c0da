"""The Compress view: the codebook of blocks, a quality, or a smaller PNG."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from imgquant.codec.compress import compress_picture
from imgquant.codec.decompress import decode_picture
from imgquant.codec.info import info
from imgquant.errors import one_of
from imgquant.fingerprint import fingerprint
from imgquant.gui.folder import Folder
from imgquant.gui.memory import Recent
from imgquant.gui.photos import Photo
from imgquant.gui.saving import Command
from imgquant.gui.views import Settings, Shown, View, finite
from imgquant.imagefile.display import to_display
from imgquant.imagefile.picture import Picture, with_alpha
from imgquant.imagefile.read import open_frames
from imgquant.imagefile.windows import Window, picture_window
from imgquant.options.compress import CompressOptions
from imgquant.options.shrink import ShrinkOptions
from imgquant.webimage.shrink import Shrunk, shrink


class Compressing(View):
    """Settings: `job`, and its `options`. What is shown is decoded from the very bytes counted."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self._shown, self._shrunk = Recent[Shown](), Recent[Shrunk]()

    def show(self, photo: Photo, settings: Settings) -> Shown:
        options = _checked(settings)
        if isinstance(options, CompressOptions):
            return self._shown.get((photo.key, options), lambda: _compress(photo, options))
        shrunk = self._shrunk.get(  # Once for all the frames.
            (photo.version, options), lambda: shrink(photo.path, **vars(options))
        )
        return self._shown.get((photo.key, options), lambda: _show_shrunk(photo, shrunk))

    def saves(self, path: Path, settings: Settings) -> dict[str, list[Command]]:
        return {"file": [self.command(settings["job"], path, **_checked(settings).changes())]}


def _checked(settings: Settings) -> CompressOptions | ShrinkOptions:
    job = one_of("job", settings["job"], ("compress", "shrink"))
    return (CompressOptions() if job == "compress" else ShrinkOptions()).updated(
        settings["options"]
    )


def _compress(photo: Photo, options: CompressOptions) -> Shown:
    note = fingerprint(photo.stored, options)
    data = compress_picture(photo.stored, options, photo.frames > 1, note).data
    header = info(data)
    facts = _rates(photo, data) | {"psnr": finite(header.psnr)}
    if header.mode == "blocks":
        count, height, width, channels = header.codebook.shape
        column = with_alpha(header.codebook.reshape(-1, width, channels), None)
        shown = photo.as_shown(Picture(column, header.profile))
        tiles = picture_window(shown, Window(0, 0, width, count * height, 1))
        facts["nominal_bpp"] = header.nominal_bpp
        facts["codebook"] = {
            "count": count, "height": height, "width": width,
            "rgba": b64encode(tiles.tobytes()).decode(),
        }  # fmt: skip
    return Shown(photo.as_shown(decode_picture(data)), None, facts)


def _show_shrunk(photo: Photo, shrunk: Shrunk) -> Shown:
    with open_frames(shrunk.data) as frames:
        shown = to_display(frames[min(photo.frame, len(frames) - 1)].in_srgb())
    facts = {"colors": shrunk.colors, "unchanged": shrunk.unchanged}
    return Shown(shown, None, _rates(photo, shrunk.data, shrunk.frames) | facts)


def _rates(photo: Photo, data: bytes, frames: int = 1) -> dict[str, Any]:
    height, width = photo.size
    return {
        "bytes": len(data),
        "bpp": 8 * len(data) / (frames * height * width),
        "input_bytes": photo.path.stat().st_size,
    }
