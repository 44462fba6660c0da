"""Every notebook runs from a clean kernel, offline, and is stored with sound outputs."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.notebooks

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
WITH_A_PHOTO = [path for path in NOTEBOOKS if path.name[0] in "346"]
MAX_BYTES = 1_500_000
MACHINE_PATH = re.compile(r"/(home|Users|root|tmp|work|usr|opt|var)/|site-packages|\b[A-Z]:\\")

# The kernel's own channels are ZeroMQ's, which do not pass through Python's sockets.
OFFLINE = """
def _refuse_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise RuntimeError("a notebook must run offline")
__import__("sys").addaudithook(_refuse_network)
"""


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def execute(path, photo=None):
    """Run a copy of the notebook in memory, perhaps on another photo; return its code cells."""
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    if photo:
        first = code_cells(notebook)[0]
        assert re.fullmatch(r"PHOTO = .*", first.source)
        first.source = f"PHOTO = {str(photo)!r}"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(OFFLINE))
    resources = {"metadata": {"path": FOLDER}}
    nbclient.NotebookClient(notebook, timeout=600, resources=resources).execute()
    return code_cells(notebook)[1:]


def stored(path):
    return json.loads(path.read_text(encoding="utf-8"))


def code_cells(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def outputs(cells):
    return [output for cell in cells for output in cell["outputs"]]


def pictures(cells):
    """For each cell, the number of its outputs that are images."""
    return [
        sum(any(kind.startswith("image/") for kind in each.get("data", ())) for each in shown)
        for shown in (cell["outputs"] for cell in cells)
    ]


def complaints(cells):
    return [o for o in outputs(cells) if o["output_type"] == "error" or o.get("name") == "stderr"]


def test_the_lecture_has_its_notebooks():
    assert {path.name[0] for path in NOTEBOOKS} >= set("123456")


@each(NOTEBOOKS)
def test_stored_outputs_are_of_one_clean_run(path):
    cells = code_cells(stored(path))
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert any(pictures(cells))
    assert not complaints(cells)
    assert path.stat().st_size < MAX_BYTES


@each(NOTEBOOKS)
def test_no_machine_path_is_stored(path):
    notebook = stored(path)
    for output in outputs(code_cells(notebook)):
        data = output.get("data", {})
        output["data"] = {kind: data[kind] for kind in data if not kind.startswith("image/")}
    assert not MACHINE_PATH.search(json.dumps(notebook))


@each(NOTEBOOKS)
def test_links_lead_to_files(path):
    prose = "".join("".join(cell["source"]) for cell in stored(path)["cells"])
    targets = re.findall(r"\]\(([\w./-]+\.(?:ipynb|md))\)", prose)
    assert [target for target in targets if not (FOLDER / target).is_file()] == []


@each(NOTEBOOKS)
def test_runs_offline_and_draws_what_is_stored(path):
    assert pictures(execute(path)) == pictures(code_cells(stored(path)))


@each(WITH_A_PHOTO)
@pytest.mark.parametrize("kind", ["tiny, grey, 16-bit", "large, upright, transparent"])
def test_runs_on_a_students_photo(path, kind, photo, tmp_path):
    if kind.startswith("tiny"):
        image = Image.fromarray(photo[::9, ::9, 0].astype(np.uint16) * 257)
    else:
        image = Image.fromarray(photo).resize((1201, 1801)).convert("RGBA")
        image.paste((0, 0, 0, 0), (0, 0, 500, 500))
    image.save(tmp_path / "own.png", compress_level=1)

    cells = execute(path, tmp_path / "own.png")
    assert pictures(cells) == pictures(code_cells(stored(path)))
    assert not complaints(cells)
