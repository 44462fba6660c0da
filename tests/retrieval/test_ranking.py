import math

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scenes import scene

import imgquant as iq
from imgquant.retrieval.geometry import agreeing
from imgquant.retrieval.inverted import InvertedFile
from imgquant.retrieval.records import RECORD


def records(words, signatures=0):
    result = np.zeros(len(words), RECORD)
    result["key"], result["signature"] = words, signatures
    return result


def scores(photos, query, keypoints):
    pairs = InvertedFile(lambda: photos, 8).match(query, np.array(keypoints, int))
    return np.bincount(pairs.photos, pairs.weights, len(photos))


def test_without_bursts_the_score_is_a_tf_idf_cosine():
    photos = [records([0, 1]), records([1, 2]), records([])]
    rare, common = math.log(4 / 1), math.log(4 / 2)
    expected = rare * rare / (rare * math.hypot(rare, common))
    assert scores(photos, records([0]), [0]) == pytest.approx([expected, 0, 0])


def test_signatures_weigh_and_cut_off():
    for differing, weight in [(0, 1), (12, math.exp(-1)), (24, math.exp(-4)), (25, 0)]:
        query = records([0], (1 << differing) - 1)
        assert scores([records([0])], query, [0]) == pytest.approx([weight])


@pytest.mark.parametrize("seed", range(5))
def test_scores_equal_the_formula(seed, monkeypatch):
    monkeypatch.setattr("imgquant.retrieval.inverted._KEYPOINTS_PER_TASK", 4)
    rng = np.random.default_rng(seed)

    def random(count):
        signs = rng.random((count, 64)) < 0.25
        return records(rng.integers(8, size=count), np.packbits(signs, axis=1).view("i8")[:, 0])

    photos, query, keypoints = [random(n) for n in (9, 1, 30, 4)], random(12), np.arange(12) // 2
    holders = [sum(word in photo["key"] for photo in photos) for word in range(8)]
    idf = np.log(5 / np.maximum(holders, 1))
    expected = np.zeros(4)
    for choices in query.reshape(6, 2):
        weights = []
        for photo in photos:
            gaps = np.bitwise_count((choices["signature"][:, None] ^ photo["signature"]).view("u8"))
            paired = (choices["key"][:, None] == photo["key"]) & (gaps <= 24)
            weight = (np.exp(-((gaps / 12) ** 2)) * idf[photo["key"]] ** 2)[paired]
            weights.append(weight * np.sqrt(weight / weight.sum()))
        overall = sum(weight.sum() for weight in weights)
        expected += [(weight * np.sqrt(weight / overall)).sum() for weight in weights]
    norms = [np.linalg.norm(idf[photo["key"]]) for photo in photos]
    expected /= np.multiply(norms, np.linalg.norm(idf[query["key"][::2]]))
    assert scores(photos, query, keypoints) == pytest.approx(expected)


def located(places, frames):
    result = records(np.zeros(len(places)))
    result["x"], result["y"] = places.real * 65535, places.imag * 65535
    result["size"] = np.rint(-16 * np.log2(abs(frames)))
    result["angle"] = np.rint(np.angle(frames) * 128 / np.pi) % 256
    return result


@pytest.mark.parametrize("in_a_line", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_the_check_keeps_the_pairs_of_an_affine_map(seed, in_a_line):
    rng = np.random.default_rng(seed)
    sources = rng.uniform(-0.3, 0.3, (100, 2)) @ [1, 0 if in_a_line else 1j]
    frames = 0.01 * np.exp(1j * rng.uniform(0, 7, 100))
    turn = rng.uniform(0.5, 1) * np.exp(1j * rng.uniform(0, 7))
    targets = turn * (sources + 0.15 * sources.conj())
    is_true = rng.random(100) < 0.3
    targets[~is_true] = rng.uniform(-0.5, 0.5, (100, 2))[~is_true] @ [1, 1j]
    turns = np.where(is_true, turn, np.exp(1j * rng.uniform(0, 7, 100)))
    middle = 0.5 + 0.5j
    ours, theirs = located(sources + middle, frames), located(targets + middle, frames * turns)
    assert np.array_equal(agreeing(ours, theirs, np.ones(100), np.array([0, 100])), is_true)


def captioned(image):
    image = image.copy()
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(20)
    draw.rectangle((0, 270, 400, 300), 0)
    draw.text((8, 273), "Archive of the County Museum, Box 47", 255, font)
    return image


def searched(tmp_path, photos, query):
    for name, photo in photos.items():
        photo.save(tmp_path / f"{name}.png")
    iq.index_folder(tmp_path, tmp_path / "index")
    return [(m.path.stem, m.inliers > 0) for m in iq.open_index(tmp_path / "index").search(query)]


def test_a_shared_caption_neither_confirms_nor_outranks(tmp_path):
    pytest.importorskip("cv2")
    query, *others = (scene(seed, (400, 300), 150) for seed in range(5))
    photos = {f"other{n}": captioned(photo) for n, photo in enumerate(others)}
    photos["view"] = query.crop((90, 20, 300, 200)).rotate(20, Image.Resampling.BICUBIC)
    first, *rest = searched(tmp_path, photos, captioned(query))
    assert first == ("view", True) and not any(confirmed for _, confirmed in rest)


def test_many_exact_copies_are_no_overlay(tmp_path):
    pytest.importorskip("cv2")
    photo = captioned(scene(0, (400, 300), 150))
    copies = {
        "small": photo.resize((240, 180)),
        "soft": photo.filter(ImageFilter.GaussianBlur(2)),
        "cut": photo.crop((100, 60, 380, 260)),
        "same": photo,
    }
    assert sorted(searched(tmp_path, copies, photo)) == [(name, True) for name in sorted(copies)]
