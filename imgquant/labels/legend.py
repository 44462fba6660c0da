"""What a figure needs to show a label image: little enough to send between processes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from imgquant._types import Array

_LONGEST_SIDE = 1024


@dataclass(frozen=True, eq=False)
class LabelMap:
    """A small copy of a label image, with what its legend says.

    Attributes:
        labels: (h, w). Label i has entry i − 1 of the others; 0 marks pixels left out.
        names: One for each label; None for one that is shown as left out, such as a background.
        shares: Each label's fraction of the pixels that count.
        colors: "#rrggbb" for each label; if there are none, the figure picks false colours.
    """

    labels: Array = field(repr=False)
    names: tuple[str | None, ...]
    shares: tuple[float, ...]
    colors: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        labels: Array,
        shares: Sequence[float] | Array,
        names: Sequence[str | None] = (),
        colors: Sequence[str] = (),
    ) -> Self:
        """For `labels` (H, W). A label whose name is empty goes by its number."""
        step = -(-max(labels.shape) // _LONGEST_SIDE)
        given = names or [""] * len(shares)
        return cls(
            np.array(labels[::step, ::step]),
            tuple(str(label) if name == "" else name for label, name in enumerate(given, 1)),
            tuple(map(float, shares)),
            tuple(colors),
        )
