"""imgquant demo"""

from pathlib import Path

import click

from imgquant.cli import options
from imgquant.cli.compress import show_rates
from imgquant.cli.console import show
from imgquant.cli.options import PATH, option


@click.command(cls=options.Command)
@option(
    "Output",
    "-o",
    "--output",
    type=PATH,
    default="imgquant-demo",
    show_default=True,
    help="The folder to write to.",
)
@option("Output", "-f", "--force", is_flag=True, help="Replace files that are not the demo's own.")
def demo(output: Path, force: bool) -> None:
    """Segment and compress two sample photos, and draw the lecture's figures."""
    from skimage import data

    import imgquant as iq
    from imgquant.cli.outputs import Guard
    from imgquant.cli.overview import show_clusters
    from imgquant.codec.container import MAGIC
    from imgquant.codec.decompress import read_ivq
    from imgquant.imagefile.notes import read_note
    from imgquant.imagefile.picture import Picture
    from imgquant.imagefile.write import encode_image

    def write(name: str, content: bytes) -> Path:
        path = output / name
        is_ours = path.is_file() and (
            read_note(path) is not None or read_ivq(path).startswith(MAGIC)
        )
        Guard(frozenset(), force).write(path, content, replace=is_ours)
        return path

    photo, portrait = data.coffee(), data.camera()
    source = write("coffee.png", encode_image(Picture(photo)))
    segmentations = [iq.segment(photo, k) for k in (2, 3, 10)]
    for result in segmentations:
        content = result.encode()
        path = write(f"coffee.k{result.k}.png", content)
        rates = {"bpp": len(content) * 8 / result.labels.size, "nominal_bpp": result.nominal_bpp}
        facts = {"k": result.k, "psnr": result.psnr, "clusters": result.table()}
        show_clusters({"input": source, "output": path} | facts | rates)

    source = write("camera.png", encode_image(Picture(portrait)))
    compressions = {codewords: iq.compress(portrait, codewords) for codewords in (200, 4)}
    for codewords, small in compressions.items():
        path = write(f"camera.{codewords}.ivq", small.data)
        facts = {"bytes": len(small.data), "codewords": codewords}
        show_rates({"input": source, "output": path} | facts | vars(small))

    figures = {
        "segmentation.png": iq.plot.segmentations(photo, segmentations),
        "compression.png": iq.plot.compressions(portrait, [*compressions.values()], (90, 170, 128)),
    }
    paths = [str(write(name, iq.plot.to_png(figure))) for name, figure in figures.items()]
    show("Figures: " + " and ".join(paths))
