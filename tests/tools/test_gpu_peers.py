"""tools/gpu_peers.py on the peers' released files, as far as it can run without a GPU."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
import torch
from tools import gpu_peers
from tools.bench.save_logits import write_rows
from tools.peers import clock, flashinfer, trials, vllm, wheels
from tools.peers.batch import Batch, Settings
from tools.peers.targets import Case, judge

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
WIDTH = 300


def lines_of(*words):
    """A process can hold only one vLLM, and one mode of Triton."""
    without_gpu = {"CUDA_VISIBLE_DEVICES": "", "FLASHINFER_CUDA_ARCH_LIST": "9.0a"}
    options = {"cwd": ROOT, "env": os.environ | without_gpu, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, *words], **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def peers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("peers")
    try:
        vllm.fetch(folder)
        flashinfer.fetch(folder)
    except wheels.ReleaseError as error:
        pytest.skip(str(error))
    return folder


@pytest.fixture
def logits(tmp_path):
    torch.manual_seed(0)
    write_rows(3 * torch.randn(9, WIDTH), tmp_path / "logits.bin")
    return tmp_path / "logits.bin"


@pytest.fixture
def main(monkeypatch, capsys, tmp_path, logits):
    """Runs the tool in this process, on a folder with no peers. Gives its status and output."""

    def run(*flags):
        line = ["gpu_peers.py", "run", tmp_path, logits, "--device=cpu", "--rows=4"]
        monkeypatch.setattr(sys, "argv", [*map(str, line), f"--vocab-size={WIDTH}", *flags])
        monkeypatch.setenv("TRITON_INTERPRET", "0")  # So that it is put back.
        return gpu_peers.main(), *capsys.readouterr()

    return run


def test_a_rehearsal_runs_every_sampler_that_a_cpu_can(peers, logits):
    flags = ["--device=cpu", "--types=bfloat16", "--rows=2", "--vocab-size=500", "--json"]
    results = lines_of("tools/gpu_peers.py", "run", peers, logits, *flags)
    assert [result["workload"] for result in results] == list(gpu_peers.WORKLOADS)
    for result in results:
        assert [*result["microseconds"], "flashinfer"] == list(gpu_peers.SAMPLERS)
        assert result["device"] == "a CPU, as a rehearsal"


def test_on_a_gpu_the_peers_would_launch_their_own_kernels(peers):
    (launches,) = lines_of("-m", "tests.tools.peer_launches", peers)
    draw = ["_repeated_context_mask_kernel", "_philox_gumbel_kernel"]
    filtered = ["_levels_kernel", "_filter_kernel", *draw]
    for workload, of_vllm, of_flashinfer in (
        ("none", draw, ["sampling_from_logits"]),
        ("top-k", filtered, ["radix_topk", "top_p_sampling_from_probs"]),
        ("top-p", filtered, ["softmax", "top_p_sampling_from_probs"]),
    ):
        assert launches[f"kernels, {workload}"] == launches[f"step, {workload}"] == of_vllm
        assert launches[f"flashinfer, {workload}"] == of_flashinfer
        for name in ("kernels", "step"):
            assert launches[f"{name}, {workload}+penalty"] == ["_penalties_kernel", *of_vllm]


def test_a_sampler_that_fails_is_reported_and_the_others_go_on(main, monkeypatch):
    def never_replays(step, logits):
        timed = clock.measure(step, logits)
        return replace(timed, last_rows=timed.last_rows * next(rounds))

    rounds = iter([2, 1])
    monkeypatch.setattr(trials, "measure", never_replays)
    flags = ["--samplers", "version-1", "version-2", "--workloads=top-p", "--types=float32"]
    status, table, message = main(*flags, "--rows=1")
    assert status == 1
    assert re.search(r"\nfloat32 +top-p +1 +FAILED +[0-9.]+\n", table)
    assert "version-2: microseconds at batch 1, top-p" in table and "version-1:" not in table
    assert "version-1 failed at float32, top-p, batch 1: WrongResult" in message


@pytest.mark.parametrize(
    ("trial", "words"),
    [(trials.time_vllm, "not version 1's"), (trials.time_unmarked, "the filters drop")],
)
def test_a_peer_that_does_other_work_is_caught(trial, words):
    torch.manual_seed(0)
    batch = Batch(Settings(top_k=50), WIDTH, torch.randint(WIDTH, (4, 8), dtype=torch.int32))
    with pytest.raises(trials.WrongResult, match=words):
        trial(lambda _: lambda rows: rows.argmin(1), batch, [torch.rand(4, WIDTH)])


class OnCard(torch.Tensor):
    is_cuda = True


def measure_on_a_stand_in(monkeypatch, step, rows, milliseconds):
    """Its graph runs nothing while it is captured, and `step` on the same tensors when replayed."""
    cuda = mock.MagicMock()
    cuda.Event().elapsed_time.side_effect = milliseconds
    cuda.CUDAGraph().replay.side_effect = lambda: [step(row) for row in rows]
    monkeypatch.setattr(torch, "cuda", cuda)

    def launch(row):
        return "captured" if cuda.graph().__enter__.called else step(row.as_subclass(torch.Tensor))

    return clock.measure(launch, [row.as_subclass(OnCard) for row in rows])


def test_the_time_is_the_median_replay_over_its_steps(monkeypatch):
    rows, seen = list(torch.arange(4.0).view(4, 1, 1)), []
    milliseconds = [9, 9, 1, 2, 3, 1, 9, 1]  # The first warms up.
    timed = measure_on_a_stand_in(monkeypatch, lambda r: seen.append(r.item()), rows, milliseconds)
    assert timed.microseconds == 500
    assert timed.results == ["captured"] * 4  # Each replay writes them again.
    assert [row.item() for row in timed.last_rows] == seen
    assert sorted(seen) == sorted(9 * [0, 1, 2, 3])


def test_the_timed_steps_are_marked_although_the_model_has_no_doubt(monkeypatch):
    torch.manual_seed(0)
    batch = Batch(Settings(), WIDTH, torch.zeros(1, 8, dtype=torch.int32))
    sampler = trials._start(2, batch, batch.past, "auto")
    rows = list(50 * torch.eye(WIDTH)[1 : 1 + gpu_peers.STEPS, None])
    measure_on_a_stand_in(monkeypatch, sampler.step, rows, [1] * 8)
    counts = sampler.counts(0)
    assert counts.marked > 30 * counts.repeated


def test_each_target_is_judged_at_its_worst_case():
    small, large = Case("float32", "none", 1), Case("bfloat16", "none", 1024)
    filtered, penalised = large._replace(workload="top-k"), large._replace(workload="top-k+penalty")
    times = {
        small: {"version-2": 9, "vllm-kernels": 10, "flashinfer": 30},
        large: {"read": 50, "version-1": 300, "version-2": 75, "vllm-kernels": 600},
        filtered: {"read": 50, "version-1": 100, "vllm-step": 2000},
        penalised: {"read": 50, "version-1": 110, "vllm-step": 4000},
    }
    verdicts = judge(times)
    assert verdicts == [
        ("version-1: over its time with no penalty", 1.1, 1.2, penalised),
        ("version-1: over one read, top-k, bfloat16", 2, 1.8, filtered),
        ("version-1: over vllm-kernels, with no filter", 0.5, 1, large),
        ("version-1: over vllm-step, with filters", 0.05, 0.25, filtered),
        ("version-2: microseconds at batch 1, none", 9, 8, small),
        ("version-2: over flashinfer", 0.3, 1, small),
        ("version-2: over one read, none, bfloat16", 1.5, 1.8, large),
        ("version-2: over vllm-kernels, with no filter", 0.9, 1, small),
    ]
    assert [v.value for v in verdicts if str(v).startswith("MISSED")] == [2, 9]


@pytest.mark.parametrize(
    ("flag", "status", "words"),
    [
        ("--samplers=vllm-step", 2, "has no vllm-"),
        ("--samplers=flashinfer", 2, "has no flashinfer-"),
        ("--vocab-size=299", 2, "below the 300"),
        ("--device=cuda", 77, "no GPU"),
    ],
)
def test_what_is_missing_is_named(main, monkeypatch, flag, status, words):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    found, table, message = main(flag)
    assert (found, table) == (status, "") and words in message


@pytest.mark.parametrize("kept", [0, 8, -1])
def test_logits_that_are_cut_short_are_refused(main, logits, kept):
    logits.write_bytes(logits.read_bytes()[:kept])
    status, _, message = main()
    assert status == 2 and "not written by save_logits.py" in message


@pytest.mark.parametrize(("top_k", "top_p", "kept"), [(0, 0.75, [0, 2]), (2, 0.6, [2])])
def test_the_check_of_an_unmarked_peer_knows_what_the_filters_keep(top_k, top_p, kept):
    settings, row = Settings(top_k, top_p), torch.tensor([[0.3, 0.05, 0.5, 0.15]]).log()
    assert [t for t in range(4) if trials.filters_keep(settings, row, torch.tensor([t]))] == kept
