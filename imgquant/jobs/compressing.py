"""`compress`, `decompress` and `info` over many files."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from imgquant.codec.container import Container, read_ivq
from imgquant.codec.info import info as read_info
from imgquant.errors import UsageError, as_usage
from imgquant.fingerprint import fingerprint
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import open_frames
from imgquant.imagefile.write import SUFFIXES, encode_image
from imgquant.jobs.inputs import Sources, find_images, find_inputs
from imgquant.jobs.plan import Plan
from imgquant.jobs.reports import CompressReport, InfoReport, Outcome, Report, outcome_of
from imgquant.jobs.run import FileByFile, Run
from imgquant.jobs.targets import Target
from imgquant.options.compress import CompressOptions
from imgquant.options.outputs import CompressOutputs, InfoOutputs, Outputs

_IVQ = (".ivq",)
_CROPS = ".compare.png"


def compress(inputs: Sources, **options: Any) -> Run[CompressReport]:
    """Compress each frame of each file into an .ivq file. The arguments are as for `segment`."""
    outputs = CompressOutputs.taken_from(options)
    with as_usage():
        checked = CompressOptions().updated(options)
    plan = Plan.of(find_images(inputs), outputs, _IVQ)
    first = plan.targets[0].input.name if plan.targets else ""
    return FileByFile(plan, partial(_compress_file, checked, outputs.compare, first), "Compressing")


def decompress(inputs: Sources, **options: Any) -> Run[Report]:
    """Turn .ivq files back into images. The arguments are as for `segment`."""
    with as_usage():
        outputs = Outputs().updated(options)
    plan = Plan.of(find_inputs(inputs, _IVQ), outputs, SUFFIXES)
    return FileByFile(plan, _decompress_file, "Decompressing")


def info(inputs: Sources, **options: Any) -> Run[InfoReport]:
    """Check .ivq files and describe them. The arguments are as for `segment`."""
    with as_usage():
        outputs = InfoOutputs().updated(options)
    return _InfoRun(inputs, outputs)


def _compress_file(
    options: CompressOptions, compare: bool, first: str, target: Target
) -> Outcome[CompressReport]:
    """Only the `first` input of a run is told of a better option."""
    # Imported here, so that `info` does without Numba.
    from imgquant.codec.compress import compress_picture, would_gain_from_quality

    reports = []
    with open_frames(target.input.source) as frames:
        for frame, picture in enumerate(frames):
            path, note = (
                target.output("", ".ivq", frame, len(frames)),
                fingerprint(picture, options),
            )
            if skipped := target.is_done(path, note):
                data = read_ivq(path)
            else:
                target.check(path, note)
                data = compress_picture(picture, options, len(frames) > 1, note).data
                target.write(path, data, note)
            header = read_info(data)
            report = CompressReport(
                input=target.input.name, frame=frame + 1, output=target.shown(path),
                skipped=skipped, bytes=header.size, input_bytes=target.input.size, bpp=header.bpp,
                nominal_bpp=header.nominal_bpp, entropy_bpp=header.entropy_bpp, psnr=header.psnr,
                codewords=header.codewords,
                rivals=_compare(target, path, picture, data, options, note) if compare else None,
                rivals_by=("looks" if options.goes_by_looks else "psnr") if compare else None,
            )  # fmt: skip
            reports.append(report)
    size, before = sum(report.bytes for report in reports), target.input.size
    grown = f"the output is larger than the input ({size:,} > {before:,} bytes)"
    remarks = [grown] if size > before else []
    # These may be the only copy of what they hold, so they are not removed.
    if lost := target.of_lost_frames(r"\.ivq", len(reports)):
        remarks.append(
            f"{len(lost)} .ivq file(s), from {min(lost)} on, are of frames that it no longer has"
        )
    if target.input.name == first and would_gain_from_quality(picture, options):
        remarks.append("this is the lecture's codec; for a far smaller photo, add --quality 70")
    return outcome_of(target.input.name, reports, remarks)


def _compare(
    target: Target, path: Path, picture: Picture, data: bytes, options: CompressOptions, note: str
) -> dict[str, int | None]:
    """What each rival needs. Where looks are compared, crops of them all go beside `path`."""
    from imgquant.codec.rivals import at_equal_looks, rival_sizes, sizes_of

    if not options.goes_by_looks:
        return rival_sizes(picture, read_info(data).psnr)
    ours, rivals = at_equal_looks(picture, data)
    if not (target.stream or target.is_done(crops := path.with_suffix(_CROPS), note)):
        from imgquant.plot import canvas
        from imgquant.plot.rivals import draw_rivals, middle_square

        figure = draw_rivals(picture, ours, rivals, middle_square(picture))
        target.write(crops, canvas.encode(figure, ".png", note), note)
    return sizes_of(rivals)


def _decompress_file(target: Target) -> Outcome[Report]:
    from imgquant.codec.decompress import decode_picture

    data = read_ivq(target.input.source)
    metadata = Container.parse(data).metadata
    needs_tiff = bool(metadata.georeference or metadata.pixel_size)
    path, note = target.output(".decoded", ".tif" if needs_tiff else ".png"), fingerprint(data)
    if not (skipped := target.is_done(path, note)):
        target.check(path, note)
        target.write(path, encode_image(decode_picture(data), path.suffix, note), note)
    report = Report(input=target.input.name, output=target.shown(path), skipped=skipped)
    is_lost = needs_tiff and path.suffix.lower() == ".png"
    kept = "place on the map" if metadata.georeference else "pixel size"
    remarks = [f"only a TIFF keeps its {kept}"] if is_lost else []
    return outcome_of(target.input.name, [report], remarks)


def _describe(target: Target) -> Outcome[InfoReport]:
    return Outcome(
        target.input.name, [InfoReport(target.input.name, read_info(target.input.source))]
    )


class _InfoRun(FileByFile[InfoReport]):
    def __init__(self, inputs: Sources, options: InfoOutputs) -> None:
        self._drawing = options.codebook
        found, outputs = find_inputs(inputs, _IVQ), Outputs(force=options.force)
        super().__init__(
            Plan.of(found, outputs, also_written=[self._drawing]), _describe, "Reading"
        )
        if self._drawing:
            if len(self.inputs) > 1:
                raise UsageError("--codebook draws one file's codewords: give a single input")
            self._plan.guard.check(self._drawing)

    def _work(self) -> Iterator[Outcome[InfoReport]]:
        for outcome in super()._work():
            yield outcome
            if self._drawing and outcome.reports:
                from imgquant.plot import canvas, codebook

                figure = codebook(outcome.reports[0].info.codebook).figure
                self._plan.guard.write(self._drawing, canvas.encode(figure, self._drawing.suffix))
