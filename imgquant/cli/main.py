"""The `imgquant` program."""

import atexit
import gc
import logging
import os
import signal
import sys
import warnings
from typing import Any

import click

from imgquant import __version__
from imgquant.batch import as_failure
from imgquant.cli import compress, decompress, demo, index, info, regions, search, segment
from imgquant.cli.console import complain, remark
from imgquant.errors import ImgquantError


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly.
        except (ImgquantError, OSError, MemoryError) as error:
            complain(str(as_failure(error)))
            ctx.exit(1)


class _CompileNotice(logging.Handler):
    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "imgquant.compile" and not self.said:
            self.said = True
            remark("Compiling for this machine. That takes a few seconds, on the first run only.")


@click.group(
    cls=_Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Start with 'imgquant demo'. 'imgquant COMMAND --help' has options and examples.",
)
@click.version_option(__version__)
def main() -> None:
    """Segment and compress images with K-Means."""
    # Decoders log and warn of what they got past. What stops them is reported as an error.
    logging.basicConfig(handlers=[_CompileNotice()])
    logging.getLogger("imgquant.compile").setLevel(logging.INFO)
    warnings.filterwarnings("ignore", module="PIL|tifffile|imagecodecs|netpbmfile|imgquant.plot")
    # Its threads would spin on the cores that ours are working on.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage; collecting as they do costs a tenth of a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Like Ctrl-C, a polite kill removes a half-written file.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")


for _command in (
    demo.demo,
    segment.segment,
    regions.regions,
    compress.compress,
    decompress.decompress,
    info.info,
    index.index,
    search.search,
):
    main.add_command(_command)
