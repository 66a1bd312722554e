"""`tools/run test --quick` needs no large package, and tools/run refuses what it cannot do."""

import os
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


def collected_ids(moment):
    """The ids that a worker would collect at that time, with a hash seed of its own."""
    code = f"import time\ntime.time = lambda: {moment}\n{COLLECT}"
    environment = os.environ | {"PYTHONHASHSEED": str(moment)}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
    return [line for line in output.splitlines() if b"::" in line]


def test_parallel_workers_collect_the_same_tests():
    first = collected_ids(1_000_000_000)
    assert first and first == collected_ids(2_000_000_000)


@pytest.mark.parametrize(
    "arguments", ["test --fast", "test two words", "test a|b", "format src", "wheel now", "nothing"]
)
def test_wrong_usage_is_refused(arguments):
    done = subprocess.run([ROOT / "tools/run", *arguments.split()], capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr and not done.stdout
