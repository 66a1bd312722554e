"""Runs llama_cpp_cases.py in a process of its own: libllama brings its own C++ runtime and BLAS."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

HERE = Path(__file__).resolve().parent
PACKAGE = HERE.parents[1] / "build-llama-python"


def test_llama_cpp_python(llama_prefix, tmp_path):
    if not PACKAGE.exists():
        pytest.skip("needs llama-cpp-python, which `tools/run test` installs")
    environment = os.environ | {
        "LLAMA_CPP_LIB_PATH": str(llama_prefix / "lib"),
        "PYTHONPATH": os.pathsep.join([str(PACKAGE), os.environ.get("PYTHONPATH", "")]),
    }
    # As a plugin it is imported first, before another library can load the system's C++ runtime.
    words = ["-p", "llama_cpp", f"--basetemp={tmp_path}", HERE / "llama_cpp_cases.py"]
    subprocess.run([sys.executable, "-m", "pytest", *words], env=environment, check=True)
