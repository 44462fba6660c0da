import numpy as np
import pytest
from PIL import Image
from specimens import flat_scene, leaf, strokes

from imgquant.classes.classify import classify
from imgquant.classes.learn import learn
from imgquant.classes.training import assign_folds
from imgquant.errors import ImgquantError

IMAGE, TRUTH = leaf(0)
MARKS = strokes(TRUTH)
LAYER = np.array([(0, 0, 0, 0), (0, 0, 255, 255), (0, 255, 0, 255), (255, 0, 0, 255)], "u1")[MARKS]


@pytest.mark.parametrize(
    ("examples", "options", "names", "background"),
    [
        (MARKS, {}, ("class 1", "class 2", "class 3"), None),
        (MARKS, {"names": "a, b,c", "background": "b"}, ("a", "b", "c"), 2),
        (MARKS, {"names": {3: "rust"}, "background": 1}, ("class 1", "class 2", "rust"), 1),
        (MARKS, {"names": ["3", "2", "1"], "background": "3"}, ("3", "2", "1"), 1),
        (MARKS, {"names": ["3", "2", "1"], "background": 3}, ("3", "2", "1"), 1),
        (LAYER, {"names": "green=b,#f00=a,3=c", "background": "blue"}, ("a", "b", "c"), 3),
    ],
)
def test_names_and_background(examples, options, names, background):
    classes = learn([IMAGE], [examples], **options)
    assert (classes.names, classes.background) == (names, background)


def test_classes_have_their_strokes_colours_or_distinct_ones():
    assert learn([IMAGE], [LAYER]).colors == ("#ff0000", "#00ff00", "#0000ff")
    image, truth = flat_scene(8 * np.arange(32), [1] * 32)
    assert len(set(learn([image], [truth]).colors)) == 32


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": "a,b"}, r"the examples have 3 classes: 1 \(#ff0000\), 2"),
        ({"names": "a,b,a"}, "two classes are called 'a'"),
        ({"names": "a,,c"}, "a class's name must be"),
        ({"names": ["a\nb", "c", "d"]}, "a class's name must be"),
        ({"names": "red=a,1=b"}, "class 1 is named twice"),
        ({"names": "white=a"}, "no class 'white'"),
        ({"names": "a,b,c", "background": "d"}, "no class 'd': the classes are a, b, c"),
        ({"background": True}, "name, number or colour"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ImgquantError, match=message):
        learn([IMAGE], [LAYER], **options)


@pytest.mark.parametrize(
    ("images", "examples", "message"),
    [
        (IMAGE, MARKS, "images must be a list"),
        ([IMAGE], MARKS, "examples must be a list"),
        ([], [], "empty"),
        ([IMAGE], None, "examples are needed"),
        ([IMAGE, IMAGE], [MARKS], "they number 2 and 1"),
        ([IMAGE, IMAGE[..., 0]], [MARKS, MARKS], "8-bit colour, but one is 8-bit grey"),
        (
            [np.dstack([IMAGE, (TRUTH < 3) * np.uint8(255)])],
            [MARKS],
            "class 3 is marked only where",
        ),
    ],
)
def test_bad_arguments(images, examples, message):
    with pytest.raises(ImgquantError, match=message):
        learn(images, examples)


def test_files_teach_what_their_arrays_do(tmp_path):
    scenes = [leaf(seed) for seed in range(3)]
    examples = [strokes(scenes[0][1]), 0 * MARKS, strokes(scenes[2][1])]
    for number, ((image, _), marks) in enumerate(zip(scenes, examples, strict=True)):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
        Image.fromarray(marks).save(tmp_path / f"{number}.examples.png")
    from_files = learn([tmp_path / f"{number}.png" for number in range(3)])
    assert from_files.encode() == learn([image for image, _ in scenes], examples).encode()


def test_the_report_names_classes_that_are_alike():
    image, truth = flat_scene((60, 60, 200), (1, 1, 1), noise=5)
    marks = np.where(truth == 3, 3, 1 + np.arange(160)[:, None] // 20 % 2) * (strokes(truth) > 0)
    report = learn([image], [marks], names="one,twin,other").report
    one, twin, other = report.table()
    assert [row["marked"] for row in (one, twin, other)] == np.bincount(marks.ravel())[1:].tolist()
    assert (one["confused_with"], twin["confused_with"]) == ("twin", "one")
    assert one["correct"] + twin["correct"] < 1.3 and other["correct"] == 1
    assert "taken for twin" in str(report) and "taken for" not in str(report).splitlines()[2]


def test_strokes_are_held_back_whole_and_a_single_one_in_lengths():
    classes = np.repeat([0, 1, 2], [9, 6, 2])
    numbers = np.repeat([7, 8, 9, 4, 5], [4, 3, 2, 6, 2])
    places = np.column_stack([np.zeros(17, int), np.arange(17)])
    expected = [0, 0, 0, 0, 1, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2, -1, -1]
    assert assign_folds(classes, numbers, places).tolist() == expected


def test_one_pixel_of_each_class_is_enough():
    image, truth = flat_scene((60, 200), (1, 1), noise=2)
    marks = np.zeros_like(truth)
    marks[80, 40], marks[80, 120] = 1, 2
    classes = learn([image], [marks])
    assert np.array_equal(classify(image, classes).labels, truth)
    assert "too few" in str(classes.report)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_photo_is_reported_as_confused(level):
    blank = np.full_like(IMAGE, level)
    classes = learn([blank], [MARKS])
    assert sum(row["correct"] for row in classes.report.table()) <= 1.1
    assert classify(IMAGE, classes).counts.sum() == TRUTH.size


def test_the_report_is_of_strokes_that_were_not_learnt_from():
    image, _ = flat_scene((40, 90, 140, 190), (1, 1, 1, 1), noise=2)
    marks = np.zeros_like(image)
    for stroke in range(4):  # Each class has two looks, and each lies beside the other class's.
        marks[70:90, 40 * stroke + 18 : 40 * stroke + 22] = 1 + stroke % 2
    classes = learn([image], [marks])
    assert np.array_equal(classify(image, classes).labels[marks > 0], marks[marks > 0])
    assert np.mean([row["correct"] for row in classes.report.table()]) < 0.7
