"""imgquant gui"""

import time
from pathlib import Path

import click

from imgquant.cli.console import printable
from imgquant.cli.options import Flag, command


@command(
    click.Argument(["path"], required=False, type=Path, metavar="[PHOTO|FOLDER]"),
    Flag("Output", "--no-browser", "Only print the page's address.", is_flag=True),
    examples=(
        "gui                                 # the sample photos",
        "gui leaves/                         # results go to leaves/imgquant-results/",
    ),
)
def gui(path: Path | None = None, no_browser: bool = False) -> None:
    """Segment, teach and compress by eye, in the browser.

    It shows a photo, a folder, or else the sample photos. The page is served to this computer
    alone, until Ctrl-C.
    """
    import webbrowser

    from imgquant.gui.folder import Folder, copy_samples
    from imgquant.gui.server import Server

    folder = Folder(path or copy_samples(Path(click.get_app_dir("imgquant"), "samples")))
    server = Server(folder)
    click.echo(server.address)
    click.echo(printable(f"Results go to {folder.results}. Press Ctrl-C to stop."), err=True)
    if not no_browser:
        webbrowser.open(server.address)
    while server.is_running:
        time.sleep(0.2)  # On Windows, no signal interrupts a wait for a thread.
