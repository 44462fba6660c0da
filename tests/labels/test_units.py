import pytest

from imgquant.errors import ImgquantError
from imgquant.imagefile.metadata import METRES_PER_UNIT, Metadata, PixelSize
from imgquant.labels.units import area_columns, with_scale
from imgquant.options.measuring import Measuring


@pytest.mark.parametrize(
    ("scale", "size"),
    [
        ("0.25um", (0.25, 0.25, "um")),
        (" .25 µm/px", (0.25, 0.25, "um")),
        ("2.5e-1 microns", (0.25, 0.25, "um")),
        ("30m", (30, 30, "m")),
        ("0.2x0.5mm", (0.2, 0.5, "mm")),
        ("254 DPI", (0.1, 0.1, "mm")),
        ("254x127dpi", (0.1, 0.2, "mm")),
        ("50px/cm", (0.02, 0.02, "cm")),
    ],
)
def test_a_scale_replaces_the_files_own(scale, size):
    own = Metadata(pixel_size=PixelSize(7, 7, "km"))
    found = with_scale(own, Measuring(scale=scale).scale).pixel_size
    assert found == pytest.approx(size)
    assert found.unit in METRES_PER_UNIT
    assert with_scale(own, None) == own


@pytest.mark.parametrize(
    "scale", ["", "0.25", 0.25, "um", "0um", "0dpi", "-1mm", "1e999mm", "nanmm", "1,5mm", "3 ells"]
)
def test_anything_else_is_refused_with_an_example(scale):
    with pytest.raises(ImgquantError, match="600dpi"):
        Measuring(scale=scale)


def test_an_area_is_in_pixels_unless_there_is_a_calibration():
    assert area_columns(8, PixelSize(0.5, 0.25, "um")) == {"area": 1, "unit": "um"}
    assert area_columns(8, Metadata(dpi=(72, 72)).pixel_size) == {"area": 8, "unit": "px"}
