"""The command that does what a call of a job does."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any

from imgquant._types import PathLike
from imgquant.options.base import Declaration, Options
from imgquant.options.classes import ClassifyOptions, LearnOptions
from imgquant.options.compress import CompressOptions
from imgquant.options.labelling import RegionOptions, SegmentOptions
from imgquant.options.outputs import CompressOutputs, LabelOutputs, Outputs, SegmentOutputs
from imgquant.options.shrink import ShrinkOptions

_OPTIONS: dict[str, tuple[type[Options], ...]] = {
    "segment": (SegmentOptions, SegmentOutputs),
    "regions": (RegionOptions, LabelOutputs),
    "learn": (LearnOptions, Outputs),
    "classify": (ClassifyOptions, LabelOutputs),
    "compress": (CompressOptions, CompressOutputs),
    "shrink": (ShrinkOptions, Outputs),
}


def command_line(job: str, inputs: Iterable[PathLike], arguments: Mapping[str, Any]) -> str:
    """The command for `jobs.JOB(inputs, **arguments)`, quoted for this system's shell."""
    declared = {
        field.name: field.metadata["declaration"]
        for options in _OPTIONS[job]
        for field in fields(options)
    }
    paths = [os.fspath(path) for path in inputs]
    words = ["imgquant", job, *(os.path.join(".", p) if p.startswith("-") else p for p in paths)]
    for name, value in arguments.items():
        words += _words(name, value, declared.get(name))
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _words(name: str, value: Any, declared: Declaration | None) -> Iterator[str]:
    """An argument that is not `declared`, such as `k`, has the flag of its name."""
    flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
    if declared and declared.flag:
        flag = declared.flag.split()[0]
    if isinstance(value, bool):
        yield from [flag] * value
    elif value is not None:
        texts = [_text(part) for part in (value if isinstance(value, list | tuple) else [value])]
        if texts and not (declared and declared.repeats):
            texts = [("x" if declared and declared.metavar == "HxW" else ",").join(texts)]
        for text in texts:
            yield from (flag, text)


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
