"""The options of `learn` and `classify`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral

from imgquant.errors import ImgquantError
from imgquant.options.base import Options, option, switch
from imgquant.options.labelling import Finishing, Selection, seed_option

MAX_CLASSES = 32
MAX_NUMBER = 65_535
MAX_NAME_LENGTH = 100


def _names(name: str, given: object) -> tuple[str, ...]:
    """From "a,b", a list or a mapping. An entry is a name, or a class and its name: "2=rust"."""
    if isinstance(given, Mapping):
        given = [f"{key}={value}" for key, value in given.items()]
    entries = given.split(",") if isinstance(given, str) else given
    if not isinstance(entries, Iterable):
        raise ImgquantError(f"{name} must be a list of names, not {given!r}")
    return tuple(checked_name(entry) for entry in entries)


def checked_name(name: object) -> str:
    text = name.strip() if isinstance(name, str) else ""
    if not 0 < len(text) <= MAX_NAME_LENGTH or not text.isprintable():
        raise ImgquantError(
            f"a class's name must be a line of 1 to {MAX_NAME_LENGTH} characters, not {name!r}"
        )
    return text


def _class(name: str, given: object) -> str:
    if isinstance(given, bool) or not isinstance(given, str | Integral):
        raise ImgquantError(f"{name} must be a class's name, number or colour, not {given!r}")
    return str(given).strip()


@dataclass(frozen=True, kw_only=True)
class LearnOptions(Options):
    names: tuple[str, ...] = option(
        (), _names, "Classes",
        "The classes' names in order, as in leaf,rust; or by number or colour, as in "
        "2=rust or red=rust.", "NAMES",
    )  # fmt: skip
    background: str | None = option(
        None, _class, "Classes",
        "The class to leave out of the shares: its name, number or colour.", "CLASS",
    )  # fmt: skip
    bands: tuple[int, ...] = option(
        (), **vars(Selection.__dataclass_fields__["bands"].metadata["declaration"])
    )
    seed: int = seed_option("Classes")


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(Finishing, Selection):
    fixed_light: bool = option(
        False, switch, "Classes",
        "Take values as they are, without matching the light to that of the examples.",
    )  # fmt: skip
