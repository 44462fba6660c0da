"""What each view gives the page: a picture to cut windows from, figures, and ways to save."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from imgquant._types import Array
from imgquant.gui.folder import Folder
from imgquant.gui.memory import Recent
from imgquant.gui.photos import Photo
from imgquant.gui.saving import Command
from imgquant.imagefile.windows import Window, label_window, picture_window

Settings: TypeAlias = Mapping[str, Any]

# Cells may be so much larger, in the photo's pixels, than the screen's. The page does the same.
_BLUR_ALLOWED = 0.3


@dataclass(frozen=True)
class Shown:
    """A picture for the page.

    Attributes:
        pixels: (H, W, 3 or 4) uint8; or labels (H, W), if there are `colors` (n, 4) for them.
        facts: The figures that go with it, which are always of the full image.
        pitch: How many of the photo's pixels each of its own stands for, each way.
    """

    pixels: Array
    colors: Array | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    pitch: int = 1

    def overview(self, size: tuple[int, ...], room: list[int]) -> tuple[dict[str, int], Array]:
        """A `cut` of all of a photo of this `size`, for a screen with `room` (width, height)."""
        height, width = size
        step = int(max(width / room[0], height / room[1]) + _BLUR_ALLOWED)
        return self.cut([0, 0, width, height], max(1, step))

    def cut(self, box: list[int], step: int) -> tuple[dict[str, int], Array]:
        """About the photo's `box`, at about this `step`: where it lies, and its RGBA."""
        pitch = self.pitch
        own_box = [edge // pitch for edge in box[:2]] + [-(-edge // pitch) for edge in box[2:]]
        window = Window.within(self.pixels.shape, own_box, max(1, step // pitch))
        if self.colors is None:
            cells = picture_window(self.pixels, window)
        else:
            cells = label_window(self.pixels, self.colors, window)
        place = {name: getattr(window, name) * pitch for name in ("left", "top", "step")}
        return place | {"rows": cells.shape[0], "columns": cells.shape[1]}, cells


class View(ABC):
    """Every request holds all of its settings, so a view keeps only what saves time."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    @abstractmethod
    def show(self, photo: Photo, settings: Settings) -> Shown: ...

    def saves(self, path: Path, settings: Settings) -> dict[str, list[Command]]:
        """For each thing that can be saved, the commands that do it."""
        return {}

    def command(self, job: str, path: Path, **arguments: Any) -> Command:
        """For one photo. What has been saved already need not be asked about, or saved again."""
        place = {"output": self.results_for(path), "skip_existing": True}
        return Command(job, [path], arguments | place)

    def results_for(self, path: Path) -> Path:
        return self.folder.results / path.parent.relative_to(self.folder.root)


class Original(View):
    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self._shown = Recent[Shown]()

    def show(self, photo: Photo, settings: Settings) -> Shown:
        return self._shown.get(photo.key, lambda: Shown(photo.as_shown(photo.picture)))


def finite(number: float) -> float | None:
    """JSON has no infinity."""
    return number if math.isfinite(number) else None
