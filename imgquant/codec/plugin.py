"""The .ivq format for Pillow."""

from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile

from imgquant.codec.compress import compress
from imgquant.codec.container import MAGIC
from imgquant.codec.decompress import decompress
from imgquant.codec.info import info
from imgquant.color import at_depth
from imgquant.errors import ImgquantError
from imgquant.options.compress import CompressOptions

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_OPTIONS = tuple(vars(CompressOptions()))


def register_with_pillow() -> None:
    """Let `Image.open` read .ivq files, and `Image.save` write them with `compress`'s options.

    Pillow has no 16-bit colour, so it sees such a file at 8 bits, as it does a PNG.
    """
    Image.register_open("IVQ", _IvqFile, lambda prefix: prefix.startswith(MAGIC))
    Image.register_decoder("ivq", _IvqDecoder)
    Image.register_save("IVQ", _save)
    Image.register_extension("IVQ", ".ivq")


class _IvqFile(ImageFile.ImageFile):
    format = "IVQ"
    format_description = "imgquant vector-quantised image"

    def _open(self) -> None:
        assert self.fp is not None
        try:
            header = info(self.fp.read())
        except ImgquantError as error:
            raise OSError(str(error)) from error
        self._size = header.width, header.height
        self._mode = (
            "I;16" if (header.channels, header.depth) == (1, 16) else _MODES[header.channels]
        )
        extras = {"icc_profile": header.profile, "dpi": header.dpi}
        self.info.update({key: value for key, value in extras.items() if value})
        self.tile = [ImageFile._Tile("ivq", (0, 0, *self.size), 0, None)]


class _IvqDecoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: Any) -> tuple[int, int]:
        assert self.fd is not None
        pixels = decompress(self.fd.read())
        self.set_as_raw(at_depth(pixels, "<u2" if self.mode == "I;16" else np.uint8).tobytes())
        return -1, 0


def _save(image: Image.Image, stream: IO[bytes], _name: str | bytes) -> None:
    options = {name: image.encoderinfo[name] for name in _OPTIONS if name in image.encoderinfo}
    stream.write(compress(image, **options).data)
