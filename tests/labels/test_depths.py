import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from imgquant.labels.depths import depths_in


@pytest.mark.parametrize("shape", [(1, 40), (40, 1), (37, 53)])
@pytest.mark.parametrize("share", [0, 0.5, 0.99, 1])
@pytest.mark.parametrize("pixel", [(1.0, 1.0), (0.2, 3.0), (3.0, 0.2)])
def test_depths_are_scipys(shape, share, pixel):
    inside = np.random.default_rng(0).random(shape) < share
    inside[0, -1] = False
    assert depths_in(inside, *pixel) == pytest.approx(distance_transform_edt(inside, pixel), 1e-6)


def test_with_nothing_outside_all_are_equally_deep():
    (depth,) = np.unique(depths_in(np.ones((5, 9), bool)))
    assert np.hypot(5, 9) < depth < np.inf
