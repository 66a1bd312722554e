"""philomark-gpu-check, as far as it can run without a GPU."""

import json
import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
BIN = Path(os.environ.get("PHILOMARK_BUILD", ROOT / "build")).resolve() / "bin"
WITHOUT_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}


def run(program, *arguments, **options):
    if not (BIN / program).exists():
        pytest.skip(f"{program} is not built")
    return subprocess.run([BIN / program, *arguments], capture_output=True, text=True, **options)


def test_check_without_a_gpu_says_so_and_writes_nothing(tmp_path):
    result = run("philomark-gpu-check", cwd=tmp_path, env=WITHOUT_GPU)
    assert result.returncode == 77
    assert "no GPU" in result.stderr
    assert not list(tmp_path.iterdir())


def test_check_writes_its_report(tmp_path):
    result = run("gpu_check_emulated", "--effort", "1", cwd=tmp_path)
    assert result.returncode == 0, result.stdout
    report = json.loads((tmp_path / "philomark-gpu-report.json").read_text())
    assert report["passed"]
    assert "emulator" in report["device"]["name"]
    assert all(check["result"] == "passed" and check["cases"] for check in report["checks"])
    assert any("sort_us" in timing for timing in report["timings"])
    assert {"no filter", "v2, no filter"} <= {timing["workload"] for timing in report["timings"]}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--only", "nothing"], "no such check"),
        (["--effort", "0"], "--effort is from"),
        (["--seed", "1x"], "--seed is from"),
        (["stray"], "unexpected argument"),
        (["-o", "absent/report.json"], "absent/report.json"),
    ],
)
def test_check_refuses_wrong_usage(tmp_path, arguments, words):
    result = run("gpu_check_emulated", *arguments, cwd=tmp_path)
    assert result.returncode == 2
    assert words in result.stderr
