"""Edited copies of photos, for the search benchmarks."""

import io

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter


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
