"""Small made-up photos that are full of keypoints, for the search tests."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter


def scene(seed, size=(400, 120), shapes=50):
    rng = np.random.default_rng(seed)
    image = Image.new("L", size, 128)
    for _ in range(shapes):
        corners = rng.uniform(0, size) + rng.uniform(-22, 22, (3, 2))
        ImageDraw.Draw(image).polygon(corners.ravel().tolist(), int(rng.integers(256)))
    return image.filter(ImageFilter.GaussianBlur(0.8))


def fill(folder, seeds):
    """Save a scene for each seed, as 7.png for the seed 7."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        scene(seed).save(folder / f"{seed}.png")
    return folder


def glimpse(seed):
    """A part of a scene, turned and shrunk."""
    part = scene(seed).crop((60, 0, 360, 120))
    return part.rotate(30, Image.Resampling.BICUBIC, expand=True, fillcolor=128).resize((256, 203))
