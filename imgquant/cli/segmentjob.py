"""The work of `imgquant segment` on one file."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from imgquant.cli.console import Report
from imgquant.cli.labelfiles import LabelFiles, fingerprint_of
from imgquant.cli.outputs import Target
from imgquant.cli.overview import Outcome
from imgquant.cli.runner import Runner
from imgquant.errors import ImgquantError, NoPixelsError
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import Frames, open_frames
from imgquant.imagefile.write import default_suffix
from imgquant.options.labelling import SegmentOptions
from imgquant.palettes.fitting import AUTO_KS, ClusterCount, fit_samples
from imgquant.palettes.palette import Palette
from imgquant.palettes.palettefile import encode_palette
from imgquant.palettes.pooling import MixedUnitsError, pool
from imgquant.palettes.samples import Samples
from imgquant.segmentation.result import Segmentation
from imgquant.segmentation.segment import Segmenter, empty_segmentation, shared_samples


@dataclass(frozen=True)
class SegmentJob:
    """Segments every frame of a file at each K, and writes the results.

    Attributes:
        pictured: The inputs for which to draw a row of the figure.
        palettes: For each K, the palette to apply; if there are none, each file gets its own.
    """

    ks: tuple[ClusterCount, ...]
    settings: SegmentOptions
    mask: Picture | None
    files: LabelFiles
    pictured: frozenset[str]
    palettes: dict[ClusterCount, Palette] = field(default_factory=dict)

    def applying(self, palettes: dict[ClusterCount, Palette]) -> Self:
        return replace(self, palettes=palettes)

    def sharing(self, runner: Runner) -> Self:
        """The job with palettes fitted to all of the runner's inputs."""
        first_of_kind: dict[str, Path] = {}

        def gathered() -> Iterator[Samples]:
            for samples in runner.run(self._gather, "Counting colours"):
                first_of_kind.setdefault(samples.colors.dtype.kind, runner.targets[-1].source)
                yield samples

        try:
            if len(runner.targets) == 1:
                return self.applying(next(runner.run(self._fit_alone, "Fitting"), {}))
            return self.applying(self._fit(gathered()))
        except NoPixelsError:
            return self  # Every input has failed, and been reported.
        except MixedUnitsError as error:
            names = " and ".join(map(str, first_of_kind.values()))
            raise ImgquantError(f"{names}: {error}") from error

    def __call__(self, target: Target) -> Outcome:
        outcome, palettes = Outcome(), self.palettes
        with open_frames(target.source) as frames:
            fingerprint = fingerprint_of(target.source, self._recipe)
            for frame in range(len(frames)):
                reports = self._earlier_reports(target, frame, len(frames), fingerprint)
                missing = [k for k in self.ks if k not in reports]
                draws = frame == 0 and target.name in self.pictured
                if missing or draws:
                    if len(frames) > 1 and not palettes:
                        palettes = self._fit([self._pool(frames)])
                    picture = frames[frame].in_srgb()
                    results = self._segment(picture, palettes, is_frame=len(frames) > 1)
                    if draws:
                        outcome.draw(target.source.name, picture, results.values())
                    suffix = default_suffix(picture.pixels)
                    del picture  # Writing takes as much memory again.
                    paths = {
                        k: target.output(frame, len(frames), f".k{results[k].k}", suffix)
                        for k in missing
                    }
                    made = {paths[k]: (results[k], _facts(results[k])) for k in missing}
                    written = self.files.write(target, made, fingerprint)
                    reports |= {k: written[list(made).index(paths[k])] for k in missing}
                for k in self.ks:
                    outcome.add(target, frame, reports[k])
        return outcome

    def _segment(
        self, picture: Picture, palettes: dict[ClusterCount, Palette], is_frame: bool
    ) -> dict[ClusterCount, Segmentation]:
        try:
            segmenter = Segmenter(picture, self.mask, self.settings)
        except NoPixelsError:
            if not is_frame:
                raise
            return {k: empty_segmentation(picture, palettes[k], k) for k in self.ks}
        return {
            k: segmenter.apply(palettes[k], k) if palettes else segmenter.segment(k)
            for k in self.ks
        }

    def _earlier_reports(
        self, target: Target, frame: int, frames: int, fingerprint: str
    ) -> dict[ClusterCount, Report]:
        reports = {}
        for k in self.ks:
            tags = [f".k{count}" for count in ((1, *AUTO_KS) if k == "auto" else (k,))]
            names = (target.output(frame, frames, tag, s) for tag in tags for s in (".png", ".tif"))
            if report := self.files.earlier_report(names, fingerprint):
                reports[k] = report
        return reports

    def _fit_alone(self, target: Target) -> dict[ClusterCount, Palette]:
        """The palettes that the file gets when it shares with no other."""
        with open_frames(target.source) as frames:
            if len(frames) > 1:
                return self._fit([self._pool(frames)])
            samples = Segmenter(frames[0], self.mask, self.settings).samples
            return {
                k: fit_samples(samples, k, self.settings).remembering(self.settings)
                for k in self.ks
            }

    def _gather(self, target: Target) -> Samples:
        with open_frames(target.source) as frames:
            return self._pool(frames)

    def _pool(self, frames: Frames) -> Samples:
        return pool(shared_samples(frames, self.mask, self.settings), self.settings.seed)

    def _fit(self, parts: Iterable[Samples]) -> dict[ClusterCount, Palette]:
        samples = pool(parts, self.settings.seed)
        return {
            k: fit_samples(samples, k, self.settings).remembering(self.settings) for k in self.ks
        }

    @cached_property
    def _recipe(self) -> str:
        """Differs whenever the results may."""
        digest = hashlib.sha256(repr((self.settings, "auto" in self.ks)).encode())
        digest.update(self.mask.pixels.tobytes() if self.mask else b"")
        for palette in self.palettes.values():
            digest.update(encode_palette(palette, Path("palette.json")))
        return digest.hexdigest()


def _facts(result: Segmentation) -> Report:
    return {"k": result.k, "nominal_bpp": result.nominal_bpp}
