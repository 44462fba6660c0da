from dataclasses import replace

import numpy as np
import pytest

import imgquant as iq
from imgquant.codec.container import Container
from imgquant.codec.decompress import decode_picture
from imgquant.imagefile.metadata import Metadata, PixelSize, Stack
from imgquant.imagefile.picture import Picture

PIXELS = np.arange(48, dtype=np.uint8).reshape(6, 8)


def test_pixel_size_and_georeferencing_survive():
    tags = (33550, (30.0, 30.0, 0.0)), (34735, (1, 1, 0, 0)), (34737, "WGS 84|")
    kept = Metadata("2016:05:23 10:15:00", "+03:00", (300, 150), PixelSize(30, 30, "m"), tags)
    picture = Picture(PIXELS, None, replace(kept, stack=Stack(2, 3)))
    assert decode_picture(iq.compress(picture).data).metadata == kept


def test_no_data_is_refused_by_name():
    picture = Picture(np.dstack([PIXELS, np.uint8(255) * (PIXELS > 9)]), alpha_is_mask=True)
    with pytest.raises(iq.ImgquantError, match="no-data"):
        iq.compress(picture)


@pytest.mark.parametrize(
    "text",
    ['{"pixel_size":[1]}', '{"pixel_size":[1,1,7]}', '{"georeference":[[34735,[70000]]]}',
     '{"georeference":[[33550,"text"]]}', '{"georeference":[[34737,[1]]]}', "[]"],
)  # fmt: skip
def test_impossible_metadata_is_damage(text):
    file = Container.parse(iq.compress(PIXELS).data)
    with pytest.raises(iq.ImgquantError, match="metadata cannot be read"):
        iq.info(replace(file, sections=[(b"M", text.encode()), *file.sections]).to_bytes())
