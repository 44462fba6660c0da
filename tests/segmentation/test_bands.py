import io

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans

import imgquant as iq
from imgquant import plot
from imgquant.palettes import fitting


def quarters(rng, channels, dtype=np.uint16):
    """Four classes that differ only in the last two bands, and their labels."""
    truth = np.arange(4).repeat(6)[:, None].repeat(20, axis=1)
    image = rng.integers(20, 24, (*truth.shape, channels))
    image[..., -1] += 150 * (truth // 2)
    image[..., -2] += 60 * (truth % 2)
    return image.astype(dtype), truth + 1


def cluster_means(image, result):
    rows = range(1, len(result.palette) + 1)
    return np.array([image[result.labels == label].mean(axis=0, dtype=float) for label in rows])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [2, 4, 5, 256])
def test_every_band_counts(rng, tmp_path, channels, dtype):
    image, truth = quarters(rng, channels, dtype)
    result = iq.segment(image, 4, alpha=False)
    assert np.array_equal(result.labels, truth) and result.image.shape == image.shape
    means = [[row[f"band_{band + 1}"] for band in range(channels)] for row in result.table()]
    np.testing.assert_allclose(means, cluster_means(image, result))
    peak = np.ptp(image) if dtype == np.float32 else 255
    error = np.square(image - result.image.astype(float)).mean()
    assert result.psnr == pytest.approx(10 * np.log10(float(peak) ** 2 / error))

    assert np.array_equal(iq.read_image(result.encode(".tif")), result.image)
    shown = iq.read_image(result.encode(".png"))[::6, 0]
    assert [f"#{bytes(color).hex()}" for color in shown] == result.hex and pdist(shown).min() >= 90

    iq.save_palette(result.model, tmp_path / "bands.json")
    again = iq.segment(image[::-1], palette=tmp_path / "bands.json", alpha=False)
    assert np.array_equal(again.labels, truth[::-1]) and again.hex == result.hex


def test_an_array_must_say_what_a_last_channel_that_is_nowhere_opaque_is(rng):
    image, truth = quarters(rng, 2)
    with pytest.raises(iq.ImgquantError, match=r"alpha=False.*alpha=True"):
        iq.segment(image, 4)
    assert iq.segment(image, 2, alpha=True).palette.shape == (2, 1)
    image[0, 0, 1] = 65535
    assert np.array_equal(iq.segment(image, 2).labels, 2 - truth % 2)


def test_bands_are_picked_by_number_and_remembered(rng, tmp_path):
    image, truth = quarters(rng, 6)
    result = iq.segment(image, 2, bands="1-2,5")
    assert np.array_equal(result.labels, 2 - truth % 2)
    assert [key for key in result.table()[0] if "band" in key] == ["band_1", "band_2", "band_5"]
    iq.save_palette(result.model, tmp_path / "a.json")
    assert np.array_equal(iq.segment(image, palette=tmp_path / "a.json").labels, result.labels)
    assert np.array_equal(iq.segment(image, 2, bands=6).labels, (truth + 1) // 2)


def test_alpha_may_be_picked_as_a_band():
    image = np.array([[[9, 9, 9, 0], [9, 9, 9, 255]]], np.uint8)
    assert iq.segment(image, 2, bands=[1, 2]).labels.tolist() == [[0, 1]]
    assert iq.segment(image, 2, bands=[1, 4]).labels.tolist() == [[1, 2]]


def test_standardize_gives_a_faint_band_its_say(rng, tmp_path):
    truth = rng.integers(0, 2, (40, 40))
    image = np.dstack([rng.normal(2000, 300, truth.shape), 100 + 10 * truth]).astype(np.uint16)
    assert abs(np.corrcoef(iq.segment(image, 2, alpha=False).labels.flat, truth.flat)[0, 1]) < 0.2
    result = iq.segment(image, 2, alpha=False, standardize=True)
    assert sorted(result.palette[:, 1]) == [100, 110]
    iq.save_palette(result.model, tmp_path / "a.json")
    again = iq.segment(image[:1], palette=tmp_path / "a.json", alpha=False)
    assert np.array_equal(again.labels, result.labels[:1])


@pytest.mark.parametrize("options", [{"metric": "manhattan"}, {"spatial": 0.1}, {"smooth": 1}])
def test_other_options_take_bands(rng, options):
    image, truth = quarters(rng, 5)
    assert np.array_equal(iq.segment(image, 4, **options).labels, truth)


def test_a_shared_palette_of_bands(rng):
    image, truth = quarters(rng, 6)
    palette = iq.fit_palette([image[:12], image[12:]], 4)
    assert np.array_equal(iq.segment(image, palette=palette).labels, truth)
    with pytest.raises(iq.ImgquantError, match="5 and of 6 bands"):
        iq.fit_palette([image, image[..., :5]], 4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bands": 7}, "no band 7"), ({"bands": "1,1"}, "twice"), ({"bands": "3-1"}, "such as"),
        ({"bands": 0}, "at least 1"), ({"space": "lab"}, "has bands"), ({"pin": "red"}, "bands"),
        ({"dither": True}, "has bands"), ({"ignore": "red"}, "no colours"),
        ({"k": None, "palette": "red,blue"}, "has 3 bands, but the image has 6"),
        ({"alpha": "no"}, "True or False"),
    ],
)  # fmt: skip
def test_what_bands_cannot_do_is_named(rng, options, cause):
    with pytest.raises(iq.ImgquantError, match=cause):
        iq.segment(quarters(rng, 6)[0], **{"k": 2, **options})


@pytest.mark.parametrize("shape", [(3, 40, 40), (6, 30, 30)])
def test_channels_first_is_not_taken_for_hundreds_of_bands(shape):
    with pytest.raises(iq.ImgquantError, match="channels come first"):
        iq.segment(np.zeros(shape, np.uint8), 2)


def test_figures_take_bands(rng):
    image = quarters(rng, 4)[0]
    results = [iq.segment(image, 4, alpha=False)]
    panels = plot.segmentations(image, results).axes
    assert np.array_equal(panels[1].images[0].get_array(), results[0].shown)
    assert panels[0].images[0].get_array().shape == (24, 20, 3)
    assert len(plot.color_space(image, results).axes) == 2


@pytest.mark.parametrize("is_settled", [False, True])
@pytest.mark.parametrize(("channels", "dtype"), [(3, "u2"), (3, "f4"), (6, "u2")])
def test_deep_colours_are_the_means_of_their_pixels(
    photo, rng, monkeypatch, channels, dtype, is_settled
):
    monkeypatch.setattr(fitting, "_FITTED_PIXELS", (4000, 4000))
    monkeypatch.setattr(fitting, "_is_quick_to_settle", lambda *_: is_settled)
    image = np.dstack([photo, photo[::-1]])[..., :channels] * 256.0
    image = (image + rng.integers(0, 256, image.shape)).astype(dtype)
    result = iq.segment(image, 6)
    np.testing.assert_allclose(result.palette, cluster_means(image, result), atol=0.5001)
    assert np.array_equal(iq.segment(image, palette=result.model).labels, result.labels)
    points = image.reshape(-1, channels).astype(float)
    error = np.square(image - result.image.astype(float)).sum()
    assert error < 1.02 * KMeans(6, random_state=0).fit(points).inertia_
    peak = 65535 if dtype == "u2" else float(np.ptp(image))
    assert result.psnr == pytest.approx(10 * np.log10(peak**2 * image.size / error))
    if is_settled:
        assert np.array_equal(cdist(points, result.palette).argmin(axis=1) + 1, result.labels.flat)


def test_dim_data_is_shown_and_measured_by_its_bits_in_use(tmp_path):
    image = np.array([[199, 201, 320, 320, 4095]], np.uint16)
    result = iq.segment(image, 3)
    assert result.palette.tolist() == [[200], [320], [4095]]
    assert result.hex == ["#0c0c0c", "#141414", "#ffffff"]
    assert result.psnr == pytest.approx(10 * np.log10(4095**2 / 0.4))
    assert np.array_equal(iq.read_image(result.encode()), result.image)
    assert iq.read_image(result._repr_png_())[0, :, 0].tolist() == [12, 12, 20, 20, 255]
    for name in "a.json", "a.gpl":
        iq.save_palette(result.model, tmp_path / name)
        again = iq.segment(image, palette=tmp_path / name)
        assert np.array_equal(again.labels, result.labels) and again.hex == result.hex
    assert iq.segment(image, 1, ignore="white").labels.tolist() == [[1, 1, 1, 1, 0]]


@pytest.mark.parametrize("alphas", [[255] * 4, [255, 0, 255, 255], [255, 90, 40, 0]])
def test_a_given_palettes_order_is_the_pngs(alphas):
    colors = [[0, 0, 255], [0, 0, 255], [255, 0, 0], [255, 0, 0]]
    image = np.column_stack([colors, alphas]).astype(np.uint8)[None]
    result = iq.segment(image, palette="red,lime,blue")
    png = Image.open(io.BytesIO(result.encode()))
    assert png.getpalette()[:9] == [255, 0, 0, 0, 255, 0, 0, 0, 255]
    assert np.array(png)[0, ::2].tolist() == [2, 0]
    assert np.array_equal(png.convert("RGBA"), result.image)


def test_the_ground_is_left_out_but_a_cut_out_is_not_searched_for_one(rng):
    inside = np.hypot(*(np.indices((90, 90)) - 45)) < 25
    image = np.where(inside[..., None], [40, 120, 30], 235) + rng.integers(0, 3, (90, 90, 3))
    cut_out = np.dstack([image, 255 * inside])
    for each in image, cut_out:
        assert np.mean(iq.segment(each, 1, background="auto").labels != inside) < 0.005


def test_smoothing_clears_noise_and_is_counted(rng):
    truth = np.indices((60, 60))[1] // 30
    image = rng.normal(100 + 30 * truth, 10).astype(np.uint8)
    rough, smooth = (iq.segment(image, 2, smooth=scale) for scale in (0, 2))
    assert np.mean(smooth.labels != truth + 1) < np.mean(rough.labels != truth + 1) / 3
    assert np.array_equal(smooth.counts, np.bincount(smooth.labels.ravel())[1:])
