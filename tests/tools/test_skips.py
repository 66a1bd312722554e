"""With PHILOMARK_NO_SKIPS, as in CI, a skip fails unless it is for a GPU or for absent data."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("PHILOMARK_BUILD", "build")).resolve()
FORBIDDEN = "PHILOMARK_NO_SKIPS forbids"

PLANTED = {
    "test_in_call.py": "def test(): pytest.skip(REASON)",
    "test_by_mark.py": "@pytest.mark.skipif(True, reason=REASON)\ndef test(): pass",
    "test_on_import.py": "pytest.importorskip('no_such_module', reason=REASON)",
}


def run(command, switch, cwd=None, **variables):
    environment = os.environ | variables | {"PHILOMARK_NO_SKIPS": switch}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=cwd, env=environment, **output)


@pytest.mark.parametrize(
    ("switch", "reason", "has_data", "fails"),
    [
        ("", "the download failed", False, False),
        ("1", "the download failed", False, True),
        ("1", "needs a GPU", True, False),
        ("1", "needs ../shared/a.json", False, False),
        ("1", "needs ../shared/a.json", True, True),
    ],
)
def test_python(tmp_path, switch, reason, has_data, fails):
    tests = tmp_path / "checkout/tests"
    tests.mkdir(parents=True)
    shutil.copy(ROOT / "tests/conftest.py", tests)
    if has_data:
        (tmp_path / "shared").mkdir()
    for name, code in PLANTED.items():
        (tests / name).write_text(f"import pytest\nREASON = {reason!r}\n{code}\n")
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    done = run(command, switch, cwd=tests, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert done.returncode == int(fails), done.stdout
    assert ("1 failed, 2 errors" if fails else "3 skipped") in done.stdout
    assert (FORBIDDEN in done.stdout) == fails


@pytest.mark.parametrize(
    ("switch", "reason", "fails"),
    [
        ("", "no AVX2", False),
        ("1", "no AVX2", True),
        ("1", "needs a GPU", False),
        ("1", "needs ../shared/a.json", (ROOT.parent / "shared").exists()),
    ],
)
def test_criterion(switch, reason, fails):
    done = run([BUILD / "bin/planted_skip"], switch, REASON=reason)
    assert (done.returncode, FORBIDDEN in done.stdout) == (int(fails), fails), done.stdout


@pytest.mark.parametrize(("switch", "outcome"), [("", "***Skipped"), ("1", "***Failed")])
def test_ctest(tmp_path, switch, outcome):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(planted NONE)\nenable_testing()\n"
        f'include("{ROOT}/tests/support/Tests.cmake")\npm_skip_test(planted "needs a tool")\n'
    )
    assert run(["cmake", "-G", "Ninja", "."], "", cwd=tmp_path).returncode == 0
    done = run(["ctest"], switch, cwd=tmp_path)
    assert outcome in done.stdout and bool(done.returncode) == bool(switch)
