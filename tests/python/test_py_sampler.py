import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import philomark
from philomark import Config, Counts, RowError, RowStatus, Sampler

CPU_BACKENDS = [name for name in philomark.backends() if name != "cuda"]


def started(config, vocab_size, slots=1, options=None, **settings):
    sampler = Sampler(config, vocab_size, max_batch=slots, **(options or {}))
    for slot in range(slots):
        sampler.start(slot, seed=slot, **settings)
    return sampler


def flat(rows=1, vocab_size=16):
    return np.zeros((rows, vocab_size), np.float32)


def quarters(*shape):
    """Logits that every floating-point type holds exactly."""
    return (np.random.default_rng(1).integers(-16, 16, shape) / 4).astype(np.float32)


def test_backends_lists_what_can_be_used(config):
    assert "scalar" in philomark.backends()
    assert Sampler(config, 16).backend in CPU_BACKENDS
    for name in {"avx2", "avx512", "neon", "cuda"} - set(philomark.backends()):
        with pytest.raises(philomark.StateError):
            Sampler(config, 16, backend=name)
    with pytest.raises(ValueError, match="sse9"):
        Sampler(config, 16, backend="sse9")


@pytest.mark.parametrize("backend", CPU_BACKENDS)
@pytest.mark.parametrize("prompt", [(), [3, 1, 4], np.array([9, 9])])
def test_known_tokens_whatever_the_prompt(config, golden, backend, prompt):
    sampler = started(config, 16, options={"backend": backend}, prompt=prompt)
    assert [sampler.step(flat(), slots=[0])[0] for _ in golden] == golden
    assert sampler.history(0) == golden
    assert sampler.counts(0) == Counts(len(prompt), 20, 20, 0, 0, 0, finished=False)


def misaligned(logits):
    buffer = np.zeros(logits.nbytes + 1, np.uint8)[1:].view(np.float32).reshape(logits.shape)
    buffer[:] = logits
    return buffer


LAYOUTS = {
    "float16": lambda x: x.astype(np.float16),
    "read-only": lambda x: np.frombuffer(x.tobytes(), np.float32).reshape(x.shape),
    "padded rows": lambda x: np.pad(x, [(0, 0), (0, 3)], constant_values=99)[:, :-3],
    "column-major": np.asfortranarray,
    "reversed rows": lambda x: x[::-1].copy()[::-1],
    "misaligned": misaligned,
    "subclass": lambda x: x.view(np.memmap),
}


def check_layout(config, convert, kind):
    plain, other = started(config, 333, 4, top_p=0.9), started(config, 333, 4, top_p=0.9)
    for logits in quarters(10, 4, 333):
        tokens = other.step(convert(logits))
        assert isinstance(tokens, kind)
        assert tokens.tolist() == plain.step(logits).tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_draws_the_same_tokens(config, layout):
    check_layout(config, LAYOUTS[layout], np.ndarray)


def test_a_broadcast_row_is_not_read_past_its_end(config):
    rows = quarters(3, 333)
    expected = started(config, 333).step(rows[:1]).tolist() * 3
    assert started(config, 333, 3).step(np.broadcast_to(rows[0], (3, 333))).tolist() == expected


@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_rows_go_to_their_slots(config, golden, kind):
    sampler = started(config, 16, 3)
    sampler.step(flat(), [2])
    assert sampler.step(flat(3), kind([2, -1, 0])).tolist() == [golden[1], 0, golden[0]]
    assert [sampler.history(slot) for slot in range(3)] == [golden[:1], [], golden[:2]]


def test_probabilities_in_and_out(config):
    sampler = started(config, 4, top_p=0.75)
    row = np.array([[0.5, 0.3, 0.15, 0.05]], np.float32)
    seen = set()
    for _ in range(40):
        tokens, chances = sampler.step(row, from_probabilities=True, return_probabilities=True)
        assert chances[0] == pytest.approx([0.625, 0.375][tokens[0]], rel=1e-5)
        seen.add(tokens[0])
    assert seen == {0, 1}


@pytest.mark.parametrize(
    ("settings", "allowed"),
    [
        ({"top_k": 2}, {0, 1}),
        ({"top_p": 0.7}, {0, 1, 2}),
        ({"min_p": 0.8}, {0, 1}),
        ({"temperature": 0.001}, {0}),
        ({"repetition_penalty": 100.0, "prompt": [0, 1, 2], "temperature": 0.01}, {3}),
    ],
)
def test_each_setting_reaches_the_draw(settings, allowed):
    logits = np.array([[1.0, 0.9, 0.6, 0.5]], np.float32)
    drawn = {started(Config(key=key), 4, **settings).step(logits)[0] for key in range(60)}
    assert drawn == allowed


@pytest.mark.parametrize(("penalty", "token"), [("frequency_penalty", 1), ("presence_penalty", 0)])
def test_frequency_counts_occurrences_and_presence_does_not(config, penalty, token):
    sampler = started(config, 2, temperature=0.01, **{penalty: 1.0})
    sampler.append(0, [0, 0])
    assert sampler.step(np.array([[1.5, 0]], np.float32))[0] == token


def test_settings_default_to_the_config_and_can_be_updated():
    sampler = started(Config(key=42, sampling={"top_k": 2}), 16)
    assert {sampler.step(flat())[0] for _ in range(30)} == {0, 1}
    sampler.update(0, top_k=3)
    assert {sampler.step(flat())[0] for _ in range(30)} == {0, 1, 2}
    assert sampler.counts(0).length == 60


def test_padding_columns_are_never_drawn(config):
    sampler = started(config, 16, options={"num_valid_tokens": 3})
    assert {sampler.step(flat())[0] for _ in range(50)} == {0, 1, 2}


def test_an_opted_out_request_follows_its_seed(config):
    def text(seed):
        sampler = Sampler(config, 1000)
        sampler.start(0, seed=seed, watermark=False)
        return [sampler.step(flat(1, 1000))[0] for _ in range(50)]

    assert text(2**64 - 1) == text(2**64 - 1) != text(1)
    assert text(None) != text(None)
    assert not philomark.Detector(config).detect(text(1)).is_watermarked


def test_none_is_the_default_of_every_setting(config, golden):
    sampler = started(config, 16, **dict.fromkeys(philomark._sampler.Settings.__annotations__))
    assert [sampler.step(flat())[0] for _ in golden] == golden


@pytest.mark.parametrize("limit", [{"max_tokens": 2}, {"stop_token_ids": [4]}])
def test_a_slot_finishes(config, limit):
    sampler = started(config, 16, **limit)
    assert [sampler.step(flat())[0] for _ in range(2)] == [0, 4]
    assert sampler.counts(0).finished
    with pytest.raises(RowError) as caught:
        sampler.step(flat())
    assert caught.value.statuses == [RowStatus.FINISHED]


def test_append_fork_rollback_and_release(config, golden):
    sampler = Sampler(config, 16)
    sampler.start(0)
    sampler.append(0, [*golden[:5], 1, 1])
    sampler.rollback(0, 2)
    with pytest.warns(UserWarning, match="dual_key_gumbel"):
        sampler.fork(0, 1, seed=5)
    sampler.release(0)
    assert sampler.step(flat(), [1])[0] == golden[5]
    assert sampler.counts(1) == Counts(0, 6, 1, 0, 0, 5, finished=False)
    with pytest.raises(philomark.StateError):
        sampler.history(0)


def test_greedy_warns_once_and_counts_as_unmarked(config):
    with pytest.warns(UserWarning, match="greedy") as warned:
        sampler = started(config, 16, 2, temperature=0)
        sampler.step(flat(2))
    assert len(warned) == 1
    assert sampler.counts(0).unmarked == 1


@pytest.mark.parametrize("return_probabilities", [False, True])
def test_a_failed_row_loses_no_other(config, golden, return_probabilities):
    sampler = started(config, 16, 5)
    sampler.release(2)
    sampler.append(0, golden[:1])
    logits = flat(5)
    logits[1] = np.nan
    with pytest.raises(RowError) as caught:
        sampler.step(logits, [0, 1, 2, 0, -1], return_probabilities=return_probabilities)
    names = "OK NOTHING_TO_DRAW NOT_STARTED DUPLICATE_SLOT PADDING"
    assert [status.name for status in caught.value.statuses] == names.split()
    tokens = caught.value.result[0] if return_probabilities else caught.value.result
    assert tokens.tolist() == [golden[1], 0, 0, 0, 0]
    assert (sampler.history(0), sampler.history(1)) == (golden[:2], [])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda s: s.step(flat(1, 15)), ValueError, "15 columns"),
        (lambda s: s.step(flat()[0]), ValueError, "shape"),
        (lambda s: s.step(flat()[None]), ValueError, "shape"),
        (lambda s: s.step(flat(2)), ValueError, "2"),
        (lambda s: s.step(flat().astype(np.float64)), TypeError, "float32"),
        (lambda s: s.step(flat().astype(">f4")), TypeError, "float32"),
        (lambda s: s.step(flat().tolist()), TypeError, "NumPy"),
        (lambda s: s.step(flat().astype("f2"), from_probabilities=True), TypeError, "float32"),
        (lambda s: s.step(flat(), []), ValueError, "slots has 0"),
        (lambda s: s.step(flat(), [0.0]), TypeError, "slots"),
        (lambda s: s.step(flat(), [2**32]), ValueError, "32 bits"),
        (lambda s: s.step(flat(), np.array([2**32])), ValueError, "32 bits"),
        (lambda s: s.step(flat(), [1]), RowError, "row"),
        (lambda s: s.append(0, [1, -1]), ValueError, "-1"),
        (lambda s: s.append(0, [16]), ValueError, "16"),
        (lambda s: s.append(0, "12"), TypeError, "integers"),
        (lambda s: s.append(0, np.array([1.5])), TypeError, "integers"),
        (lambda s: s.rollback(0, 2), ValueError, "2"),
        (lambda s: s.rollback(0, -1), ValueError, "-1"),
        (lambda s: s.start(1), ValueError, "slot"),
        (lambda s: s.start(0, top_p=1.5), ValueError, "top_p"),
        (lambda s: s.start(0, temperature=float("nan")), ValueError, "temperature"),
        (lambda s: s.start(0, max_tokens=0), ValueError, "max_tokens"),
        (lambda s: s.start(0, seed=-1), ValueError, "seed"),
        (lambda s: s.start(0, topk=1), TypeError, "topk"),
        (lambda s: s.start(0, prompt=np.zeros((1, 2), int)), ValueError, "1-D"),
        (lambda s: s.verify(0, [1, 2], flat(2)), ValueError, r"\[3, 16\]"),
        (lambda s: s.verify(0, [1, 16], flat(3)), RowError, "row"),
        (lambda s: s.verify(-1, [], flat()), ValueError, "slot"),
        (lambda s: s.verify_batch([[1]], flat(3)[None]), ValueError, "drafts"),
        (lambda s: s.verify_batch([[1], [2]], flat(3)[None]), ValueError, r"\[2, 2, 16\]"),
        (lambda s: s.draft(1), ValueError, "slot must be from 0 to 0"),
        (lambda s: s.draft(0, max_draft=2**40), ValueError, "from 0 to 64"),
        (lambda s: s.start(0, max_tokens=2**40), ValueError, "max_tokens"),
        (lambda s: s.verify_batch(None, flat()), TypeError, "drafts"),
        (lambda s: s.draft(0, max_ngram=0), ValueError, "max_ngram"),
        (lambda s: s.draft(0, max_draft=-1), ValueError, "max_draft"),
    ],
)
def test_a_bad_call_is_explained_and_commits_nothing(config, call, error, words):
    sampler = started(config, 16)
    sampler.append(0, [5])
    with pytest.raises(error, match=words):
        call(sampler)
    assert sampler.history(0) == [5]


@pytest.mark.parametrize("name", ["vocab_size", "max_batch", "max_length", "threads"])
@pytest.mark.parametrize("size", [0, 2**30, 2**40])
def test_a_size_out_of_range_is_named(config, name, size):
    with pytest.raises(philomark.InputError, match=name):
        Sampler(config, **{"vocab_size": 16, name: size})


def test_threads_within_a_batch_change_nothing(config):
    one, three = started(config, 333, 8), started(config, 333, 8, options={"threads": 3})
    for logits in quarters(10, 8, 333):
        assert three.step(logits).tolist() == one.step(logits).tolist()


def test_threads_may_share_a_sampler(config, marked):
    sampler = started(config, 1000, 4)
    with ThreadPoolExecutor(4) as pool:
        texts = pool.map(
            lambda slot: [sampler.step(flat(1, 1000), [slot])[0] for _ in range(500)], range(4)
        )
    assert list(texts) == [marked(config, 500)] * 4


def test_a_step_releases_the_gil(config):
    sampler, logits = started(config, 50_000), flat(1, 50_000)
    gate, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(gate.wait()))
    interval = sys.getswitchinterval()
    # With preemption off, the other thread can run only while a call has let go of the GIL.
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.set()
        for _ in range(30_000):
            sampler.step(logits)
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


# ---- Speculation ----


def check_speculation(algorithm, kind):
    config = Config(key=42, algorithm=algorithm)
    table = quarters(12, 12) + 8 * np.roll(np.eye(12, dtype=np.float32), 1, axis=1)
    settings = {"prompt": [0], "max_tokens": 200, "repetition_penalty": 1.1}
    plain, drafted = started(config, 12, **settings), started(config, 12, **settings)
    expected = [0]
    for _ in range(200):
        expected += plain.step(table[expected[-1:]]).tolist()

    text, calls = [0], 0
    while not drafted.counts(0).finished:
        draft = drafted.draft(0, max_ngram=3, max_draft=8)
        text += drafted.verify(0, draft, kind(table[[text[-1], *draft]]))
        calls += 1
    assert text == expected
    assert calls < 120


@pytest.mark.parametrize("algorithm", ["gumbel", "dual_key_gumbel"])
def test_speculation_gives_the_plain_text_in_fewer_calls(algorithm):
    check_speculation(algorithm, np.asarray)


def test_batched_drafts_keep_to_their_caps_and_budget(config):
    sampler = started(config, 16, 3, prompt=range(10))
    for slot in range(3):
        sampler.append(slot, [slot])
    drafts, counts = sampler.draft_batch([0, 2, -1], max_draft=3)
    assert drafts.tolist() == [[1, 2, 3], [3, 4, 5], [0, 0, 0]]
    assert counts.tolist() == [3, 3, 0]

    def lengths(**limits):
        return sampler.draft_batch([0, 1, 2], max_draft=3, **limits)[1].tolist()

    assert lengths(caps=[1, 2, 9]) == [1, 2, 3]
    assert lengths(remaining=[1, 2, 9]) == [0, 1, 3]
    assert lengths(budget=7) == [3, 1, 0]
    assert lengths(budget=10, prefill=[6, 0, 0]) == [0, 2, 0]


def check_batched_verification(config, golden, library):
    sampler = started(config, 16, 3)
    drafts = library.asarray([golden[:3], [golden[0], 9, 9], golden[:3]])
    logits = library.zeros((3, 4, 16), dtype=library.float32)
    tokens, counts, chances = sampler.verify_batch(
        drafts, logits, [3, 3, 0], slots=[2, 1, 0], return_probabilities=True
    )
    assert counts.tolist() == [4, 2, 1]
    assert tokens.tolist() == [golden[:4], [*golden[:2], 0, 0], [golden[0], 0, 0, 0]]
    assert chances[0].tolist() == pytest.approx([1 / 16] * 4)
    assert [sampler.history(slot) for slot in range(3)] == [golden[:1], golden[:2], golden[:4]]


def test_batched_verification_commits_each_rows_right_prefix(config, golden):
    check_batched_verification(config, golden, np)
