"""What a run may write and replace, and what it need not write again."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from imgquant._atomic import atomic_write, replaced_file
from imgquant.codec import container
from imgquant.errors import ImgquantError
from imgquant.imagefile import notes
from imgquant.jobs.inputs import place_of


def read_note(path: Path) -> str | None:
    """The fingerprint in a whole file that imgquant wrote, or ""; None for any other file."""
    return (container if path.suffix.lower() == ".ivq" else notes).read_note(path)


@dataclass(frozen=True)
class Guard:
    """Writes files, but never over an input, and over others only by `force`.

    Attributes:
        protected: Places that are never written, each with what it is, such as "an input".
        resuming: Whether an output that has the right fingerprint is kept.
        may_repeat: Whether such an output may be written again. A cluster repeats the jobs of a
            worker that dies.
    """

    protected: Mapping[Path, str] = field(default_factory=dict)
    force: bool = False
    resuming: bool = False
    may_repeat: bool = False

    def is_done(self, path: Path, fingerprint: str) -> bool:
        return self.resuming and read_note(path) == fingerprint

    def check(self, path: Path, fingerprint: str | None = None, replace: bool = False) -> None:
        """Raise unless an output with this `fingerprint` may be written to `path`."""
        place = place_of(path)
        if role := self.protected.get(place):
            raise ImgquantError(f"{path} is {role}, and is never overwritten")
        if not os.path.lexists(place):
            return
        for other, role in self.protected.items():  # A drive may take two spellings for one name.
            if os.path.lexists(other) and os.path.samestat(place.lstat(), other.lstat()):
                raise ImgquantError(f"{path} is {role}, and is never overwritten")
        replaced_file(path)
        if self.force or replace:
            return
        if (self.resuming or self.may_repeat) and fingerprint and read_note(path) == fingerprint:
            return
        if self.resuming and fingerprint:
            raise ImgquantError(
                f"{path} was not made from this input with these options; use --force to replace it"
            )
        raise ImgquantError(f"{path} already exists; use --force to replace it")

    def write(
        self,
        path: Path,
        data: bytes | Iterable[bytes],
        fingerprint: str | None = None,
        replace: bool = False,
    ) -> None:
        self.check(path, fingerprint, replace)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as stream:
            stream.writelines([data] if isinstance(data, bytes) else data)
