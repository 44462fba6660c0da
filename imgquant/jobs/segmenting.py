"""`segment` over many files."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from imgquant.errors import (
    ImgquantError,
    NoPixelsError,
    UsageError,
    as_usage,
    whole_number,
)
from imgquant.fingerprint import fingerprint
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import Frames, open_frames
from imgquant.jobs.inputs import Sources, find_images
from imgquant.jobs.labelling import Labelled, Labeller, Method, Variant
from imgquant.jobs.masks import mask_for
from imgquant.jobs.overview import LabelRun
from imgquant.jobs.reports import Outcome, Row, SegmentReport
from imgquant.jobs.run import Run
from imgquant.jobs.targets import Target
from imgquant.options.labelling import MAX_LABELS, SegmentOptions
from imgquant.options.outputs import SegmentOutputs
from imgquant.palettes import palettefile
from imgquant.palettes.fitting import ClusterCount, fit_samples
from imgquant.palettes.palette import Palette
from imgquant.palettes.pooling import MixedUnitsError, pool
from imgquant.palettes.samples import Samples
from imgquant.segmentation.result import Segmentation
from imgquant.segmentation.segment import Segmenter, empty_segmentation, shared_samples

_LECTURE_KS = (2, 3, 10)


def segment(
    inputs: Sources, k: ClusterCount | Iterable[ClusterCount] | None = None, **options: Any
) -> Run[SegmentReport]:
    """Segment files at each `k`, counting the colours of each only once.

    Args:
        inputs: Files, folders, bytes or streams; or one of them.
        **options: Those of the command, such as `output="out"` or `space="lab"`.
    """
    outputs = SegmentOutputs.taken_from(options)
    if outputs.palette is not None and k is None and outputs.shared:
        raise UsageError("--palette is shared already; add -k to choose some of its colours")
    source = outputs.palette
    is_file = isinstance(source, Path) or (
        isinstance(source, str) and palettefile.names_a_file(source)
    )
    file = Path(source) if is_file else None
    source = palettefile.read_palette(file) if file else source  # A bad file is no wrong usage.
    with as_usage():
        if source is None:
            checked = SegmentOptions().updated(options)
            method = _Clustering(_checked_ks(k, checked), checked)
        else:
            palette = palettefile.as_palette(source).updated(options)
            method = _Clustering(
                (len(palette),), palette.options.updated(options), {len(palette): palette}
            )
            if k is not None:
                method = _Clustering(_checked_ks(k, SegmentOptions()), method.options, {}, palette)
        if outputs.save_palette:
            palettefile.checked_suffix(outputs.save_palette)
    return _SegmentRun(inputs, method, outputs, file)


def _checked_ks(k: Any, options: SegmentOptions) -> tuple[ClusterCount, ...]:
    ks = (
        _LECTURE_KS
        if k is None
        else [k]
        if isinstance(k, str) or not isinstance(k, Iterable)
        else k
    )
    least = max(1, len(options.pin))
    checked: list[ClusterCount] = [
        "auto" if each == "auto" else whole_number("K", each, least, MAX_LABELS) for each in ks
    ]
    if not checked:
        raise ImgquantError("give at least one K")
    return tuple(dict.fromkeys(checked))


@dataclass(frozen=True)
class _Clustering(Method):
    """With `palettes`, one for each K, it applies those; otherwise each file gets its own.

    With a `stock`, palettes are chosen from its colours.
    """

    ks: tuple[ClusterCount, ...]
    options: SegmentOptions
    palettes: Mapping[ClusterCount, Palette] = field(default_factory=dict)
    stock: Palette | None = None

    def variants(self) -> list[Variant]:
        return [] if "auto" in self.ks else [self._variant(k, int(k)) for k in self.ks]

    def _variant(self, asked: ClusterCount, k: int) -> Variant:
        palette = self.palettes.get(asked, self.stock)
        return Variant(f".k{k}", fingerprint(self.options, asked, palette))

    def labeller(self, frames: Frames, mask: Picture | None) -> Labeller:
        palettes = self.palettes
        if len(frames) > 1 and not palettes:
            palettes = self.fit([self.samples(frames, mask)])

        def label(picture: Picture) -> dict[Variant, Segmentation]:
            try:
                segmenter = Segmenter(picture, mask, self.options)
                results = {
                    k: segmenter.apply(palettes[k], k)
                    if palettes
                    else segmenter.segment(k, self.stock)
                    for k in self.ks
                }
            except NoPixelsError:
                if len(frames) == 1:
                    raise
                results = {k: empty_segmentation(picture, palettes[k], k) for k in self.ks}
            # "auto" may choose a K that was also asked for by number.
            by_k = {result.k: asked for asked, result in results.items()}
            return {self._variant(asked, k): results[asked] for k, asked in by_k.items()}

        return label

    def keys(self, result: Segmentation) -> Row:
        return {"k": result.k}

    def report(self, result: Segmentation, **common: Any) -> SegmentReport:
        facts: dict[str, Any] = {"k": result.k, "nominal_bpp": result.nominal_bpp}
        return SegmentReport(**common, **facts, clusters=result.table())

    def samples(self, frames: Frames, mask: Picture | None) -> Samples:
        return pool(shared_samples(frames, mask, self.options), self.options.seed)

    def fit(self, parts: Iterable[Samples]) -> dict[ClusterCount, Palette]:
        samples, options = pool(parts, self.options.seed), self.options
        return {
            k: fit_samples(samples, k, options, self.stock).remembering(options) for k in self.ks
        }


class _SegmentRun(LabelRun[SegmentReport]):
    stage = "Segmenting"

    def __init__(
        self, inputs: Sources, method: _Clustering, options: SegmentOutputs, palette: Path | None
    ) -> None:
        found = find_images(inputs, options.mask, palette, options.save_palette)
        super().__init__(found, method, options, [palette], [options.save_palette])
        self._clustering, self._save_as = method, options.save_palette
        self._shares = options.shared and len(self.inputs) > 1
        self._palette: Palette | None = None
        if len(method.ks) > 1 and (self._plan.has_one_output or self._save_as):
            raise UsageError("one file takes one result: choose a single K, as in -k 3")
        if self._save_as and len(self.inputs) > 1 and not (self._shares or method.palettes):
            raise UsageError("add --shared to save one palette for several inputs")

    def _work(self) -> Iterator[Outcome[SegmentReport]]:
        method, targets = self._clustering, self._plan.targets
        if self._shares:
            failures: list[Outcome[SegmentReport]] = []
            try:
                method, targets = self._share(failures)
            except ImgquantError:
                yield from failures
                raise
            yield from failures
        yield from self._label(method, targets)
        if self._save_as and self._palette:
            saved = palettefile.encode_palette(self._palette, self._save_as)
            self._write_text(self._save_as, lambda: [saved])

    def _take(self, done: Labelled) -> None:
        self._palette = done.model

    def _share(self, failures: list[Outcome[SegmentReport]]) -> tuple[_Clustering, list[Target]]:
        """The method with palettes fitted to all the inputs, and those that are no `failures`."""
        method, readable = self._clustering, []
        first_of_kind: dict[tuple[str, int], str] = {}

        def parts() -> Iterator[Samples]:
            job = partial(_samples_of, method, self._options.mask, self._mask)
            for target, samples in self._map(job, "Counting colours"):
                if isinstance(samples, Outcome):
                    failures.append(samples)
                else:
                    readable.append(target)
                    band_count = len(samples.bands) if len(samples.bands) > 1 else 0
                    kind = samples.colors.dtype.kind, band_count
                    first_of_kind.setdefault(kind, target.input.name)
                    yield samples

        try:
            return replace(method, palettes=method.fit(parts())), readable
        except NoPixelsError:
            return method, []  # Every input has failed.
        except MixedUnitsError as error:
            raise ImgquantError(f"{' and '.join(first_of_kind.values())}: {error}") from error


def _samples_of(
    method: _Clustering, given_mask: Path | None, shared_mask: Picture | None, target: Target
) -> Samples:
    with open_frames(target.input.source) as frames:
        return method.samples(frames, mask_for(target, given_mask, shared_mask))
