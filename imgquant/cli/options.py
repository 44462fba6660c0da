"""Options that commands share, and help in groups."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from imgquant.errors import ImgquantError

Function = TypeVar("Function", bound=Callable[..., Any])

# Whether it exists or can be read is found out for each file, so that the others go on.
PATH = click.Path(path_type=Path, readable=False)


class Command(click.Command):
    """A command whose help lists its options under their groups."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "group", "Help"), []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


class _Option(click.Option):
    def __init__(self, *names: Any, group: str, **details: Any) -> None:
        super().__init__(*names, **details)
        self.group = group


def option(group: str, *names: str, **details: Any) -> Callable[[Function], Function]:
    return click.option(*names, cls=_Option, group=group, **details)


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  imgquant {line}" for line in lines)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


inputs = click.argument("inputs", nargs=-1, required=True, type=PATH)
as_json = option("Output", "--json", "as_json", is_flag=True, help="Print one JSON object a line.")
scheduler = option(
    "Cluster",
    "--scheduler",
    metavar="ADDRESS",
    help="Run on a Dask cluster whose workers see the same files.",
)
outputs = stacked(
    option("Output", "-o", "--output", type=PATH,
           help="A folder, or a file for a single result.  [default: beside each input]"),
    option("Output", "-f", "--force", is_flag=True, help="Replace outputs; never an input."),
    option("Output", "--skip-existing", is_flag=True,
           help="Resume: keep the outputs that an earlier run finished."),
    as_json,
)  # fmt: skip


def figure_path(
    _context: click.Context, _option: click.Parameter, path: Path | None
) -> Path | None:
    if path and path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise click.BadParameter("a figure's name ends in .png, .pdf or .svg")
    return path


@contextmanager
def usage_errors() -> Iterator[None]:
    """The library checks values; what it refuses in this block is wrong usage, not a bad input."""
    try:
        yield
    except ImgquantError as error:
        raise click.UsageError(str(error)) from error


selection = stacked(
    option("Leaving pixels out", "--mask", type=PATH, metavar="FILE",
           help="Count only the pixels that are not black in this image."),
    option("Leaving pixels out", "--ignore", multiple=True, metavar="COLOUR",
           help="Leave this colour out, as in '#ffffff' or white. Repeatable."),
    option("Leaving pixels out", "--tolerance", type=float, metavar="LEVELS",
           help="How far each channel may be from --ignore, 0 to 255.  [default: 0]"),
)  # fmt: skip
label_outputs = stacked(
    option("Output", "--labels", is_flag=True, help="Also write an integer label image."),
    option("Output", "--masks", is_flag=True, help="Also write a mask for each label."),
    option("Output", "--csv", "table", type=PATH, metavar="FILE",
           help="Write the areas of all the inputs as a table."),
    option("Output", "--figure", type=PATH, metavar="FILE", callback=figure_path,
           help="Draw the originals beside their results: .png, .pdf or .svg."),
)  # fmt: skip
