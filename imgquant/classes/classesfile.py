"""Classes as a JSON file."""

import json
from typing import Any, TypeAlias

import numpy as np

from imgquant._types import Array
from imgquant.classes.channels import MAX_CHANNELS, Mixing
from imgquant.classes.experts import Expert
from imgquant.classes.features import feature_levels
from imgquant.classes.light import MAX_VALUE, QUANTILES, Light
from imgquant.classes.model import DEPTHS, Classes, Kind
from imgquant.classes.report import Report
from imgquant.color import parse_color, to_hex
from imgquant.documents import read_document
from imgquant.errors import ImgquantError, naming, one_of, real_number, whole_number
from imgquant.imagefile.picture import MAX_BANDS
from imgquant.imagefile.read import Source, open_input
from imgquant.options.classes import MAX_CLASSES, MAX_NUMBER, LearnOptions, checked_name

ClassesLike: TypeAlias = Classes | Source

FORMAT_VERSION = 1
_FORMAT = "imgquant classes"
_MAX_BYTES = 1 << 25
_MAX_EXPERTS, _MAX_CODEWORDS = 8, 4096  # Far above what is written, but they bound the time.


def as_classes(classes: ClassesLike) -> Classes:
    return classes if isinstance(classes, Classes) else read_classes(classes)


def read_classes(path: Source) -> Classes:
    """Read classes that were saved, from a path, the file's bytes or a stream."""
    with naming(path):
        with open_input(path) as stream:
            data = stream.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES or b"{" not in data[:64]:
            raise ImgquantError("not a classes file: `imgquant learn` makes one")
        return read_document(data, "classes", FORMAT_VERSION, _from_document)


def encode_classes(classes: Classes) -> bytes:
    """JSON with a line for each class, which people may edit, and for each part of the rule."""
    report = classes.report
    columns = classes.numbers, classes.names, classes.colors, report.marked, report.confusion
    entries = [
        {"number": number, "name": name, "color": color, "marked": marked, "held_back": taken}
        for number, name, color, marked, taken in zip(*columns, strict=True)
    ]
    fields = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "classes": entries,
        "background": classes.background,
        "image": classes.kind._asdict() | {"chosen_bands": classes.bands},
        "detail": classes.detail,
        "light": vars(classes.light),
        "mixing": vars(classes.mixing),
        "experts": [
            {name: getattr(expert, name) for name in Expert.__dataclass_fields__}
            for expert in classes.experts
        ],
    }
    lines = [f' "{key}": {_text(value)}' for key, value in fields.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def _text(value: object) -> str:
    if isinstance(value, list):
        return "[\n  " + ",\n  ".join(map(_text, value)) + "\n ]"
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(array: Array) -> Any:
    """Lists, in which a float32 has only the digits that it needs."""
    return (array.astype(str).astype(float) if array.dtype == np.float32 else array).tolist()


def _from_document(document: dict[str, Any]) -> Classes:
    entries, image = document["classes"], document["image"]
    count = whole_number("the number of classes", len(entries), 2, MAX_CLASSES)
    numbers = tuple(whole_number("a class's number", e["number"], 1, MAX_NUMBER) for e in entries)
    names = tuple(checked_name(entry["name"]) for entry in entries)
    colors = tuple(to_hex(parse_color(entry["color"])) for entry in entries)
    if list(numbers) != sorted(set(numbers)) or len(set(names)) < count:
        raise ImgquantError("the classes' numbers must ascend, and their names must differ")
    if (background := document["background"]) is not None and background not in numbers:
        raise ImgquantError(f"the background, {background!r}, is not the number of a class")
    marked = _array([entry["marked"] for entry in entries], np.int64, count)
    confusion = _array([entry["held_back"] for entry in entries], np.int64, count, count)
    bands = whole_number("bands", image["bands"], 1, MAX_BANDS)
    kind = Kind(bands, one_of("depth", image["depth"], list(dict.fromkeys(DEPTHS.values()))))
    channels = min(bands, MAX_CHANNELS)
    mixing = Mixing(
        _array(document["mixing"]["origin"], float, bands),
        _array(document["mixing"]["matrix"], float, channels, bands),
    )
    if not mixing.matrix.any():
        raise ValueError("its mixing is all zero")
    whole_number("the number of experts", len(document["experts"]), 1, _MAX_EXPERTS)
    experts = tuple(_expert(expert, count, channels) for expert in document["experts"])
    if len(experts[0].origin) != channels or experts[0].spacing != 1:
        raise ValueError("its first expert must see each pixel's channels")
    return Classes(
        numbers, names, colors, background and int(background), Report(names, marked, confusion),
        kind, LearnOptions(bands=image["chosen_bands"]).bands,
        _light(document["light"], count, bands), mixing, experts,
        real_number("detail", document["detail"], 0, 1000),
    )  # fmt: skip


def _light(fields: dict[str, Any], count: int, bands: int) -> Light:
    colors = whole_number("the number of colours", len(fields["owners"]), count, _MAX_CODEWORDS)
    owners = _array(fields["owners"], np.int64, colors)
    if (np.diff(owners) < 0).any() or set(owners.tolist()) != set(range(count)):
        raise ValueError("its colours do not fit its classes")
    return Light(
        _array(fields["colors"], float, colors, bands),
        owners,
        _array(fields["quantiles"], float, count, bands, QUANTILES),
        _array(fields["overall"], float, bands, QUANTILES),
    )


def _expert(fields: dict[str, Any], count: int, channels: int) -> Expert:
    seen = whole_number("features", len(fields["origin"]), 1, len(feature_levels(channels)))
    axes = whole_number("axes", len(fields["whitening"]), 1, seen)
    words = whole_number("codewords", len(fields["codewords"]), 1, _MAX_CODEWORDS)
    if (spacing := whole_number("spacing", fields["spacing"], 1)) not in (1, 2, 4):
        raise ValueError("a spacing must be 1, 2 or 4")
    return Expert(
        spacing,
        _array(fields["origin"], np.float32, seen),
        _array(fields["whitening"], np.float32, axes, seen),
        _array(fields["codewords"], np.float32, words, axes),
        _array(fields["weights"], np.float32, count, axes + 1 + words),
    )


def _array(values: Any, dtype: type, *shape: int) -> Array:
    """Kernels check no bounds, so every shape is checked here."""
    with np.errstate(over="ignore"):
        array: Array = np.array(values, dtype)
    if array.shape != shape or not (np.abs(array.astype(float)) <= MAX_VALUE).all():
        raise ValueError(f"{' × '.join(map(str, shape))} finite numbers were expected")
    return array
