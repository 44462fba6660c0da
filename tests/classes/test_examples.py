import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from specimens import leaf, strokes

from imgquant.classes.examples import find_examples, is_examples_file, read_marks, unite
from imgquant.classes.learn import learn
from imgquant.errors import ImgquantError

SIZE = 60, 80
RED, ORANGE, YELLOW, GREEN, BLUE = (
    (255, 0, 0),
    (255, 128, 0),
    (255, 255, 0),
    (0, 200, 0),
    (0, 0, 255),
)


def labels():
    marks = np.zeros(SIZE, np.uint8)
    marks[10:13, 5:60], marks[30:50, 20:22] = 2, 5
    return marks


def png(image, **keywords):
    stream = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        stream, "PNG", **keywords
    )
    return stream.getvalue()


def tiff(array, **keywords):
    stream = io.BytesIO()
    tifffile.imwrite(stream, array, **keywords)
    return stream.getvalue()


def indexed(indices, *colors):
    image = Image.fromarray(indices)
    image.putpalette(np.array(colors, np.uint8).tobytes())
    return image


def painted(*brushes, softness=1.5, opacity=1.0):
    """A layer as an editor keeps it: colour times alpha in 8 bits. A brush is (colour, place)."""
    layer = np.zeros((*SIZE, 4))
    for color, place in brushes:
        alpha = np.zeros(SIZE)
        alpha[place] = 1
        alpha = ndimage.gaussian_filter(alpha, softness)[..., None]
        layer = np.rint(layer * (1 - alpha) + np.array([*color, 255]) * alpha)
    layer[..., :3] *= 255 / layer[..., 3:].clip(1)
    layer[..., 3] *= opacity
    return np.rint(layer).clip(0, 255).astype(np.uint8)


def read(*files):
    """Each file's marks as a label image, and the classes' colours."""
    found, images = unite([read_marks(file, SIZE, None) for file in files]), []
    for marks in found:
        images.append(np.zeros(SIZE, int))
        images[-1][marks.rows, marks.columns] = marks.numbers[marks.classes]
    return images, found[0].colors


TABLE = (0, 0, 0), RED, BLUE, RED, RED, GREEN
LOOKUP = np.random.default_rng(0).integers(0, 65536, (3, 256), np.uint16)
LABEL_FILES = {
    "int64 array": lambda: labels().astype(np.int64),
    "grey PNG": lambda: png(labels()),
    "16-bit PNG": lambda: png(labels().astype(np.uint16)),
    "grey saved as RGB": lambda: png(np.dstack([labels()] * 3)),
    "grey saved as RGBA": lambda: png(Image.fromarray(labels()).convert("RGBA")),
    "grey, clear where unmarked": lambda: png(labels(), transparency=0),
    "indexed PNG": lambda: png(indexed(labels(), *TABLE)),
    "indexed PNG, clear where unmarked": lambda: png(indexed(labels(), *TABLE), transparency=0),
    "indexed Pillow image": lambda: indexed(labels(), *TABLE),
    "napari's int32 TIFF": lambda: tiff(labels().astype(np.int32), compression="zlib"),
    "ilastik's TIFF with a channel axis": lambda: tiff(labels()[..., None]),
    "ImageJ's float TIFF": lambda: tiff(labels().astype(np.float32), imagej=True),
    "ImageJ's TIFF with a lookup table": lambda: tiff(labels(), imagej=True, colormap=LOOKUP),
}


@pytest.mark.parametrize("kind", LABEL_FILES)
def test_label_images_keep_their_numbers(kind):
    (found,), _ = read(LABEL_FILES[kind]())
    assert np.array_equal(found, labels())


def test_an_indexed_file_gives_its_colours():
    _, colors = read(png(indexed(labels(), *TABLE)))
    assert colors.tolist() == [list(BLUE), list(GREEN)]


def test_indexed_files_whose_tables_differ_go_by_colour():
    marks = np.searchsorted([0, 2, 5], labels()).astype(np.uint8)
    files = [png(indexed(marks, (0, 0, 0), *pair)) for pair in ((RED, BLUE), (BLUE, RED))]
    (one, other), _ = read(*files)
    assert np.array_equal(one, marks) and np.array_equal(other, (3 - marks) % 3)


@pytest.mark.parametrize("opacity", [1, 0.4])
@pytest.mark.parametrize("softness", [0, 0.6, 2.5])
def test_soft_and_crossing_strokes_give_one_class_for_each_brush(softness, opacity):
    brushes = (BLUE, np.s_[8:16, 5:75]), (RED, np.s_[3:55, 30:38]), (GREEN, np.s_[40:48, 5:75])
    (found,), colors = read(png(painted(*brushes, softness=softness, opacity=opacity)))
    assert np.abs(colors - [RED, GREEN, BLUE]).max() <= 6
    assert (found[12, 15], found[28, 34], found[44, 60]) == (3, 1, 2)
    for number, (_, place) in zip((3, 1, 2), brushes, strict=True):
        reach = np.zeros(SIZE, bool)
        reach[place] = True
        assert not (found == number)[~ndimage.binary_dilation(reach, iterations=1)].any()


@pytest.mark.parametrize("width", [1, 5])
def test_a_colour_between_two_others_is_a_class_if_it_was_painted(width):
    brushes = (RED, np.s_[5:15]), (YELLOW, np.s_[20:30]), (ORANGE, np.s_[45 : 45 + width, 9:30])
    _, colors = read(png(painted(*brushes, softness=0.6)))
    assert np.abs(colors - [RED, ORANGE, YELLOW]).max() <= 3


def test_one_colour_is_one_class_in_every_photo():
    first = painted((BLUE, np.s_[5:12]), (GREEN, np.s_[30:37]))
    second = painted((RED, np.s_[5:12]), ((3, 2, 250), np.s_[30:37]))
    (one, other, blank), _ = read(png(first), second, png(np.zeros((*SIZE, 4), np.uint8)))
    assert (one[8].max(), one[33].max(), other[8].max(), other[33].max()) == (3, 2, 1, 3)
    assert not blank.any()


@pytest.mark.parametrize("ground", ["black", "white"])
def test_strokes_flattened_onto_a_plain_ground(ground):
    layer = Image.fromarray(
        painted((RED, np.s_[5:12, 5:70]), (BLUE, np.s_[30:37, 5:70]), softness=0.7)
    )
    flat = Image.alpha_composite(Image.new("RGBA", layer.size, ground), layer).convert("RGB")
    (found,), colors = read(png(flat))
    assert len(colors) == 2 and (found[8, 30], found[33, 30], found[20, 30]) == (1, 2, 0)


def test_black_and_white_strokes_on_a_layer():
    layer = painted(((255, 255, 255), np.s_[5:12]), ((0, 0, 0), np.s_[30:37]))
    (found,), _ = read(png(layer[..., [0, 3]]))
    assert (found[8].max(), found[33].max(), found[20].max()) == (2, 1, 0)


def jpeg(array):
    stream = io.BytesIO()
    Image.fromarray(array).save(stream, "JPEG")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda marks: marks[:, :100], "the examples are 100×160, but the photo is 160×160"),
        (lambda marks: marks * 0, "nothing is marked"),
        (lambda marks: marks > 0, "only one class is marked"),
        (lambda marks: marks - 1.0, "whole numbers"),
        (lambda marks: marks / 2, "whole numbers"),
        (lambda marks: marks * 70_000.0, "whole numbers"),
        (lambda marks: np.indices(marks.shape)[0], "159 different labels"),
        (jpeg, "JPEG blurs"),
        (lambda _: "missing.examples.png", "missing.examples.png: no such file"),
    ],
)
def test_bad_examples_get_a_clear_line(make, message):
    image, truth = leaf(0)
    with pytest.raises(ImgquantError, match=message):
        learn([image], [make(strokes(truth))])


def test_strokes_on_the_photo_itself_are_refused(photo):
    flattened = photo.copy()
    flattened[10:14], flattened[50:54] = RED, BLUE
    with pytest.raises(ImgquantError, match="save the strokes alone"):
        learn([photo], [flattened])


def test_labels_and_colours_do_not_mix():
    with pytest.raises(ImgquantError, match="use one kind"):
        read(labels(), painted((RED, np.s_[5:12])))


def test_examples_are_found_beside_their_photo(tmp_path):
    photo = tmp_path / "leaf.v2.jpg"
    with pytest.raises(ImgquantError, match=r"paint them in leaf\.v2\.examples\.png"):
        find_examples(photo)
    (tmp_path / "leaf.v2.examples.tif").touch()
    assert find_examples(photo) == tmp_path / "leaf.v2.examples.tif"
    assert is_examples_file(find_examples(photo)) and not is_examples_file(photo)
    (tmp_path / "leaf.v2.examples.png").touch()
    with pytest.raises(ImgquantError, match="keep one"):
        find_examples(photo)
