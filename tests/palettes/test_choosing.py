import io
from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageDraw

from imgquant.errors import ImgquantError
from imgquant.options.labelling import Fitting
from imgquant.palettes import stock
from imgquant.palettes.accents import with_accents
from imgquant.palettes.fitting import fit_samples
from imgquant.palettes.inks import find_inks
from imgquant.palettes.palette import Palette
from imgquant.palettes.samples import Samples

INKS = [(20, 40, 90), (228, 0, 43), (255, 255, 255)]


def samples_of(image):
    return Samples.of(np.atleast_3d(image), None, False)


def logo(size=48):
    image = Image.new("RGB", (320, 160), INKS[2])
    draw = ImageDraw.Draw(image)
    draw.text((10, 10), "Rega Works", fill=INKS[0], font_size=size)
    draw.text((10, 80), "since 1984", fill=INKS[1], font_size=size)
    return image


def inks_of(image):
    inks = find_inks(samples_of(np.asarray(image)), 12)
    return None if inks is None else sorted(map(tuple, inks.tolist()))


@pytest.mark.parametrize("image", [logo(), logo(24), logo().resize((240, 120), Image.BILINEAR)])
def test_a_logo_has_its_exact_inks_and_not_its_blends(image):
    assert len(image.getcolors(1 << 16)) > 100
    assert inks_of(image) == INKS


def test_the_inks_of_a_jpeg_and_of_16_bits():
    image = logo()
    ImageDraw.Draw(image).rectangle((270, 0, 320, 60), fill=INKS[0])
    ImageDraw.Draw(image).rectangle((270, 90, 320, 160), fill=INKS[1])
    image.save(stream := io.BytesIO(), "JPEG", quality=90)
    assert np.abs(np.subtract(inks_of(Image.open(stream)), INKS)).max() <= 2
    assert np.array_equal(inks_of(np.asarray(image) * np.uint16(257)), np.multiply(INKS, 257))


def test_a_large_tint_is_an_ink():
    ImageDraw.Draw(image := logo()).rectangle((270, 0, 320, 60), fill=(138, 148, 173))
    assert inks_of(image) == sorted([*INKS, (138, 148, 173)])


def test_photos_have_no_inks(photo):
    on_white = np.pad(photo, ((100, 100), (100, 100), (0, 0)), constant_values=255)
    assert [inks_of(image) for image in (photo, photo[..., 1], on_white)] == [None] * 3


def test_a_shaded_backdrop_is_not_flat_art():
    image = np.tile(np.arange(180, 185, dtype=np.uint8).repeat(40)[:, None], (100, 1, 3))
    image[:20, :50] = 25
    assert inks_of(image) is None


def test_a_small_accent_gets_a_colour():
    rng = np.random.default_rng(0)
    blues = rng.random((200, 200, 1)) * [60, 150, 200] + [0, 20, 50]
    blues[:7, :8] = (230, 40, 60)
    samples, options = samples_of(blues.astype(np.uint8)), Fitting(space="lab")
    assert "#e6283c" not in fit_samples(samples, 4, options).hex
    assert "#e6283c" in fit_samples(with_accents(samples), 4, options).hex


@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.parametrize("limit", [1 << 18, 5000])
def test_the_best_of_a_stock_is_that_of_trying_all(photo, monkeypatch, k, limit):
    monkeypatch.setattr(stock, "_MAX_SAMPLES", limit)
    rng = np.random.default_rng(k)
    pixels = photo.reshape(-1, 3)
    paints = (rng.choice(pixels, 12) + rng.normal(0, 15, (12, 3))).clip(0, 255).astype(np.uint8)
    errors = np.square(pixels[:, None] - paints.astype(float)).sum(axis=2)
    best = min(errors[:, rows].min(axis=1).sum() for rows in combinations(range(12), k))

    chosen = stock.best_of_stock(
        samples_of(photo), Palette.of(paints, list(map(str, range(12)))), k
    )
    rows = list(map(int, chosen.names))
    assert (len(rows), rows) == (k, sorted(rows))
    assert (chosen.colors == paints[rows]).all()
    assert errors[:, rows].min(axis=1).sum() <= best * 1.005


def test_paints_that_nothing_needs_are_left_in_the_box():
    image = np.array([[[250, 0, 0], [0, 0, 9]]], np.uint8)
    chosen = stock.best_of_stock(samples_of(image), Palette.of(["red", "lime", "black"]), 3)
    assert chosen.hex == ["#ff0000", "#000000"]


def test_bands_have_no_hue_and_no_paints():
    samples = Samples(np.zeros((4, 5), np.uint8), bands=(1, 2, 3, 4, 5))
    with pytest.raises(ImgquantError, match="bands"):
        with_accents(samples)
    with pytest.raises(ImgquantError, match="bands"):
        stock.best_of_stock(samples, Palette.of(["red"]), 1)


def test_a_plain_specimen_on_white_is_not_flat_art():
    grain = np.random.default_rng(0).integers(-2, 3, (60, 60, 3))
    image = np.pad(np.add(grain, (120, 80, 40)), ((40, 40), (40, 40), (0, 0)), constant_values=255)
    assert inks_of(image.astype(np.uint8)) is None
