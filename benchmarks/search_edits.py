"""Edited copies of photos, for the search benchmarks."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont


def cropped(image: Image.Image, rng: np.random.Generator, low: float, high: float) -> Image.Image:
    """A random part, each of whose sides is from `low` to `high` of the whole."""
    size = np.multiply(image.size, rng.uniform(low, high, 2))
    corner = rng.uniform(0, image.size - size)
    return image.crop(tuple(map(int, (*corner, *(corner + size)))))


def recompressed(image: Image.Image, quality: int) -> Image.Image:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=quality)
    return Image.open(stream)


def shrunk(image: Image.Image, factor: float) -> Image.Image:
    return image.resize((round(image.width * factor), round(image.height * factor)))


def edited(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Turned by any angle, cropped to 25-64% of the area, shrunk to 40-70%, JPEG quality 30-60."""
    image = cropped(image.rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC), rng, 0.5, 0.8)
    return recompressed(shrunk(image, rng.uniform(0.4, 0.7)), int(rng.integers(30, 61)))


def another_view(
    image: Image.Image, backdrop: Image.Image, rng: np.random.Generator
) -> Image.Image:
    """A part of `image` in perspective and in other light, before `backdrop`. For tuning."""
    part = cropped(image, rng, 0.45, 0.8)
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)]) + rng.uniform(-0.28, 0.28, (4, 2))
    size = tuple(np.multiply(part.size, rng.uniform(0.45, 1.0, 2)).astype(int).tolist())
    part = part.convert("RGBA").transform(
        size, Image.Transform.QUAD, (corners * part.size).ravel().tolist(), Image.Resampling.BICUBIC
    )
    part = part.rotate(rng.normal(0, 25), Image.Resampling.BICUBIC, expand=True)
    view = backdrop.copy()
    room = np.subtract(view.size, part.size).clip(1)
    view.paste(part, tuple(rng.integers(room).tolist()), part)
    view = ImageEnhance.Brightness(view).enhance(rng.uniform(0.5, 1.5))
    view = view.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.5)))
    return recompressed(view, int(rng.integers(20, 70)))


STAMPS = ("corner", "caption", "faint", "wandering", "tiled", "two")


def stamped(image: Image.Image, kind: str, rng: np.random.Generator) -> Image.Image:
    """With a watermark or caption of one of the kinds in STAMPS."""
    width, height = image.size
    layer = Image.new("RGBA", image.size)
    draw = ImageDraw.Draw(layer)

    def write(text: str, x: float, y: float, size: float, alpha: int, anchor: str = "mm") -> None:
        font = ImageFont.load_default(round(size))
        draw.text((x, y), text, (255, 255, 255, alpha), font, anchor, stroke_width=1,
                  stroke_fill=(0, 0, 0, alpha))  # fmt: skip

    if kind in ("corner", "two"):
        write("(c) Northlight Pictures 2019", width - 10, height - 10, width / 22, 255, "rd")
    if kind == "caption":
        draw.rectangle((0, height - 70, width, height), (0, 0, 0, 255))
        write("Archive of the County Museum, Box 47", 12, height - 48, 24, 255, "lm")
        write("Not to be reproduced without permission", 12, height - 20, 20, 255, "lm")
    if kind in ("faint", "two"):
        write("PROOF COPY", width / 2, height / 2, width / 8, 130)
    if kind == "wandering":
        write("snapshots.example", *(rng.uniform(0.3, 0.7, 2) * image.size), width / 16, 230)
    if kind == "tiled":
        for y in range(30, height, 110):
            for x in range(y % 220, width + 100, 220):
                write("StockHouse", x, y, 30, 150)
    return recompressed(Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB"), 88)
