import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageDraw

from imgquant.errors import ImgquantError
from imgquant.palettes.swatches import (
    MAX_TEXT_BYTES,
    SWATCH_SUFFIXES,
    encode_swatches,
    read_swatches,
)

COLORS = ["#000000", "#ff004d", "#ffffff"]
NAMES = ["Ink", "Rose red", "Paper"]
NUMBERED = ["100101 Ink", "100205 Rose red", "100300 Paper"]
NO_NAMES = ["", "", ""]


def read(data, suffix=""):
    swatches = read_swatches(data.encode() if isinstance(data, str) else data, suffix)
    return [swatch.hex for swatch in swatches], [swatch.name for swatch in swatches]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("#000000,#ff004d,white", NO_NAMES),
        ("#000 #ff004d white", NO_NAMES),
        ("#000000;#FF004D;\n#fff", NO_NAMES),
        ("black | #ff004d | white", NO_NAMES),
        ('["#000000", "#ff004d", "#ffffff"]', NO_NAMES),
        ("[\n  '#000000',\n  '#ff004d',\n  '#ffffff'\n]", NO_NAMES),
        ("000000\r\nff004d\r\nffffff\r\n", NO_NAMES),
        ("000000, ff004d, white", NO_NAMES),
        ("0x000000\t0xFF004D\t0xffffffff", NO_NAMES),
        ("rgb(0, 0, 0), rgb(255 0 77), hsl(0 0% 100%)", NO_NAMES),
        ("#Greens\n; a\n// b\n/* c\n#123456 */\nblack\n#ff004d // d\n#fff # e", NO_NAMES),
        ("My paints\n0 0 0\n255 0 77\n255 255 255", NO_NAMES),
        ("hex\n000000\nff004d\nffffff", NO_NAMES),
        ("JASC-PAL\r\n0100\r\n3\r\n0 0 0\r\n255 0 77\r\n255 255 255\r\n", NO_NAMES),
        (";paint.net Palette File\nFF000000\n00123456\nFFFF004D\nFFFFFFFF\nFFFFFFFF", NO_NAMES),
        ("#000000 black\n#ff004d red\n#ffffff white", ["black", "red", "white"]),
        ("#000000,black\n#ff004d,red\n#ffffff,white", ["black", "red", "white"]),
        ("#000000 Ink, #ff004d Rose red, #ffffff Paper", NAMES),
        ("Ink: #000000\nRose red = #ff004d\nPaper (#fff)", NAMES),
        ("Ink,0,0,0\nRose red,255,0,77\nPaper,255,255,255", NAMES),
        ("Farbname;Farbe\nInk;#000000\nRose red;#ff004d\nPaper;#ffffff", NAMES),
        ("Name,R,G,B,Price\nInk,0,0,0,3\nRose red,255,0,77,4\nPaper,255,255,255,5", NAMES),
        ('name,rgb\nInk,"0,0,0"\nRose red,"255, 0, 77"\nPaper,"255,255,255"', NAMES),
        ("100101,Ink,#000000\n100205,Rose red,#ff004d\n100300,Paper,#ffffff", NUMBERED),
        (
            "#310,Black,#000000\n#3801,Red,#ff004d\n#1,Snow,#ffffff",
            ["310 Black", "3801 Red", "1 Snow"],
        ),
        ("#000000,100101,Ink\n#ff004d,100205,Rose red\n#ffffff,100300,Paper", NUMBERED),
        (
            "Stock of 2026\n\nCode;Colour name;Hex code;Price\n100101;Ink;000000;3,20\n;;;\n"
            "100205;Rose red;FF004D;4,10\n100300;Paper;FFFFFF;2,00\n",
            NUMBERED,
        ),
        (
            ":root { --ink: black; /* #123456 */ --rose: rgb(255 0 77); --gap: 4px }\n"
            "#fab .paper { font-family: tan; background: linear-gradient(#000,#FFF); fill:#0008 }",
            ["ink", "rose", "fab paper"],
        ),
        (
            "$ink: #000; // #123456\n$rose: #ff004d;\n$paper: oklch(1 0 0);",
            ["ink", "rose", "paper"],
        ),
    ],
)
def test_text_forms(text, names):
    assert read(text) == (COLORS, names)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("100205,Rose,#ff004d", (["#ff004d"], ["100205 Rose"])),
        ("sep=;\n;Ink;#000000\n#N/A;Rose;#ff004d", (COLORS[:2], ["Ink", "#N/A Rose"])),
        ("#000000,white", (["#000000", "#ffffff"], ["", ""])),
        ("#ff0000,red", (["#ff0000"], ["red"])),
        ("red,green,blue", (["#ff0000", "#008000", "#0000ff"], NO_NAMES)),
        ("red,green,blue\n1,2,3", (["#010203"], [""])),
        ('#ff004d,"Rose, dark"\n#000,x', (["#ff004d", "#000000"], ["Rose, dark", "x"])),
        ("a { color: oklch(62.8% 0.2577 29.23) }", (["#ff0000"], ["a"])),
        ("a { fill: lab(53.59 0 0) }", (["#808080"], ["a"])),
    ],
)  # fmt: skip
def test_short_files_that_could_be_taken_otherwise(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "#000000\n#ff00g4",
        "#000000\n#fffffg",
        "#000000\n#ff004",
        "#000000\n#ff004d80",
        "#000000\nwhte",
        "#000000\n#111111,#222222,whte",
        "#000000\n#111111,#22222",
        "100101,Ink,#000000\n100205,Rose",
        "100101,Ink,#000000\n100205,Rose,#ff04d",
        "// stock\n100205,Rose,ff004d",
        "// stock\n100205,ff004d\n100206,000000",
        "// stock\nRose,#ff004d,#aa0033",
        "0 0 0\n1 255 0 77",
        "0 0 0\n256 0 0",
        "name,hex\nInk,0\nRose,ff004d",
        "name,hex\nInk,\nRose,ff004d",
        "r,g,b\n1.0,0.0,0.5",
        "GIMP Palette\n0 0 300",
        ":root {\n--rose: #ff004; }",
        ":root {\n--rose: color(display-p3 1 0 0); }",
    ],
)
def test_a_doubtful_line_is_named(text):
    with pytest.raises(ImgquantError, match=r"^line 2, "):
        read(text)


@pytest.mark.parametrize(
    ("data", "suffix", "cause"),
    [
        ("JASC-PAL\n0100\n3\n0 0 0\n", ".pal", "count"),
        ("#ff004d Rosé".encode("cp1252"), ".txt", "UTF-8"),
        ("#ff004d".encode("utf-16"), ".txt", "UTF-8"),
        (encode_swatches(COLORS, NAMES, ".ase")[:-9], ".ase", "cut short"),
        (bytes(200), ".ase", "Aseprite"),
        (bytes(700), ".act", "768"),
        (b"\n" * (MAX_TEXT_BYTES + 1), ".txt", "too large"),
    ],
    ids=range(7),
)
def test_a_bad_file_names_its_cause(data, suffix, cause):
    with pytest.raises(ImgquantError, match=cause):
        read(data, suffix)


@pytest.mark.parametrize("suffix", SWATCH_SUFFIXES)
@pytest.mark.parametrize("count", [1, 3, 17, 300])
def test_what_is_written_is_read_back(suffix, count):
    values = np.random.default_rng(count).choice(1 << 24, count, replace=False)
    colors, names = [f"#{value:06x}" for value in values], [f"é-{i}" for i in range(count)]
    expected = [""] * count if suffix in (".hex", ".txt", ".png") else names
    assert read(encode_swatches(colors, names, suffix), suffix) == (colors, expected)


@pytest.mark.parametrize("suffix", SWATCH_SUFFIXES)
def test_no_name_changes_the_colours(suffix):
    names = ["x; } a { color: #123456 /*", "red", "same\n#654321, blue"]
    assert read(encode_swatches(COLORS, names, suffix), suffix)[0] == COLORS


def test_adobe_swatches_in_groups_and_other_models():
    def block(kind, name="", model=b"", *values):
        body = struct.pack(">H", len(name) + 1) + f"{name}\0".encode("utf-16-be")
        body += model + struct.pack(f">{len(values)}f", *values) + b"\0\2" * bool(model)
        return struct.pack(">HI", kind, len(body)) + body

    blocks = [
        block(0xC001, "Group"),
        block(1, "Ink", b"Gray", 0),
        block(1, "Rose", b"CMYK", 0, 1, 0.698, 0),
        block(1, "Red", b"LAB ", 0.5429, 80.81, 69.89),  # As CSS Color 4 gives sRGB's red.
        struct.pack(">HI", 0xC002, 0),
    ]
    data = b"ASEF\0\1\0\0\0\0\0\5" + b"".join(blocks)
    assert read(data) == (["#000000", "#ff004d", "#ff0000"], ["Ink", "Rose", "Red"])


def test_adobe_tables_lose_their_padding_and_transparent_entry():
    table = bytes([0, 0, 0, 255, 0, 77, 255, 255, 255]).ljust(768, b"\0")
    assert read(table, ".act")[0] == COLORS
    assert read(table + b"\0\3\xff\xff", ".act")[0] == COLORS
    assert read(table + b"\0\3\0\0", ".act")[0] == COLORS[1:]
    assert read(table[:6].ljust(768, b"\xff"), ".act")[0] == COLORS


def saved(image, kind="PNG", **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


SIX = ["#264653", "#2a9d8f", "#e9c46a", "#f4a261", "#e76f51", "#101010"]


def card(shape):
    image = Image.new("RGB", (330, 260), "white")
    draw = ImageDraw.Draw(image)
    for index, color in enumerate(SIX):
        x, y = 15 + index % 3 * 105, 15 + index // 3 * 125
        getattr(draw, shape)((x, y, x + 89, y + 89), fill=color)
        draw.text((x, y + 94), color, fill="black", font_size=14)
    return image


@pytest.mark.parametrize("shape", ["rectangle", "ellipse"])
def test_a_card_of_swatches_loses_its_ground_and_lettering(shape):
    assert read(saved(card(shape)))[0] == SIX


def test_a_card_saved_as_jpeg():
    found = [
        swatch.color
        for swatch in read_swatches(saved(card("rectangle"), "JPEG", quality=90), ".jpg")
    ]
    assert np.abs(np.subtract(found, [list(bytes.fromhex(c[1:])) for c in SIX])).max() <= 2


@pytest.mark.parametrize("widths", [[1] * 6, [8] * 6, [200, 90, 40, 9, 2, 1]])
@pytest.mark.parametrize("height", [1, 8])
def test_a_strip_keeps_every_colour(widths, height):
    row = np.array([list(bytes.fromhex(c[1:])) for c in SIX], np.uint8).repeat(widths, axis=0)
    assert read(saved(Image.fromarray(np.tile(row, (height, 1, 1)))))[0] == SIX


def test_an_indexed_picture_is_a_palette_and_a_photo_is_not(photo):
    indexed = Image.fromarray(photo).quantize(16).convert("RGB")
    expected = {"#{:02x}{:02x}{:02x}".format(*color) for _, color in indexed.getcolors()}
    assert set(read(saved(indexed))[0]) == expected
    with pytest.raises(ImgquantError, match="no flat swatches"):
        read(saved(Image.fromarray(photo)))
