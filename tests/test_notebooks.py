"""Every notebook runs from a clean kernel, offline, and is stored with sound outputs."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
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
# Every figure is large enough to project, and its text is neither small nor cut off.
LEGIBLE = """
import matplotlib.figure, matplotlib.text

def _save_if_legible(self, *arguments, _save=matplotlib.figure.Figure.savefig, **options):
    _save(self, *arguments, **options)
    assert self.bbox.width >= 800, "the figure is too narrow"
    titles = [*self.texts, *(axes.title for axes in self.axes if axes.get_title())]
    others = [t for axes in self.axes if axes.axison for t in axes.findobj(matplotlib.text.Text)]
    for text in titles + others:
        if text.get_text():
            assert text.get_fontsize() / 72 >= self.get_figwidth() / 66, f"{text} is too small"
    page = self.bbox.padded(1)
    for title in titles:
        corners = title.get_window_extent().corners()
        assert all(page.contains(*corner) for corner in corners), f"{title} is cut off"

matplotlib.figure.Figure.savefig = _save_if_legible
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
    notebook.cells.insert(0, nbformat.v4.new_code_cell(OFFLINE if photo else OFFLINE + LEGIBLE))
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
    assert {path.name[0] for path in NOTEBOOKS} >= set("1234567")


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
def test_only_public_names_are_used(path):
    code = "\n".join("".join(cell["source"]) for cell in code_cells(stored(path)))
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert "imgquant." not in ast.unparse(node)
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")


@each(NOTEBOOKS)
def test_runs_offline_and_draws_legibly_what_is_stored(path):
    cells = execute(path)
    assert not complaints(cells)
    assert pictures(cells) == pictures(code_cells(stored(path)))


@each(WITH_A_PHOTO)
@pytest.mark.parametrize("kind", ["tiny, grey, dim", "four bands", "large, upright, transparent"])
def test_runs_on_a_students_photo(path, kind, photo, tmp_path):
    own, dim = tmp_path / "own.tif", photo.astype(np.uint16) * 9
    if kind.startswith("tiny"):
        tifffile.imwrite(own, dim[::9, ::9, 0])
    elif kind == "four bands":
        bands = np.dstack([dim, dim[::-1, :, 0]])[::2, ::2]
        tifffile.imwrite(own, bands, photometric="minisblack", planarconfig="contig")
    else:
        image = Image.fromarray(photo).resize((1201, 1801)).convert("RGBA")
        image.paste((0, 0, 0, 0), (0, 0, 500, 500))
        image.save(own := tmp_path / "own.png", compress_level=1)

    cells = execute(path, own)
    assert pictures(cells) == pictures(code_cells(stored(path)))
    assert not complaints(cells)
