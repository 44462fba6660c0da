import json
import signal

import numpy as np
import pytest
from click.testing import CliRunner
from skimage import data

from imgquant.cli.main import main


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def photo():
    """A small RGB photo of odd size: (100, 151, 3)."""
    return data.chelsea()[::3, ::3].copy()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit status. `.records` holds its JSON."""
    monkeypatch.chdir(tmp_path)

    monkeypatch.setattr(signal, "signal", lambda *_: None)  # Ctrl-C stays pytest's own.

    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in arguments:
            result.records = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return run
