"""How an option is declared."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from imgquant.errors import ImgquantError, as_usage


@dataclass(frozen=True)
class Declaration:
    """What is known of an option, besides its name and its default.

    Attributes:
        check: Given the name and a value, returns the value in its usual form, or raises.
        group, help, metavar: For `--help`. An option with no `metavar` is a switch.
        parse: Turns the command line's text into a value for `check`.
        flag: The names on the command line, with spaces between, if not just `--name`.
        repeats: Whether the flag may be given several times.
    """

    check: Callable[[str, Any], Any]
    group: str
    help: str
    metavar: str | None = None
    parse: Callable[[str], Any] = str
    flag: str | None = None
    repeats: bool = False


def option(default: Any, *facts: Any, **more_facts: Any) -> Any:
    """A field of an `Options` class. The `facts` are those of a `Declaration`."""
    return field(default=default, metadata={"declaration": Declaration(*facts, **more_facts)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked options. One whose default is None may also be given as None."""

    def __post_init__(self) -> None:
        values = vars(self)
        for item in self.__dataclass_fields__.values():
            if values[item.name] is not item.default:
                values[item.name] = item.metadata["declaration"].check(item.name, values[item.name])
        self.check_together()

    def check_together(self) -> None:
        """Refuse options that contradict each other."""

    def updated(self, changes: Mapping[str, Any]) -> Self:
        if unknown := changes.keys() - vars(self).keys():
            raise TypeError(f"unknown option {min(unknown)!r}; there are {', '.join(vars(self))}")
        return replace(self, **changes) if changes else self

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> Self:
        """From those of the `given` options that are its own, which are removed from `given`."""
        with as_usage():
            return cls(**{f.name: given.pop(f.name) for f in fields(cls) if f.name in given})

    def changes(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        declared = self.__dataclass_fields__
        return {
            name: value for name, value in vars(self).items() if value != declared[name].default
        }


def switch(name: str, value: object) -> bool:
    """Only true and false will do: the text "no" would count as true."""
    if not isinstance(value, Hashable) or value not in (True, False):
        raise ImgquantError(f"{name} must be True or False, not {value!r}")
    return bool(value)
