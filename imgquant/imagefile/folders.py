"""Finding the files in a folder."""

import os
from collections.abc import Collection
from pathlib import Path

IMAGE_SUFFIXES = (
    ".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".gif", ".webp", ".avif", ".heic",
    ".heif", ".hif", ".tif", ".tiff", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm",
)  # fmt: skip


def find_files(
    folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES
) -> tuple[list[Path], dict[Path, str]]:
    """The files at any depth, relative to `folder`; and why each unreadable folder is so."""
    found, unreadable = [], {}

    def report(error: OSError) -> None:
        unreadable[Path(error.filename)] = str(error.strerror).lower()

    for parent, folders, names in os.walk(folder, onerror=report):
        # Hidden files are caches and the like, such as the "._photo.jpg" that macOS leaves.
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        below = Path(parent).relative_to(folder)
        visible = (below / name for name in sorted(names) if not name.startswith("."))
        found += [path for path in visible if path.suffix.lower() in suffixes]
    return found, unreadable
