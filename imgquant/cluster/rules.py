"""The kind of K-Means to run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    """What cost is minimised, and where a centre may be.

    Attributes:
        manhattan: Sum Manhattan distances, with medians for centres, not squared Euclidean ones.
        unit: Centres have length 1.
        integer: Centres have whole-number coordinates. So must the points.
        pinned: So many centres, at the start of the list, stay where they are, even if empty.
    """

    manhattan: bool = False
    unit: bool = False
    integer: bool = False
    pinned: int = 0
