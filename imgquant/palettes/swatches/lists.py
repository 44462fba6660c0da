"""Lists and tables of colours, as people type them and as spreadsheets and Paint.NET save them.

A line is cut into fields, and those into words. A word that is marked as a colour, by #, 0x or
rgb(), settles the line: the rest is a name. Bare digits might as well be a stock number, so they
are a colour only where a heading says so or nothing else on the line could be one.
"""

import csv
import re
from itertools import groupby

from PIL import ImageColor

from imgquant.color import parse_color
from imgquant.errors import ImgquantError
from imgquant.palettes.swatches.css import COLOR_FUNCTIONS, css_color
from imgquant.palettes.swatches.swatch import Rgb, Swatch, numbered_lines, on_line

_DELIMITERS = ",;\t|"
_FUNCTION = rf"\b(?:{'|'.join(COLOR_FUNCTIONS)})\([^()]*\)"
_FIELD = re.compile(rf'(?i)(?:"[^"]*"|{_FUNCTION}|[^{_DELIMITERS}])+')
_WORD = re.compile(rf"(?i){_FUNCTION}|#?[^\s\"'\[\]():=#{_DELIMITERS}]+")
_MARKED = re.compile(rf"(?i)#(?:[\da-f]{{3}}|\w{{6}}|\w{{8}})|0x\w{{6}}(?:\w\w)?|{_FUNCTION}")
_BARE = re.compile(r"(?i)[\da-f]{6}(?:[\da-f]{2})?")
_LEVEL = re.compile(r"\d{1,3}")
_NUMBER = re.compile(r"(?i)\d[\d.,e+%-]*")
_COMMENT_LINE = re.compile(r"//|--|%|sep=|#(?:$|[^\w,;\t|])")
# "#Greens" is a comment too, but "#ff00g4" and "#fffffg" are slips of the finger.
_HASHED_WORD = re.compile(r"(?i)#[a-f]*(?:[g-z][a-f]*){2,}\b")
_COMMENT_END = re.compile(r"(?:(?<=[\s,;])//|\s#\s).*")
_BLOCK_COMMENT = re.compile(r"(?s)/\*.*?(?:\*/|$)")
_PADDING = " \t\"'[]:=-–"

# Words in the heading of a table, the surest first.
_COLOR_HEADINGS = ("hex", "html", "rgb", "colou?r", "value", "code")
_LEVEL_HEADINGS = ("r(?:ed)?", "g(?:reen)?", "b(?:lue)?")
_NAME_HEADING = re.compile(r"name|descr|label|title|paint|colou?r")
_NUMBER_HEADING = re.compile(r"num|stock|code|art|item|floss|\b(?:no|nr|id|sku|ref|dmc)\b|#")
_MAX_TITLE_LINES = 10
_MAX_LINE = 100_000


def read_list(text: str) -> list[Swatch]:
    lines = numbered_lines(_BLOCK_COMMENT.sub(lambda match: "\n" * match[0].count("\n"), text))
    if any(len(line) > _MAX_LINE or "\0" in line for _, line in lines):
        raise ImgquantError("not a palette of a known form; save a text file as UTF-8")
    if (table := _read_table(text)) is not None:
        return table

    is_paint_net = bool(lines) and "paint.net" in lines[0][1].lower()
    lines = [(number, line) for number, line in lines if not _is_comment(line)]
    # A semicolon starts a comment, unless the line is a row like the others with an empty cell.
    widths = {line.count(";") for _, line in lines if not line.startswith(";") and line[-1] != ";"}
    rows = [
        (number, line, fields)
        for number, line in lines
        if (line[0] != ";" or line.count(";") in widths - {1}) and (fields := _fields(line))
    ]
    if len(rows) > 1 and _is_title(rows[0][1]):
        del rows[0]
    if len(rows) > 1 and all(_has_marked_number(fields) for _, _, fields in rows):
        rows = [(number, line, [fields[0][1:], *fields[1:]]) for number, line, fields in rows]
    marks = [sum(len(_marked(field)) for field in fields) for _, _, fields in rows]
    is_run = len(rows) == 1 or max(marks, default=0) > 1
    is_numbered = len(rows) > 1 and all(len(f) > 1 and f[0].isdigit() for _, _, f in rows)
    has_numbers = any(n and row[2][0].isdigit() for n, row in zip(marks, rows, strict=True))

    swatches = []
    for (number, line, fields), marked in zip(rows, marks, strict=True):
        with on_line(number, line):
            if marked:
                swatches += _read_marked(fields, is_run)
            elif is_paint_net and _BARE.fullmatch(line) and len(line) == 8:
                swatches += [Swatch(parse_color(line[2:]))] * (line[:2] != "00")
            else:
                swatches += _read_bare(fields, is_numbered, has_numbers)
    while is_paint_net and len(swatches) > 1 and swatches[-1] in swatches[:-1]:
        swatches.pop()  # It fills its 96 places with white.
    return swatches


def write_bare(swatches: list[Swatch]) -> bytes:
    """Bare digits, as Aseprite and Lospec have them."""
    return "".join(f"{swatch.hex[1:]}\n" for swatch in swatches).encode()


def write_marked(swatches: list[Swatch]) -> bytes:
    return "".join(f"{swatch.hex}\n" for swatch in swatches).encode()


def _fields(line: str) -> list[str]:
    fields = (field.strip(_PADDING) for field in _FIELD.findall(_COMMENT_END.sub("", line)))
    return [field for field in fields if field]


def _marked(field: str) -> list[str]:
    return [word for word in _WORD.findall(field) if _MARKED.fullmatch(word)]


def _has_marked_number(fields: list[str]) -> bool:
    """Whether a line is like "#310, Black, #000000", where the first is a stock number."""
    words = _WORD.findall(" ".join(fields))
    is_short = len(words) > 2 and bool(re.fullmatch(r"#\d{1,5}", words[0]))
    return is_short and [len(word) > len("#rgb") for word in _marked(" ".join(words[1:]))] == [True]


def _is_named(word: str) -> bool:
    return word.lower() in ImageColor.colormap


def _is_title(line: str) -> bool:
    """Whether a first line is words alone, of which none could be a colour."""
    words = _WORD.findall(line)
    is_plain = not any(_is_named(word) or _BARE.fullmatch(word) for word in words)
    return is_plain and len(words) > 1 and not re.search(r"[\d#(]", line)


def _color(word: str) -> Rgb:
    """The colour that one word stands for."""
    digits = re.sub(r"(?i)^0x", "", word)
    if _BARE.fullmatch(digits):
        if len(digits) == 8 and digits[:2].lower() != "ff":
            raise ImgquantError(f"{word} is not an opaque AARRGGBB colour; write it as #rrggbb")
        return parse_color(digits[-6:])
    if (color := css_color(word) if "(" in word else parse_color(word)) is None:
        raise ImgquantError(f"{word} is not an opaque colour; write it as #rrggbb")
    return color


def _name(fields: list[str], word: str = "") -> str:
    """What `fields` say besides the colour `word`."""
    rests = (field.replace(word, "", 1).replace("()", "").strip(_PADDING) for field in fields)
    return " ".join(" ".join(rests).split())


def _read_marked(fields: list[str], is_run: bool) -> list[Swatch]:
    """A line with a marked colour. In a file that `is_run`, colours follow each other on a line."""
    words = _WORD.findall(" ".join(fields))
    marked = [word for word in words if _MARKED.fullmatch(word)]
    for field in fields:
        if re.fullmatch(r"(?i)#[\da-f]{4,}", field) and field not in marked:
            raise ImgquantError(f"{field} is not a colour; write it as #rrggbb")
    is_all_colors = all(_MARKED.fullmatch(word) or _is_named(word) for word in words)
    # "#ff0000 red" is one colour, and "#000000,white" is two.
    is_one = len(marked) == 1 and not (is_run and is_all_colors and len(fields) == len(words))
    if is_one or (is_all_colors and len({_color(word) for word in words}) == 1):
        if (
            len(marked) == 1
            and is_run
            and len(fields) > 2
            and any(map(_BARE.fullmatch, fields[1:]))
        ):
            raise ImgquantError("put # before every colour on the line, or before none")
        return [Swatch(_color(marked[0]), _name(fields, marked[0]))]

    swatches = []
    for field in fields:
        own, words = _marked(field), _WORD.findall(field)
        if len(own) == 1:
            swatches.append(Swatch(_color(own[0]), _name([field], own[0])))
        elif all(_MARKED.fullmatch(word) or _is_named(word) for word in words):
            swatches += [Swatch(_color(word)) for word in words]
        elif len(marked) == 2 and len(fields) > 2 and not swatches:
            raise ImgquantError("which colour is meant? Give its column the heading hex")
        else:
            raise ImgquantError(f"{field!r} is not a colour; give each named colour a line")
    return swatches


def _read_bare(fields: list[str], is_numbered: bool, has_numbers: bool) -> list[Swatch]:
    """A line with no marked colour.

    In a file that `is_numbered`, every line starts with digits. One that `has_numbers` has a line
    on which they cannot be the colour.
    """
    words = _WORD.findall(" ".join(fields))
    if slips := [word for word in words[:1] + words[-1:] if word.startswith("#")]:
        raise ImgquantError(f"{slips[0]} is not a colour; write it as #rrggbb")
    bare = [word for word in words if _BARE.fullmatch(word)]
    parts = fields if len(fields) > 2 else words
    runs = [list(run) for is_level, run in groupby(parts, _is_level) if is_level]
    levels = [run for run in runs if len(run) > 2]

    if len(levels) == 1 and len(levels[0]) == 3:
        at = next(i for i in range(len(parts)) if parts[i : i + 3] == levels[0])
        color = parse_color([int(level) for level in levels[0]])
        return [Swatch(color, _name(parts[:at] + parts[at + 3 :]))]
    if not levels and len(bare) == 1:
        if has_numbers and bare[0].isdigit() and len(fields) > 1:
            raise ImgquantError(f"is {bare[0]} a colour or a number? Put # before the colour")
        if len(words) < 3 or not all(word in bare or _is_named(word) for word in fields):
            return [Swatch(_color(bare[0]), _name(fields, bare[0]))]
    if words and all(word in bare or _is_named(word) for word in words) and not is_numbered:
        return [Swatch(_color(word)) for word in words]
    if bare or levels:
        raise ImgquantError(
            "which is the colour? Write it as #rrggbb, or give the columns headings"
        )
    raise ImgquantError("there is no colour here; write one as #rrggbb, or start a comment with //")


def _is_level(word: str) -> bool:
    return bool(_LEVEL.fullmatch(word))


def _read_table(text: str) -> list[Swatch] | None:
    """The rows below a heading that names a column of colours; None if there is no such heading."""
    lines = text.splitlines(keepends=True)
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        delimiter = max(_DELIMITERS, key=line.count)
        reader = csv.reader(lines[index:], delimiter=delimiter, skipinitialspace=delimiter != "\t")
        try:
            heading = [cell.strip().lower() for cell in next(reader)]
            if _marked(line) or any(_BARE.fullmatch(c) or c.isdigit() for c in heading):
                return None
            rows = [
                (index + reader.line_num, [cell.strip() for cell in row] + [""] * len(heading))
                for row in reader
                if re.search(r"\w", "".join(row)) and not _is_comment(delimiter.join(row))
            ]
        except csv.Error as error:
            raise ImgquantError(f"line {index + reader.line_num} is not CSV: {error}") from error
        if not _is_comment(line) and (columns := _color_columns(heading, [r for _, r in rows])):
            named = _name_columns(heading, columns)
            swatches = []
            for number, row in rows:
                with on_line(number, lines[number - 1].strip()):
                    color = _cell_color([row[column] for column in columns])
                    if any(row[len(heading) :]):
                        raise ImgquantError("it has more cells than the heading")
                swatches.append(Swatch(color, _name([row[column] for column in named])))
            return swatches
    return None


def _is_comment(line: str) -> bool:
    is_hashed = _HASHED_WORD.match(line) and not _marked(line[1:])
    return bool(is_hashed or _COMMENT_LINE.match(line))


def _color_columns(heading: list[str], rows: list[list[str]]) -> list[int]:
    """The column of colours, or those of red, green and blue; none if `heading` is not one."""
    if not rows:
        return []

    def mostly(pattern: re.Pattern[str], column: int) -> bool:
        return 2 * sum(bool(pattern.fullmatch(row[column])) for row in rows) >= len(rows)

    def titled(pattern: str) -> list[int]:
        return [i for i, cell in enumerate(heading) if re.search(rf"(?<![a-z]){pattern}", cell)]

    if len(heading) == 1 and not re.fullmatch(r"(?:hex|colou?r)s?(?: codes?)?", heading[0]):
        return []  # A title.
    candidates = [column for pattern in _COLOR_HEADINGS for column in titled(pattern)]
    if any(rows[0][len(heading) :]):
        return []
    for column in candidates:
        if mostly(_MARKED, column):
            return [column]
    levels = [titled(rf"{pattern}(?![a-z])") for pattern in _LEVEL_HEADINGS]
    if all(len(columns) == 1 and mostly(_NUMBER, columns[0]) for columns in levels):
        return [columns[0] for columns in levels]
    if any(_marked(" ".join(row)) for row in rows[:1]):
        return []
    triple = re.compile(r"\(?\d+\D+\d+\D+\d+\)?")
    return [c for c in candidates if mostly(_BARE, c) or mostly(triple, c)][:1]


def _name_columns(heading: list[str], colors: list[int]) -> list[int]:
    """The columns of a stock number and a name, or else the first that is not the colour."""
    others = [
        column
        for column, cell in enumerate(heading)
        if cell and column not in colors and not re.search("hex|html|rgb|cmyk|hsl", cell)
    ]
    numbers = [column for column in others if _NUMBER_HEADING.search(heading[column])][:1]
    names = [c for c in others if c not in numbers and _NAME_HEADING.search(heading[c])][:1]
    return numbers + names or others[:1]


def _cell_color(cells: list[str]) -> Rgb:
    """From one cell with a colour or three numbers, or from three cells with a number each."""
    words = _WORD.findall(" ".join(cells))
    if len(words) == 3 and all(map(_is_level, words)):
        return parse_color([int(word) for word in words])
    if len(cells) > 1 or len(words) != 1 or _is_level(words[0]):
        form = "#rrggbb" if len(cells) == 1 else "three whole numbers from 0 to 255"
        raise ImgquantError(f"{','.join(cells)!r} is not a colour; write it as {form}")
    return _color(words[0])
