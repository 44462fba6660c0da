"""The manual's examples run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# These install, test, measure or serve, or are not about using imgquant.
NOT_RUN = re.compile(r"pip install|dask scheduler|benchmarks/|tools/|\.ci/run|jupyter|imgquant gui")
NOT_MANUALS = ("performance.md", "architecture.md", "format.md")
PAGES = [
    ROOT / "README.md",
    *(p for p in sorted(ROOT.glob("docs/*.md")) if p.name not in NOT_MANUALS),
]

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    if page.name == "search.md":
        pytest.importorskip("cv2")
    shutil.copytree(ROOT / "images", tmp_path / "images")
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # One Python session serves the page, as it does a reader.
    script = [
        code
        if kind == "python"
        else f"subprocess.run(['bash', '-euo', 'pipefail', '-c', {code!r}], check=True)"
        for kind, code in blocks
        if not NOT_RUN.search(code)
    ]
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(["import subprocess", *script])],
        cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
