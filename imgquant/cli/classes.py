"""imgquant learn and imgquant classify"""

from typing import Any

from imgquant import jobs
from imgquant.cli.console import Console, printable, route
from imgquant.cli.labelling import area_lines
from imgquant.cli.options import PRINTING, Flag, command, inputs
from imgquant.jobs.reports import ClassReport, LearnReport
from imgquant.options.classes import ClassifyOptions, LearnOptions
from imgquant.options.outputs import LabelOutputs, Replacing


@command(
    inputs("photos"),
    LearnOptions,
    Flag("Output", "-o --output", "The classes file.", required=True, metavar="CLASSES.json"),
    Replacing,
    *PRINTING,
    examples=("learn leaf.jpg --names leaf,rust,paper --background paper -o rust.json",),
)
def learn(**options: Any) -> None:
    """Learn classes from a few strokes, for 'imgquant classify'.

    PHOTOS are images, or folders to search. photo.jpg is marked in photo.examples.png: a label
    image in which 0 is unmarked, or strokes of one colour for each class on a transparent layer.
    """
    Console(options).present(jobs.learn(**options), _describe_learning, record=_learning_record)


@command(
    inputs(),
    Flag("Classes", "--classes", "The file from 'imgquant learn'.", required=True, metavar="FILE"),
    ClassifyOptions,
    LabelOutputs,
    *PRINTING,
    examples=(
        "classify leaf.jpg --classes rust.json --figure check.png    # leaf.classes.png",
        "classify leaves/ --classes rust.json --scale 600dpi --csv areas.csv -o out/",
    ),
)
def classify(**options: Any) -> None:
    """Give each pixel one of the classes that were learnt.

    INPUTS are images, folders to search, or - for standard input. Each gives an image in its
    classes' colours, and a table of their areas.
    """
    Console(options).present(jobs.classify(**options), _describe_classes, _classes_in_brief)


def _describe_learning(report: LearnReport) -> str:
    photos = report.inputs[0] if len(report.inputs) == 1 else f"{len(report.inputs):,} photos"
    classes, lines = report.classes, [route(photos, [report.output])]
    verdicts = str(classes.report).splitlines()
    for number, color, verdict in zip(classes.numbers, classes.colors, verdicts, strict=True):
        role = " (background)" if number == classes.background else ""
        lines.append(f"  {number:4} {color}  {verdict}{role}")
    return "\n".join(lines)


def _learning_record(report: LearnReport) -> dict[str, Any]:
    classes = report.classes
    rows = [
        {"label": number, "hex": color, "background": number == classes.background} | row
        for number, color, row in zip(
            classes.numbers, classes.colors, classes.report.table(), strict=True
        )
    ]
    confusion = classes.report.confusion.tolist()
    return {
        "inputs": report.inputs,
        "output": report.output,
        "classes": rows,
        "confusion": confusion,
    }


def _describe_classes(report: ClassReport) -> str:
    rows = [row | {"value": None} for row in report.classes]
    lines = area_lines(rows, lambda row: printable(row["name"]))
    return "\n".join([route(report.input, [report.output], report.skipped), *lines])


def _classes_in_brief(reports: list[ClassReport]) -> str:
    if len(reports) > 1:
        return f"{len(reports):,} frames"
    return printable(", ".join(f"{row['name']} {row['share']:.1%}" for row in reports[0].classes))
