"""Draw the README's pictures, from photos that scikit-image ships. It needs rsvg-convert.

Run it from the project's root, after a change to what the pictures show.
"""

import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

import imgquant as iq
from imgquant.imagefile.display import to_display
from imgquant.labels.overlay import numbered

FOLDER = Path("docs/pictures")
SIDE, GAP, CAPTION = 200, 6, 24


def strip(name: str, panels: dict[str, np.ndarray]) -> None:
    """Square panels side by side, each over its caption."""
    sheet = Image.new("RGB", (len(panels) * (SIDE + GAP) - GAP, SIDE + CAPTION), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for place, (caption, pixels) in enumerate(panels.items()):
        image, left = Image.fromarray(to_display(pixels)), place * (SIDE + GAP)
        side = min(image.size)
        image = image.crop(((image.width - side) // 2, 0, (image.width + side) // 2, side))
        sheet.paste(image.resize((SIDE, SIDE), Image.Resampling.LANCZOS), (left, 0))
        pen.text((left + SIDE / 2, SIDE + CAPTION / 2), caption, "#222222", font, "mm")
    iq.shrink(sheet, quality=92).save(FOLDER / f"{name}.png")


def rendered(svg: bytes, width: int = 1200) -> np.ndarray:
    command = ["rsvg-convert", "--background-color=white", f"--width={width}"]
    return iq.read_image(subprocess.run(command, input=svg, capture_output=True, check=True).stdout)


def classes() -> None:
    photo, strokes = data.immunohistochemistry(), Image.new("L", (512, 512))
    lines = {
        1: [(30, 60, 120, 30), (60, 140, 190, 170), (70, 310, 100, 440), (290, 370, 330, 440)],
        2: [(170, 290, 340, 280), (200, 340, 210, 470), (430, 420, 500, 120)],
        3: [(8, 335, 20, 370, 8, 410), (335, 115, 368, 178)],
    }
    for number, own in lines.items():
        for line in own:
            ImageDraw.Draw(strokes).line(line, number, 7)
    marks = np.array(strokes)
    result = iq.classify(photo, iq.learn([photo], [marks], background=3))
    marked = np.where(marks[..., None] > 0, result.colors[marks.clip(1) - 1], photo)
    strip("classes", {"A few strokes": marked, f"{result.shares[0]:.0%} stained": result.shown})


def objects() -> None:
    coins = data.coins()[92:298, 180:]
    found = iq.segment(coins, 1, background="auto").objects(coins, min_size=500)
    strip("objects", {"Coins": coins, "A row for each": numbered(to_display(coins), found)})


def poster() -> None:
    result = iq.segment(data.coffee(), 10, space="lab", smooth=4, min_size=150)
    sheet = rendered(result.encode_sheet(), 1000)
    strip(
        "poster",
        {"SVG shapes": rendered(result.encode(".svg")), "Paint by number": sheet[150:450, 300:600]},
    )


def small_files() -> None:
    photo, stream = data.chelsea(), io.BytesIO()
    Image.fromarray(photo).save(stream, "PNG", optimize=True)
    shrunk, eye = iq.shrink(photo), np.s_[40:240, 100:300]
    before, after = f"PNG, {stream.tell() // 1000} kB", f"Shrunk, {len(shrunk.data) // 1000} kB"
    strip("shrink", {before: photo[eye], after: shrunk.image[eye]})


def regions() -> None:
    result = iq.regions(data.astronaut(), 14)
    strip("regions", {"Outlines": result.overlay(width=3), "Mean colours": result.image})


def palette() -> None:
    six = iq.segment(data.rocket(), 6, space="lab", accents=True)
    swatches = six.palette.repeat(SIDE // 6 + 1, axis=0)[:SIDE, None].repeat(SIDE, axis=1)
    strip("palette", {"A photo": data.rocket(), "Its six colours": swatches})


def search() -> None:
    photo = Image.fromarray(data.astronaut())
    query = photo.rotate(25, Image.Resampling.BICUBIC).crop((120, 60, 400, 340))
    with tempfile.TemporaryDirectory() as scratch:
        iq.index_folder("images", Path(scratch, "index"))
        (best,) = iq.open_index(Path(scratch, "index")).search(query, top=1)
    strip("search", {"A turned crop": np.array(query), "Its best match": iq.read_image(best.path)})


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for draw in (classes, objects, poster, small_files, regions, palette, search):
        draw()
