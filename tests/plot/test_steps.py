import io

import numpy as np
import pytest
from PIL import Image

import imgquant as iq
from imgquant import plot


@pytest.fixture
def steps():
    points = [(0, 0), (2, 0), (10, 0), (12, 0)]
    return list(iq.kmeans_steps(points, start=points[:2]))


def test_walkthrough_shows_the_start_and_every_step(steps):
    titles = [axes.get_title() for axes in plot.walkthrough(iter(steps)).axes]
    assert titles[:3] == ["Start", "1. Assign: J = 164", "2. Update: J = 56"]
    assert len(titles) == len(steps) + 1


def test_the_boundary_moves_only_at_an_assignment(steps):
    lines = [
        next(each for each in axes.collections if hasattr(each, "levels")).get_paths()[0]
        for axes in plot.walkthrough(steps).axes[1:]
    ]
    assert [line.vertices[:, 0].mean() for line in lines] == pytest.approx(
        [1, 1, 4, 4, 6], abs=0.05
    )


def test_animation_has_a_frame_for_each_panel(steps):
    gif = Image.open(io.BytesIO(plot.animation(steps, seconds=0.5).data))
    assert (gif.format, gif.n_frames, gif.info["duration"]) == ("GIF", len(steps) + 1, 500)


def test_objective_tells_the_phases_apart(steps):
    everything, assigned, updated = plot.objective(steps).lines
    np.testing.assert_allclose(everything.get_ydata(), [164, 56, 24, 4, 4])
    assert (list(assigned.get_xdata()), list(updated.get_xdata())) == ([1, 3, 5], [2, 4])


def test_steps_that_cannot_be_drawn_are_refused(rng):
    spent = iq.kmeans_steps(rng.random((9, 3)), 2)
    with pytest.raises(iq.ImgquantError, match="2 dimensions, not 3"):
        plot.walkthrough(spent)
    with pytest.raises(iq.ImgquantError, match="no steps"):
        plot.animation(spent)
