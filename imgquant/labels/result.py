"""A labelled image, and the files that it can be saved as."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from imgquant._atomic import atomic_write
from imgquant._kernels.threads import lazy
from imgquant._types import Array, PathLike
from imgquant.color import at_depth, white_level
from imgquant.errors import ImgquantError, as_path, one_of, whole_number
from imgquant.imagefile.display import Look
from imgquant.imagefile.metadata import METRES_PER_UNIT
from imgquant.imagefile.picture import Metadata, Picture, strips, with_alpha
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.imagefile.write import encode_image, encode_indexed_png, encode_png, encode_preview
from imgquant.labels.units import area_columns
from imgquant.options.base import switch

if TYPE_CHECKING:
    from imgquant.labels.objects import Objects

SUFFIXES = (".png", ".tif", ".tiff", ".svg")

_MAX_INDEXED = 256


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """An image in which each label has one colour.

    Attributes:
        labels: (H, W) uint8 or uint16. Label i has row i − 1 of `palette`; 0 marks pixels left out.
        palette: (k, C) grey, RGB or bands, in the input's dtype and scale.
        counts: (k,) the exact number of pixels with each label.
        psnr: Of `image` against the input, in dB, over the pixels that count; inf if equal.
        alpha: (H, W) the input's own, if it had any.
        look: How `palette` is shown: `Look.of` the input.
    """

    labels: Array = field(repr=False)
    palette: Array
    counts: Array
    psnr: float
    alpha: Array | None = field(repr=False)
    metadata: Metadata = field(repr=False)
    look: Look = field(default=Look(), repr=False, kw_only=True)

    @property
    def shares(self) -> Array:
        """(k,) each label's fraction of the pixels that count."""
        return self.counts / max(1, self.counts.sum())

    @property
    def hex(self) -> list[str]:
        return self.look.hex(self.palette)

    @property
    def colors(self) -> Array:
        """(k, 3) uint8: the colours of `hex`, which for bands are false colours."""
        return self.look.colors(self.palette)

    @property
    def names(self) -> list[str]:
        """One for each label; "" if it has none."""
        return [""] * len(self.palette)

    @property
    def caption(self) -> str:
        quality = "lossless" if self.psnr == np.inf else f"{self.psnr:.1f} dB"
        return f"K = {len(self.palette)}, {quality}"

    @lazy
    def image(self) -> Array:
        """(H, W[, C]) like the input. Pixels left out are transparent, or NaN among floats."""
        return self._paint_all()

    def _paint_all(self) -> Array:
        top_row = self._painted(slice(1))
        image = np.empty((len(self.labels), *top_row.shape[1:]), top_row.dtype)
        for rows in strips(*self.labels.shape):
            image[rows] = self._painted(rows)
        return image

    @property
    def picture(self) -> Picture:
        """`image`, with its metadata and bands."""
        return Picture(self._paint_all(), None, self.metadata, self.look.bands)

    @property
    def label_picture(self) -> Picture:
        """`labels`, with the metadata. On a map, 0 is marked as no data."""
        no_data = 0 if self.metadata.georeference else None
        return Picture(self.labels, None, replace(self.metadata, no_data=no_data))

    @property
    def shown(self) -> Array:
        """(H, W, 3 or 4) uint8: `image` in the colours of `hex`."""
        return self._in_shown_colors()._paint_all()

    def _in_shown_colors(self) -> "LabelledImage":
        alpha = None if self.alpha is None else at_depth(np.nan_to_num(self.alpha), np.uint8)
        return LabelledImage(self.labels, self.colors, self.counts, self.psnr, alpha, self.metadata)

    def mask(self, label: int) -> Array:
        """(H, W) bool: the pixels with this label."""
        return self.labels == whole_number("label", label, 0)

    def table(self) -> list[dict[str, Any]]:
        """A row for each label: `label`, `hex`, `value`, `pixels`, `share`, and what its kind adds.

        With bands, `band_1`, `band_2` and so on are the label's mean in each. If a pixel's size is
        known, `area` is in the square of `unit`.
        """
        size = self.metadata.pixel_size
        return [row | area_columns(row["pixels"], size) if size else row for row in self._rows()]

    def objects(self, image: ImageLike, *, min_size: int = 0, split: bool = False) -> "Objects":
        """Measure the connected objects of each label that has a row in the `table`.

        Args:
            image: The one that was labelled, for the objects' mean values.
            min_size: Objects with fewer pixels are dropped.
            split: Whether to count touching round objects apart.
        """
        from imgquant.labels.objects import find_objects  # Most runs need none of its kernels.

        picture = as_picture(
            image, self.alpha is not None if isinstance(image, np.ndarray) else None
        )
        if picture.pixels.shape[:2] != self.labels.shape:
            raise ImgquantError("this is not the image that was labelled: its size differs")
        picture = picture.in_srgb()
        picture = picture.with_bands(self.look.bands) if self.look.bands else picture
        return find_objects(
            self.tabled_labels(), picture.color, self.metadata.pixel_size,
            min_size=whole_number("min_size", min_size, 0), split=switch("split", split),
            names=self.names, bands=picture.bands,
        )  # fmt: skip

    def tabled_labels(self) -> Array:
        """`labels`, with 0 for any that has no row in the `table`, such as a background class."""
        kept = np.zeros(len(self.palette) + 1, self.labels.dtype)
        listed = [row["label"] for row in self.table()]
        kept[listed] = listed
        return self.labels if kept[1:].all() else kept[self.labels]

    def _rows(self) -> list[dict[str, Any]]:
        columns = self.hex, self.palette.tolist(), self.counts.tolist(), self.shares.tolist()
        rows = [
            {"label": label, "hex": color, "value": value, "pixels": pixels, "share": share}
            for label, (color, value, pixels, share) in enumerate(zip(*columns, strict=True), 1)
        ]
        for band, means in zip(self.look.bands, self._band_means.T.tolist(), strict=False):
            for row, mean in zip(rows, means, strict=True):
                row[f"band_{band}"] = mean if row["pixels"] else None
        return rows

    @property
    def _band_means(self) -> Array:
        return self.palette

    def save(self, path: PathLike) -> None:
        """Write `image` as a TIFF, its shapes as an SVG, or a PNG, which is `shown` for bands."""
        with atomic_write(path) as stream:
            stream.write(self.encode(Path(path).suffix))

    def save_labels(self, path: PathLike) -> None:
        """Write `labels` as a greyscale PNG or TIFF whose values are the labels."""
        with atomic_write(path) as stream:
            stream.write(encode_image(self.label_picture, Path(path).suffix))

    def save_sheet(self, path: PathLike) -> None:
        """Write a paint-by-number sheet, as SVG."""
        one_of("a sheet's extension", as_path("path", path).suffix.lower(), (".svg",))
        with atomic_write(path) as stream:
            stream.write(self.encode_sheet())

    def encode_sheet(self, note: str = "") -> bytes:
        from imgquant.labels.sheet import encode_sheet

        return encode_sheet(self._solid_labels(), self.hex, self.names, self._pixel_mm, note)

    def _solid_labels(self) -> Array:
        """Shapes are opaque, so they end where the image is half transparent."""
        if (
            self.alpha is None
            or not (is_solid := self.alpha >= white_level(self.alpha.dtype) / 2).any()
        ):
            return self.labels
        return self.labels * is_solid

    @property
    def _pixel_mm(self) -> tuple[float, float] | None:
        if (size := self.metadata.pixel_size) is None:
            return None
        millimetres = 1000 * METRES_PER_UNIT[size.unit]
        return size.across * millimetres, size.down * millimetres

    def encode(self, suffix: str = ".png", note: str = "") -> bytes:
        """The bytes that `save` writes, with `note` stored among them."""
        if one_of("a result's extension", suffix.lower(), SUFFIXES) == ".svg":
            from imgquant.labels.svg import encode_svg

            return encode_svg(self._solid_labels(), self.hex, self.names, self._pixel_mm, note)
        if suffix.lower() != ".png":
            return encode_image(self.picture, suffix, note)
        if self.look.is_bands:
            return self._in_shown_colors().encode(suffix, note)
        if indexed := self._indexed():
            return encode_indexed_png(*indexed, self.metadata, note)
        return encode_png(self._painted, len(self.labels), self.metadata, None, note)

    def _painted(self, rows: slice) -> Array:
        labels, is_float = self.labels[rows], self.palette.dtype.kind == "f"
        blank = np.full_like(self.palette[:1], np.nan if is_float and self.alpha is None else 0)
        color = np.vstack([blank, self.palette]).take(labels, axis=0)
        if self.alpha is not None:
            return with_alpha(color, np.where(labels > 0, self.alpha[rows], 0))
        if is_float or not self._leaves_out:
            return with_alpha(color, None)
        return with_alpha(color, (labels > 0) * color.dtype.type(white_level(color.dtype)))

    @property
    def _leaves_out(self) -> bool:
        return bool(self.counts.sum() < self.labels.size)

    def _indexed(self) -> tuple[Array, Array] | None:
        """Indices (H, W) and an RGB or RGBA palette that give `image` exactly, if there are any."""
        k = len(self.palette)
        if self.palette.dtype != np.uint8 or k > _MAX_INDEXED:
            return None
        colors = np.broadcast_to(self.palette, (k, 3))
        if self.alpha is None and not self._leaves_out:
            return (self.labels - 1).astype(np.uint8, copy=False), colors
        # Label i is index i − 1, used or not. Other opacities, and pixels left out, come after.
        is_used = np.zeros(1 << 16, bool)
        for rows in strips(*self.labels.shape):
            is_used |= np.bincount(self._pairs(rows).ravel(), minlength=1 << 16) > 0
            if np.count_nonzero(is_used) > _MAX_INDEXED:
                return None
        most_opaque = 255 - is_used.reshape(256, 256)[:k, :0:-1].argmax(axis=1)
        own = (np.arange(k) << 8) | most_opaque
        used = np.append(own, np.setdiff1d(np.flatnonzero(is_used), own))
        if len(used) > _MAX_INDEXED:
            return None
        ranks = np.zeros(1 << 16, np.uint8)
        ranks[used] = np.arange(len(used))
        entries = np.column_stack([colors[used >> 8], used & 255]) * (used > 0)[:, None]
        indices = np.empty(self.labels.shape, np.uint8)
        for rows in strips(*self.labels.shape):
            indices[rows] = ranks.take(self._pairs(rows))
        return indices, entries.astype(np.uint8)

    def _pairs(self, rows: slice) -> Array:
        """Each pixel's palette row × 256 + alpha; 0 if left out, as no other has an alpha of 0."""
        labels = self.labels[rows].astype(np.uint16)
        opacity = 255 if self.alpha is None else self.alpha[rows]
        return ((labels - 1) << 8 | opacity) * (labels > 0)

    def _repr_png_(self) -> bytes:
        return encode_preview(self.shown)
