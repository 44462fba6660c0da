"""From declared options to flags, and help in groups."""

import sys
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from imgquant.errors import ImgquantError, UsageError
from imgquant.options.base import Declaration, Options
from imgquant.options.outputs import Outputs

_LAST_GROUPS = (
    "Leaving pixels out",
    "Bands",
    "Finishing",
    "Measuring",
    "Output",
    "More outputs",
    "Cluster",
    "Help",
)


class _Command(click.Command):
    """A command whose help lists its options under their groups."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                flags = record[0].partition(" / ")[0]
                groups.setdefault(getattr(parameter, "group", "Help"), []).append(
                    (flags, record[1])
                )
        first = [title for title in groups if title not in _LAST_GROUPS]
        for title in first + [title for title in _LAST_GROUPS if title in groups]:
            with formatter.section(title):
                formatter.write_dl(groups[title])


class Flag(click.Option):
    """An option under a heading."""

    def __init__(self, group: str, names: str, help_text: str, **details: Any) -> None:
        super().__init__(names.split(), help=help_text, **details)
        self.group = group


def source(text: str) -> Any:
    return sys.stdin.buffer if text == "-" else text


def inputs(name: str = "inputs") -> click.Argument:
    return click.Argument(
        [name], nargs=-1, required=True, callback=lambda _, __, texts: [*map(source, texts)]
    )


def command(
    *parts: click.Parameter | type[Options], examples: tuple[str, ...] = ()
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of a function, which gets as keywords only the options that were given."""
    parameters = [
        parameter
        for part in parts
        for parameter in ([part] if isinstance(part, click.Parameter) else _flags(part))
    ]
    lines = "\n".join(f"  imgquant {line}" for line in examples)

    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def call(**values: Any) -> None:
            given = {name: value for name, value in values.items() if value not in (None, ())}
            if given.get("output") == "-" and any(_is_outputs(part) for part in parts):
                if sys.stdout.isatty():
                    raise click.UsageError("-o - writes an image: send it to a file or a program")
                given["output"] = sys.stdout.buffer
            try:
                function(**given)
            except UsageError as error:
                raise click.UsageError(str(error)) from error

        epilog = f"\b\nExamples:\n{lines}" if examples else None
        return _Command(function.__name__, None, call, parameters, function.__doc__, epilog)

    return decorate


def _is_outputs(part: object) -> bool:
    return isinstance(part, type) and issubclass(part, Outputs)


def _flags(options: type[Options]) -> list[Flag]:
    return [_flag(field.name, field.metadata["declaration"]) for field in fields(options)]


def _flag(name: str, declared: Declaration) -> Flag:
    word = name.replace("_", "-")
    if declared.metavar is None:  # --no-… undoes an option that a saved palette holds.
        names = declared.flag or f"--{word}/--no-{word}"
        return Flag(declared.group, f"{names} {name}", declared.help, is_flag=True, default=None)

    def parse(text: str) -> Any:
        try:
            return declared.parse(text)
        except ImgquantError:
            raise
        except ValueError:
            raise ValueError(
                f"{text!r} is not a {'whole ' * (declared.parse is int)}number"
            ) from None

    details = {"metavar": declared.metavar, "type": parse, "multiple": declared.repeats}
    return Flag(declared.group, f"{declared.flag or f'--{word}'} {name}", declared.help, **details)


QUIET = Flag("Output", "-q --quiet", "Print only failures.", is_flag=True)
PRINTING = Flag("Output", "--json as_json", "Print one JSON object a line.", is_flag=True), QUIET
