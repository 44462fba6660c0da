"""`regions` over many files."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from imgquant.errors import NoPixelsError, as_usage
from imgquant.fingerprint import fingerprint
from imgquant.imagefile.display import Look
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import Frames
from imgquant.jobs.inputs import Sources, find_images
from imgquant.jobs.labelling import Labeller, Method, Variant
from imgquant.jobs.overview import LabelRun
from imgquant.jobs.reports import RegionReport, Row
from imgquant.jobs.run import Run
from imgquant.labels.result import LabelledImage
from imgquant.options.labelling import RegionOptions
from imgquant.options.outputs import LabelOutputs
from imgquant.regiontree.regions import find_regions
from imgquant.regiontree.result import Regions


def regions(inputs: Sources, n: int | None = None, **options: Any) -> Run[RegionReport]:
    """Divide files into connected regions. The arguments are as for `segment`."""
    outputs = LabelOutputs.taken_from(options)
    with as_usage():
        method = _Dividing(RegionOptions(n=n).updated(options))
    return LabelRun(find_images(inputs, outputs.mask), method, outputs)


@dataclass(frozen=True)
class _Dividing(Method):
    options: RegionOptions
    labels_match = False

    def variants(self) -> list[Variant]:
        return [Variant(".regions", fingerprint("regions", self.options))]

    def labeller(self, frames: Frames, mask: Picture | None) -> Labeller:
        def divide(picture: Picture) -> LabelledImage:
            try:
                return find_regions(picture, mask, self.options)
            except NoPixelsError:
                if len(frames) == 1:
                    raise
                return _Blank.like(picture)

        return lambda picture: {self.variants()[0]: divide(picture)}

    def report(self, result: Regions, **common: Any) -> RegionReport:
        return RegionReport(**common, n=result.n, asked=self.options.n, regions=result.table())


class _Blank(LabelledImage):
    """For a frame in which no pixel counts, such as an empty one in an animation."""

    n = 0
    caption = "No regions"

    @classmethod
    def like(cls, picture: Picture) -> Self:
        labels, counts = np.zeros(picture.pixels.shape[:2], np.uint8), np.zeros(1, np.int64)
        unused = np.zeros_like(picture.color[0, :1])  # A palette sets the image's depth.
        return cls(labels, unused, counts, np.inf, None, picture.metadata, look=Look.of(picture))

    def table(self) -> list[Row]:
        return []
