import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageSequence

from imgquant.errors import ImgquantError
from imgquant.options.shrink import ShrinkOptions
from imgquant.webimage.shrink import shrink, shrink_file

DELAYS = [30, 120, 50, 1000, 70]


def animated(frames, kind, **options):
    first, *rest = map(Image.fromarray, frames)
    stream = io.BytesIO()
    first.save(stream, kind, save_all=True, append_images=rest, duration=DELAYS, **options)
    return stream.getvalue()


def played(data):
    """RGBA frames with clear pixels all alike, their delays, and what is said of looping."""
    image = Image.open(io.BytesIO(data))
    loop, frames, delays = image.info.get("loop"), [], []
    for frame in ImageSequence.Iterator(image):
        frames.append(np.array(frame.convert("RGBA")))
        delays.append(frame.info.get("duration"))
    frames = np.array(frames)
    return frames * (frames[..., 3:] > 0), delays, loop


def sliding(photo, ground):
    """A piece of the photo that moves over a `ground` (H, W, 4)."""
    frames = np.repeat(ground[None], len(DELAYS), axis=0)
    for number, frame in enumerate(frames):
        frame[10:40, 9 * number :][:, :30] = np.dstack(
            [photo[30:60, 50:80], np.full((30, 30), 255)]
        )
    return frames


@pytest.fixture(params=["photo", "clear", "flat"])
def frames(request, photo):
    ground = np.dstack([photo[::-1], np.full(photo.shape[:2], 255, np.uint8)])[:60, :80]
    if request.param != "photo":
        ground[:] = (200, 230, 255, 255) if request.param == "flat" else 0
    return sliding(photo, ground)


@pytest.mark.parametrize("kind", ["GIF", "PNG"])
@pytest.mark.parametrize("quality", [None, 50])
def test_timing_is_kept_and_still_pixels_stay_still(frames, kind, quality):
    data = animated(frames, kind, loop=3, **({"disposal": 2} if kind == "GIF" else {}))
    result = shrink(data, quality)
    (before, *timing), (after, *own_timing) = played(data), played(result.data)
    assert not result.unchanged and result.frames == len(DELAYS)
    assert (Image.open(io.BytesIO(result.data)).format, own_timing) == (kind, timing)
    is_still = (before[1:] == before[:-1]).all(axis=3)
    assert (after[1:] == after[:-1])[is_still].all()
    assert (after[..., 3] == before[..., 3]).all()
    assert len(np.unique(after.reshape(-1, 4), axis=0)) <= 256
    assert np.abs(after - before.astype(int)).mean() < (9 if quality else 2)
    is_flat = (before == (200, 230, 255, 255)).all(axis=3)
    assert (after == before)[is_flat].all()  # No trail of dots.
    assert (played(shrink(result.data, quality).data)[0] == after).all()


@pytest.mark.parametrize("options", [{}, {"loop": 0}, {"loop": 1}])
def test_a_gif_plays_as_often_as_before(frames, options):
    data = animated(frames, "GIF", disposal=2, **options)
    assert played(shrink(data, 50).data)[2] == options.get("loop")
    plays = {None: 1, 0: 0, 1: 2}[options.get("loop")]  # A GIF counts repeats, and a PNG plays.
    assert played(shrink_file(data, ShrinkOptions(), "", ".png").data)[1:] == (DELAYS, plays)


@pytest.mark.parametrize("count", [2, 4, 5, 100, 256])
def test_a_gif_of_noise_fills_the_dictionary_and_comes_back_exactly(rng, count):
    image = Image.fromarray(rng.integers(count, size=(150, 301), dtype=np.uint8), "P")
    image.putpalette(rng.integers(256, size=3 * count, dtype=np.uint8).tobytes())
    stream = io.BytesIO()
    image.save(stream, "GIF", comment=b"padding" * 999)
    result = shrink(stream.getvalue())
    assert result.lossless and not result.unchanged and result.suffix == ".gif"
    assert (played(result.data)[0] == played(stream.getvalue())[0]).all()
    assert (imagecodecs.gif_decode(result.data)[..., :3] == np.array(image.convert("RGB"))).all()


@pytest.mark.parametrize("kind", ["GIF", "PNG"])
def test_pixels_that_come_and_go_at_random_are_exact(rng, kind):
    palette = np.array(
        [(0, 0, 0, 0), (255, 0, 0, 255), (0, 90, 0, 255), (9, 9, 200, 255)], np.uint8
    )
    if kind == "PNG":
        palette[3, 3] = 100
    for _ in range(10):
        indices = np.repeat(rng.integers(4, size=(1, 20, 30)), len(DELAYS), axis=0)
        for number in range(1, len(DELAYS)):
            top, left = rng.integers(15, size=2)
            indices[number:, top : top + 5, left : left + 9] = rng.integers(
                rng.integers(2), 4, (5, 9)
            )
        options = {"disposal": 2, "comment": b"padding" * 999} if kind == "GIF" else {}
        result = shrink(animated(palette[indices], kind, **options))
        assert not result.unchanged
        assert (played(result.data)[0] == palette[indices]).all()


def test_an_animated_webp_becomes_a_png_and_meets_a_size(frames):
    result = shrink(animated(frames, "WEBP", loop=2, lossless=True), size=2500)
    assert result.suffix == ".png" and len(result.data) <= 2500
    assert played(result.data)[1:] == (DELAYS, 2)


def test_pages_are_not_an_animation(photo):
    with pytest.raises(ImgquantError, match="several pages"):
        shrink(animated([photo, photo], "TIFF"))
