"""The demo: two sample photos, segmented and compressed as in the lecture."""

from collections.abc import Iterator
from pathlib import Path

from skimage import data

from imgquant import plot
from imgquant.codec.compress import compress
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.write import encode_image
from imgquant.jobs import compressing, segmenting
from imgquant.jobs.guard import Guard, read_note
from imgquant.jobs.reports import Report
from imgquant.segmentation.segment import segment

_KS = (2, 3, 10)
_CODEWORDS = (200, 4)
_FACE = (90, 170, 128)  # Top, left and side.


def demo(folder: Path, force: bool) -> Iterator[Report]:
    """Write the results, then two figures. Only `force` replaces files that are not ours."""

    def claim(name: str) -> Path:
        path = folder / name
        Guard(force=force).check(path, replace=read_note(path) is not None)
        return path

    def write(name: str, content: bytes) -> Path:
        Guard(force=True).write(path := claim(name), content)
        return path

    photo, portrait = data.coffee(), data.camera()
    source = write("coffee.png", encode_image(Picture(photo)))
    for k in _KS:
        yield from segmenting.segment(
            source, k, output=claim(f"coffee.k{k}.png"), force=True
        ).finish()
    source = write("camera.png", encode_image(Picture(portrait)))
    for count in _CODEWORDS:
        output = claim(f"camera.{count}.ivq")
        yield from compressing.compress(source, codewords=count, output=output, force=True).finish()

    figures = {
        "segmentation.png": plot.segmentations(photo, [segment(photo, k) for k in _KS]),
        "compression.png": plot.compressions(
            portrait, [compress(portrait, count) for count in _CODEWORDS], _FACE
        ),
    }
    for name, figure in figures.items():
        yield Report(input="", output=str(write(name, plot.to_png(figure))))
