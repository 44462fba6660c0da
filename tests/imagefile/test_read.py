import io
import re
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence
from skimage.color import rgb2lab

import imgquant as iq
from imgquant.imagefile.profiles import from_code_points

DISPLAY_P3 = from_code_points(12, 13)


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_come_upright(photo, tmp_path, suffix, orientation):
    path, exif = tmp_path / f"turned{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(photo[:16, :24]).save(path, exif=exif)
    with Image.open(path) as image:
        expected = np.array(ImageOps.exif_transpose(image))
    assert np.array_equal(iq.read_image(path), expected)
    with Image.open(path) as image:
        assert iq.segment(image, 1).labels.shape == expected.shape[:2]


def test_png_orientation_after_the_pixels(photo, tmp_path):
    png, exif = imagecodecs.png_encode(photo), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    (tmp_path / "a.png").write_bytes(png[:-12] + chunk(b"eXIf", exif.tobytes()[6:]) + png[-12:])
    assert np.array_equal(iq.read_image(tmp_path / "a.png"), np.rot90(photo, -1))


def test_wide_gamut_is_converted_to_segment_and_kept_to_compress(tmp_path):
    # sRGB's (200, 100, 50) in Display P3, and a red that sRGB cannot show.
    values = np.array([[[187, 105, 62], [255, 0, 0]]], np.uint8)
    Image.fromarray(values).save(tmp_path / "p3.png", icc_profile=DISPLAY_P3)
    np.testing.assert_allclose(iq.read_image(tmp_path / "p3.png")[0, 0], [200, 100, 50], atol=1)
    assert iq.segment(tmp_path / "p3.png", 2).hex[0] == "#ff0000"
    data = iq.compress(tmp_path / "p3.png").data
    assert np.array_equal(iq.decompress(data), values)
    assert iq.info(data).profile == DISPLAY_P3


def test_an_srgb_profile_changes_nothing_and_a_damaged_one_is_named(photo, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(photo).save(tmp_path / "good.png", icc_profile=srgb)
    assert np.array_equal(iq.read_image(tmp_path / "good.png"), photo)
    Image.fromarray(photo).save(tmp_path / "bad.jpg", icc_profile=srgb[:200])
    with pytest.raises(iq.ImgquantError, match="profile is damaged"):
        iq.read_image(tmp_path / "bad.jpg")


def cmyk_profile():
    """A press on which each of cyan, magenta and yellow prints L* 50, and black L* 0."""
    lightness = [
        0 if black else 128 if c or m or y else 255 for c, m, y, black in np.ndindex(2, 2, 2, 2)
    ]
    ramp, identity = bytes(range(256)), struct.pack(">9i", *(np.eye(3, dtype=int).ravel() << 16))
    grid = bytes(value for level in lightness for value in (level, 128, 128))
    table = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + identity + 4 * ramp + grid + 3 * ramp
    header = struct.pack(">I4xI4s4s4s12x4s28x3i48x", 144 + len(table), 0x2100000, b"prtr", b"CMYK",
                         b"Lab ", b"acsp", 63190, 65536, 54061)  # fmt: skip
    return header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_follows_its_profile(tmp_path, suffix):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    cyan.save(tmp_path / f"plain{suffix}")
    cyan.save(tmp_path / f"press{suffix}", icc_profile=cmyk_profile())
    np.testing.assert_allclose(
        iq.read_image(tmp_path / f"plain{suffix}")[0, 0], [0, 255, 255], atol=1
    )
    np.testing.assert_allclose(iq.read_image(tmp_path / f"press{suffix}")[0, 0], [119] * 3, atol=2)


def test_lab(tmp_path):
    lab = np.rint(rgb2lab(np.array([[[90, 140, 120]]], np.uint8)) * [2.55, 1, 1]).astype(int)
    tifffile.imwrite(tmp_path / "lab.tif", lab.astype(np.uint8), photometric="cielab")
    np.testing.assert_allclose(iq.read_image(tmp_path / "lab.tif")[0, 0], [90, 140, 120], atol=3)
    with Image.open(tmp_path / "lab.tif") as image:
        np.testing.assert_allclose(iq.segment(image, 1).palette[0], [90, 140, 120], atol=3)


def test_deep_files_keep_every_bit(rng, tmp_path):
    deep = rng.integers(0, 65536, (6, 7, 3), np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(deep))
    (tmp_path / "a.ppm").write_bytes(b"P6 7 6 65535\n" + deep.astype(">u2").tobytes())
    tifffile.imwrite(tmp_path / "a.tif", deep, byteorder=">", compression="lzw")
    planes = deep.transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "b.tif", planes, photometric="rgb", planarconfig="separate")
    for name in ("a.png", "a.ppm", "a.tif", "b.tif"):
        assert np.array_equal(iq.read_image(tmp_path / name), deep)


def test_ten_bit_avif(tmp_path):
    ramp = np.arange(1024, dtype=np.uint16).reshape(32, 32, 1).repeat(3, axis=2)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(ramp, 100, bitspersample=10))
    assert np.array_equal(iq.read_image(tmp_path / "a.avif"), np.rint(ramp * (65535 / 1023)))
    frames = np.stack([ramp, ramp[::-1], ramp // 2])
    (tmp_path / "b.avif").write_bytes(imagecodecs.avif_encode(frames, 100, bitspersample=10))
    assert np.array_equal(iq.read_frames(tmp_path / "b.avif"), np.rint(frames * (65535 / 1023)))


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (np.array([[-3e20, 0.5]]), {}, np.array([[-3e20, 0.5]], np.float32)),
        (np.array([[-1000, 7]], np.int16), {}, np.array([[-1000, 7]], np.float32)),
        (np.array([[0, 5]], np.uint8), {"photometric": "miniswhite"}, np.array([[255, 250]], "u1")),
        (
            np.array([[[10, 20, 51, 51]]], np.uint8),
            {"photometric": "rgb", "extrasamples": ["assocalpha"]},
            np.array([[[50, 100, 255, 51]]], np.uint8),
        ),
    ],
)
def test_tiff_samples(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    np.testing.assert_array_equal(iq.read_image(tmp_path / "a.tif"), expected, strict=True)


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".tif"])
def test_every_frame_is_read(tmp_path, suffix):
    colors, path = [(255, 0, 0), (0, 255, 0), (0, 0, 255)], tmp_path / f"a{suffix}"
    first, *rest = (Image.new("RGB", (8, 6), color) for color in colors)
    first.save(path, save_all=True, append_images=rest, lossless=True)
    assert [tuple(frame[0, 0, :3]) for frame in iq.read_frames(path)] == colors
    assert tuple(iq.read_image(path, frame=2)[0, 0, :3]) == colors[2]
    with pytest.raises(iq.ImgquantError, match="frame must be a whole number from 0 to 2"):
        iq.read_image(path, frame=3)


def test_a_gain_map_is_not_a_frame(photo, tmp_path):
    gain_map = Image.new("L", (8, 8))
    Image.fromarray(photo).save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[gain_map])
    assert [frame.shape for frame in iq.read_frames(tmp_path / "a.jpg")] == [photo.shape]


def test_heic(photo, tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    pillow_heif.from_pillow(Image.fromarray(photo)).save(
        tmp_path / "a.heic", quality=-1, chroma=444
    )
    np.testing.assert_allclose(iq.read_image(tmp_path / "a.heic"), photo, atol=3)


def test_heic_without_the_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    with pytest.raises(iq.ImgquantError, match="pip install pillow-heif"):
        iq.read_image(tmp_path / "a.heic")


def test_a_huge_header_is_refused(tmp_path):
    header = chunk(b"IHDR", struct.pack(">IIBB3x", 25_000, 20_001, 8, 2))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    with pytest.raises(iq.ImgquantError, match="over the limit of 500,000,000"):
        iq.read_image(tmp_path / "a.png")


def test_a_huge_jpeg_header_is_refused(photo, tmp_path):
    Image.fromarray(photo).save(tmp_path / "a.jpg")
    data, size = (tmp_path / "a.jpg").read_bytes(), struct.pack(">BHH", 8, *photo.shape[:2])
    (tmp_path / "a.jpg").write_bytes(data.replace(size, struct.pack(">BHH", 8, 30_000, 30_000)))
    with pytest.raises(iq.ImgquantError, match="over the limit of 500,000,000"):
        iq.read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".avif", ".ppm"])
def test_pillows_own_limit_does_not_apply(photo, tmp_path, monkeypatch, suffix):
    Image.fromarray(photo).resize((1000, 900)).save(tmp_path / f"a{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 400_000)
    assert iq.read_image(tmp_path / f"a{suffix}").shape == (900, 1000, 3)


def test_nor_does_it_to_comparing_sizes(photo, monkeypatch):
    expected = iq.rival_sizes(photo, 30)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert iq.rival_sizes(photo, 30) == expected


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_agrees_with_pillow_despite_a_thumbnail(photo, tmp_path, mode, progressive):
    path, image = tmp_path / "a.jpg", Image.fromarray(photo).convert(mode)
    image.resize((8, 8)).save(path)
    image.save(path, progressive=progressive, comment=path.read_bytes())
    with Image.open(path) as expected:
        assert np.array_equal(iq.read_image(path), expected)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(iq.ImgquantError, match="truncated"):
        iq.read_image(path)


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"progressive": True}])
def test_a_grey_end_is_told_from_lost_data(photo, tmp_path, options):
    path, photo[60:] = tmp_path / "a.jpg", 128
    Image.fromarray(photo).save(path, **options)
    assert (iq.read_image(path)[80:] == 128).all()
    data = path.read_bytes()
    path.write_bytes(data[: data.index(b"\xff\xda") + 100] + b"\xff\xd9")
    with pytest.raises(iq.ImgquantError, match="truncated"):
        iq.read_image(path)


def test_an_avif_may_be_described_after_its_pixels(tmp_path):
    ramp = np.arange(1024, dtype=np.uint16).reshape(32, 32)
    data = bytes(imagecodecs.avif_encode(ramp, 100, bitspersample=10))
    meta, mdat = data.index(b"meta") - 4, data.index(b"mdat") - 4
    moved = data[meta:mdat].replace(struct.pack(">I", mdat + 8), struct.pack(">I", meta + 8))
    (tmp_path / "a.avif").write_bytes(data[:meta] + data[mdat:] + moved)
    assert np.array_equal(iq.read_image(tmp_path / "a.avif"), np.rint(ramp * (65535 / 1023)))


def test_both_views_of_a_stereo_photo(photo, tmp_path):
    path, views = tmp_path / "a.jpg", [Image.fromarray(photo), Image.fromarray(photo[::-1])]
    views[0].save(path, "MPO", save_all=True, append_images=views[1:])
    data = bytearray(path.read_bytes())
    second_entry = re.search(b"\0\0\3\0....\0{8}", data, re.DOTALL).end()
    struct.pack_into("<I", data, second_entry, 0x020002)  # Multi-frame: disparity.
    path.write_bytes(data)
    with Image.open(path) as image:
        expected = [np.array(frame) for frame in ImageSequence.Iterator(image)]
    assert len(expected) == 2 and np.array_equal(iq.read_frames(path), expected)


@pytest.mark.parametrize(
    "suffix", [".jpg", ".png", ".gif", ".webp", ".tif", ".bmp", ".ppm", ".avif"]
)
@pytest.mark.parametrize("kept", [0.001, 0.5, 0.9])
def test_a_truncated_file_is_an_error(photo, tmp_path, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(photo).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(iq.ImgquantError, match=f"cut{suffix}: .*(truncated|not an image)"):
        iq.read_image(path)


def test_a_stack_that_lost_its_last_pages_is_an_error(photo, tmp_path):
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, np.stack([photo] * 5), photometric="rgb")
    path.write_bytes(path.read_bytes()[: 2 * photo.size])
    with pytest.raises(iq.ImgquantError, match="truncated"):
        iq.read_frames(path)


def saved(pixels, kind, **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def with_chunks(png, **bodies):
    after_header = 33
    added = b"".join(chunk(kind.encode(), body) for kind, body in bodies.items())
    return png[:after_header] + added + png[after_header:]


def fixed_point(*numbers):
    return struct.pack(f">{len(numbers)}I", *(round(number * 100_000) for number in numbers))


SRGB_POINTS = fixed_point(0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
ADOBE_POINTS = fixed_point(0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)


@pytest.mark.parametrize(
    ("chunks", "stored", "expected"),
    [
        ({"gAMA": fixed_point(1)}, [128], [188]),
        ({"gAMA": fixed_point(1)}, [128, 0, 255], [188, 0, 255]),
        ({"gAMA": fixed_point(0.45471), "cHRM": ADOBE_POINTS}, [100, 150, 60], [67, 151, 47]),
        ({"cICP": bytes([1, 13, 0, 0])}, [16, 235, 126], [0, 255, 128]),
        ({"cICP": bytes([12, 13, 0, 1]), "gAMA": fixed_point(1)}, [187, 105, 62], [200, 100, 50]),
    ],
)
def test_png_colour_chunks(chunks, stored, expected):
    data = with_chunks(bytes(imagecodecs.png_encode(np.array([[stored]], np.uint8))), **chunks)
    np.testing.assert_allclose(iq.read_image(data).ravel(), expected, atol=1)


@pytest.mark.parametrize(
    "chunks",
    [
        {"gAMA": fixed_point(0.45455), "cHRM": SRGB_POINTS},
        {"gAMA": fixed_point(0.45)},
        {"sRGB": b"\0", "gAMA": fixed_point(1)},
        {"gAMA": fixed_point(0), "cHRM": bytes(32)},
        {"zTXt": b"XML:com.adobe.xmp\0\0" + zlib.compress(b" " * 3_000_000)},
    ],
)
def test_png_chunks_that_change_nothing(photo, chunks):
    assert np.array_equal(iq.read_image(with_chunks(saved(photo, "PNG"), **chunks)), photo)


def test_compress_keeps_the_look_of_a_gamma(photo):
    data = with_chunks(saved(photo, "PNG"), gAMA=fixed_point(1))
    profile = iq.info(iq.compress(data).data).profile
    assert np.array_equal(
        iq.read_image(saved(photo, "PNG", icc_profile=profile)), iq.read_image(data)
    )


def test_animated_pngs_keep_their_depth_and_colour_space(rng):
    deep = rng.integers(0, 65536, (3, 6, 7, 3), np.uint16)
    assert np.array_equal(iq.read_frames(bytes(imagecodecs.apng_encode(deep))), deep)
    wide = np.full((2, 6, 7, 3), [187, 105, 62], np.uint8)
    data = with_chunks(bytes(imagecodecs.apng_encode(wide)), cICP=bytes([12, 13, 0, 1]))
    np.testing.assert_allclose(
        np.array(iq.read_frames(data))[:, 0, 0], [[200, 100, 50]] * 2, atol=1
    )


@pytest.mark.parametrize("levels", [[100], [100, 200]])
def test_an_animations_stand_in_is_no_frame(levels):
    frames = [Image.new("L", (4, 4), level) for level in levels]
    options = {"save_all": True, "default_image": True, "append_images": frames}
    data = saved(np.zeros((4, 4), np.uint8), "PNG", **options)
    assert [frame[0, 0] for frame in iq.read_frames(data)] == levels


@pytest.mark.parametrize(("rules", "expected"), [("R03", [67, 151, 47]), ("R98", [100, 150, 60])])
def test_a_cameras_adobe_rgb(rules, expected):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: rules}}
    data = saved(np.full((8, 8, 3), [100, 150, 60], np.uint8), "JPEG", exif=exif, quality=100)
    np.testing.assert_allclose(iq.read_image(data)[0, 0], expected, atol=2)


@pytest.mark.parametrize("dpi", [None, (300, 150)])
def test_a_jpeg_has_only_the_resolution_that_it_states(photo, dpi):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Camera"
    data = saved(photo, "JPEG", exif=exif, dpi=dpi or (0, 0))
    for image in data, Image.open(io.BytesIO(data)):
        assert iq.segment(image, 1).metadata.dpi == dpi


def test_a_photo_turned_in_pillow_is_not_turned_again(photo):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    opened = Image.open(io.BytesIO(saved(photo[:16, :24], "JPEG", exif=exif)))
    assert iq.segment(opened.transpose(Image.Transpose.ROTATE_270), 1).labels.shape == (24, 16)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-2],
        lambda data: data + b"a motion photo's video",
        lambda data: data[:-2] + bytes(40) + data[-2:],
        lambda data: data.replace(b"\xff\xdb", b"stray\xff\xdb", 1),
        lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2"),
        lambda data: data.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0"),
    ],
)
def test_harmless_oddities_of_a_jpeg_neither_refuse_it_nor_hide_a_cut(photo, spoil):
    data = saved(photo, "JPEG")
    assert spoil(data) != data and np.array_equal(iq.read_image(spoil(data)), iq.read_image(data))
    for end in b"", b"\xff\xd9":
        with pytest.raises(iq.ImgquantError, match="truncated"):
            iq.read_image(spoil(data)[: len(data) // 2] + end)


@pytest.mark.parametrize(("mode", "progressive"), [("CMYK", False), ("RGB", True)])
def test_a_jpeg_cut_late_and_then_closed_is_refused(photo, mode, progressive):
    Image.fromarray(photo).convert(mode).save(
        stream := io.BytesIO(), "JPEG", progressive=progressive
    )
    with pytest.raises(iq.ImgquantError, match="truncated"):
        iq.read_image(stream.getvalue()[:-60] + b"\xff\xd9")


def test_premultiplied_heic():
    pillow_heif = pytest.importorskip("pillow_heif")
    heic = pillow_heif.from_bytes("RGBa", (64, 64), bytes([100, 50, 25, 128]) * 64 * 64)
    heic.save(stream := io.BytesIO(), quality=-1, chroma=444)
    np.testing.assert_allclose(iq.read_image(stream.getvalue())[0, 0], [199, 100, 50, 128], atol=3)


def test_a_progressive_jpeg_that_is_cut_between_scans_is_refused(photo):
    Image.fromarray(photo).save(stream := io.BytesIO(), "jpeg", progressive=True)
    data = stream.getvalue()
    with pytest.raises(iq.ImgquantError, match="truncated"):
        iq.read_image(data[: data.rindex(b"\xff\xc4")])  # The last scan's table starts here.
