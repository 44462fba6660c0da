import base64
import subprocess
import sys

import pytest
from PIL import Image

import imgquant as iq
from imgquant import plot


def test_a_jpeg_shows_and_saves_itself(tmp_path):
    media = plot.as_jpeg(plot.figure(size=(3, 2), dpi=100)[0])
    assert base64.b64decode(media._repr_mimebundle_()["image/jpeg"]) == media.data
    media.save(tmp_path / "figure.jpg")
    with Image.open(tmp_path / "figure.jpg") as saved:
        assert (saved.format, saved.size) == ("JPEG", (300, 200))


@pytest.mark.parametrize("sizes", [[], [(2, 2), (3, 2)]])
def test_a_gif_needs_frames_of_one_size(sizes):
    with pytest.raises(iq.ImgquantError, match="same size"):
        plot.as_gif(plot.figure(size=size)[0] for size in sizes)


def test_drawing_leaves_pyplot_and_settings_alone():
    script = """
import sys, matplotlib
settings = lambda: [matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"]
before = settings()
from imgquant import plot
plot.as_gif([plot.unit_balls().figure])
print("matplotlib.pyplot" in sys.modules, settings() == before)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False True\n"
