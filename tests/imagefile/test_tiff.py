import io

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgquant as iq
from imgquant.imagefile.display import to_display
from imgquant.imagefile.metadata import Metadata, PixelSize, Stack, length_unit
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import as_picture, open_frames
from imgquant.imagefile.write import encode_image, encode_stack


def tiff(pixels, **options):
    tifffile.imwrite(stream := io.BytesIO(), pixels, **options)
    return stream.getvalue()


def pictures(data):
    with open_frames(data) as frames:
        return list(frames)


def no_data(value):
    return [(42113, "s", 0, value, True)]


def geo_tags(keys, scale=(30.0, 20.0, 0.0)):
    directory = [1, 1, 0, len(keys)] + [n for key in keys.items() for n in (key[0], 0, 1, key[1])]
    return [
        (33550, "d", 3, scale, True),
        (33922, "d", 6, (0, 0, 0, 500_000.0, 4e6, 0), True),
        (34735, "H", len(directory), directory, True),
    ]


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize(
    ("photometric", "extra", "bands", "alpha"),
    [
        ("minisblack", [0], [0, 1], None),
        ("minisblack", [0, 0], [0, 1, 2], None),
        ("minisblack", [0, 2], [0, 1], 2),
        ("minisblack", [2, 0], [0, 2], 1),
        ("rgb", [0], [0, 1, 2, 3], None),
        ("rgb", [0, 0, 2], [0, 1, 2, 3, 4], 5),
        ("minisblack", [0] * 299, list(range(300)), None),
    ],
)
def test_extra_samples_are_bands_unless_alpha(rng, planar, photometric, extra, bands, alpha):
    samples = rng.integers(1, 4096, (6, 7, len(bands) + (alpha is not None)), np.uint16)
    stored = samples if planar == "contig" else samples.transpose(2, 0, 1)
    data = tiff(stored, photometric=photometric, planarconfig=planar, extrasamples=extra)
    for picture in as_picture(data), as_picture(encode_image(as_picture(data), ".tif")):
        assert picture.is_bands and np.array_equal(picture.color, samples[..., bands])
        assert np.array_equal(picture.alpha, None if alpha is None else samples[..., alpha])


@pytest.mark.parametrize(("top", "is_alpha"), [(255, True), (200, False)])
def test_an_untagged_fourth_sample_is_alpha_if_it_is_anywhere_opaque(top, is_alpha):
    data = tiff(np.array([[[1, 2, 3, 0], [4, 5, 6, top]]], np.uint8), photometric="rgb")
    untagged = data.replace((338).to_bytes(2, "little") + b"\3\0", b"\xff\xfe\3\0")
    assert untagged != data and (as_picture(untagged).alpha is not None) == is_alpha


@pytest.mark.parametrize(
    ("dtype", "top", "is_map", "is_flat", "is_alpha"),
    [
        ("u1", 255, False, False, True), ("u1", 255, True, False, False),
        ("u1", 255, True, True, True), ("u2", 255, False, True, True),
        ("u2", 60_000, False, False, True), ("u2", 4095, False, False, False),
        ("f4", 1, False, False, True), ("f4", 900, False, False, False),
    ],
)  # fmt: skip
def test_a_fourth_band_that_is_called_alpha_by_default(rng, dtype, top, is_map, is_flat, is_alpha):
    samples = (rng.random((20, 20, 4)) * top).astype(dtype)
    if is_flat:
        samples[..., 3] = top * (samples[..., 3] > top / 2)
    tags = geo_tags({1024: 1}) if is_map else []
    picture = as_picture(tiff(samples, photometric="rgb", extratags=tags))
    assert np.array_equal(picture.pixels, samples) and (picture.alpha is not None) == is_alpha


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("TZCYX", {"imagej": True}),
        ("TZCYX", {"imagej": True, "truncate": True, "byteorder": ">"}),
        ("TZCYX", {"imagej": True, "compression": "zlib"}),
        ("CZTYX", {"ome": True}),
        ("ZTCYX", {"ome": True, "tile": (16, 16)}),
        ("TZYXC", {}),
    ],
)
def test_channels_are_bands_and_the_rest_are_frames(rng, axes, options):
    truth = rng.integers(0, 4096, (2, 3, 6, 7, 5), np.uint16)
    stored = truth.transpose(["TZYXC".index(axis) for axis in axes])
    frames = pictures(tiff(stored, photometric="minisblack", metadata={"axes": axes}, **options))
    assert np.array_equal([frame.color for frame in frames], truth.reshape(6, 6, 7, 5))
    assert frames[0].metadata.stack == Stack(times=2, slices=3)


def test_an_array_of_bands_that_tifffile_saved_as_rows(rng):
    bands = rng.integers(0, 255, (40, 30, 6), np.uint8)
    assert np.array_equal(iq.read_frames(tiff(bands)), [bands])
    assert len(iq.read_frames(tiff(bands[:20]))) == 20


@pytest.mark.parametrize("truncate", [False, True])
def test_a_cut_imagej_stack_is_refused(truncate):
    data = tiff(
        np.ones((5, 30, 30), "u2"), imagej=True, truncate=truncate, metadata={"axes": "ZYX"}
    )
    with pytest.raises(iq.ImgquantError, match="truncated"):
        iq.read_frames(data[:5000])


def test_pages_keep_their_order_and_sizes():
    with tifffile.TiffWriter(stream := io.BytesIO()) as writer:
        for value, width in enumerate([4, 6, 4]):
            writer.write(np.full((5, width), value, np.uint8), metadata=None)
    frames = iq.read_frames(stream.getvalue())
    assert [(frame[0, 0], frame.shape[1]) for frame in frames] == [(0, 4), (1, 6), (2, 4)]


@pytest.mark.parametrize(
    ("stored", "odd", "dtype"),
    [("i4", 300, "u2"), ("i2", -5, "f4"), ("u4", 70_000, "f4"), ("i4", 2**24 + 1, "f8")],
)
def test_a_stack_has_one_type_and_scale(stored, odd, dtype):
    stack = np.full((2, 8, 8), 200, stored)
    stack[1, 0, 0] = odd
    frames = iq.read_frames(tiff(stack))
    assert [frame.dtype for frame in frames] == [dtype] * 2 and np.array_equal(frames, stack)


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("u1", 0, "0"), ("u2", 65535, "65535"), ("i2", -9999, "-9999"), ("f4", -9999, "-9999.0"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"), ("f4", np.nan, "nan"),
        ("f8", np.finfo("f8").min, "-1.7976931348623157e+308"),
    ],
)  # fmt: skip
def test_no_data_is_left_out(dtype, value, text):
    values = np.array([[value, 10, 10, 200]], dtype)
    result = iq.segment(tiff(values, extratags=no_data(text)), 2)
    assert result.labels.tolist() == [[0, 1, 1, 2]] and result.palette.tolist() == [[10], [200]]


@pytest.mark.parametrize(("value", "counted"), [(0, [0, 1, 1]), (65535, [0, 0, 1])])
def test_no_data_in_one_band_is_data_only_if_it_is_zero(value, counted):
    values = np.array([[[value] * 3, [value, 5, 5], [5, 5, 5]]], np.uint16)
    data = tiff(values, photometric="rgb", extratags=no_data(str(value)))
    assert iq.segment(data, 1).labels.tolist() == [counted]


def test_a_mask_page_leaves_pixels_out(photo):
    inside = np.indices(photo.shape[:2])[1] < 9
    with tifffile.TiffWriter(stream := io.BytesIO()) as writer:
        writer.write(photo, photometric="rgb")
        writer.write(photo[::2, ::2], photometric="rgb", subfiletype=1)
        writer.write(inside, photometric="mask", subfiletype=4)
    assert len(iq.read_frames(stream.getvalue())) == 1
    assert np.array_equal(iq.segment(stream.getvalue(), 1).labels, inside)


def test_a_palette_with_alpha():
    image = Image.new("PA", (2, 1), (1, 0))
    image.putpalette([0, 0, 0, 255, 128, 7])
    image.putpixel((1, 0), (1, 90))
    image.save(stream := io.BytesIO(), "TIFF")
    assert iq.read_image(stream.getvalue()).tolist() == [[[255, 128, 7, 0], [255, 128, 7, 90]]]


@pytest.mark.parametrize("scale", [1, 256, 257])
def test_colour_maps_of_each_scale(scale):
    table = np.tile(np.arange(256, dtype=np.uint16) * scale, (3, 1))
    data = tiff(np.array([[255, 130]], np.uint8), photometric="palette", colormap=table)
    assert iq.read_image(data).tolist() == [[[255] * 3, [130] * 3]]


def test_imagejs_ramps_are_not_data_but_its_indexed_colours_are(rng):
    values, ramp = np.array([[3, 200]], np.uint8), np.zeros((3, 256), np.uint16)
    ramp[1] = np.arange(256) << 8
    assert np.array_equal(iq.read_image(tiff(values, imagej=True, colormap=ramp)), values)
    colors = rng.integers(0, 256, (3, 256), np.uint16)
    indexed = tiff(values, imagej=True, colormap=colors << 8)
    assert np.array_equal(iq.read_image(indexed), colors.T[values])


@pytest.mark.parametrize("photometric", ["minisblack", "cfa"])
def test_the_image_behind_a_thumbnail(photo, photometric):
    with tifffile.TiffWriter(stream := io.BytesIO()) as writer:
        writer.write(photo[::8, ::8], photometric="rgb", subfiletype=1, subifds=1)
        writer.write(photo[..., 0], photometric=photometric)
    if photometric == "cfa":
        with pytest.raises(iq.ImgquantError, match="camera raw"):
            iq.read_image(stream.getvalue())
    else:
        assert np.array_equal(iq.read_frames(stream.getvalue()), [photo[..., 0]])


@pytest.mark.parametrize(
    "start",
    [b"II*\0\x10\0\0\0CR\2\0", b"\0\0\0\x18ftypcrx ", b"FUJIFILMCCD-RAW", b"IIRO", b"IIU\0"],
)
def test_raw_files_are_refused_by_name(start):
    with pytest.raises(iq.ImgquantError, match="camera raw"):
        iq.read_image(start + bytes(100))


@pytest.mark.parametrize("writer", ["tifffile", "pillow"])
def test_jpeg_in_tiff_is_read_whole_or_refused(photo, writer):
    data = tiff(photo, compression="jpeg")
    if writer == "pillow":  # Its tables are in a tag of their own.
        Image.fromarray(photo).save(stream := io.BytesIO(), "TIFF", compression="jpeg")
        data = stream.getvalue()
    assert np.array_equal(iq.read_image(data), tifffile.imread(io.BytesIO(data)))
    page = tifffile.TiffFile(io.BytesIO(data)).pages[0]
    middle = page.dataoffsets[0] + page.databytecounts[0] * 3 // 4
    with pytest.raises(iq.ImgquantError, match="truncated"):
        iq.read_image(data[:middle] + b"\xff\xd9" + data[middle + 2 :])


def test_spellings_of_units():
    for spelling in "um", "µm", "μm", "\\u00B5m", "micron", "Microns", "micrometres":
        assert length_unit(spelling) == "um"
    spellings = "\\u00C5", "Å", "inches", "meter", "pixel", "ms", "degree"
    assert [*map(length_unit, spellings)] == ["angstrom", "angstrom", "in", "m", None, None, None]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "micron"}}, (0.25, 0.5, "um")),
        (
            {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "nm", "yunit": "um"}},
            (0.25, 500, "nm"),
        ),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "pixel"}}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 2}}, (0.5, 2, "um")),
        ({"ome": True, "metadata": {"PhysicalSizeX": 9, "PhysicalSizeXUnit": "nm"}}, (9, 9, "nm")),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({"extratags": geo_tags({1024: 1, 3072: 32633})}, (30, 20, "m")),
        ({"extratags": geo_tags({1024: 1, 3072: 2222, 3076: 9002})}, (30, 20, "ft")),
        ({"extratags": geo_tags({1024: 1, 3072: 2222})}, None),
        ({"extratags": geo_tags({1024: 2, 2048: 4326})}, None),
    ],
)
def test_pixel_size_is_read_and_kept(options, expected):
    picture = as_picture(tiff(np.zeros((5, 6), np.uint8), **options))
    for each in picture, as_picture(iq.segment(picture, 1).encode(".tif")):
        assert each.metadata.pixel_size == (expected and pytest.approx(expected))


def test_a_maps_labels_lie_on_the_map(photo, tmp_path):
    tags = [*geo_tags({1024: 1, 3072: 32633}), (34737, "s", 0, "WGS 84|", True)]
    source = tiff(photo, extratags=[*tags, (274, "H", 1, 6, True)])
    iq.segment(source, 3).save_labels(tmp_path / "labels.tif")
    with tifffile.TiffFile(tmp_path / "labels.tif") as file:
        assert file.geotiff_metadata == tifffile.TiffFile(io.BytesIO(source)).geotiff_metadata
        assert file.pages[0].shape == photo.shape[:2]
        assert [file.pages[0].tags.valueof(code) for code in (34737, 42113)] == ["WGS 84|", "0"]


def test_a_stack_is_written_with_its_axes(rng):
    values = rng.integers(0, 9, (2, 3, 6, 7), np.uint8)
    facts = {"axes": "TZYX", "unit": "um", "spacing": 0.3, "finterval": 2, "tunit": "min"}
    frames = pictures(tiff(values, imagej=True, resolution=(4, 4), metadata=facts))
    with tifffile.TiffFile(io.BytesIO(data := encode_stack(iter(frames), 6, "abc"))) as file:
        assert file.series[0].axes == "TZYX" and np.array_equal(file.asarray(), values)
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["finterval"]) == (0.3, 120)
        assert file.pages[0].software == "imgquant abc"
    assert pictures(data)[5].metadata.pixel_size == PixelSize(0.25, 0.25, "um")


@pytest.mark.parametrize("channels", [2, 3, 4, 6])
@pytest.mark.parametrize("count", [1, 4])
def test_calibrated_pictures_of_any_kind_come_back(rng, channels, count):
    metadata = Metadata(pixel_size=PixelSize(2, 2, "um"), stack=Stack(1, 4))
    pixels = rng.integers(0, 4096, (count, 6, 7, channels), np.uint16)
    bands = tuple(range(1, 7)) if channels == 6 else ()
    frames = pictures(
        encode_stack((Picture(each, None, metadata, bands) for each in pixels), count)
    )
    assert np.array_equal([frame.pixels for frame in frames], pixels)
    assert frames[0].bands == bands and frames[0].metadata.pixel_size == (2, 2, "um")


def test_a_stack_whose_frames_differ_in_alpha_comes_back(rng):
    frames = [rng.integers(1, 255, shape, np.uint8) for shape in [(6, 7), (6, 7, 2), (6, 7)]]
    data = encode_stack((Picture(each, None, Metadata(stack=Stack(1, 3))) for each in frames), 3)
    assert all(map(np.array_equal, back := iq.read_frames(data), frames)) and len(back) == 3


@pytest.mark.parametrize(("axes", "masks"), [("CYX", 1), ("ZYX", 1), ("ZYX", 5), ("ZYX", 2)])
def test_mask_pages_after_named_axes_leave_pixels_out(axes, masks):
    is_data = [np.arange(48).reshape(6, 8) > 10 * number for number in range(masks)]
    with tifffile.TiffWriter(stream := io.BytesIO()) as writer:
        writer.write(np.ones((5, 6, 8), np.uint16), metadata={"axes": axes})
        for mask in is_data:
            writer.write(mask, subfiletype=4, photometric="mask")
    if masks == 2:
        with pytest.raises(iq.ImgquantError, match="mask pages"):
            pictures(stream.getvalue())
        return
    frames = pictures(stream.getvalue())
    assert len(frames) == (1 if axes == "CYX" else 5)
    for number, frame in enumerate(frames):
        assert np.array_equal(frame.alpha > 0, is_data[number % masks])


@pytest.mark.parametrize(("dtype", "counted"), [(np.uint8, [0, 1, 1]), (np.uint16, [0, 0, 1])])
def test_no_data_in_one_band_leaves_out_only_deep_pixels(dtype, counted):
    top = np.iinfo(dtype).max
    pixels = np.array([[[top] * 3, [top, 9, 9], [9, 9, 9]]], dtype)
    picture = as_picture(tiff(pixels, photometric="rgb", extratags=no_data(str(top))))
    assert (picture.alpha[0] > 0).tolist() == counted
    with pytest.raises(iq.ImgquantError, match="no band 4"):  # That alpha is not in the file.
        picture.with_bands([1, 4])


def test_a_no_data_value_does_not_pass_for_white():
    data = tiff(np.array([[65535, 0, 4095]], np.uint16), extratags=no_data("65535"))
    assert to_display(as_picture(data))[0, 2].tolist() == [255] * 4


def test_the_gaps_in_a_float_map_are_marked_for_map_programs():
    tags = geo_tags({1024: 1, 3072: 32618}) + no_data("-9999")
    written = encode_image(as_picture(tiff(np.float32([[1, -9999]]), extratags=tags)), ".tif")
    assert tifffile.TiffFile(io.BytesIO(written)).pages[0].tags["GDAL_NODATA"].value == "nan"


def test_a_map_in_degrees_has_no_pixel_size_whatever_its_unit_of_length():
    tags = geo_tags({1024: 2, 3076: 9001})
    assert as_picture(tiff(np.ones((2, 2), np.uint8), extratags=tags)).metadata.pixel_size is None


def test_a_rotated_maps_pixels_keep_their_size():
    matrix = (6.0, 4, 0, 0, 8, -3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1)
    tags = [geo_tags({1024: 1, 3072: 32618})[-1], (34264, "d", 16, matrix, True)]
    picture = as_picture(tiff(np.ones((2, 2), np.uint8), extratags=tags))
    assert picture.metadata.pixel_size == PixelSize(10, 5, "m")


def test_the_spacing_of_slices_is_in_the_unit_of_the_pixels():
    metadata = {"axes": "ZYX", "unit": "nm", "zunit": "um", "spacing": 2}
    data = tiff(np.ones((5, 6, 8), np.uint8), imagej=True, resolution=(1, 1), metadata=metadata)
    assert as_picture(data).metadata.stack.spacing == pytest.approx(2000)


def test_a_quarter_turn_swaps_the_sides_of_a_pixel():
    options = {"imagej": True, "resolution": (1, 0.5), "metadata": {"unit": "um"}}
    data = tiff(np.ones((6, 8), np.uint8), extratags=[(274, "H", 1, 6, True)], **options)
    assert as_picture(data).metadata.pixel_size == PixelSize(2, 1, "um")


def test_a_slides_label_is_no_frame():
    with tifffile.TiffWriter(stream := io.BytesIO(), ome=True) as writer:
        writer.write(np.ones((6, 8), np.uint8), metadata={"Name": "Tissue"})
        writer.write(np.ones((5, 5), np.uint8), metadata={"Name": "Label"})
    assert [picture.pixels.shape for picture in pictures(stream.getvalue())] == [(6, 8)]


def test_a_dng_is_known_by_its_version_alone():
    data = tiff(np.ones((6, 8, 3), np.uint8), extratags=[(50706, "B", 4, (1, 4, 0, 0), True)])
    with pytest.raises(iq.ImgquantError, match="camera raw"):
        pictures(data)
