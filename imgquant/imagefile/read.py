"""Opening whatever the user calls an image."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, TypeAlias, TypeGuard

import numpy as np
from PIL import Image

from imgquant._types import Array, PathLike
from imgquant.errors import ImgquantError, NoPixelsError, naming, whole_number
from imgquant.imagefile import heif, jpeg, pillow, png
from imgquant.imagefile.picture import CAMERA_RAW, Frame, Picture, from_array, is_opaque_somewhere

Source: TypeAlias = PathLike | bytes | bytearray | memoryview | BinaryIO
ImageLike: TypeAlias = Array | Image.Image | Source | Picture

_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Where each maker's raw files have their mark. Those that are plain TIFF are known by their tags.
_RAW_MARKS = {
    0: (b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILMCCD-RAW", b"FOVb", b"\0MRM"),
    4: (b"ftypcrx ",),
    6: (b"HEAPCCDR",),
    8: (b"CR\2\0",),
}
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def read_image(path: Source, frame: int = 0) -> Array:
    """Read one frame of an image file, upright and in sRGB, from its path, its bytes or a stream.

    Returns:
        (H, W) grey, or (H, W, C): grey, RGB or bands, and then alpha if there is any; uint8, uint16
        or float32.
    """
    with naming(path), open_frames(path) as frames:
        index = whole_number("frame", frame, 0, len(frames) - 1)
        return np.require(frames[index].in_srgb().pixels, requirements="W")


def read_frames(path: Source) -> list[Array]:
    """Read every frame of an animation or page of a document, each as `read_image` would."""
    with naming(path), open_frames(path) as frames:
        return [np.require(frame.in_srgb().pixels, requirements="W") for frame in frames]


def as_picture(image: ImageLike, alpha: bool | None = None) -> Picture:
    """An array, a Pillow image or a file's first frame, with its own values and profile.

    `alpha` says whether the last channel is alpha or a band. By default a file says so itself, and
    the last of an array's two or four channels is alpha.
    """
    if alpha is not None and not isinstance(alpha, bool | np.bool_):
        raise ImgquantError(f"alpha must be True or False, not {alpha!r}")
    if isinstance(image, Picture):
        picture = image
    elif is_source(image):
        with naming(image), open_frames(image) as frames:
            picture = frames[0]
    elif isinstance(image, Image.Image):
        with _decoding():
            picture = pillow.from_pillow(image)
    else:
        return _array_picture(image, alpha)
    if alpha is None or alpha == (picture.alpha is not None) or picture.alpha_is_mask:
        return picture
    return replace(from_array(picture.in_srgb().pixels, alpha), metadata=picture.metadata)


def as_shown(image: ImageLike) -> Picture:
    """As `as_picture`, but the last of two or four channels is alpha even if nowhere opaque."""
    has_alpha = isinstance(image, np.ndarray) and image.shape[2:] in ((2,), (4,))
    return as_picture(image, has_alpha or None)


def _array_picture(image: object, alpha: bool | None) -> Picture:
    if np.ma.is_masked(image):
        raise ImgquantError("a masked array is not accepted: pass its data, and give a mask apart")
    try:
        array = np.asarray(image)
    except ValueError as error:
        raise ImgquantError(f"this is not an image: {error}") from error
    if alpha is None and array.ndim == 3 and _has_channels_first(*array.shape):
        raise ImgquantError(
            f"an image has the shape (H, W, C), not {array.shape}; if channels come first, move "
            "them last, and if these are its bands, pass alpha=False"
        )
    picture = from_array(array, alpha)
    if alpha is None and picture.alpha is not None and not is_opaque_somewhere(picture.alpha):
        is_blank = not picture.alpha.any()
        raise (NoPixelsError if is_blank else ImgquantError)(
            f"as alpha, the last of the array's {array.shape[2]} channels would be "
            f"{'wholly transparent' if is_blank else 'nowhere opaque'}: pass alpha=False if it is "
            "a band of data, or alpha=True if it is alpha"
        )
    return picture


def _has_channels_first(first: int, middle: int, last: int) -> bool:
    """Whether a shape is far likelier to be (C, H, W), as PyTorch and rasterio give it."""
    return last > 4 and (first <= 4 < middle or 4 * first <= min(middle, last))


class Frames:
    """The frames of an open file, each decoded when it is asked for."""

    def __init__(self, loaders: list[Frame]) -> None:
        self._loaders = loaders
        self.most_pixels = max(frame.width * frame.height for frame in loaders)

    def __len__(self) -> int:
        return len(self._loaders)

    def __getitem__(self, index: int) -> Picture:
        load = self._loaders[index].load
        with _decoding():
            return load()

    def __iter__(self) -> Iterator[Picture]:
        return (self[index] for index in range(len(self)))


@contextmanager
def open_frames(path: Source) -> Iterator[Frames]:
    """Open an image file, whatever its name says that it is. Errors do not name the file."""
    with open_input(path) as stream:
        with _decoding():
            frames = Frames(_loaders(stream))
        yield frames


def is_source(value: object) -> TypeGuard[Source]:
    is_stream = hasattr(value, "read")
    return is_stream or isinstance(value, str | os.PathLike | bytes | bytearray | memoryview)


def open_input(source: Source) -> BinaryIO:
    """A stream that can seek. One that is given is read from where it stands, and left open."""
    if not is_source(source):
        raise ImgquantError(f"give a path, bytes or a stream, not {type(source).__name__}")
    try:
        if isinstance(source, str | os.PathLike):
            if (stream := Path(source).open("rb")).seekable():  # noqa: SIM115
                return stream
            with stream:  # A pipe.
                return BytesIO(stream.read())
        return BytesIO(source.read() if hasattr(source, "read") else source)
    except OSError as error:
        raise ImgquantError(str(error.strerror or error).lower()) from error
    except (TypeError, UnicodeDecodeError) as error:
        raise ImgquantError("the stream gives text: open it in binary mode") from error
    except ValueError as error:  # A closed stream, or a name with a NUL in it.
        raise ImgquantError(str(error)) from error


def _loaders(stream: BinaryIO) -> list[Frame]:
    prefix = stream.read(64)
    stream.seek(0)
    if prefix.startswith(jpeg.MAGIC):
        return jpeg.open_frames(stream)
    if prefix.startswith(png.MAGIC):
        return png.open_frames(stream)
    if any(prefix.startswith(marks, start) for start, marks in _RAW_MARKS.items()):
        raise ImgquantError(CAMERA_RAW)
    if prefix.startswith(_TIFF_MAGIC):
        from imgquant.imagefile import tiff  # Slow to import, so only on demand.

        return tiff.open_frames(stream)
    if prefix[4:8] == b"ftyp" and prefix[8:12] in _HEIF_BRANDS and b"avi" not in prefix:
        return heif.open_frames(stream)
    if loaders := pillow.open_frames(stream, prefix):
        return loaders
    raise ImgquantError("not an image in a supported format" if prefix else "the file is empty")


@contextmanager
def _decoding() -> Iterator[None]:
    """Decoders raise errors of every type on bad files."""
    try:
        yield
    except (ImgquantError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise ImgquantError("too many pixels for Pillow to read; save it as PNG or TIFF") from error
    except Exception as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ImgquantError(f"the image is damaged, truncated or unsupported ({cause})") from error
