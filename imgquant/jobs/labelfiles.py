"""The files of a labelled image: itself, and companions such as its label image and masks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.fingerprint import fingerprint
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.write import default_suffix, encode_image, encode_stack
from imgquant.jobs.guard import read_note
from imgquant.jobs.targets import Target
from imgquant.labels.result import LabelledImage
from imgquant.options.outputs import LabelOutputs

if TYPE_CHECKING:
    from imgquant.jobs.labelling import Variant

_TIFF = (".tif", ".tiff")
_COMPANION = r"\.(labels|overlay|sheet|mask\d+)\.(png|tif|svg)"


class Page(NamedTuple):
    """A frame's result, with its `overlay` if that is wanted."""

    result: LabelledImage
    overlay: Array | None


@dataclass(frozen=True)
class FileSet:
    """The files of one result, which all carry its `fingerprint`.

    Attributes:
        encoders: What makes the bytes of each file. The main one is last.
        leftovers: Files of an earlier result in this place, which would pass for part of this one.
    """

    target: Target
    main: Path
    fingerprint: str
    encoders: dict[Path, Callable[[], bytes]]
    leftovers: list[Path]

    def check(self) -> None:
        for path in [self.main, *self.encoders]:
            self.target.check(path, self.fingerprint)
        for path in self.leftovers:
            if not self.target.guard.force:
                raise ImgquantError(f"{path} is left from another result; use --force to remove it")
            self.target.guard.check(path)

    def write(self) -> tuple[int, bool]:
        """Write those that are missing. Returns the main file's size, and whether none was."""
        due = [path for path in self.encoders if not self.target.is_done(path, self.fingerprint)]
        size = 0
        for path in due:
            self.target.write(path, data := self.encoders[path](), self.fingerprint)
            size = len(data)
        for path in self.leftovers:
            path.unlink(missing_ok=True)
        return size if self.main in due else self.main.stat().st_size, not due


@dataclass(frozen=True)
class LabelFiles:
    """Names and encodes the files for an input of so many `frames`.

    Attributes:
        origin: The fingerprint of the input and its mask.
    """

    target: Target
    options: LabelOutputs
    frames: int
    origin: str

    @property
    def _chosen_suffix(self) -> str | None:
        return self.target.suffix or (self.options.format and f".{self.options.format}")

    @property
    def is_stack(self) -> bool:
        """Whether all the frames go in one file."""
        return self.frames > 1 and (self._chosen_suffix or "").lower() in _TIFF

    def losses(self, picture: Picture) -> list[str]:
        """What the user should know of the outputs for `picture`."""
        suffix = self._chosen_suffix or default_suffix(picture)
        if picture.metadata.georeference and suffix.lower() not in _TIFF:
            return ["only a TIFF keeps its place on the map: add --format tif"]
        return []

    def finished(self, variants: Sequence["Variant"]) -> list[str]:
        """The main files, if every output can be seen to be done without labelling anything."""
        if self.options.masks or not self.target.guard.resuming:
            return []
        endings = [name for name in ("labels", "overlay", "sheet") if getattr(self.options, name)]
        kept = []
        for frame in range(1 if self.is_stack else self.frames):
            for variant in variants:
                is_done = partial(self.target.is_done, fingerprint=self._fingerprint(variant))
                suffixes = [self._chosen_suffix] if self._chosen_suffix else [".png", ".tif"]
                mains = (self._main(variant, frame, suffix) for suffix in suffixes)
                if not (main := next(filter(is_done, mains), None)):
                    return []
                companions = self._companions_of(main)
                present = {path.suffixes[-2][1:] for path in companions if self._suits(main, path)}
                if not (present.issuperset(endings) and all(map(is_done, companions))):
                    return []
                kept.append(self.target.shown(main))
        return kept

    def for_pages(self, variant: "Variant", frame: int, pages: Sequence[Page]) -> FileSet:
        """The files for the results of one frame, or of a whole stack."""
        note, first = self._fingerprint(variant), pages[0][0]
        suffix = self._chosen_suffix or (
            ".tif" if first.palette.dtype.kind == "f" and not first.look.bands else ".png"
        )
        main = self._main(variant, frame, suffix)
        # Labels and masks are PNG files, unless they would lose what the main TIFF keeps.
        extras = self.is_stack or first.metadata.georeference or first.metadata.pixel_size
        kind = ".tif" if suffix.lower() in _TIFF and (extras or self.options.format) else ".png"

        def encode(draw: Callable[..., Picture]) -> bytes:
            if self.is_stack:
                return encode_stack((draw(*page) for page in pages), len(pages), note)
            return encode_image(draw(*pages[0]), kind, note)

        encoders: dict[Path, Callable[[], bytes]] = {
            main.with_suffix(f".{ending}{kind}"): partial(encode, draw)
            for ending, draw in self._drawings(pages).items()
        }
        if self.options.sheet:
            if self.is_stack:
                raise ImgquantError("a sheet is of one frame, so it cannot go with a TIFF stack")
            encoders[main.with_suffix(".sheet.svg")] = partial(first.encode_sheet, note)
        encoders[main] = (
            partial(encode, lambda result, _: result.picture)
            if self.is_stack
            else partial(first.encode, suffix, note)
        )
        earlier = self._companions_of(main) + (self._later_frames(variant) if frame == 0 else [])
        stale = [p for p in earlier if p not in encoders and read_note(p) not in (None, note)]
        return FileSet(self.target, main, note, encoders, stale)

    def _suits(self, main: Path, companion: Path) -> bool:
        """Whether `companion` is of a type that `for_pages` may give it."""
        if main.suffix.lower() not in _TIFF:
            return companion.suffix != ".tif"
        return companion.suffix != ".png" or not (self.is_stack or self.options.format)

    def _drawings(self, pages: Sequence[Page]) -> dict[str, Callable[..., Picture]]:
        """How each companion's picture is made from a page, by the ending of its name."""
        drawings: dict[str, Callable[..., Picture]] = {}
        if self.options.labels:
            drawings["labels"] = lambda result, _: result.label_picture
        if self.options.overlay:
            drawings["overlay"] = lambda result, drawn: Picture(drawn, None, result.metadata)
        if self.options.masks:
            labels = {row["label"] for result, _ in pages for row in result.table()}
            digits = len(str(max(labels, default=0)))
            drawings |= {f"mask{n:0{digits}}": partial(_mask, n) for n in sorted(labels)}
        return drawings

    def _fingerprint(self, variant: "Variant") -> str:
        return fingerprint(self.origin, variant.recipe)

    def _main(self, variant: "Variant", frame: int, suffix: str) -> Path:
        return self.target.output(variant.tag, suffix, frame, 1 if self.is_stack else self.frames)

    def _companions_of(self, main: Path) -> list[Path]:
        names = self.target.existing.get(main.stem, ())
        pattern = re.escape(main.stem) + _COMPANION
        return [main.parent / name for name in names if re.fullmatch(pattern, name)]

    def _later_frames(self, variant: "Variant") -> list[Path]:
        """The files of frames that the input no longer has."""
        if not self.target.guard.force:
            return []
        tag = "" if self.target.suffix else variant.tag
        return self.target.of_lost_frames(rf"{re.escape(tag)}(\.\w+|{_COMPANION})", self.frames)


def _mask(label: int, result: LabelledImage, _: object) -> Picture:
    return Picture(result.mask(label) * np.uint8(255), None, result.metadata)
