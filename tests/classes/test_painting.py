import numpy as np
import pytest
from scipy.spatial import KDTree

from imgquant.classes.painting import Difference, encode_layer, painted, read_layer
from imgquant.errors import ImgquantError


@pytest.mark.parametrize("width", [2, 7.5, 30])
def test_a_stroke_covers_what_is_near_its_path(rng, width):
    layer, points = np.full((40, 60), 7, np.uint8), rng.uniform(-10, 70, (5, 2))
    path = np.linspace(points[:-1], points[1:], 2000).reshape(-1, 2)
    middles = np.indices((60, 40)).T + 0.5
    distances = KDTree(path).query(middles)[0]
    after = painted(layer, points.tolist(), width, 3)
    assert (after[distances < width / 2] == 3).all() and (after == 3).any()
    assert (after[distances > width / 2 + 0.01] == 7).all()
    assert (layer == 7).all()
    assert np.array_equal(Difference.between(layer, after).undone(after), layer)


def test_the_finest_dab_marks_a_pixel_and_one_outside_marks_none():
    layer = np.zeros((4, 4), np.uint8)
    assert painted(layer, [[1.01, 2.01]], 1, 1)[2, 1] == 1
    assert Difference.between(layer, painted(layer, [[-9, -9], [99, -9]], 5, 1)) is None
    for points in [], [[float("nan"), 1]]:
        with pytest.raises(ImgquantError):
            painted(layer, points, 1, 1)


@pytest.mark.parametrize("number", [1, 3, 255])
def test_a_layer_comes_back_from_its_file(tmp_path, number):
    layer = np.eye(5, 9, dtype=np.uint8) * np.uint8(number)
    (file := tmp_path / "a.examples.png").write_bytes(encode_layer(layer, {number: "#102030"}))
    read, colors, is_numbered = read_layer(file)
    assert np.array_equal(read, layer) and colors == {number: "#102030"} and is_numbered
