import shlex
from pathlib import Path

import pytest

from imgquant.jobs.commandline import command_line

CASES = [
    (
        "segment",
        {"k": 3, "pin": ("#000000", "#ffffff"), "ignore": (), "smooth": 2.0, "dither": False},
        "-k 3 --pin '#000000' --pin '#ffffff' --smooth 2",
    ),
    ("regions", {"n": 9, "bands": (1, 4), "csv": None, "force": True}, "-n 9 --bands 1,4 -f"),
    (
        "learn",
        {"names": ["1=a b", "2=c"], "output": Path("x.json")},
        "--names '1=a b,2=c' -o x.json",
    ),
    ("compress", {"block": (2, 4), "skip_existing": True}, "--block 2x4 --skip-existing"),
]


@pytest.mark.parametrize(("job", "arguments", "flags"), CASES)
def test_flags_follow_the_declarations(job, arguments, flags):
    assert command_line(job, ["a.png"], arguments) == f"imgquant {job} a.png {flags}"


def test_names_stay_names():
    words = shlex.split(command_line("shrink", ["-f.png", "it's $(x)\n.png"], {}))
    assert words == ["imgquant", "shrink", "./-f.png", "it's $(x)\n.png"]
