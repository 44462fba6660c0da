"""The SVG is read back by a small parser of paths, and drawn by counting windings."""

import io
import re
import shutil
import subprocess
from collections import Counter
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.draw import polygon2mask
from skimage.measure import label

import imgquant as iq
from imgquant.imagefile.notes import read_note
from imgquant.labels import svg
from imgquant.labels.outlines import curves
from imgquant.labels.sheet import encode_sheet
from imgquant.labels.svg import encode_svg

COLORS = ["#000000", "#ff0000", "#00ff00", "#0000ff", "#ffffff"]
INKSCAPE = "{http://www.inkscape.org/namespaces/inkscape}"


def layers(data):
    groups = ElementTree.fromstring(data).findall("{*}g")
    return {
        g.get(f"{INKSCAPE}label"): g for g in groups if g.get(f"{INKSCAPE}groupmode") == "layer"
    }


def pieces(layer):
    """Each line or curve (n, 3, 2) as its start, control point and end, in pixels."""
    found = []
    for path in layer.findall("{*}path"):
        here = control = start = np.zeros(2)
        for command, text in re.findall(r"([a-z])([^a-z]*)", path.get("d")):
            numbers = np.array(re.findall(r"-?\d+", text), float) / 8
            assert command != "z" or (here == start).all()
            size = {"q": 4, "h": 1, "v": 1}.get(command, 2)
            for index, part in enumerate(numbers.reshape(-1, size)):
                end = here + part[-2:] * {"h": [1, 0], "v": [0, 1]}.get(command, 1)
                if command == "m" and index == 0:
                    here = start = end
                    continue
                smooth = {"q": here + part[:2], "t": 2 * here - control}
                control = smooth.get(command, (here + end) / 2)
                found.append((here, control, end))
                here = end
    return np.array(found)


def along(curve):
    t = np.linspace(0, 1, 9)[:, None, None]
    return (1 - t) ** 2 * curve[:, 0] + 2 * t * (1 - t) * curve[:, 1] + t**2 * curve[:, 2]


def windings(layer, shape):
    points = along(pieces(layer))
    total = np.zeros(shape, int)
    y, x = np.arange(shape[0]) + 0.5001, np.arange(shape[1]) + 0.5001
    for (x0, y0), (x1, y1) in zip(
        points[:-1].reshape(-1, 2), points[1:].reshape(-1, 2), strict=True
    ):
        for row in np.flatnonzero((y0 < y) != (y1 < y)):
            total[row] += (x < x0 + (y[row] - y0) * (x1 - x0) / (y1 - y0)) * (1 if y1 > y0 else -1)
    return total


def area(layer):
    x, y = along(pieces(layer)).transpose(2, 0, 1)
    return (x[:-1] * y[1:] - x[1:] * y[:-1]).sum() / 2


def blobs(seed, blur=3, shape=(50, 70), first=1):
    noise = np.random.default_rng(seed).random((6 - first, *shape))
    return (gaussian_filter(noise, (0, blur, blur)).argmax(axis=0) + first).astype(np.uint8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("blur", "share"), [(0, 0.8), (3, 0.96)])
def test_each_layer_is_its_own_pixels(seed, blur, share):
    labels = blobs(seed, blur, (30, 40), first=seed % 2)
    drawn = np.zeros_like(labels)
    for title, layer in layers(encode_svg(labels, COLORS)).items():
        assert (
            title == f"{title[0]} {layer.get('fill')}" == f"{title[0]} {COLORS[int(title[0]) - 1]}"
        )
        drawn[windings(layer, labels.shape) > 0] = int(title[0])
    assert (drawn == labels).mean() > share


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (31, 43)])
@pytest.mark.parametrize("blur", [0, 1, 3])
def test_neighbours_share_every_curve(shape, blur):
    every = np.vstack(
        [pieces(g) for g in layers(encode_svg(blobs(1, blur, shape), COLORS)).values()]
    )
    unmatched = Counter(p.tobytes() for p in every) - Counter(p[::-1].tobytes() for p in every)
    rim = np.array([np.frombuffer(piece).reshape(3, 2) for piece in unmatched.elements()])
    assert ((rim == 0).all(axis=1) | (rim == shape[::-1]).all(axis=1)).any(axis=1).all()
    assert np.abs(rim[:, 2] - rim[:, 0]).sum() == 2 * sum(shape)


@pytest.mark.parametrize("radius", [6.3, 15.2, 80.6])
def test_discs_are_round(radius):
    y, x = np.indices((180, 180)) + 0.5
    cornered = 0
    for center in 90 + np.random.default_rng(0).random((20, 2)):
        labels = (np.hypot(x - center[0], y - center[1]) < radius).astype(np.uint8)
        (outline,) = map(pieces, layers(encode_svg(labels, COLORS)).values())
        errors = np.linalg.norm(along(outline) - center, axis=2) - radius
        assert np.abs(errors).max() < 0.7
        assert np.abs(errors).mean() < 0.2
        leaving = np.roll(outline[:, 1] - outline[:, 0], -1, axis=0)
        cornered += (outline[:, 2] - outline[:, 1] != leaving).any()
    assert cornered <= 2  # The pixels of a small disc can happen to form a corner.


@pytest.mark.parametrize(
    ("corners", "error"),
    [
        ([(5, 5), (9, 5), (9, 9), (5, 9)], 0),
        ([(5, 5), (60, 5), (60, 20), (20, 20), (20, 60), (5, 60)], 0),
        ([(10.2, 5.1), (70.3, 9.4), (66.1, 60.2), (6.4, 56.3)], 0.5),
        ([(40.3, 4.2), (73.1, 66.4), (8.2, 50.1)], 0.8),
    ],
)
def test_a_polygon_keeps_its_corners_and_no_more(corners, error):
    labels = polygon2mask((80, 80), np.array(corners)[:, ::-1] - 0.5).astype(np.uint8)
    (outline,) = map(pieces, layers(encode_svg(labels, COLORS)).values())
    assert len(outline) == len(corners)
    assert np.linalg.norm(outline[:, :1] - corners, axis=2).min(axis=0).max() <= error


@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_thin_line_keeps_its_width(width):
    labels = np.pad(np.ones((width, 40), np.uint8), 3)
    (layer,) = layers(encode_svg(labels, COLORS)).values()
    assert area(layer) == pytest.approx(40 * width, rel=0.03)


def test_a_thin_line_along_a_border_keeps_its_width():
    labels = np.full((50, 9), 2, np.uint8)
    labels[:, 5:], labels[5:45, 4] = 3, 1
    assert area(layers(encode_svg(labels, COLORS))["1 #000000"]) == pytest.approx(40, rel=0.03)


def test_large_drawings_are_cut_into_parts_that_change_nothing(monkeypatch):
    labels = blobs(0, 2)
    whole = layers(encode_svg(labels, COLORS))
    monkeypatch.setattr(svg, "_CONTROLS_PER_PATH", 20)
    monkeypatch.setattr(curves, "_BORDERS_PER_TASK", 7)
    for title, layer in layers(encode_svg(labels, COLORS)).items():
        assert len(layer) > len(whole[title]) == 1
        assert np.array_equal(pieces(layer), pieces(whole[title]))


@pytest.mark.skipif(not shutil.which("rsvg-convert"), reason="needs rsvg-convert")
@pytest.mark.parametrize("zoom", [1, 3.3])
def test_no_seam_shows_and_what_is_left_out_is_empty(zoom):
    labels = blobs(2)
    labels[10:30, 20:40] = 0
    command = ["rsvg-convert", "--zoom", str(zoom)]
    png = subprocess.run(command, input=encode_svg(labels, COLORS), capture_output=True, check=True)
    alpha = np.array(Image.open(io.BytesIO(png.stdout)))[..., 3]
    top, bottom, left, right = (round(zoom * edge) for edge in (10, 30, 20, 40))
    near = round(zoom)
    assert not alpha[top + near : bottom - near, left + near : right - near].any()
    alpha[top - near : bottom + near, left - near : right + near] = 255
    assert (alpha[:-1, :-1] == 255).all()


@pytest.mark.parametrize("encode", [encode_svg, encode_sheet])
def test_names_stay_text_and_the_note_is_found(encode, tmp_path):
    name = '"><script>&é\x00'
    (tmp_path / "a.svg").write_bytes(data := encode(blobs(0), COLORS, [name] * 5, note="a1-b"))
    root = ElementTree.fromstring(data)
    assert not root.findall(".//{*}script")
    assert name[:-1] in " ".join([*layers(data), *root.itertext()])
    assert read_note(tmp_path / "a.svg") == "a1-b"


@pytest.mark.parametrize("encode", [encode_svg, encode_sheet])
def test_an_image_with_no_label_has_no_shape(encode):
    assert not ElementTree.fromstring(encode(np.zeros((3, 4), np.uint8), [])).findall(".//{*}path")


def test_a_calibrated_image_has_its_real_size():
    def size(pixel_mm):
        root = ElementTree.fromstring(encode_svg(blobs(0), COLORS, None, pixel_mm))
        return root.get("width"), root.get("height"), root.get("preserveAspectRatio")

    assert size(None) == ("70", "50", None)
    assert size((2e-7, 2e-7)) == ("0.000014mm", "0.00001mm", None)
    assert size((0.5, 2)) == ("35mm", "100mm", "none")


def test_a_sheet_has_each_border_once_and_a_number_inside_each_shape():
    labels = blobs(3, 8, (150, 210), first=0)
    data = encode_sheet(labels, COLORS, ["Ink", "", "", "", "Paper"])
    root, sheet = ElementTree.fromstring(data), layers(data)
    assert (root.get("width"), root.get("height")) == ("297mm", "210mm")

    def unordered(curve):
        return min(curve.tobytes(), curve[::-1].tobytes())

    shapes = np.vstack([pieces(layer) for layer in layers(encode_svg(labels, COLORS)).values()])
    assert set(map(unordered, pieces(sheet["Outlines"]))) == set(map(unordered, shapes))
    assert len(pieces(sheet["Outlines"])) < 0.7 * len(shapes)

    scale = float(re.findall(r"[\d.]+", sheet["Outlines"].get("transform"))[0])
    patches, numbered = label(labels, connectivity=1), set()
    for text in sheet["Numbers"]:
        x, y, size = (float(text.get(key)) / scale for key in ("x", "y", "font-size"))
        box = np.s_[
            int(y - 0.72 * size) : int(y) + 1, int(x - 0.3 * size) : int(x + 0.3 * size) + 1
        ]
        assert (labels[box] == int(text.text)).all()
        numbered.add(patches[box][0, 0])
    assert numbered == set(range(1, patches.max() + 1))
    legend = [text.text for text in sheet["Legend"].findall("{*}text")]
    assert {("1", "Ink #000000"), ("2", "#ff0000"), ("5", "Paper #ffffff")} < set(pairwise(legend))


def test_a_calibrated_sheet_draws_the_picture_at_its_real_size():
    root = ElementTree.fromstring(data := encode_sheet(blobs(0), COLORS, None, (8, 8)))
    scale = float(re.findall(r"[\d.]+", layers(data)["Outlines"].get("transform"))[0])
    assert scale * float(root.get("width")[:-2]) / 297 == pytest.approx(8, rel=1e-4)


def test_a_reader_of_paths_meets_each_shape_once():
    root = ElementTree.fromstring(data := encode_svg(blobs(0), COLORS))
    shown = [group for group in root.findall("{*}g") if group.get("display") != "none"]
    assert [group.get("id") for group in shown] == [g.get("id") for g in layers(data).values()]
    assert {part.tag.split("}")[1] for group in shown for part in group} == {"path"}


def test_shapes_that_do_not_touch_are_paths_and_nothing_else():
    labels = np.zeros((20, 30), np.uint8)
    labels[2:8, 2:8], labels[8:15, 8:15], labels[2:8, 20:28] = 1, 2, 1
    tags = {
        part.tag.split("}")[1] for part in ElementTree.fromstring(encode_svg(labels, COLORS)).iter()
    }
    assert tags == {"svg", "metadata", "creator", "title", "g", "path"}


def test_a_soft_shadow_is_no_part_of_a_shape():
    image = np.zeros((30, 30, 4), np.uint8)
    image[5:25, 5:25, 3], image[10:20, 10:20, 3] = 127, 128
    (layer,) = layers(iq.segment(image, 1, alpha=True).encode(".svg")).values()
    assert area(layer) == pytest.approx(100)
