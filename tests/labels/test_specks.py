import numpy as np
import pytest
from skimage.measure import label

from imgquant.labels import specks
from imgquant.labels.specks import absorb_specks, connected_patches


def random_labels(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(seed % 2, rng.integers(2, 6), rng.integers(1, 40, 2)).astype(np.uint8)


@pytest.mark.parametrize("seed", range(30))
def test_patches_are_those_of_scikit_image(seed):
    labels = random_labels(seed)
    patches, count = connected_patches(labels)
    assert (patches == label(labels, connectivity=1)).all()
    assert count == patches.max()


@pytest.mark.parametrize("seed", range(30))
def test_no_speck_stays_unless_it_is_an_island(seed):
    labels, rng = random_labels(seed), np.random.default_rng(seed)
    picture = np.where(labels[..., None] > 0, rng.random((*labels.shape, 5)), np.nan)
    result = absorb_specks(labels, *((None, 9, picture) if seed % 3 else (rng.random((5, 3)), 9)))

    def sizes(image):
        patches = label(image, connectivity=1)
        return np.bincount(patches.ravel())[patches]

    assert ((result == 0) == (labels == 0)).all()
    assert (sizes(result) >= np.minimum(9, sizes(labels > 0)))[labels > 0].all()
    assert (result == labels)[sizes(labels) >= 9].all()


def test_specks_do_not_drift_through_a_chain():
    # Following each speck's nearest larger neighbour would take the first 4 down to black.
    levels = np.array([[0], [60], [110], [150], [255]])
    labels = np.array([[1] * 20 + [2] * 8 + [3] * 7 + [4] * 6 + [5] * 20], np.uint8)
    result = absorb_specks(labels, levels, 10)
    assert np.abs(levels[result - 1] - levels[labels - 1]).max() <= 60


def test_a_dear_merger_waits_for_a_cheap_one_that_opens_a_better():
    labels = np.array([[1] * 20 + [2] * 8 + [4] + [3] * 20], np.uint8)
    result = absorb_specks(labels, np.array([[0], [120], [130], [255]]), 10)
    assert result.tolist() == [[1] * 20 + [3] * 29]


@pytest.mark.parametrize(("own", "expected"), [(90, 1), (110, 3)])
def test_a_speck_goes_by_its_own_pixels(own, expected):
    labels = np.array([[1, 1, 1, 2, 3, 3, 3]], np.uint8)
    picture = np.array([[0, 0, 0, own, 200, 200, 200]], np.uint8)
    assert absorb_specks(labels, np.array([[0], [100], [200]]), 3, picture)[0, 3] == expected


@pytest.mark.parametrize("shape", [(300, 300), (1, 90_000)])
@pytest.mark.parametrize("min_size", [40, 10**12])
def test_the_work_on_a_checkerboard_is_nearly_linear(monkeypatch, shape, min_size):
    visited, choose = [], specks._choose_targets

    def counting(pairs, *state):
        visited.append(len(pairs))
        return choose(pairs, *state)

    monkeypatch.setattr(specks, "_choose_targets", counting)
    labels = (np.indices(shape).sum(axis=0) % 2 + 1).astype(np.uint8)
    result = absorb_specks(labels, np.array([[0], [255]]), min_size)
    assert np.bincount(label(result, connectivity=1).ravel())[1:].min() >= min(min_size, 90_000)
    assert sum(visited) < 30 * labels.size
