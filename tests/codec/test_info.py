import subprocess
import sys
from pathlib import Path

GOLDEN = Path(__file__).parents[1] / "golden"


def test_info_does_not_import_numba():
    code = """
import sys
from imgquant.codec.info import info
print({info(path).mode for path in sys.argv[1:]} == {"blocks", "wavelet"}, "numba" in sys.modules)
"""
    command = [sys.executable, "-c", code, *GOLDEN.glob("*.ivq")]
    printed = subprocess.run(command, capture_output=True, text=True, check=True)
    assert printed.stdout.split() == ["True", "False"]
