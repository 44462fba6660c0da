"""Labelling one file: the work that `segment`, `regions` and `classify` share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant.fingerprint import fingerprint
from imgquant.imagefile.display import to_display
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import Frames, open_frames
from imgquant.jobs.labelfiles import LabelFiles, Page
from imgquant.jobs.masks import mask_for
from imgquant.jobs.reports import LabelReport, Outcome, Row
from imgquant.jobs.targets import Target
from imgquant.labels.result import LabelledImage
from imgquant.labels.selection import working_picture
from imgquant.options.classes import ClassifyOptions
from imgquant.options.labelling import RegionOptions, SegmentOptions
from imgquant.options.outputs import LabelOutputs

if TYPE_CHECKING:
    from imgquant.jobs.figures import Panel

_BULKY_PIXELS = 1 << 23  # Larger results are written one at a time, unless they are indexed.


class Variant(NamedTuple):
    """One of the results that each frame gives.

    Attributes:
        tag: What its file's name ends in, such as ".k3".
        recipe: The fingerprint of all that decides it, apart from the input and its mask.
    """

    tag: str
    recipe: str


Labeller = Callable[[Picture], dict[Variant, Any]]


class Method(ABC):
    """What is particular to one way of labelling."""

    options: SegmentOptions | RegionOptions | ClassifyOptions
    labels_match = True  # Whether a label means the same in every frame.

    def working(self, picture: Picture) -> Picture:
        """The picture that is labelled, from a frame as it is read."""
        return working_picture(picture, self.options)

    def keys(self, result: Any) -> Row:
        """The columns that tell one of a frame's results from the others."""
        return {}

    @abstractmethod
    def variants(self) -> list[Variant]:
        """Empty if they depend on the image."""

    @abstractmethod
    def labeller(self, frames: Frames, mask: Picture | None) -> Labeller:
        """A function from one of the `frames` to its results."""

    @abstractmethod
    def report(self, result: Any, **common: Any) -> LabelReport:
        """`common` holds the fields of `LabelReport`."""


@dataclass
class Labelled:
    """One input's outcome, and what it adds to the outputs of the whole run.

    Attributes:
        totals: Rows of the table that sum up a stack.
        objects: Its rows of the table of objects.
        panels: Its rows of the figure.
        model: The palette of its last result, if it has one.
    """

    outcome: Outcome[Any]
    totals: list[Row] = field(default_factory=list)
    objects: list[Row] = field(default_factory=list)
    panels: list[list["Panel"]] = field(default_factory=list)
    model: Any = None


@dataclass(frozen=True)
class LabelJob:
    """Labels every frame of a file, and writes the results.

    Attributes:
        mask: The one for all the inputs, if there is such.
        details: Whether a file whose outputs are all there must still be measured.
    """

    method: Method
    outputs: LabelOutputs
    mask: Picture | None
    details: bool

    def __call__(self, target: Target) -> Labelled:
        with open_frames(target.input.source) as frames:
            mask = mask_for(target, self.outputs.mask, self.mask)
            # An overlay numbers the objects if there is a table of them.
            numbering = (
                self.outputs.overlay and self.outputs.objects and ("objects", self.outputs.split)
            )
            origin = fingerprint(target.digest(), mask, numbering or None)
            files = LabelFiles(target, self.outputs, len(frames), origin)
            needs_results = self.details or target.is_pictured
            if not needs_results and (kept := files.finished(self.method.variants())):
                return Labelled(Outcome(target.input.name, outputs=kept, skipped=True))
            done = Labelled(Outcome(target.input.name))
            for first, results in self._groups(frames, mask, files, done):
                self._write(files, first, results, done)
        outputs = list(dict.fromkeys(report.output for report in done.outcome.reports))
        skipped = all(report.skipped for report in done.outcome.reports)
        done.outcome = replace(done.outcome, outputs=outputs, skipped=skipped)
        return done

    def _groups(
        self, frames: Frames, mask: Picture | None, files: LabelFiles, done: Labelled
    ) -> Iterator[tuple[int, dict[Variant, list[Page]]]]:
        """The results that share files, a whole stack's or one frame's, with the first frame."""
        label = self.method.labeller(frames, mask)
        held: dict[Variant, list[Page]] = {}
        for frame in range(len(frames)):
            picture = self.method.working(frames[frame])
            results = label(picture)
            for variant, result in results.items():
                held.setdefault(variant, []).append(self._page(result, picture, frame, files, done))
            if frame == 0:
                done.outcome.remarks.extend(files.losses(picture))
                if files.target.is_pictured:
                    from imgquant.jobs.figures import figure_rows

                    done.panels = figure_rows(
                        files.target.input.path.name, picture, [*results.values()]
                    )
            del picture  # Writing takes as much memory again.
            if not files.is_stack:
                yield frame, held
                held = {}
        if held:
            yield 0, held

    def _page(
        self, result: LabelledImage, picture: Picture, frame: int, files: LabelFiles, done: Labelled
    ) -> Page:
        """Do all that needs the picture: measure the objects, and draw the overlay."""
        outputs, objects = self.outputs, None
        if outputs.objects:
            objects = result.objects(
                picture, min_size=self.method.options.min_size, split=outputs.split
            )
            place = {"input": files.target.input.name, "frame": frame + 1} | self.method.keys(
                result
            )
            done.objects += [place | row for row in objects.table()]
        if not outputs.overlay:
            return Page(result, None)
        from imgquant.labels.overlay import numbered, outlined

        shown = to_display(picture)
        return Page(
            result, outlined(shown, result.labels) if objects is None else numbered(shown, objects)
        )

    def _write(
        self, files: LabelFiles, first: int, results: dict[Variant, list[Page]], done: Labelled
    ) -> None:
        target = files.target
        sets = [files.for_pages(variant, first, pages) for variant, pages in results.items()]
        for file_set in sets:  # None is written unless all may be.
            file_set.check()
        sample: LabelledImage = next(iter(results.values()))[0][0]
        is_indexed = sample.palette.dtype == "uint8" and sample.alpha is None
        if sample.labels.size > _BULKY_PIXELS and not is_indexed:
            written = [file_set.write() for file_set in sets]
        else:
            written = map_chunks(lambda index, _: sets[index].write(), len(sets), 1)
        for file_set, (size, skipped), pages in zip(sets, written, results.values(), strict=True):
            bpp = size * 8 / sum(result.labels.size for result, _ in pages)
            reports = [
                self.method.report(
                    result, input=target.input.name, frame=frame, psnr=result.psnr, bpp=bpp,
                    output=target.shown(file_set.main), skipped=skipped,
                )
                for frame, (result, _) in enumerate(pages, first + 1)
            ]  # fmt: skip
            done.outcome.reports.extend(reports)
            if len(reports) > 1 and self.method.labels_match:
                done.totals += _totals([report.table() for report in reports])
            done.model = getattr(pages[0][0], "model", None)


def _totals(tables: list[list[Row]]) -> list[Row]:
    """The rows of a stack as a whole, from those of its frames."""
    rows = []
    for same_label in zip(*tables, strict=True):
        summed = [key for key in ("pixels", "area") if key in same_label[0]]
        sums = {key: sum(row[key] for row in same_label) for key in summed}
        rows.append(same_label[0] | {"frame": "all"} | sums | _pooled_means(same_label))
    counted = max(1, sum(row["pixels"] for row in rows))
    for row in rows:
        row["share"] = row["pixels"] / counted
    return rows


def _pooled_means(rows: tuple[Row, ...]) -> Row:
    """A label's means over all frames. Each frame has its own of the bands, and of a class."""
    if not (found := [row for row in rows if row["pixels"]]):
        return {}

    def mean(key: str) -> Any:
        weights = [row["pixels"] for row in found]
        return np.average([row[key] for row in found], axis=0, weights=weights).tolist()

    means = {key: mean(key) for key in rows[0] if key.startswith("band_")}
    if any(row["value"] != rows[0]["value"] for row in rows):
        means["value"] = [float(f"{part:.6g}") for part in mean("value")]
    return means
