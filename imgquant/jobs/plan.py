"""Checking a run before any work: its inputs, and where everything goes."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from imgquant.errors import UsageError
from imgquant.imagefile.folders import IMAGE_SUFFIXES
from imgquant.jobs.guard import Guard
from imgquant.jobs.inputs import Found, place_of
from imgquant.jobs.names import distinct_bases
from imgquant.jobs.targets import Target, make_targets
from imgquant.options.outputs import Outputs

# Whoever gives -o a name that ends so means a file, and not a folder.
FILE_SUFFIXES = {
    *IMAGE_SUFFIXES, ".ivq", ".svg", ".pdf", ".eps", ".jxl", ".jp2", ".ico", ".psd", ".tga", ".exr",
    ".csv", ".tsv", ".xls", ".xlsx", ".ods", ".parquet", ".json", ".txt", ".gpl", ".css", ".html",
    ".npy", ".zip",
}  # fmt: skip


@dataclass(frozen=True)
class Plan:
    """A run that is ready to start.

    Attributes:
        guard: For the outputs that belong to the whole run, such as its table.
        failures: Why each argument that gave no input did not.
        has_one_output: Whether the user named a file or a stream for the result.
    """

    targets: list[Target]
    guard: Guard
    failures: dict[str, str]
    remarks: list[str]
    scheduler: str | None
    has_one_output: bool

    @classmethod
    def of(
        cls,
        found: Found,
        options: Outputs,
        writes: Collection[str] = (),
        also_read: Sequence[Path | None] = (),
        also_written: Sequence[Path | None] = (),
    ) -> Self:
        """Raises UsageError for what cannot work, whatever the files hold.

        Args:
            writes: The extensions that a result may have.
            also_read: Files that are read besides the inputs, such as a mask.
            also_written: The outputs of the whole run.
        """
        inputs, output = found.inputs, options.output
        path = output if isinstance(output, Path) else None
        stream = None if isinstance(output, Path) else output
        file = path if path and _names_a_file(path, writes) else None
        if (file or stream) and len(inputs) > 1:
            raise UsageError(f"-o names one file, but there are {len(inputs)} inputs")
        if options.scheduler and (stream or any(item.data for item in inputs)):
            raise UsageError("a cluster works on files, not on pipes or streams")
        overall = [other for other in also_written if other]
        _check_places(overall, path)

        read = [item.path for item in inputs if item.data is None] + [p for p in also_read if p]
        places = (place for p in read for place in (place_of(p), Path(os.path.realpath(p))))
        guard = Guard(dict.fromkeys(places, "an input"), options.force, options.skip_existing)
        reserved = dict.fromkeys(map(place_of, overall), "another output of this run")
        bases = [file.with_suffix("")] * len(inputs) if file else distinct_bases(inputs, path)
        targets = make_targets(
            inputs, bases, replace(guard, protected={**reserved, **guard.protected})
        )
        if file or stream:
            suffix = file.suffix if file else None
            targets = [replace(target, suffix=suffix, stream=stream) for target in targets]
        return cls(
            targets, guard, found.failures, found.remarks, options.scheduler, bool(file or stream)
        )


def _names_a_file(output: Path, writes: Collection[str]) -> bool:
    if os.path.isdir(output):
        return False
    if (suffix := output.suffix.lower()) in writes:
        return True
    if suffix in FILE_SUFFIXES or os.path.lexists(output):
        kinds = " or ".join(writes)
        raise UsageError(f"-o takes a folder or a {kinds} file, and {output} is neither")
    return False


def _check_places(files: list[Path], output: Path | None) -> None:
    paths = [*files, output] if output else files
    places = [Path(os.path.realpath(path)) for path in paths]
    if len(set(places)) < len(places):
        raise UsageError("two outputs are given the same name")
    for file, place in zip(files, places, strict=False):
        if os.path.isdir(place) or any(place in other.parents for other in places):
            raise UsageError(f"{file} is a folder: give the name of a file")
    for path, place in zip(paths, places, strict=True):
        nearest = next(folder for folder in place.parents if os.path.exists(folder))
        if not nearest.is_dir():
            raise UsageError(f"cannot write {path}: {nearest.name} is a file, not a folder")
        if not os.access(place if os.path.isdir(place) else nearest, os.W_OK):
            raise UsageError(f"cannot write {path}: permission denied")
