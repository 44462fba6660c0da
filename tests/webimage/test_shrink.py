import io
import shutil
import subprocess
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageFilter
from scipy.ndimage import uniform_filter
from skimage.data import astronaut

from imgquant._kernels import threads
from imgquant.errors import ImgquantError
from imgquant.imagefile.notes import read_note
from imgquant.imagefile.profiles import adobe_rgb
from imgquant.options.shrink import ShrinkOptions
from imgquant.webimage import parse
from imgquant.webimage.shrink import output_suffix, shrink, shrink_file

PAPER, BAR = (250, 247, 240), (30, 90, 200)


def saved(pixels, kind="PNG", **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


def shown(data, mode="RGB"):
    return np.array(Image.open(io.BytesIO(data)).convert(mode))


def error(original, data):
    return np.sqrt(np.mean((shown(data) - original.astype(float)) ** 2))


@pytest.fixture
def page(photo):
    """A screenshot: paper, a bar, text and a photo."""
    image = Image.new("RGB", (320, 200), PAPER)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 320, 39), BAR)
    for y in range(50, 190, 16):
        draw.text((6, y), "Pack my box with five dozen", "black", font_size=12)
    image.paste(Image.fromarray(photo), (165, 40))
    return np.array(image)


@pytest.fixture
def icon(photo):
    """A disc of the photo with a soft edge. Its clear pixels hide colours."""
    alpha = Image.new("L", photo.shape[1::-1])
    ImageDraw.Draw(alpha).ellipse((35, 15, 115, 85), 255)
    return np.dstack([photo, alpha.filter(ImageFilter.GaussianBlur(4))])


def test_it_beats_the_nearest_colours_in_bytes_and_in_local_tone():
    photo = astronaut()[:256, 100:356]
    plain = io.BytesIO()
    Image.fromarray(photo).quantize(256, kmeans=5).save(plain, "PNG", optimize=True)
    result = shrink(photo)

    def tone_error(data):
        return np.abs(uniform_filter(shown(data) - photo.astype(float), (4, 4, 1))).mean()

    assert Image.open(io.BytesIO(result.data)).mode == "P"
    assert len(result.data) < 0.75 * len(plain.getvalue())
    assert tone_error(result.data) < 1.25 * tone_error(plain.getvalue())
    assert result.bpp == len(result.data) * 8 / photo[..., 0].size
    assert (result.image == shown(result.data)).all()


def test_quality_trades_looks_for_bytes_and_colours(photo):
    results = [shrink(photo, quality) for quality in (0, 40, 70, 90)]
    assert (np.diff([len(result.data) for result in results]) > 0).all()
    assert (np.diff([error(photo, result.data) for result in results]) < 0).all()
    assert results[0].colors < 32 and results[-1].colors > 128


@pytest.mark.parametrize("colors", [2, 3, 4, 5, 16, 17, 256])
def test_colors_is_a_cap_that_counts_the_clear_entry(icon, page, colors):
    for image in (icon, page):
        result = shrink(image, colors=colors)
        used = Image.open(io.BytesIO(result.data)).convert("RGBA").getcolors()
        assert colors * 0.7 <= len(used) == result.colors <= colors


@pytest.mark.parametrize("size", [700, 2500, 7000])
def test_size_is_a_promise_and_is_mostly_used(photo, size):
    assert 0.9 * size < len(shrink(photo, size=size).data) <= size


def test_size_lowers_a_quality_only_if_it_must(photo):
    free = shrink(photo, 60)
    assert (shrink(photo, 60, size=len(free.data)).image == free.image).all()
    assert len(shrink(photo, 60, size=len(free.data) - 1).data) < len(free.data)


def test_a_size_out_of_reach_names_one_that_is_not(photo):
    with pytest.raises(ImgquantError, match="cannot fit in 50 bytes: the least is") as caught:
        shrink(photo, size=50)
    least = int(str(caught.value).split()[-2])
    assert len(shrink(photo, size=least).data) <= least


@pytest.mark.parametrize(("quality", "colors"), [(None, None), (0, None), (60, 2), (100, 8)])
def test_clear_and_opaque_pixels_stay_so(icon, quality, colors):
    alpha = shown(shrink(icon, quality, colors).data, "RGBA")[..., 3]
    assert (alpha[icon[..., 3] == 0] == 0).all() and (alpha[icon[..., 3] == 255] == 255).all()
    if quality is None:
        assert np.abs(alpha - icon[..., 3].astype(int)).mean() < 2


@pytest.mark.parametrize("quality", [None, 20, 70])
def test_flat_areas_keep_their_colour_up_to_their_edges(page, quality):
    result = shown(shrink(page, quality).data)
    assert (result[:40] == BAR).all()
    assert (result[140:, 165:] == PAPER).all() and (result[40:, 316:] == PAPER).all()


@pytest.mark.parametrize("is_graphic", [False, True])
def test_a_small_thing_of_a_rare_colour_keeps_it(photo, page, is_graphic):
    image = np.tile(page, (6, 5, 1)) if is_graphic else np.tile(photo, (9, 7, 1))
    side = 4 if is_graphic else 7
    spots = {100: (0, 255, 0), 400: (255, 0, 255), 700: (0, 255, 255)}
    for place, color in spots.items():
        image[place : place + side, place : place + side] = color
    result = shown(shrink(image).data).astype(int)
    for place, color in spots.items():
        assert np.abs(result[place + 1, place + 1] - color).max() < 30


def test_an_array_may_be_translucent_all_over(icon):
    icon[..., 3] //= 2
    assert shown(shrink(icon).data, "RGBA")[..., 3].max() == pytest.approx(127, abs=3)


def test_a_chart_of_many_flat_colours_keeps_them_all(photo, rng):
    swatches = rng.integers(256, size=(10, 20, 3), dtype=np.uint8).repeat(24, 0).repeat(24, 1)
    image = np.vstack([swatches, np.tile(photo[:40, :120], (1, 4, 1))])
    assert (shown(shrink(image, 50).data)[:240] == swatches).all()


def test_text_stays_crisp(page):
    assert np.abs(shown(shrink(page).data) - page.astype(int))[40:, :165].max() <= 16


@pytest.mark.parametrize("axis", [0, 1])
def test_a_sky_of_few_colours_neither_bands_nor_streaks(rng, axis):
    sky = np.linspace(100, 196, 240)[:, None] + rng.normal(0, 0.7, (240, 240))
    image = sky.swapaxes(0, axis).round().astype(np.uint8)
    gaps = shown(shrink(image, 85, colors=8).data, "L") - image.astype(float)
    # Bands 12 levels apart are 3 off on average, however far one looks along them.
    assert np.abs(uniform_filter(gaps, (2, 24) if axis == 0 else (24, 2))).mean() < 2


@pytest.mark.parametrize("count", [1, 2, 3, 5, 17, 256])
@pytest.mark.parametrize("quality", [None, 100])
def test_few_colours_lose_nothing(rng, count, quality):
    palette = rng.integers(1, 256, (count, 4), np.uint8)
    palette[::2, 3] = 255
    image = palette[rng.permutation(23 * 37).reshape(23, 37) % count]
    result = shrink(image, quality)
    assert result.lossless and result.colors == count
    assert (shown(result.data, "RGBA") == image).all()


def test_257_colours_are_not_lossless():
    image = np.zeros((1, 257, 3), np.uint8)
    image[0, :, 0], image[0, -1] = np.arange(257), 255
    assert not shrink(image, 100).lossless


def test_a_png_that_cannot_be_made_smaller_is_returned_as_it_is():
    gradient = np.indices((256, 256, 1)).transpose(1, 2, 3, 0)[:, :, 0].astype(np.uint8)
    for data, colors in ((saved(gradient), None), (saved(np.zeros((4, 4), bool)), 1)):
        for options in ({}, {"size": len(data)}):
            result = shrink(data, **options)
            assert (result.data, result.unchanged, result.colors) == (data, True, colors)


@pytest.mark.parametrize(
    "options",
    [{}, {"quality": 55.5}, {"colors": 20}, {"size": 3000}, {"quality": 90, "size": 3000}],
)
def test_shrinking_again_loses_nothing_more(icon, page, options):
    for image in (icon[..., :3], icon, page):
        first = shrink(image, **options).data
        second = shrink(first, **options).data
        third = shrink(second, **options).data
        assert len(third) <= len(second) <= len(first)
        assert (shown(third, "RGBA") == shown(first, "RGBA")).all()


def test_a_lower_quality_does_shrink_an_output_again(photo):
    first = shrink(photo, 80).data
    assert len(shrink(first, 40).data) < 0.7 * len(first)


@pytest.mark.parametrize("channels", [3, 4])
def test_a_wide_profile_is_kept_and_srgb_is_dropped(icon, channels):
    image = icon[..., :channels]
    wide = Image.open(io.BytesIO(shrink(saved(image, icc_profile=adobe_rgb())).data))
    assert wide.info["icc_profile"] == adobe_rgb()
    assert (
        np.abs(np.array(wide.convert("RGB")) - image[..., :3].astype(int))[40:60, 60:90].mean() < 4
    )
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert b"iCCP" not in shrink(saved(image, icc_profile=srgb)).data


def test_linear_light_is_converted(rng):
    data = imagecodecs.png_encode(np.full((40, 40, 3), 14146, np.uint16), level=0)
    gamma = b"gAMA" + (100_000).to_bytes(4)
    data = data[:33] + (4).to_bytes(4) + gamma + zlib.crc32(gamma).to_bytes(4) + data[33:]
    assert (shown(shrink(data).data) == 128).all()  # 21.6% of the light.


def test_every_kind_of_input_gives_the_same_pixels(photo, tmp_path):
    (path := tmp_path / "photo.png").write_bytes(saved(photo))
    expected = shrink(photo).image
    inputs = [path, path.read_bytes(), io.BytesIO(path.read_bytes()), Image.fromarray(photo)]
    for image in [*inputs, photo * np.uint16(257), photo / 255, np.asfortranarray(photo)]:
        assert (shrink(image).image == expected).all()


def test_grey_stays_grey(photo):
    result = shown(shrink(photo[..., 1], 60).data)
    assert np.ptp(result, axis=2).max() == 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (700, 1), (2, 3), (3, 33_000)])
def test_any_shape(rng, shape):
    image = (rng.normal(0, 2, (*shape, 3)).cumsum(axis=1) + 128).clip(0, 255).astype(np.uint8)
    assert error(image, shrink(image, 80).data) < 15


def test_a_blank_image_stays_blank():
    assert not shown(shrink(saved(np.zeros((99, 99, 4), np.uint8)), 50).data, "RGBA").any()


@pytest.mark.parametrize("large", [False, True])
def test_stripes_join_into_one_stream_on_any_number_of_threads(photo, monkeypatch, large):
    image = np.array(Image.fromarray(photo).resize((450, 300), Image.LANCZOS))
    monkeypatch.setattr(parse, "_PIXELS_PER_STRIPE", 30_000)
    monkeypatch.setattr(parse, "_LARGE_PIXELS", 1 if large else 1 << 30)
    files = []
    for count in (1, 3):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        files.append(shrink(image).data)
    assert files[0] == files[1]
    assert error(image, files[0]) < 5


@pytest.mark.skipif(not shutil.which("pngcheck"), reason="needs pngcheck")
def test_pngcheck_passes_it(photo, icon, page):
    for image in (np.tile(photo, (3, 3, 1)), icon, page):
        for colors in (2, 16, 256):
            subprocess.run(["pngcheck", "-q"], input=shrink(image, 70, colors).data, check=True)


def test_the_note_is_in_the_file_and_a_jpeg_becomes_a_png(photo, tmp_path):
    data = saved(photo, "JPEG", dpi=(144, 144))
    result = shrink_file(data, ShrinkOptions(), "0123456789abcdef")
    result.save(tmp_path / "out.png")
    assert read_note(tmp_path / "out.png") == "0123456789abcdef"
    assert (result.input_bytes, result.suffix, output_suffix(data)) == (len(data), ".png", ".png")
    assert Image.open(tmp_path / "out.png").info["dpi"] == pytest.approx((144, 144), abs=0.1)
    with pytest.raises(ImgquantError, match=r"not \.gif"):
        shrink_file(data, ShrinkOptions(), "", ".gif")


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((4, 4)), {"quality": 101}, "quality"),
        (np.zeros((4, 4)), {"colors": 1}, "colors"),
        (np.zeros((4, 4)), {"size": -1}, "size"),
        (np.full((4, 4), 200.0), {}, "float values"),
        (np.zeros((9, 9, 6), np.uint8), {}, "bands"),
        (b"words", {}, "not an image"),
    ],
)
def test_bad_input_names_its_cause(image, options, cause):
    with pytest.raises(ImgquantError, match=cause):
        shrink(image, **options)
