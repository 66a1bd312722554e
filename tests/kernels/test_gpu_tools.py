"""The GPU tools, as far as they can run without a GPU."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PEERS = ROOT / "tools/gpu_peers.py"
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


@pytest.fixture(scope="module")
def peers():
    pytest.importorskip("torch")
    return runpy.run_path(str(PEERS))


def test_peer_benchmark_names_the_peers_it_lacks(peers, monkeypatch, capsys):
    arguments = ["--device", "cpu", "--rows", "2", "--vocab-size", "200", "--json"]
    monkeypatch.setattr(sys, "argv", ["gpu_peers.py", *arguments])
    assert peers["main"]() == 0
    report = json.loads(capsys.readouterr().out)
    assert {timing["sampler"] for timing in report["timings"]} == {"philomark", "torch.sort"}
    assert set(report["absent"]) == {"vLLM", "FlashInfer"}


@pytest.mark.parametrize(("top_k", "top_p", "kept"), [(0, 0.75, {2, 0}), (2, 0.6, {2})])
def test_sorting_peer_draws_from_the_nucleus(peers, top_k, top_p, kept):
    import torch

    logits = torch.tensor([0.3, 0.05, 0.5, 0.15]).log().repeat(500, 1)
    tokens = peers["sort_and_draw"](peers["Workload"]("", top_k, top_p), logits)
    assert set(tokens.tolist()) == kept
