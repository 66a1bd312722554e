"""`tools/run test --quick` needs no large package, and tools/run refuses what it cannot do."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

COLLECT = """
import sys, pytest
large = ["gguf", "matplotlib", "pyarrow", "ray", "scipy", "torch", "transformers"]
sys.modules.update(dict.fromkeys(large))
sys.exit(pytest.main(["--collect-only", "-q", "-m", "not slow"]))
"""


def test_the_quick_tests_import_no_large_package():
    done = subprocess.run([sys.executable, "-c", COLLECT], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "test_py_sampler.py" in done.stdout


@pytest.mark.parametrize(
    "arguments", ["test --fast", "test two words", "test a|b", "format src", "nothing"]
)
def test_wrong_usage_is_refused(arguments):
    done = subprocess.run([ROOT / "tools/run", *arguments.split()], capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr and not done.stdout
