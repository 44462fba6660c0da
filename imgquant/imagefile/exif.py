"""What a photo's EXIF says: which way is up, when it was taken, and its colour space."""

import struct
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from PIL import ExifTags, Image

from imgquant._types import Array
from imgquant.imagefile import profiles
from imgquant.imagefile.metadata import Metadata
from imgquant.imagefile.picture import Picture, from_array

PER_INCH = {2: 1, 3: 2.54}  # By the code of a resolution's unit: inch or centimetre.

_UNCALIBRATED, _ADOBE_RGB_RULES = 0xFFFF, "R03"


def described(pixels: Array, info: Mapping[Any, Any], *, is_upright: bool = False) -> Picture:
    """`pixels` upright, with the profile and metadata in `info`, which has Pillow's keys."""
    profile = info.get("icc_profile") or None
    carrier = Image.new("1", (1, 1))  # Pillow knows the several places where EXIF may stand.
    carrier.info.update(info)
    try:
        exif = carrier.getexif()
        orientation = None if is_upright else exif.get(ExifTags.Base.Orientation)
        metadata = _metadata(exif, info.get("dpi"))
        profile = profile or _camera_profile(exif)
    except (SyntaxError, ValueError, TypeError, struct.error):
        # Viewers show a photo with garbled EXIF as it is stored, and so its owner knows it.
        orientation, metadata = None, Metadata()
    return replace(from_array(pixels), metadata=metadata).with_profile(profile).turned(orientation)


def _metadata(exif: Image.Exif, dpi: Any) -> Metadata:
    """The capture date and resolution; `dpi` is the container's own, which comes first."""
    tags, details = ExifTags.Base, exif.get_ifd(ExifTags.IFD.Exif)
    if dpi is None and tags.XResolution in exif:
        per_inch = PER_INCH.get(exif.get(tags.ResolutionUnit, 2), 0)
        across = exif[tags.XResolution]
        dpi = across * per_inch, exif.get(tags.YResolution, across) * per_inch
    date = details.get(tags.DateTimeOriginal) or exif.get(tags.DateTime)
    return Metadata.checked(date, details.get(tags.OffsetTimeOriginal), dpi)


def _camera_profile(exif: Image.Exif) -> bytes | None:
    """A camera that is set to Adobe RGB embeds no profile, but names the rules that it follows."""
    details = exif.get_ifd(ExifTags.IFD.Exif)
    if details.get(ExifTags.Base.ColorSpace) == _UNCALIBRATED and ExifTags.IFD.Interop in details:
        rules = exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex)
        return profiles.adobe_rgb() if rules == _ADOBE_RGB_RULES else None
    return None
