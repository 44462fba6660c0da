"""How well the classes are told apart, on strokes that were held back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from imgquant._types import Array

_WORTH_NAMING = 0.05  # The share of a class that must be mistaken for another.


@dataclass(frozen=True, eq=False)
class Report:
    """Each stroke was labelled by classes that were learnt without it.

    Attributes:
        names: The classes' names.
        marked: (k,) how many pixels of each class were marked.
        confusion: (k, k) of the pixels tested in class i, how many were taken for class j.
    """

    names: tuple[str, ...]
    marked: Array
    confusion: Array

    def table(self) -> list[dict[str, Any]]:
        """A row for each class: `name`, `marked`, `correct`, `confused_with` and `confused`.

        `correct` and `confused` are shares of its pixels, and None if it had too few to test.
        """
        rows = []
        for own, (name, counts) in enumerate(zip(self.names, self.confusion, strict=True)):
            mistakes, tested = np.where(np.arange(len(counts)) == own, 0, counts), int(counts.sum())
            rows.append(
                {
                    "name": name,
                    "marked": int(self.marked[own]),
                    "correct": int(counts[own]) / tested if tested else None,
                    "confused_with": self.names[mistakes.argmax()] if mistakes.any() else None,
                    "confused": int(mistakes.max()) / tested if tested else None,
                }
            )
        return rows

    def __str__(self) -> str:
        width, lines = max(map(len, self.names)), []
        for row in self.table():
            verdict = "too few to hold any back"
            if row["correct"] is not None:
                verdict = f"{row['correct']:4.0%} right on held-back strokes"
                if row["confused"] >= _WORTH_NAMING:
                    verdict += f"; {row['confused']:.0%} taken for {row['confused_with']}"
            lines.append(f"{row['name']:{width}}  {row['marked']:>9,} pixels marked, {verdict}")
        return "\n".join(lines)
