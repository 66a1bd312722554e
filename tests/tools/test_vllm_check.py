"""A short run of the check against vLLM's released code, and proof that the check can fail."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from tools.vllm_check import __main__ as program
from tools.vllm_check import release
from tools.vllm_check.comparison import Case, Comparison, exchange_config

import philomark

pytestmark = pytest.mark.slow

COMMAND = Path(__file__).parents[2] / os.environ.get("PHILOMARK_BUILD", "build") / "bin/philomark"
PLAIN = Case("plain", {"context_width": 2}, vocab_size=12, rows=4, steps=32, temperature=4.0)
DUAL = Case("dual", {"algorithm": "dual_key_gumbel"}, rows=2, steps=16, top_k=200, top_p=0.95)


@pytest.fixture(scope="module")
def vllm():
    try:
        folder = release.fetch(release.VERSION)
    except release.ReleaseError as error:
        pytest.skip(str(error))
    return release.load(folder)


@pytest.mark.parametrize("case", [PLAIN, DUAL], ids=lambda case: case.name)
def test_both_sides_draw_and_score_alike(vllm, case):
    tally = Comparison(case, *exchange_config(vllm, case, COMMAND), "auto").run()
    assert tally.faults == []
    assert tally.draws + tally.repeats == 2 * case.rows * case.steps
    assert tally.draws > tally.repeats


@pytest.mark.parametrize(
    ("drift", "faults"),
    [
        ({"key": PLAIN.key ^ 1}, ["drew", "score is", "missed"]),
        ({"deduplicate_contexts": "all"}, ["only one side marks"]),
    ],
)
def test_a_difference_is_noticed(vllm, drift, faults):
    case = replace(PLAIN, steps=8)
    _, theirs = exchange_config(vllm, case, COMMAND)
    ours = philomark.Config(**{"key": case.key, **case.settings, **drift})
    found = "\n".join(Comparison(case, ours, theirs, "auto").run().faults)
    assert all(fault in found for fault in faults)


def test_a_release_without_the_watermark_is_refused(tmp_path):
    with pytest.raises(release.ReleaseError, match="has no"):
        release.load(tmp_path)


def test_a_release_that_cannot_be_imported_is_no_disagreement(tmp_path, monkeypatch, capsys):
    def load(folder):
        raise ModuleNotFoundError("No module named 'vllm.v1.worker.cpu.sampler'")

    monkeypatch.setattr(release, "load", load)
    monkeypatch.setattr(sys, "argv", ["vllm_check", f"--source={tmp_path}"])
    assert program.main() == 2
    assert "vllm.v1.worker.cpu.sampler" in capsys.readouterr().err
