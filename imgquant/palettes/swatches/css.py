"""Colours in the notations of CSS, and the colours of a style sheet."""

import re
from collections.abc import Iterator
from typing import Any

from imgquant.errors import ImgquantError
from imgquant.palettes.swatches.swatch import Rgb, Swatch, from_fractions, from_xyz, on_line

COLOR_FUNCTIONS = ("rgb", "rgba", "hsl", "hsla", "hwb", "lab", "lch", "oklab", "oklch", "color")

# Properties in whose value a word such as "tan" is a colour, and not the name of a font.
_PAINTED = re.compile(r"--|\$|background|border|outline|fill|stroke|.*(?:color|shadow)")
_WHITES = {"lab": "d50", "lch": "d50", "oklab": "d65", "oklch": "d65"}
_MAX_DEPTH = 20


def css_color(value: Any) -> Rgb | None:
    """The colour that a string or a token stands for; None if it is none, or is not opaque."""
    from tinycss2.color4 import parse_color

    color: Any = parse_color(value)
    if color is None or isinstance(color, str) or color.alpha < 1:
        return None
    try:
        if white := _WHITES.get(color.space):
            return from_xyz(color.to(f"xyz-{white}").coordinates, white)
        return from_fractions([part or 0 for part in color.to("srgb").coordinates])
    except NotImplementedError:
        raise ImgquantError(f"{color.space} colours are not read; write it as #rrggbb") from None


def read_css(text: str) -> list[Swatch]:
    """Each opaque colour once, under the name of the first variable or rule that has it."""
    import tinycss2

    # Sass and Less have comments to the end of the line, and mark their variables with $ and @.
    plain = re.sub(r"(?m)(?:^|(?<=[\s;]))//.*", "", text)
    plain = re.sub(r"[$@](?=[\w-]+\s*:)", "--", plain)
    lines = re.split(r"\r\n|[\r\n\f]", text)
    found: dict[Rgb, str] = {}
    for name, is_painted, token in _values(tinycss2.parse_blocks_contents(plain), "", 0):
        with on_line(token.source_line, lines[token.source_line - 1].strip()):
            if token.type == "error":
                raise ImgquantError("this is not valid CSS")
            if token.type == "hash" and not re.fullmatch(r"(?i)(?:[\da-f]{3,4}){1,2}", token.value):
                raise ImgquantError(f"#{token.value} is not a colour")
            if (is_painted or token.type != "ident") and (color := css_color(token)):
                found.setdefault(color, name)
    return [Swatch(color, name) for color, name in found.items()]


def write_css(swatches: list[Swatch]) -> bytes:
    variables: dict[str, str] = {}
    for number, swatch in enumerate(swatches, 1):
        name = "-".join(re.findall(r"\w+", swatch.name.lower()))
        name = f"color-{number}" if swatch.name in ("", swatch.hex) or not name else name
        while name in variables:
            name += f"-{number}"
        variables[name] = swatch.hex
    rows = "".join(f"  --{name}: {color};\n" for name, color in variables.items())
    return f":root {{\n{rows}}}\n".encode()


def _values(nodes: list[Any], selector: str, depth: int) -> Iterator[tuple[str, bool, Any]]:
    """Each token of each value in `nodes`, after its name and whether words in it are colours."""
    import tinycss2

    for node in nodes:
        if node.type == "declaration":
            name = node.name[2:] if node.name.startswith("--") else selector
            is_painted = bool(_PAINTED.match(node.lower_name))
            yield from ((name, is_painted, token) for token in _tokens(node.value, depth))
        elif node.type == "error":
            yield "", False, node
        elif getattr(node, "content", None) and depth < _MAX_DEPTH:
            words = [token.value for token in node.prelude if token.type in ("ident", "hash")]
            inner = tinycss2.parse_blocks_contents(node.content)
            yield from _values(inner, " ".join(words), depth + 1)


def _tokens(tokens: list[Any], depth: int) -> Iterator[Any]:
    """`tokens`, and those inside gradients and brackets."""
    for token in tokens:
        inner = getattr(token, "arguments", None) or getattr(token, "content", None)
        if inner and getattr(token, "lower_name", "") not in COLOR_FUNCTIONS and depth < _MAX_DEPTH:
            yield from _tokens(inner, depth + 1)
        else:
            yield token
