import io
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

import imgquant as iq
from imgquant.codec.wavelet import transform


def measured(image, result):
    decoded = iq.decompress(result.data)
    assert (decoded.shape, decoded.dtype) == (image.shape, image.dtype)
    with np.errstate(divide="ignore"):
        quality = peak_signal_noise_ratio(image, decoded)
    assert result.psnr == pytest.approx(quality)
    return quality


def text():
    page = Image.new("L", (200, 90), 255)
    ImageDraw.Draw(page).text((4, 4), "Pick K random points\nas cluster centres\n" * 3, 0)
    return np.array(page)


PHOTOS = {
    "grey": data.camera,
    "colour": data.chelsea,
    "deep": lambda: data.coffee() * np.uint16(257),
}
OTHERS = {
    "text": text,
    "flat": lambda: np.full((70, 90, 3), [255, 0, 31], np.uint8),
    "stripes": lambda: np.indices((64, 64)).sum(axis=0).astype(np.uint16) % 2 * 65535,
    "noise": lambda: np.random.default_rng(0).integers(0, 256, (80, 75, 3), np.uint8),
    "deep noise": lambda: np.random.default_rng(0).integers(0, 65536, (40, 45, 3), np.uint16),
}


@pytest.mark.parametrize("target", [25, 33.3, 42, 50])
@pytest.mark.parametrize("name", PHOTOS)
def test_a_photo_lands_just_above_its_psnr(name, target):
    image = PHOTOS[name]()
    assert target <= measured(image, iq.compress(image, psnr=target)) <= target + 0.1


@pytest.mark.parametrize("size", [700, 5000, 60_000])
@pytest.mark.parametrize("name", PHOTOS)
def test_a_photo_lands_just_under_its_size(name, size):
    image = PHOTOS[name]()
    result = iq.compress(image, size=size)
    measured(image, result)
    assert 0.98 * size <= len(result.data) <= size


def test_bits_per_pixel():
    assert 0.49 <= iq.compress(data.camera(), bpp=0.5).bpp <= 0.5


@pytest.mark.parametrize("target", [0, 20, 40, 70, 200])
@pytest.mark.parametrize("name", OTHERS)
def test_graphics_and_noise_meet_their_psnr(name, target):
    image = OTHERS[name]()
    assert measured(image, iq.compress(image, psnr=target)) >= target


@pytest.mark.parametrize("name", OTHERS)
def test_graphics_and_noise_meet_their_size_or_are_lossless_within_it(name):
    image = OTHERS[name]()
    for size in (1500, 10**7):
        result = iq.compress(image, size=size)
        assert len(result.data) <= size
        assert measured(image, result) == np.inf or len(result.data) >= 0.98 * size


@pytest.mark.parametrize(
    "size", [(1, 1), (1, 70), (70, 1), (2, 3), (5, 129), (257, 513), (1030, 9)]
)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_shape(rng, size, channels):
    image = rng.integers(1, 256, (*size, channels), np.uint8)
    image = image[..., 0] if channels == 1 else image
    alpha = channels in (2, 4)
    assert np.array_equal(iq.compress(image, psnr=200, alpha=alpha).image, image)
    assert iq.compress(image, psnr=30, alpha=alpha).psnr >= 30
    result, colors = iq.compress(image, quality=90, alpha=alpha), np.s_[..., : channels - alpha]
    with np.errstate(divide="ignore"):
        found = peak_signal_noise_ratio(*(np.atleast_3d(i)[colors] for i in (image, result.image)))
    assert result.psnr == pytest.approx(found)
    assert found > 15


def test_an_impossible_size_names_the_nearest_that_works(photo):
    with pytest.raises(iq.ImgquantError, match="the least is") as caught:
        iq.compress(photo, size=20)
    size, rate = re.search(r"is (\d+) bytes, or ([\d.]+) bpp", str(caught.value)).groups()
    assert len(iq.compress(photo, size=int(size)).data) == int(size)
    assert len(iq.compress(photo, bpp=float(rate)).data) == int(size)
    with pytest.raises(iq.ImgquantError):
        iq.compress(photo, size=int(size) - 1)


@pytest.mark.parametrize(
    "options",
    [
        {"psnr": 30, "bpp": 1},
        {"psnr": 30, "codewords": 4},
        {"psnr": np.nan},
        {"size": -1},
        {"quality": 101},
        {"quality": 0, "size": 900},
        {"quality": 70, "seed": 1},
    ],
)
def test_bad_targets(photo, options):
    with pytest.raises(iq.ImgquantError):
        iq.compress(photo, **options)


def test_smaller_than_jpeg_and_webp():
    image = data.astronaut()
    result = iq.compress(image, psnr=34)
    rivals = iq.rival_sizes(image, result.psnr)
    assert len(result.data) < min(0.7 * rivals["JPEG"], 0.95 * rivals["WebP"])
    assert iq.rival_sizes(image, np.inf) == {"JPEG": None, "WebP": None}


def test_the_transform_is_the_9_7_wavelet(rng):
    line = rng.integers(-(2**19), 2**19, 41)
    planes = line.astype(np.int32).reshape(1, 1, -1)
    transform.forward(planes, 1)
    # The analysis low-pass filter of JPEG 2000, and the gain of unscaled lifting.
    half = [0.026748757411, -0.016864118443, -0.078223266529, 0.266864118443]
    taps = np.array([*half, 0.602949018236, *half[::-1]]) * 1.230174104914
    expected = np.convolve(np.pad(line, 4, "reflect"), taps, "valid")[::2]
    np.testing.assert_allclose(planes[0, 0, :21], expected, atol=60)


def test_pillow_opens_and_saves(photo, tmp_path):
    iq.register_with_pillow()
    Image.fromarray(photo).save(tmp_path / "a.ivq", psnr=35)
    expected = iq.compress(photo, psnr=35)
    assert (tmp_path / "a.ivq").read_bytes() == expected.data
    with Image.open(tmp_path / "a.ivq") as image:
        assert np.array_equal(image, expected.image)
    deep = np.array([[1, 60_000]], np.uint16)
    assert np.array_equal(Image.open(io.BytesIO(iq.compress(deep).data)), deep)
    with pytest.raises(OSError, match="damaged"):
        Image.open(io.BytesIO(expected.data[:-9]))


def test_the_command_line(cli, photo):
    Image.fromarray(photo).save("a.png")
    record = cli("compress", "a.png", "--size", "2.5kB", "--compare", "--json").records[0]
    assert 2450 <= record["bytes"] <= 2500 < record["rivals"]["JPEG"]
    assert "WebP needs" in cli("compress", "a.png", "--psnr", 33, "--compare", "-f").stdout
    assert "wavelet mode" in cli("info", "a.ivq", "--codebook", "words.png").stdout
    assert "the least is" in cli("compress", "a.png", "--size", 9, "-f", status=1).stderr
    cli("compress", "a.png", "--psnr", 30, "--bpp", 1, status=2)
