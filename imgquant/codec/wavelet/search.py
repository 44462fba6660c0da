"""Finding the quantiser's step that meets a target, in as few trials as can be."""

import math
from collections.abc import Callable

FINEST_STEP = 1 << 8
COARSEST_STEP = (1 << 32) - 1

_MAX_TRIALS = 24


def best_step(
    room: Callable[[int], float],
    guess: Callable[[float], float],
    slack: float,
    sign: int,
    finest: int = FINEST_STEP,
) -> int | None:
    """The step with the least `room` that is not negative; `slack` is near enough.

    `guess` foretells the room at a step. Both rise with the step if `sign` is 1, or else fall.
    """
    low, high = math.log(finest) - 1e-3, math.log(COARSEST_STEP) + 1e-3
    best, least, bias, gain = None, math.inf, 0.0, 1.0
    tried: dict[int, tuple[float, float]] = {}
    for attempt in range(_MAX_TRIALS):
        # Follow the guess, corrected by the trials so far; halve the range if that is slow.
        below, above = low, high
        for _ in range(1 if attempt > 3 and attempt % 2 else 18):
            middle = (below + above) / 2
            is_past = sign * (gain * guess(math.exp(middle)) + bias - slack / 2) > 0
            below, above = (below, middle) if is_past else (middle, above)
        step = min(max(round(math.exp(middle)), finest), COARSEST_STEP)
        if step in tried:
            if high - low < 2e-3 or len(tried) + 6 < attempt:
                break
            continue
        found = room(step)
        if 0 <= found <= least:
            best, least = step, found
        if least <= slack:
            break
        if sign * found > 0:
            high = math.log(step)
        else:
            low = math.log(step)
        foretold = guess(step)
        if tried and (earlier := list(tried.values())[-1])[0] != foretold:
            gain = min(max((found - earlier[1]) / (foretold - earlier[0]), 0.3), 3)
        tried[step], bias = (foretold, found), found - gain * foretold
    return best
