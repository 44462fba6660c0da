"""The price of a bit, in weighted squared error: from a quality, by default, or for a size."""

import math
from collections.abc import Callable

import numpy as np

from imgquant.errors import ImgquantError
from imgquant.webimage.encoder import Encoded
from imgquant.webimage.palette import PaletteFit

LOWEST_PRICE = 0.01
_HIGHEST_PRICE = 1e5

# The price at which the median photo of CID22's training set has each SSIMULACRA 2 score. With 256
# colours it gets no further than 87, so the rest of the scale serves graphics.
_PRICES = {0: 55.0, 25: 30.0, 55: 9.8, 70: 3.9, 80: 1.4, 85: 0.55, 90: 0.2, 100: LOWEST_PRICE}
# By default, the price is this share of the error that the palette alone leaves, but no higher than
# for this quality: beyond that, smooth areas turn grainy.
_PHOTO_SHARE, _GRAPHIC_SHARE, _LEAST_DEFAULT = 0.3, 0.15, 80

_CLOSE_ENOUGH = 0.985  # A file with this share of the bytes allowed ends the search.
_MAX_TRIALS = 9
_USUAL_SLOPE = -0.35  # Of log bytes against log price.


def price_of(quality: float) -> float:
    return math.exp(np.interp(quality, list(_PRICES), np.log(list(_PRICES.values()))))


def default_price(fit: PaletteFit) -> float:
    share = _GRAPHIC_SHARE if fit.source.is_graphic else _PHOTO_SHARE
    return min(max(share * fit.error, LOWEST_PRICE), price_of(_LEAST_DEFAULT))


def fit_size(encode: Callable[[float], Encoded], limit: int, price: float, size: int) -> Encoded:
    """The best file of at most `limit` bytes, given that this `price` makes a larger `size`."""
    goal = math.log(max(limit, 1) * (1 + _CLOSE_ENOUGH) / 2)
    over, under = (math.log(price), math.log(size)), None
    best, least, trials = None, size, 0
    while best is None or (trials < _MAX_TRIALS and len(best.data) < _CLOSE_ENOUGH * limit):
        if under:
            share = (over[1] - goal) / (over[1] - under[1])
            log_price = over[0] + min(max(share, 0.1), 0.9) * (under[0] - over[0])
        elif price < _HIGHEST_PRICE:
            # Each miss makes the next stride longer, so that a hopeless search soon ends.
            log_price = over[0] + max((goal - over[1]) / _USUAL_SLOPE, 0.1 * 2**trials)
        else:
            raise ImgquantError(f"it cannot fit in {limit:,} bytes: the least is {least:,} bytes")
        price = min(math.exp(min(log_price, 100)), _HIGHEST_PRICE)
        encoded, trials = encode(price), trials + 1
        point, least = (math.log(price), math.log(len(encoded.data))), min(least, len(encoded.data))
        if len(encoded.data) > limit:
            over = point
        else:
            best, under = encoded, point
    return best
