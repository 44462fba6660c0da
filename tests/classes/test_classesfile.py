import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data
from specimens import leaf, strokes, textures

from imgquant.classes.classesfile import read_classes
from imgquant.classes.classify import classify
from imgquant.classes.learn import learn
from imgquant.errors import ImgquantError
from imgquant.imagefile.read import read_image

GOLDEN = Path(__file__).parents[1] / "golden"


@pytest.fixture(scope="module")
def classes():
    image, truth = textures(0)
    return learn([image], [strokes(3 * truth)], names=['fïne "grain"', "coarse"], background=6)


def test_a_saved_file_gives_the_same_labels_and_bytes(classes, tmp_path):
    classes.save(path := tmp_path / "classes.json")
    again, image = read_classes(path), textures(1)[0] // 8 * 7
    assert again.encode() == path.read_bytes()
    assert (again.names, again.numbers, again.background) == (classes.names, (3, 6), 6)
    assert str(again.report) == str(classes.report)
    assert np.array_equal(classify(image, path).labels, classify(image, classes).labels)


def test_a_file_of_version_1_still_gives_its_labels():
    stored = read_classes(GOLDEN / "classes-v1.json")
    assert (stored.numbers, stored.names, stored.background) == (
        (1, 4, 9),
        ("eye", "fur", "nose"),
        4,
    )
    image = (data.chelsea()[::2, ::2] * [0.9, 0.8, 0.75]).astype(np.uint8)
    changed = classify(image, stored).labels != read_image(GOLDEN / "classes-v1.labels.png")
    assert changed.sum() <= 5  # Another processor may round a tie the other way.


def test_names_colours_and_background_may_be_edited(classes):
    document = json.loads(classes.encode())
    document["classes"][0] |= {"name": "sand", "color": "gold"}
    edited = read_classes(json.dumps(document | {"background": None}).encode("utf-8-sig"))
    assert (edited.names[0], edited.colors[0], edited.background) == ("sand", "#ffd700", None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2 needs a newer imgquant"),
        ({"format": "imgquant palette"}, "not an imgquant classes file"),
        ({"background": 4}, "not the number of a class"),
        ({"experts": []}, "number of experts"),
    ],
)
def test_other_files_are_refused(classes, change, message):
    with pytest.raises(ImgquantError, match=message):
        read_classes(json.dumps(json.loads(classes.encode()) | change).encode())


@pytest.mark.parametrize(
    "content", [b"", b"\x80\x04pickle", b'{"format": "imgq', b"[{}]", b"{" * 10**5]
)
def test_what_is_not_a_whole_file_is_refused(content):
    with pytest.raises(ImgquantError, match="classes file"):
        read_classes(content)


def parts(node):
    """Each container, with each of its keys; of a list, only the first."""
    for key in list(node) if isinstance(node, dict) else range(len(node))[:1]:
        yield node, key
        if isinstance(node[key], dict | list):
            yield from parts(node[key])


@np.errstate(all="ignore")  # Absurd numbers may overflow, so long as no memory is overrun.
def test_damage_anywhere_is_refused_or_harmless():
    image, truth = leaf(0)
    document, refused = json.loads(learn([image], [strokes(truth)]).encode()), 0
    for node, key in list(parts(document)):
        kept = node[key]
        shorter = [kept[:-1]] if isinstance(kept, list) else []
        for node[key] in [None, "x", -1, 0, 1e39, 1e300, float("nan"), [], {}, *shorter]:
            try:
                damaged = read_classes(json.dumps(document).encode())
                labels = classify(image[40:80, :40], damaged).labels
                assert set(labels.ravel()) <= set(damaged.numbers)
            except ImgquantError:
                refused += 1
        node[key] = kept
    assert refused > 300
