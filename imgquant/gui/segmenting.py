"""The Segment view: clusters of colour, or connected regions."""

from pathlib import Path
from typing import Any

import numpy as np

from imgquant._types import Array
from imgquant.color import brightness
from imgquant.errors import NoPixelsError, whole_number
from imgquant.gui.folder import Folder
from imgquant.gui.memory import Recent
from imgquant.gui.photos import Photo
from imgquant.gui.saving import Command
from imgquant.gui.views import Settings, Shown, View, finite
from imgquant.imagefile.read import open_frames
from imgquant.labels.result import LabelledImage
from imgquant.options.labelling import MAX_LABELS, RegionOptions, SegmentOptions
from imgquant.palettes.fitting import ClusterCount, fit_samples
from imgquant.palettes.pooling import pool
from imgquant.palettes.samples import Samples
from imgquant.regiontree.regions import find_regions
from imgquant.regiontree.result import Regions
from imgquant.segmentation.segment import Segmenter, shared_samples

MAX_RECUT = 500  # For many more regions than this, the command grows a tree of smaller pieces.
_MAX_LISTED = 64
# Over all but the label that is highlighted: whichever is less like that label's colour.
_DARK_VEIL, _LIGHT_VEIL = (16, 18, 22, 215), (244, 244, 246, 215)


class Segmenting(View):
    """Settings: `job`, its `count` or None for automatic, its `options`, and a `highlight`."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self._segmenter, self._all_frames = Recent[Segmenter](), Recent[Samples]()
        self._tree, self._result = Recent[Regions](), Recent[LabelledImage]()
        self._painted = Recent[Array]()

    def show(self, photo: Photo, settings: Settings) -> Shown:
        count, options = _checked(settings)
        key = photo.key, count, options
        result = self._result.get(key, lambda: self._label(photo, count, options))
        rows = result.table()
        facts = {
            "count": len(rows),
            "psnr": finite(result.psnr),
            "rows": [
                {name: row[name] for name in ("label", "hex", "pixels", "share")}
                for row in rows[:_MAX_LISTED]
            ],
            # Only then does a swatch name a colour that pixels have, to pin or to ignore.
            "true_colors": not result.look.is_bands and photo.span[0] == 0
            and photo.span[1] in (1, 255, 65535),
        }  # fmt: skip
        colors = np.zeros((len(result.palette) + 1, 4), np.uint8)
        if (highlight := settings.get("highlight")) is not None:
            label = whole_number("highlight", highlight, 1, len(result.palette))
            colors[:] = _DARK_VEIL if brightness(result.colors)[label - 1] > 127 else _LIGHT_VEIL
            colors[label] = 0
        elif result.alpha is not None:
            return Shown(self._painted.get(key, lambda: result.shown), None, facts)
        else:
            colors[1:, :3], colors[1:, 3] = result.colors, 255
        return Shown(result.labels, colors, facts)

    def _label(
        self, photo: Photo, count: int | None, options: SegmentOptions | RegionOptions
    ) -> LabelledImage:
        if isinstance(options, SegmentOptions):
            return self._cluster(photo, count or "auto", options)
        regions = self._tree.get(
            (photo.key, options), lambda: find_regions(photo.picture, None, options)
        )
        if count is None:
            return regions
        if count <= min(MAX_RECUT, regions.tree.most):
            return regions.with_count(count)
        return find_regions(photo.picture, None, options.updated({"n": count}))

    def _cluster(self, photo: Photo, k: ClusterCount, options: SegmentOptions) -> LabelledImage:
        try:
            segmenter = self._segmenter.get(
                (photo.key, options), lambda: Segmenter(photo.picture, None, options)
            )
        except NoPixelsError as error:
            raise NoPixelsError(f"in this frame, {error}") if photo.frames > 1 else error from None
        if photo.frames == 1:
            return segmenter.segment(k)

        def count_all_frames() -> Samples:  # They share one palette, as they do when saved.
            with open_frames(photo.path) as frames:
                return pool(shared_samples(frames, None, options), options.seed)

        samples = self._all_frames.get((photo.version, options), count_all_frames)
        return segmenter.apply(fit_samples(pool([samples], options.seed), k, options), k)

    def saves(self, path: Path, settings: Settings) -> dict[str, list[Command]]:
        count, options = _checked(settings)
        is_segment = isinstance(options, SegmentOptions)
        job, tag = ("segment", f"k{count or '-auto'}") if is_segment else ("regions", "regions")
        own = ({"k": count or "auto"} if is_segment else {"n": count}) | options.changes()
        base = self.results_for(path) / f"{path.stem}.{tag}"
        extras: dict[str, dict[str, Any]] = {
            "picture": {},
            "labels": {"labels": True},
            "svg": {"format": "svg"},
            "table": {"csv": Path(f"{base}.csv")},
        }
        if is_segment:
            extras["palette"] = {"save_palette": Path(f"{base}.json")}
            extras["gpl"] = {"save_palette": Path(f"{base}.gpl")}
        return {kind: [self.command(job, path, **own, **more)] for kind, more in extras.items()}


def _checked(settings: Settings) -> tuple[int | None, SegmentOptions | RegionOptions]:
    count = settings["count"]
    options = RegionOptions() if settings["job"] == "regions" else SegmentOptions()
    return (
        None if count is None else whole_number("the count", count, 1, MAX_LABELS),
        options.updated(settings["options"]),
    )
