"""Compressing for looks. PyPI's SSIMULACRA 2 is the judge."""

import io
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data
from skimage.metrics import peak_signal_noise_ratio
from ssimulacra2 import compute_ssimulacra2

import imgquant as iq
from imgquant.codec.compress import would_gain_from_quality
from imgquant.codec.rivals import at_equal_looks
from imgquant.imagefile.picture import Picture
from imgquant.options.compress import CompressOptions

FACE = data.astronaut()[20:276, 100:356]


def score(original, decoded):
    files = io.BytesIO(), io.BytesIO()
    for pixels, file in zip((original, decoded), files, strict=True):
        Image.fromarray(pixels).save(file, "PPM")
    return compute_ssimulacra2(*files)


@pytest.mark.parametrize("quality", [50, 80])
def test_four_photos_in_five_score_within_5_of_the_setting(quality):
    images = (
        FACE,
        data.chelsea(),
        data.coffee()[:300, :400],
        data.camera()[60:],
        data.gravel()[:256],
    )
    scores = [score(image, iq.compress(image, quality=quality).image) for image in images]
    assert sum(abs(found - quality) <= 5 for found in scores) >= 4, scores


def test_quality_runs_from_tiny_to_lossless(photo):
    results = [iq.compress(photo, quality=quality) for quality in (0, 30, 60, 90, 99, 100)]
    assert (np.diff([len(result.data) for result in results]) > 0).all()
    assert np.array_equal(results[-1].image, photo)
    assert [iq.info(result.data).version for result in results] == [2, 2, 2, 2, 2, 1]


def test_a_size_looks_better_than_the_same_bytes_spent_on_psnr():
    by_psnr = iq.compress(FACE, psnr=31)
    by_looks = iq.compress(FACE, size=len(by_psnr.data))
    assert score(FACE, by_looks.image) > score(FACE, by_psnr.image) + 4


def test_a_subject_on_a_white_ground_is_not_starved_and_the_ground_stays_white():
    page = np.full((1024, 1280, 3), 255, np.uint8)
    page[300:556, 500:756] = FACE
    decoded = iq.compress(page, quality=60).image
    alone = score(FACE, iq.compress(FACE, quality=60).image)
    assert score(FACE, decoded[300:556, 500:756].copy()) > alone - 3
    decoded[284:572, 484:772] = 255
    assert (decoded == 255).mean() > 0.999


def test_a_subject_on_a_noisy_ground_is_not_starved(rng):
    subject = data.gravel()[:256, :256]
    page = np.rint(rng.normal(245, 2, (768, 768))).astype(np.uint8)
    page[256:512, 256:512] = subject
    assert score(subject, iq.compress(page, quality=50).image[256:512, 256:512].copy()) > 45


def test_more_bytes_look_better_up_to_the_exact_samples():
    image = FACE[:128, 64:192].copy()
    results = [iq.compress(image, size=size) for size in range(6000, 30_000, 3000)]
    assert (np.diff([score(image, result.image) for result in results]) > 0).all()
    assert {iq.info(result.data).version for result in results} == {1, 2}


def test_grey_stays_grey():
    grey = data.camera()[:200, :300, None].repeat(3, axis=2)
    assert np.ptp(iq.compress(grey, quality=40).image, axis=2).max() == 0


def test_black_text_beside_colour_is_not_tinted():
    page = Image.new("RGB", (512, 256), "white")
    page.paste(Image.fromarray(data.coffee()[100:356, 200:456]))
    ImageDraw.Draw(page).text((300, 10), "Pick K random points\n" * 14, "black")
    result = iq.compress(page, quality=50)
    assert iq.info(result.data).mode == "wavelet"
    assert np.ptp(result.image[:, 300:], axis=2).max() <= 8


@pytest.mark.parametrize("options", [{"quality": 70}, {"psnr": 36}, {"size": 6000}], ids=str)
def test_dim_16_bit_data_is_judged_in_its_own_range(options):
    dim = np.rint(FACE * (4095 / 255)).astype(np.uint16)
    usual, result = iq.compress(FACE, **options), iq.compress(dim, **options)
    assert result.psnr == pytest.approx(peak_signal_noise_ratio(dim, result.image, data_range=4095))
    assert result.psnr == pytest.approx(usual.psnr, abs=0.3)
    assert result.bpp == pytest.approx(usual.bpp, rel=0.06)


def test_the_hint_is_for_colour_photos_with_no_options(photo):
    chart = np.kron(photo[:4, :4], np.ones((32, 32, 1), np.uint8))
    assert would_gain_from_quality(Picture(photo), CompressOptions())
    assert not would_gain_from_quality(Picture(photo), CompressOptions(codewords=200))
    for other in (photo[..., 0], photo[..., [0, 0, 0]], chart):
        assert not would_gain_from_quality(Picture(other), CompressOptions())


def test_rivals_are_matched_by_looks():
    image = FACE[40:168, 60:188].copy()
    result = iq.compress(image, quality=65)
    ours, rivals = at_equal_looks(Picture(image), result.data)
    assert ours.score == pytest.approx(score(image, result.image))
    assert list(rivals) == ["JPEG", "WebP", "AVIF", "JPEG XL"]
    for rival in rivals.values():
        assert ours.score <= score(image, rival.pixels) < ours.score + 3
        assert rival.size > ours.size
    by_psnr = iq.rival_sizes(image, result.psnr)
    assert by_psnr == iq.rival_sizes(image, result.psnr)


def test_crops_of_rivals_check_their_arguments(photo):
    result = iq.compress(photo[:40, :50], quality=60)
    titles = [axes.get_title() for axes in iq.plot.rival_crops(photo[:40, :50], result).axes]
    assert titles[1].startswith(f".ivq\n{len(result.data):,} bytes")
    for arguments in ((photo, result), (photo, b""), (photo[:40, :50], result, (40, 0, 5))):
        with pytest.raises(iq.ImgquantError):
            iq.plot.rival_crops(*arguments)
    with pytest.raises(iq.ImgquantError, match="psnr"):
        iq.rival_sizes(photo, "high")


@pytest.mark.parametrize("options", [{"quality": 70}, {"psnr": 36}, {"bpp": 0.5}], ids=str)
def test_a_target_takes_under_20_bytes_a_pixel(options, monkeypatch):
    monkeypatch.setattr("imgquant._kernels.threads.thread_count", lambda: 1)
    iq.compress(FACE, **options)
    image = np.tile(FACE, (8, 2, 1))
    tracemalloc.start()
    iq.compress(image, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * image[..., 0].size
