"""Reading an .ivq file."""

from imgquant._types import Array
from imgquant.codec import blockmode
from imgquant.codec.container import Container, bytes_of, unpack_rows
from imgquant.codec.wavelet import mode as wavelet
from imgquant.errors import whole_number
from imgquant.imagefile.picture import MAX_PIXELS, Picture, check_size, with_alpha
from imgquant.imagefile.profiles import describes
from imgquant.imagefile.read import Source


def decompress(data: Source, *, max_pixels: int = MAX_PIXELS) -> Array:
    """The stored values (H, W[, C]) of an .ivq file, given as its bytes or its path.

    Their colour profile, if they have one, is `info(data).profile`. An image of more than
    `max_pixels` is refused before memory is taken for it.
    """
    return decode_picture(data, max_pixels).pixels


def decode_picture(data: Source, max_pixels: int = MAX_PIXELS) -> Picture:
    with bytes_of(data) as content:
        container = Container.parse(content)
        check_size(container.width, container.height, whole_number("max_pixels", max_pixels, 1))
        alpha = None
        if container.channels in (2, 4):
            size = container.height, container.width
            alpha = unpack_rows(container.one(b"A"), size, container.dtype)
        color = (blockmode if container.mode == "blocks" else wavelet).decode(container)
        if alpha is not None:
            color *= (alpha > 0)[..., None]
        profile = container.profile
        profile = profile if describes(profile, color.shape[2]) else None
        return Picture(with_alpha(color, alpha), profile, container.metadata)
