"""The `imgquant` program."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from imgquant import __version__
from imgquant._atomic import abandon_writes
from imgquant.cli.console import complain
from imgquant.errors import ImgquantError, as_failure

# Each command's module, which is imported only when the command is wanted.
_COMMANDS = {
    "demo": "demo", "gui": "gui", "segment": "labelling", "regions": "labelling",
    "learn": "classes", "classify": "classes", "shrink": "shrink", "compress": "compress",
    "decompress": "compress", "info": "compress", "index": "search", "search": "search",
}  # fmt: skip


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _COMMANDS.get(cmd_name)
        return getattr(import_module(f"imgquant.cli.{module}"), cmd_name) if module else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly.
        except (ImgquantError, OSError, MemoryError) as error:
            complain(str(as_failure(error)))
            ctx.exit(1)


@click.group(
    cls=_Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Start with 'imgquant demo'. 'imgquant COMMAND --help' has options and examples.",
)
@click.version_option(__version__)
def main() -> None:
    """Segment and compress images with K-Means."""
    # Decoders log and warn of what they got past. What stops them is reported as an error.
    logging.basicConfig(handlers=[logging.NullHandler()])
    warnings.filterwarnings("ignore", module="PIL|tifffile|imagecodecs|netpbmfile|imgquant.plot")
    # Its threads would spin on the cores that ours are working on.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.pop("MPLBACKEND", None)  # Figures only go to files, whatever a notebook has set.
    # Imports make many objects and no garbage; collecting as they do costs a tenth of a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, _abort)
        signal.signal(signal.SIGTERM, _abort)
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")


def _abort(*_: object) -> None:
    """End at once, leaving only whole files. Unwinding would wait for all the work under way."""
    for kind in (signal.SIGINT, signal.SIGTERM):
        signal.signal(kind, signal.SIG_IGN)
    abandon_writes()
    if workers := sys.modules.get("imgquant.jobs.workers"):
        with suppress(AttributeError):  # It may be only half imported.
            workers.end_workers()
    with suppress(OSError):
        os.write(2, b"\nAborted!\n")
    os._exit(1)
