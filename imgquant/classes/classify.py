"""Labelling an image with classes that have been learnt."""

from dataclasses import replace
from typing import Any

import numpy as np

from imgquant._types import Array
from imgquant.classes.channels import Channels, present_pixels
from imgquant.classes.classesfile import ClassesLike, as_classes
from imgquant.classes.labelling import label_pixels
from imgquant.classes.light import Correction, sample_pixels
from imgquant.classes.model import Classes, Kind
from imgquant.classes.result import Classification
from imgquant.errors import ImgquantError, whole_number
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.labels.selection import counted_pixels, working_picture
from imgquant.labels.smoothing import smooth_labels
from imgquant.labels.specks import absorb_specks
from imgquant.options.classes import ClassifyOptions


def classify(
    image: ImageLike,
    classes: ClassesLike,
    mask: ImageLike | None = None,
    *,
    alpha: bool | None = None,
    **options: Any,
) -> Classification:
    """Give each pixel of an image one of the classes that were learnt.

    Args:
        image: An array (H, W[, C]), a Pillow image or a path, of the kind that was learnt from.
            Transparent pixels are left out.
        classes: What `learn` returned, or the path of a classes file.
        mask: An image or array (H, W). Pixels where it is black, or False, are left out.
        alpha: Whether an array's last channel is alpha. By default that of two or four is.
        **options: Those of the command, such as `min_size=50` or `fixed_light=True`.
    """
    checked = ClassifyOptions().updated(options)
    return classify_picture(as_picture(image, alpha), as_classes(classes), mask, checked)


def classify_picture(
    picture: Picture, classes: Classes, mask: ImageLike | None, options: ClassifyOptions
) -> Classification:
    """As `classify`, for arguments that have been checked."""
    picture = suited_picture(picture, classes, options)
    counted = counted_pixels(picture, mask, options)
    labels, gains = _label(picture, classes, options, 1)
    if counted is not None:
        labels *= counted
    if options.smooth:
        labels = smooth_labels(labels, picture.color, options.smooth)
    if options.min_size > 1:
        labels = absorb_specks(labels, None, options.min_size, picture.color)
    return Classification.of(labels, picture, classes, gains)


def preview_labels(
    picture: Picture, classes: Classes, step: int, options: ClassifyOptions | None = None
) -> Array:
    """Nearly `labels[::step, ::step]`, but much sooner. It is for showing, not for measuring.

    The features are the same, and fewer neighbours vote. Of the options, only `bands` and
    `fixed_light` count. Pixels that are transparent, or have no data, are 0.
    """
    options = options or ClassifyOptions()
    picture = suited_picture(picture, classes, options)
    return _label(picture, classes, options, whole_number("step", step, 1, 64))[0]


def empty_classification(picture: Picture, classes: Classes) -> Classification:
    """For a `suited_picture` in which no pixel counts, such as a blank frame of an animation."""
    labels = np.zeros(picture.pixels.shape[:2], np.uint8)
    return Classification.of(labels, picture, classes, np.ones(classes.kind.bands))


def suited_picture(picture: Picture, classes: Classes, options: ClassifyOptions) -> Picture:
    """The picture that is labelled, which has the bands that were learnt from unless told."""
    picture = working_picture(picture, replace(options, bands=options.bands or classes.bands))
    if (kind := Kind.of(picture)) != classes.kind:
        raise ImgquantError(f"the image is {kind}, but the classes are for {classes.kind}")
    return picture


def _label(
    picture: Picture, classes: Classes, options: ClassifyOptions, step: int
) -> tuple[Array, Array]:
    """The labels of every `step`th pixel, and the gains that matched the light."""
    present = present_pixels(picture)
    correction = Correction.none(classes.kind.bands)
    if not options.fixed_light:
        correction = classes.light.correction(sample_pixels(picture.color, present))
    channels = Channels(picture.color, present, correction, classes.mixing)
    numbers = np.array(classes.numbers, np.uint8 if classes.numbers[-1] <= 255 else np.uint16)
    labels = label_pixels(channels, classes.experts, classes.detail, numbers, step)
    if present is not None:
        labels *= present[::step, ::step]
    return labels, correction.gains
