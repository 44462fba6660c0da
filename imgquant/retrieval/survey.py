"""What a folder holds now, set against what its index remembers."""

import os
import stat
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from imgquant.errors import ImgquantError
from imgquant.imagefile.folders import list_folder
from imgquant.imagefile.notes import read_note
from imgquant.retrieval.store import Stamp


@dataclass
class Survey:
    """A folder's photos. Every other path is relative to `folder`.

    Attributes:
        folder: Absolute, and free of links.
        prune: Take nothing to be merely out of reach.
        failures: Why each file or subfolder could not be read.
        out_of_reach: Files and subfolders that may well be there still, and so are not dropped.
        mounts: The subfolders that are other drives, or were when last seen.
    """

    folder: Path
    prune: bool
    stamps: dict[Path, Stamp] = field(default_factory=dict)
    failures: dict[Path, str] = field(default_factory=dict)
    out_of_reach: set[Path] = field(default_factory=set)
    mounts: set[Path] = field(default_factory=set)

    def is_out_of_reach(self, name: Path) -> bool:
        if self.prune or not self.out_of_reach:
            return False
        return not self.out_of_reach.isdisjoint((name, *name.parents))

    def expect_mounts(self, mounts: Collection[Path]) -> None:
        """Take those of the earlier `mounts` that show no photos now to be unmounted."""
        occupied = self.subfolders()
        for mount in mounts:
            if mount not in occupied and not os.path.ismount(self.folder / mount):
                self.mounts.add(mount)
                self.lose(mount, "not mounted; its photos stay in the index unless you prune it")

    def give_up(self, name: Path, cause: str) -> None:
        """Note that a photo could not be read, which may be because its drive has just gone."""
        del self.stamps[name]
        self.failures[name] = cause
        if not os.access(self.folder / name, os.R_OK):
            self.out_of_reach.add(name)

    def lose(self, name: Path, cause: str) -> None:
        self.failures[name] = cause
        self.out_of_reach.add(name)

    def subfolders(self) -> set[Path]:
        parents = {name.parent for name in self.stamps}
        return parents.union(*(parent.parents for parent in parents)) - {Path()}


def survey_folder(folder: Path, prune: bool) -> Survey:
    survey = Survey(Path(os.path.realpath(folder)), prune)
    listing = list_folder(survey.folder)
    names, unreadable = listing.files, listing.unreadable
    if survey.folder in unreadable:
        raise ImgquantError(f"{folder}: {unreadable[survey.folder]}")
    for path, cause in unreadable.items():
        survey.lose(path.relative_to(survey.folder), cause)
    for name in names:
        try:
            status = (survey.folder / name).stat()
        except OSError as error:
            survey.lose(name, str(error.strerror).lower())
            continue
        if stat.S_ISREG(status.st_mode):
            survey.stamps[name] = Stamp(status.st_size, status.st_mtime_ns % (1 << 63))
    # Segmentations, masks and figures that were saved beside the photos are not photos.
    originals = {n: stamp for n, stamp in survey.stamps.items() if read_note(folder / n) is None}
    survey.stamps = originals or survey.stamps
    survey.mounts = {path for path in survey.subfolders() if os.path.ismount(survey.folder / path)}
    return survey
