"""Segmenting an image by colour."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from imgquant._kernels.threads import lazy
from imgquant._types import Array
from imgquant.cluster.nearest import Assignment, label_all
from imgquant.color import at_depth, check_unit_range
from imgquant.errors import ImgquantError, NoPixelsError
from imgquant.imagefile.display import Look
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.labels.selection import counted_pixels, working_picture
from imgquant.options.labelling import SegmentOptions
from imgquant.palettes.features import Features
from imgquant.palettes.fitting import ClusterCount, Fit, fit_and_measure, fit_samples
from imgquant.palettes.palette import Palette, with_rule
from imgquant.palettes.palettefile import PaletteLike, as_palette
from imgquant.palettes.pooling import pool, portable
from imgquant.palettes.samples import Samples, counted_rows
from imgquant.quality import peak_value, psnr
from imgquant.segmentation.result import Segmentation


def segment(
    image: ImageLike,
    k: ClusterCount | None = None,
    *,
    palette: PaletteLike | None = None,
    mask: ImageLike | None = None,
    alpha: bool | None = None,
    **options: Any,
) -> Segmentation:
    """Cluster an image's pixels by colour, in sRGB, and give each pixel its cluster's colour.

    Args:
        image: An array (H, W[, C]), a Pillow image or a path. Transparent pixels are left out.
        k: The number of clusters, up to 4,096, or "auto". Labels run from dark to light.
        palette: A palette to apply, in its own order: an earlier result, a `Palette`, a palette
            file, or colours as a list or as "#rrggbb,#rrggbb". With `k`, its best `k` colours.
        mask: An image or array (H, W). Pixels where it is black, or False, are left out.
        alpha: Whether the last channel is alpha. By default that of two or four is, and five or
            more are bands.
        **options: Those of the command, such as `space="lab"` or `min_size=50`.
    """
    if palette is not None:
        model = as_palette(palette).updated(options)
        segmenter = Segmenter(as_picture(image, alpha), mask, model.options.updated(options))
        return segmenter.apply(model) if k is None else segmenter.segment(k, model)
    if k is None:
        raise ImgquantError("give k, the number of clusters, or a palette, or both")
    return Segmenter(as_picture(image, alpha), mask, SegmentOptions().updated(options)).segment(k)


def fit_palette(
    images: Iterable[ImageLike],
    k: ClusterCount,
    *,
    mask: ImageLike | None = None,
    alpha: bool | None = None,
    **options: Any,
) -> Palette:
    """Fit one palette to all the pixels of `images`, holding one image at a time.

    The other arguments are those of `segment`.
    """
    if isinstance(images, str | os.PathLike) or not isinstance(images, Iterable):
        raise ImgquantError("images must be a list of images, even of one")
    if isinstance(images, np.ndarray) and images.ndim < 4:
        raise ImgquantError("images must be a list of images; for a grey stack, use list(stack)")
    checked = SegmentOptions().updated(options)
    parts = shared_samples(_visible_pictures(images, alpha), mask, checked)
    return fit_samples(pool(parts, checked.seed), k, checked).remembering(checked)


def _visible_pictures(images: Iterable[ImageLike], alpha: bool | None) -> Iterator[Picture]:
    for image in images:
        with suppress(NoPixelsError):  # A blank frame of an animation.
            yield as_picture(image, alpha)


def shared_samples(
    pictures: Iterable[Picture], mask: ImageLike | None, options: SegmentOptions
) -> Iterator[Samples]:
    """What each picture adds to a shared palette."""
    for picture in pictures:
        with suppress(NoPixelsError):
            yield portable(Segmenter(picture, mask, options).samples, options.seed)


def empty_segmentation(picture: Picture, palette: Palette, asked: ClusterCount) -> Segmentation:
    """For a frame in which no pixel counts, such as a blank one in an animation."""
    labels = np.zeros(picture.pixels.shape[:2], np.uint8)
    counts = np.zeros(len(palette), np.int64)
    k = len(palette) if asked == "auto" else int(asked)
    look = _look(palette, picture, Look())
    colors = _like(np.zeros_like(picture.color[0, :1]), palette.colors)
    means = np.full(colors.shape, np.nan)
    return Segmentation(
        labels, colors, counts, np.inf, None, picture.metadata, k, palette, means, look=look
    )


def _look(palette: Palette, picture: Picture, own: Look) -> Look:
    """A palette looks the same in every image of its depth. `own` is the picture's look."""
    channels, given = picture.color.shape[2], palette.colors.shape[1]
    if (picture.is_bands or palette.look.is_bands) and channels != given:
        raise ImgquantError(f"the palette has {given} bands, but the image has {channels}")
    white = palette.look.white if palette.colors.dtype == picture.pixels.dtype else own.white
    return Look(picture.bands, white)


def _like(own: Array, colors: Array) -> Array:
    """A palette's `colors` like an image's `own` (n, C), but in RGB if they are not all grey."""
    if colors.dtype.kind != own.dtype.kind:
        check_unit_range(colors)
        check_unit_range(own)
    channels = own.shape[1] if (colors == colors[:, :1]).all() else colors.shape[1]
    shape = len(colors), max(own.shape[1], colors.shape[1])
    return np.broadcast_to(at_depth(colors, own.dtype), shape)[:, :channels].copy()


class Segmenter:
    """An image with its colours counted, ready for any number of palettes."""

    def __init__(self, picture: Picture, mask: ImageLike | None, options: SegmentOptions) -> None:
        self.picture = picture = working_picture(picture, options)
        self.options = options
        self.counted = counted_pixels(self.picture, mask, options)
        self.samples = Samples.of(picture.color, self.counted, options.spatial > 0, picture.bands)
        if options.dither and picture.is_bands:
            raise ImgquantError("dither is for colours, but this image has bands")
        self._latest: Fit | None = None

    def segment(self, k: ClusterCount, stock: Palette | None = None) -> Segmentation:
        return self.apply(self.fit(k, stock), k)

    def fit(self, k: ClusterCount, stock: Palette | None = None) -> Palette:
        palette, measured = fit_and_measure(self.samples, k, self.options, stock)
        self._latest = fit = Fit(palette.remembering(self.options), measured)
        return fit.palette

    def apply(self, palette: Palette, asked: ClusterCount = "auto") -> Segmentation:
        """Label the image with `palette`, which may have fewer colours than were `asked` for."""
        picture, samples, options = self.picture, self.samples, self.options
        fit = self._latest
        rows, totals = (
            fit.measured if fit and fit.measured and fit.palette is palette else (None, None)
        )
        model, palette = palette, palette.suited_to(samples.look)
        look = _look(palette, picture, samples.look)
        colors = _like(samples.colors, palette.colors)
        embed = palette.embedding.colors_only().embed
        dtype = np.uint8 if len(palette) <= 255 else np.uint16
        if options.dither:  # What most runs do without is imported on demand, for a quick start.
            from imgquant.palettes.dither import dither

            labels = dither(picture.color, self.counted, palette.colors, embed).astype(dtype)
        else:
            rows = self._nearest(palette) if rows is None else rows
            labels = self._on_image(
                samples.per_pixel(np.add(rows, 1, dtype=dtype, casting="unsafe"))
            )
        if options.smooth:
            from imgquant.labels.smoothing import smooth_labels

            labels = smooth_labels(labels, picture.color, options.smooth)
        if options.min_size > 1:
            from imgquant.labels.specks import absorb_specks

            labels = absorb_specks(labels, embed(palette.colors), options.min_size)
        if options.dither or options.smooth or options.min_size > 1:
            samples = Samples(counted_rows(picture.color, self.counted))
            rows = counted_rows(labels[..., None], self.counted)[:, 0] - 1
            totals = None

        pixels, means, error = totals or samples.measure(np.asarray(rows), colors)
        counts = pixels.astype(np.int64)
        peak = peak_value(colors if colors.dtype == np.uint8 else self.samples.extremes)
        quality = psnr(error / counts.sum() / colors.shape[1], peak)
        means = np.where(counts[:, None] > 0, means, np.nan)
        k = len(palette) if asked == "auto" else int(asked)
        return Segmentation(
            labels, with_rule(colors, model), counts, quality, self._alpha, picture.metadata, k,
            model, means, look=look,
        )  # fmt: skip

    @lazy
    def _alpha(self) -> Array | None:
        """A copy, since the caller may change the image, and one for all the results."""
        return None if self.picture.alpha is None else self.picture.alpha.copy()

    def _nearest(self, palette: Palette) -> Array:
        """The row (n,) of `palette` for each sample."""
        features = Features(self.samples, palette.embedding)
        manhattan = palette.embedding.metric.name == "manhattan"
        if self.samples.histogram and features.are_histogram_tiles:
            assignment = Assignment(self.samples.histogram.tiles, manhattan)
            assignment.assign(np.ascontiguousarray(palette.centers))
            return assignment.points.flat(assignment.labels)
        return label_all(features, palette.centers, manhattan)[0]

    def _on_image(self, values: Array) -> Array:
        """`values` (n,) of the counted pixels as (H, W), with 0 for the rest."""
        if self.counted is None:
            return values.reshape(self.picture.pixels.shape[:2])
        spread = np.zeros(self.counted.shape, values.dtype)
        spread[self.counted] = values
        return spread
