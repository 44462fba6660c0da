import pytest

import imgquant as iq
from imgquant import plot


def test_later_curves_take_new_styles():
    axes = plot.curves({"a": ([1, 2], [3, 4])}, yscale="log")
    a, b = plot.curves({"b": ([1, 2], [5, 6])}, axes).lines
    assert a.get_color() != b.get_color()
    assert a.get_marker() != b.get_marker()
    assert [text.get_text() for text in axes.get_legend().texts] == ["a", "b"]
    assert axes.get_yscale() == "log"


@pytest.mark.parametrize("rate", ["bpp", "nominal_bpp", "entropy_bpp"])
def test_rate_distortion_draws_the_rate_asked_for(photo, rate):
    result = iq.compress(photo, 4)
    (line,) = plot.rate_distortion({"2×2": [result]}, rate=rate).lines
    assert line.get_xydata().tolist() == [[getattr(result, rate), result.psnr]]


def test_an_unknown_rate_is_refused():
    with pytest.raises(iq.ImgquantError, match="rate must be one of"):
        plot.rate_distortion({}, rate="bytes")
