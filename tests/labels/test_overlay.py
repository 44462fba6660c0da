import numpy as np
import pytest
from scipy import ndimage

from imgquant.labels.objects import find_objects
from imgquant.labels.overlay import numbered, outlined


def drawn(labels, channels=3):
    """The overlay, and the pixels that its numbers cover."""
    shown = np.full((*labels.shape, channels), 90, np.uint8)
    objects = find_objects(labels, shown)
    overlay = numbered(shown, objects)
    assert (shown == 90).all()
    return overlay, (overlay != outlined(shown, objects.numbers)).any(axis=2)


@pytest.mark.parametrize("channels", [3, 4])
def test_a_number_stands_on_a_large_object_and_beside_a_small_one(channels):
    labels = np.zeros((100, 200), np.uint8)
    labels[20:70, 20:70] = labels[50:54, 150:154] = 1
    overlay, text = drawn(labels, channels)
    large, small = (text[:, side] for side in (np.s_[:100], np.s_[100:]))
    assert ndimage.center_of_mass(large) == pytest.approx((44.5, 44.5), abs=1.5)
    assert ndimage.center_of_mass(small) == pytest.approx((51.5, 57), abs=2)
    assert not small[labels[:, 100:] > 0].any()
    assert not np.array_equal(overlay[:, :100][large], overlay[:, 100:][small])  # A 1 and a 2.
    assert overlay[19, 40, :3].tolist() == [255, 255, 0]


def test_a_number_keeps_off_a_small_neighbour():
    labels = np.zeros((60, 60), np.uint8)
    labels[30:34, 26:30] = labels[30:33, 33:36] = 1
    text = drawn(labels)[1]
    assert ndimage.label(text)[1] == 2 and not text[labels > 0].any()


def test_a_rings_number_is_on_the_ring():
    radii = np.hypot(*(np.indices((120, 120)) - 60))
    ring = (radii > 30) & (radii < 50)
    text = drawn(ring.astype(np.uint8))[1]
    assert text.any() and ring[text].all()


def test_objects_in_the_corners_keep_their_numbers():
    labels = np.zeros((60, 60), np.uint8)
    labels[::59, ::59] = 1
    assert ndimage.label(drawn(labels)[1])[1] == 4


@pytest.mark.parametrize("labels", [np.ones((3, 3), np.uint8), np.zeros((40, 40), np.uint8)])
def test_no_room_or_no_objects_gives_no_numbers(labels):
    assert not drawn(labels)[1].any()
