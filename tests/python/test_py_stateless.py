"""philomark.stateless on NumPy arrays. test_py_tensors.py and test_py_cuda.py have torch's."""

import numpy as np
import pytest
from engine import serve

import philomark
from philomark import Config, RowStatus, Sampler, stateless
from philomark.stateless import History


def fresh(requests, length=8):
    zeros = np.zeros(requests, np.int32)
    return History(np.zeros((requests, length), np.int32), zeros, zeros.copy())


@pytest.mark.parametrize("backend", [name for name in philomark.backends() if name != "cuda"])
def test_an_engine_gets_the_samplers_tokens(each_version, backend):
    drawn, expected = serve(lambda array: array, each_version, backend)
    assert drawn == expected


def test_contexts_stand_in_for_a_history(config, golden):
    padded = [-1] * 4 + golden
    contexts = [padded[i : i + 4] for i in range(len(golden))]
    tokens, chances = stateless.draw(
        config, np.zeros((20, 16), np.float16), contexts=contexts, return_probabilities=True
    )
    assert (tokens.dtype, tokens.tolist(), set(chances)) == (np.int64, golden, {1 / 16})


def test_rows_with_offsets_verify_drafts(golden):
    config = Config(key=42, opening_nats=0)
    history = History(np.int32([[9, *golden]]), 1, 6)
    rows = {"requests": [0] * 4, "offsets": range(4)}
    assert not stateless.mask(config, history, **rows).any()
    assert (
        stateless.draw(config, np.zeros((4, 16), np.float32), history, **rows).tolist()
        == golden[5:9]
    )


def test_positions_decide_the_unmarked_draws(config):
    sampler = Sampler(config, 99)
    sampler.start(0, seed=7, watermark=False)
    weights = np.linspace(0, 1, 99, dtype=np.float32)
    expected = [sampler.step(weights[None], from_probabilities=True)[0] for _ in range(9)]
    given = {"contexts": np.full((9, 4), -1), "positions": range(9), "skip": True, "seeds": 7}
    drawn = stateless.draw(config, np.tile(weights, (9, 1)), from_probabilities=True, **given)
    assert drawn.tolist() == expected


def test_small_arrays_are_converted_and_a_number_stands_for_all():
    config = Config(key=42, algorithm="dual_key_gumbel", alpha=0.5)
    logits = np.random.default_rng(0).normal(size=(30, 99)).astype(np.float32)
    skip = np.arange(30) % 2

    def draw(logits, **given):
        return stateless.draw(config, logits, fresh(30), **given).tolist()

    exact = draw(
        logits,
        skip=skip.astype(bool),
        seeds=np.full(30, -1, np.int64),
        top_k=np.full(30, 50, np.int32),
        temperature=np.full(30, 0.5, np.float32),
    )
    assert draw(logits, skip=skip, seeds=2**64 - 1, top_k=50, temperature=0.5) == exact
    others = {
        "seeds": [np.uint64(2**64 - 1), np.int64(-1)] * 15,
        "top_k": np.full(30, 50),
        "temperature": [0.5] * 30,
    }
    assert draw(np.asfortranarray(logits), skip=list(skip), **others) == exact
    assert draw(logits, skip=skip, seeds=0, top_k=50, temperature=0.5) != exact


def test_results_are_written_in_place(config, golden):
    out, skip = np.full(2, -1), np.ones(2, bool)
    logits = np.zeros((2, 20), np.float32)[:, :16]
    assert stateless.draw(config, logits, fresh(2), requests=[1, -1], out=out) is out
    assert stateless.mask(config, fresh(2), out=skip) is skip
    assert (out.tolist(), skip.tolist()) == ([golden[0], 0], [False, False])


def test_a_failed_row_raises_unless_statuses_are_taken(config):
    logits = np.float32([[-np.inf, 0], [np.nan, np.nan]])
    expected = [RowStatus.OK, RowStatus.NOTHING_TO_DRAW]
    with pytest.raises(philomark.RowError, match="row 1") as caught:
        stateless.draw(config, logits, fresh(2))
    assert (caught.value.statuses, caught.value.result.tolist()) == (expected, [1, 0])
    statuses = np.full(2, -1, np.int32)
    assert stateless.draw(config, logits, fresh(2), statuses=statuses).tolist() == [1, 0]
    assert statuses.tolist() == expected


def test_drafts_are_the_samplers(config):
    tokens = np.random.default_rng(1).integers(3, size=(3, 30))
    sampler = Sampler(config, 3)
    for slot in range(3):
        sampler.start(slot, tokens[slot, :20])
        sampler.append(slot, tokens[slot, 20:])
    limits = {"max_draft": 5, "budget": 8, "caps": [5, 5, 2]}
    expected = sampler.draft_batch([2, -1, 0], **limits)
    found = stateless.draft(History(tokens, 20, 30), requests=[2, -1, 0], **limits)
    assert expected[1].sum() > 0
    assert [array.tolist() for array in found] == [array.tolist() for array in expected]


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"config": "philomark.yaml"}, "philomark.Config"),
        ({"logits": [[0.0]]}, "NumPy array"),
        ({"logits": np.zeros(4, np.float32)}, "2-D"),
        ({"logits": np.zeros((2, 4))}, "float32"),
        ({"history": None}, "contexts or a history"),
        ({"history": fresh(0)}, "no requests"),
        ({"history": History(np.zeros((2, 8)), 0, 0)}, "int32"),
        ({"history": History(np.zeros((2, 8), np.int32)[:, :4], 0, 0)}, "contiguous"),
        (
            {"history": History(np.zeros((2, 8), np.int32), [0], 0)},
            r"prompt_lengths must have the shape \[2\]",
        ),
        ({"history": History(np.zeros((2, 8), np.int32), 0, 9)}, "out of range"),
        ({"contexts": np.zeros((2, 5), np.int64)}, "context_width"),
        ({"requests": [0, 2]}, "out of range"),
        ({"requests": [0, 2**32]}, "32 bits"),
        ({"top_k": 0.5}, "integers"),
        ({"top_p": [0.5]}, r"top_p must have the shape \[2\], not \[1\]"),
        ({"skip": True}, "needs seeds"),
        ({"seeds": 0.5}, "seeds must hold int64"),
        ({"seeds": 1, "openings": np.zeros((2, 256), np.int32)}, "int16"),
        ({"seeds": 1, "openings": np.zeros((2, 255), np.int16)}, "MAX_OPENING"),
        ({"seeds": 1, "openings": np.zeros((256, 2), np.int16)}, "openings must have the shape"),
        ({"contexts": np.zeros((4, 2), np.int64)}, "contexts must have the shape"),
        ({"top_p": np.ones((2, 1))}, "top_p must have the shape"),
        ({"seeds": [0.3, 0.8]}, "integer"),
        ({"seeds": [0, 2**64]}, "64 bits"),
        ({"offsets": [0, 1]}, "need requests"),
        ({"history": np.zeros((2, 8), np.int32)}, "stateless.History"),
        ({"out": read_only(np.zeros(2, np.int64))}, "read-only"),
        ({"out": np.zeros(1, np.int64)}, "out must have the shape"),
        ({"profile": "nobody"}, "no profile named"),
        ({"backend": "cuda"}, "on cpu"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(config, given, words):
    sound = {"config": config, "logits": np.zeros((2, 4), np.float32), "history": fresh(2)}
    with pytest.raises((TypeError, ValueError), match=words):
        stateless.draw(**sound | given)
