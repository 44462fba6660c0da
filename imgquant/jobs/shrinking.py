"""`shrink` over many files."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from imgquant.errors import as_usage
from imgquant.fingerprint import fingerprint
from imgquant.imagefile.folders import IMAGE_SUFFIXES
from imgquant.imagefile.read import open_frames, open_input
from imgquant.jobs.inputs import Sources, find_inputs
from imgquant.jobs.names import folded
from imgquant.jobs.plan import Plan
from imgquant.jobs.reports import Outcome, ShrinkReport, outcome_of
from imgquant.jobs.run import FileByFile, Run
from imgquant.jobs.targets import Target
from imgquant.options.outputs import Outputs
from imgquant.options.shrink import ShrinkOptions
from imgquant.webimage.shrink import output_suffix, shrink_file

_TAG = ".min"


def shrink(inputs: Sources, **options: Any) -> Run[ShrinkReport]:
    """Shrink files to palette PNGs, or GIFs to GIFs. The arguments are as for `segment`."""
    outputs = Outputs.taken_from(options)
    with as_usage():
        checked = ShrinkOptions().updated(options)
    folder = outputs.output if isinstance(outputs.output, Path) else None
    # Images that imgquant wrote are shrunk like any others, since pages may link to them.
    found = find_inputs(inputs, IMAGE_SUFFIXES, [folder] if folder else [])
    if folder is None:
        paths = [item.path for item in found.inputs]
        results = {path.with_name(name + _TAG) for path in paths for name in (path.stem, path.name)}
        found.inputs = [item for item in found.inputs if item.path.with_suffix("") not in results]
    job = partial(_shrink_file, checked, folder is not None)
    return FileByFile(Plan.of(found, outputs, (".png", ".apng", ".gif")), job, "Shrinking")


def _shrink_file(options: ShrinkOptions, keeps_name: bool, target: Target) -> Outcome[ShrinkReport]:
    with open_input(target.input.source) as stream:
        data = stream.read()
    suffix, note = output_suffix(data), fingerprint(data, options)
    path = _own_name(target, suffix) if keeps_name else target.output(_TAG, suffix)
    if skipped := target.is_done(path, note):
        shrunk, colors = path.read_bytes(), None
    else:
        # What cannot be made smaller is copied as it is, and so has no fingerprint.
        is_copy = target.guard.resuming and os.path.isfile(path) and path.read_bytes() == data
        if not is_copy:
            target.check(path, note)
        result = shrink_file(
            data, options, note, ".gif" if path.suffix.lower() == ".gif" else ".png"
        )
        shrunk, colors = result.data, result.colors
        if not (skipped := is_copy and result.unchanged and not target.stream):
            target.write(path, shrunk, note)
    with open_frames(shrunk) as frames:
        bpp = len(shrunk) * 8 / (frames.most_pixels * len(frames))
    report = ShrinkReport(
        input=target.input.name, output=target.shown(path), skipped=skipped, bytes=len(shrunk),
        input_bytes=len(data), bpp=bpp, colors=colors, unchanged=shrunk == data,
    )  # fmt: skip
    kind = "JPEG" if data.startswith(b"\xff\xd8") else "input"
    grown = f"the {kind} was smaller ({len(data):,} bytes against {len(shrunk):,}); ship it instead"
    return outcome_of(target.input.name, [report], [grown] if len(shrunk) > len(data) else [])


def _own_name(target: Target, suffix: str) -> Path:
    """The input's very name, if that is of the right kind and is no other input's."""
    source = target.input.path
    is_right_kind = source.suffix.lower().replace(".apng", ".png") == suffix
    if (
        not target.suffix
        and is_right_kind
        and folded(source.name).startswith(folded(target.base.name))
    ):
        return target.base.parent / source.name
    return target.output("", suffix)
