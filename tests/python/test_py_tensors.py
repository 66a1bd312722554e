"""torch's tensors on the CPU serve wherever NumPy's arrays do."""

import numpy as np
import pytest
import torch
from engine import serve
from test_py_sampler import (
    CPU_BACKENDS,
    check_batched_verification,
    check_layout,
    check_speculation,
    flat,
    quarters,
    started,
)

from philomark import Counts, Detector, stateless

pytestmark = pytest.mark.slow

LAYOUTS = {
    "float32": torch.from_numpy,
    "float16": lambda x: torch.from_numpy(x).half(),
    "bfloat16": lambda x: torch.from_numpy(x).bfloat16(),
    "with grad": lambda x: torch.from_numpy(x).requires_grad_(),
    "last position": lambda x: torch.from_numpy(np.stack([-x, x], axis=1))[:, -1],
    "transposed": lambda x: torch.from_numpy(x.T.copy()).T,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_draws_the_same_tokens(config, layout):
    check_layout(config, LAYOUTS[layout], torch.Tensor)


def test_a_broadcast_row_is_not_read_past_its_end(config):
    rows = quarters(3, 333)
    tokens = started(config, 333, 3).step(torch.from_numpy(rows)[0].expand(3, -1))
    assert tokens.tolist() == started(config, 333).step(rows[:1]).tolist() * 3


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_a_prompt(config, golden, backend):
    sampler = started(config, 16, options={"backend": backend}, prompt=torch.tensor([7]))
    assert [sampler.step(flat(), slots=[0])[0] for _ in golden] == golden
    assert sampler.history(0) == golden
    assert sampler.counts(0) == Counts(1, 20, 20, 0, 0, 0, finished=False)


def test_slots(config, golden):
    sampler = started(config, 16, 3)
    sampler.step(flat(), [2])
    assert sampler.step(flat(3), torch.tensor([2, -1, 0])).tolist() == [golden[1], 0, golden[0]]
    assert [sampler.history(slot) for slot in range(3)] == [golden[:1], [], golden[:2]]


@pytest.mark.parametrize(
    ("logits", "error", "words"),
    [
        (torch.tensor(1.0), ValueError, "shape"),
        (torch.zeros(1, 16, dtype=torch.int32), TypeError, "float32"),
        (torch.zeros(1, 16, device="meta"), ValueError, "on meta"),
    ],
)
def test_bad_logits_are_explained_and_commit_nothing(config, logits, error, words):
    sampler = started(config, 16)
    sampler.append(0, [5])
    with pytest.raises(error, match=words):
        sampler.step(logits)
    assert sampler.history(0) == [5]


@pytest.mark.parametrize("algorithm", ["gumbel", "dual_key_gumbel"])
def test_speculation_gives_the_plain_text_in_fewer_calls(algorithm):
    check_speculation(algorithm, torch.from_numpy)


def test_batched_verification_commits_each_rows_right_prefix(config, golden):
    check_batched_verification(config, golden, torch)


def test_ids_and_weights_for_detection(config, golden):
    detector = Detector(config)
    assert detector.detect(torch.tensor(golden)) == detector.detect(golden)
    assert detector.detect(torch.tensor([])) == detector.detect([])
    weighted = detector.detect(golden, weights=torch.arange(20) < 10)
    assert weighted == detector.detect(golden, weights=[1] * 10 + [0] * 10)
    with pytest.raises(ValueError, match="1-D"):
        detector.detect(torch.ones(1, 2, dtype=torch.long))


def test_the_stateless_calls_take_tensors(each_version):
    drawn, expected = serve(torch.tensor, each_version)
    assert drawn == expected


def test_a_stateless_call_converts_small_tensors(config):
    logits, history = torch.randn(9, 99), stateless.History(torch.zeros(9, 1, dtype=int), 0, 0)
    tensors = {"temperature": torch.tensor(0.5).bfloat16(), "top_k": torch.full((18,), 9)[::2]}
    expected = stateless.draw(config, logits, history, temperature=0.5, top_k=9)
    assert stateless.draw(config, logits, history, **tensors).equal(expected)
    with pytest.raises(ValueError, match="out of range"):
        stateless.draw(config, logits, history, requests=torch.tensor(2**32))
