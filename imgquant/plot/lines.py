"""One quantity against another."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from imgquant.errors import ImgquantError, one_of, whole_number
from imgquant.plot.canvas import COLORS, MARKERS, given_or_new
from imgquant.plot.checks import listed, named, numbers

if TYPE_CHECKING:
    from imgquant.codec.compress import Compressed


def curves(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    axes: Any = None,
    *,
    first_style: int | None = None,
    **settings: Any,
) -> Any:
    """Draw each named pair of x (n,) and y (n,) with its own colour and marker.

    `settings`, such as `xlabel` or `yscale`, go to Matplotlib's `Axes.set`. Curves already on
    `axes` keep their styles, and the new ones take the next, or those from `first_style` on.
    """
    axes = given_or_new(axes, (6, 3.8))
    first = len(axes.lines) if first_style is None else whole_number("first_style", first_style, 0)
    for number, (name, pair) in enumerate(named("series", series).items(), first):
        x, y = listed(f"series {name!r}", pair, least=2, most=2)
        count = len(listed(f"the x of {name!r}", x))  # They may be names or dates.
        if len(numbers(f"the y of {name!r}", y, 1)) != count:
            raise ImgquantError(f"series {name!r} has {count} values of x, but {len(y)} of y")
        color, marker = COLORS[number % len(COLORS)], MARKERS[number % len(MARKERS)]
        axes.plot(x, y, color=color, marker=marker, markersize=6, linewidth=2, label=name)
    try:
        axes.set(**settings)
    except (AttributeError, TypeError, ValueError) as error:
        raise ImgquantError(f"the axes refuse a setting: {error}") from error
    axes.grid(alpha=0.3)
    axes.legend()
    return axes


def rate_distortion(
    series: Mapping[str, Sequence["Compressed"]], axes: Any = None, rate: str = "bpp"
) -> Any:
    """Draw PSNR against rate for each named series of results; a lossless result is left out.

    `rate` is "bpp", "nominal_bpp" or "entropy_bpp".
    """
    from imgquant.codec.compress import Compressed

    kinds = {"bpp": "in the file", "nominal_bpp": "nominal", "entropy_bpp": "entropy of indices"}
    label = f"Bits per pixel, {kinds[one_of('rate', rate, kinds)]}"
    pairs = {}
    for name, given in named("series", series).items():
        results = listed(f"series {name!r}", given, Compressed)
        pairs[name] = [getattr(each, rate) for each in results], [each.psnr for each in results]
    return curves(pairs, axes, xlabel=label, ylabel="PSNR (dB)")
