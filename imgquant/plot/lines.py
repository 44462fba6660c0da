"""One quantity against another."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from imgquant.errors import one_of
from imgquant.plot.canvas import COLORS, MARKERS, figure

if TYPE_CHECKING:
    from imgquant.codec.compress import Compressed


def curves(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]], axes: Any = None, **settings: Any
) -> Any:
    """Draw each named pair of x (n,) and y (n,) with its own colour and marker.

    `settings`, such as `xlabel` or `yscale`, go to Matplotlib's `Axes.set`. Curves already on
    `axes` keep their styles, and the new ones take the next.
    """
    if axes is None:
        _, axes = figure(size=(6, 3.8))
    for number, (name, (x, y)) in enumerate(series.items(), len(axes.lines)):
        color, marker = COLORS[number % len(COLORS)], MARKERS[number % len(MARKERS)]
        axes.plot(x, y, color=color, marker=marker, markersize=5, label=name)
    axes.set(**settings)
    axes.grid(alpha=0.3)
    axes.legend()
    return axes


def rate_distortion(
    series: Mapping[str, Sequence["Compressed"]], axes: Any = None, rate: str = "bpp"
) -> Any:
    """Draw PSNR against rate for each named series of results; a lossless result is left out.

    `rate` is "bpp", "nominal_bpp" or "entropy_bpp".
    """
    kinds = {"bpp": "in the file", "nominal_bpp": "nominal", "entropy_bpp": "entropy of indices"}
    label = f"Bits per pixel, {kinds[one_of('rate', rate, kinds)]}"
    pairs = {
        name: ([getattr(result, rate) for result in results], [result.psnr for result in results])
        for name, results in series.items()
    }
    return curves(pairs, axes, xlabel=label, ylabel="PSNR (dB)")
