"""Finding the files in a folder."""

import os
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

IMAGE_SUFFIXES = (
    ".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".gif", ".webp", ".avif", ".heic",
    ".heif", ".hif", ".tif", ".tiff", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm",
)  # fmt: skip

_RAW_SUFFIXES = {
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".iiq", ".mrw", ".nef", ".nrw", ".orf", ".pef",
    ".raf", ".rw2", ".rwl", ".sr2", ".srw", ".x3f",
}  # fmt: skip

# Bins, thumbnails and snapshots that systems keep among people's files, as they do hidden ones.
_SYSTEM_FOLDERS = {
    "$recycle.bin", "recycler", "system volume information", "__macosx", "lost+found", "@eadir",
    "#recycle", "#snapshot", "@recycle", "@recently-snapshot",
}  # fmt: skip


@dataclass
class Listing:
    """What a folder holds.

    Attributes:
        files: At any depth, relative to the folder; those of each folder before its subfolders'.
        unreadable: Why each folder that could not be read is so.
        passed_over: Why each thing that may have seemed to hold images was left alone.
        raw_files: How many are named as cameras name their raw files.
    """

    files: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    passed_over: dict[Path, str] = field(default_factory=dict)
    raw_files: int = 0


def list_folder(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> Listing:
    """Search `folder`, through links too. Each real folder is searched once."""
    listing, root = Listing(), Path(os.path.realpath(folder))
    seen: set[str] = set(map(str, root.parents))  # A link that leads up would take in all around.
    waiting = deque([Path()])
    while waiting:
        below = waiting.popleft()
        if (real := os.path.realpath(folder / below)) in seen:
            listing.passed_over[folder / below] = "a link back to a folder that is searched"
            continue
        seen.add(real)
        try:
            with os.scandir(folder / below) as entries:
                visible = [entry for entry in entries if not entry.name.startswith(".")]
        except OSError as error:
            listing.unreadable[folder / below] = str(error.strerror).lower()
            continue
        for entry in sorted(visible, key=lambda entry: entry.name):
            path = below / entry.name
            if os.path.isdir(entry):
                if entry.name.lower() not in _SYSTEM_FOLDERS:
                    # Links come last, so that a folder goes by its own name if it has one here.
                    (waiting.append if entry.is_symlink() else waiting.appendleft)(path)
            elif path.suffix.lower() not in suffixes:
                listing.raw_files += path.suffix.lower() in _RAW_SUFFIXES
            elif os.path.isfile(entry) or not os.path.exists(entry):  # A dead link is a failure.
                listing.files.append(path)
            else:
                listing.passed_over[folder / path] = "a pipe or a device, not a file"
    listing.files.sort(key=lambda path: path.parent.parts)
    return listing
