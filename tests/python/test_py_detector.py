import json
import math
import pickle
import subprocess
import time
from array import array

import numpy as np
import pytest
import tokenizers

import philomark
from philomark import Config, Detector, Tokenizer


def noise(length, seed=0, vocab_size=1000):
    return np.random.default_rng(seed).integers(vocab_size, size=length).tolist()


@pytest.mark.parametrize(
    "kind",
    [
        list,
        tuple,
        np.array,
        lambda ids: array("H", ids),
        lambda ids: np.array(ids, np.uint8),
        lambda ids: np.repeat(np.array(ids, np.int32), 2)[::2],
    ],
)
def test_known_figures_from_any_kind_of_ids(config, golden, kind):
    result = Detector(config).detect(kind(golden))
    assert (result.verdict, result.is_watermarked) == ("watermarked", True)
    assert (result.num_tokens, result.num_scored_tokens, result.profile) == (20, 20, "default")
    assert result.score == pytest.approx(79.1383695)
    assert result.p_value == pytest.approx(5.39455e-16, rel=1e-5, abs=0)
    assert result.log10_p == pytest.approx(math.log10(result.p_value))


def test_the_other_verdicts(config):
    detector = Detector(config)
    assert detector.detect(noise(100)).verdict == "not_detected"
    for empty in ([], np.array([])):
        result = detector.detect(empty)
        assert (result.verdict, result.p_value) == ("too_short", 1)


def test_a_ring_names_the_profile_and_corrects_p(golden):
    ring = Config(profiles=[{"name": "old", "key": 44}, {"name": "new", "key": 42}])
    result = Detector(ring).detect(golden)
    assert result.profile == "new"
    assert result.p_value == pytest.approx(1.0789e-15, rel=1e-4, abs=0)


def test_text_scores_as_its_ids(letters, marked):
    config = Config(key=42, tokenizer=letters.parent)
    ids = marked(config, 50, vocab_size=94)
    text = Tokenizer(letters).decode(ids)
    detector = Detector(config)
    data = text.encode()
    for answer in (text, data, bytearray(data), memoryview(data), memoryview(array("i", ids))):
        assert detector.detect(answer) == detector.detect(ids)
    assert detector.detect(text).is_watermarked
    assert detector.detect("").verdict == "too_short"


def test_spans_locate_a_passage_in_tokens_and_bytes(letters, marked):
    config = Config(key=42, tokenizer=letters)
    tokenizer, detector = Tokenizer(letters), Detector(config)
    ids = noise(500, 1, 94) + marked(config, 100, vocab_size=94) + noise(500, 2, 94)
    (span,) = detector.detect(ids, spans=True).spans
    assert (span.token_start, span.token_end) == pytest.approx((500, 600), abs=12)
    assert span.log10_p < -20 and span.byte_start is None
    (span,) = detector.detect("é" * 50 + tokenizer.decode(ids), spans=True).spans
    assert (span.byte_start, span.byte_end) == pytest.approx((600, 700), abs=12)
    assert detector.detect(ids).spans == ()


def test_weights_single_out_the_marked_tokens(config, marked):
    detector = Detector(config)
    ids = marked(config, 20) + noise(400)
    plain = detector.detect(ids)
    assert detector.detect(ids, weights=[3] * 420).log10_p == pytest.approx(plain.log10_p)
    weighted = detector.detect(ids, weights=np.arange(420) < 20)
    assert weighted.num_scored_tokens == 20
    assert weighted.log10_p == pytest.approx(detector.detect(ids[:20]).log10_p)


def test_exclusions_leave_a_template_unscored(tmp_path, command):
    template = noise(50, seed=1000)
    records = (json.dumps({"token_ids": template + noise(50, seed)}) for seed in range(40))
    (tmp_path / "clean.jsonl").write_text("\n".join(records))
    (tmp_path / "philomark.yaml").write_text("key: 42\n")
    subprocess.run([command, "calibrate", "-o", "learned", "clean.jsonl"], cwd=tmp_path, check=True)

    text = template + noise(50, seed=999)
    assert Detector(Config(key=42)).detect(text).num_scored_tokens == 100
    calibrated = Detector(Config(key=42, exclusions=tmp_path / "learned"))
    assert calibrated.detect(text).num_scored_tokens == 50
    with pytest.raises(ValueError, match=r"clean\.jsonl"):
        Detector(Config(key=42, exclusions=tmp_path / "clean.jsonl"))


@pytest.mark.parametrize(
    ("answer", "weights", "error", "words"),
    [
        ([1, -1], None, ValueError, "-1|negative"),
        ([2**31], None, ValueError, "32 bits"),
        (np.array([2**32 + 1]), None, ValueError, "32 bits"),
        ([1.0], None, TypeError, "integers"),
        ([[1, 2]], None, TypeError, "flat"),
        (np.ones((1, 2), np.int64), None, ValueError, "1-D"),
        (None, None, TypeError, "NoneType"),
        ("text", None, ValueError, "tokenizer"),
        ([1, 2], [1], ValueError, "weights"),
        ([1, 2], [], ValueError, "weights"),
        ([1, 2], [[1, 1]], ValueError, "weights"),
        ([1, 2], [1, -1], ValueError, "weight"),
        ([1, 2], [1, math.nan], ValueError, "weight"),
    ],
)
def test_bad_input_is_explained(config, answer, weights, error, words):
    with pytest.raises(error, match=words):
        Detector(config).detect(answer, weights=weights)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_is_scored_in_order(letters, threads):
    detector = Detector(Config(key=42, tokenizer=letters))
    answers = [noise(2000, seed) if seed % 2 else f"text {seed} " * 200 for seed in range(50)]
    expected = [detector.detect(answer) for answer in answers]
    assert detector.detect_batch(iter(answers), threads=threads) == expected

    answers[7] = b"\xff"
    with pytest.raises(ValueError, match="index 7"):
        detector.detect_batch(answers, threads=threads)
    results = detector.detect_batch(answers, threads=threads, return_errors=True)
    assert "UTF-8" in str(results.pop(7))
    assert results == expected[:7] + expected[8:]


def test_an_error_stops_the_other_threads(config):
    read = []

    class SlowIds:
        def __array__(self, *_, **__):
            read.append(time.sleep(0.01))
            return np.arange(3)

    with pytest.raises(ValueError, match="index 1"):
        Detector(config).detect_batch([[1], [-1], *[SlowIds()] * 2000], threads=2)
    assert len(read) < 1000


def test_a_batch_takes_weights_and_refuses_one_text(config, golden):
    detector = Detector(config)
    results = detector.detect_batch(np.array([golden] * 2), weights=[None, [0] * 5 + [1] * 15])
    assert [result.num_scored_tokens for result in results] == [20, 15]
    with pytest.raises(TypeError, match="call detect"):
        detector.detect_batch("one text")


def test_the_tokenizer_agrees_with_the_tokenizers_package(letters):
    ours, theirs = Tokenizer(letters), tokenizers.Tokenizer.from_file(str(letters))
    assert ours.vocab_size == theirs.get_vocab_size()
    for text in ("", "a\0b", "naïve 水 🙂\r\n"):
        assert ours.encode(text) == theirs.encode(text).ids
        assert ours.decode(ours.encode(text)) == text
    assert ours.encode_with_offsets("aé") == (ours.encode("aé"), [(0, 1), (1, 3), (1, 3)])
    assert ours.decode(ours.encode("é")[:1]) == "\ufffd"


def test_the_tokenizer_explains_bad_input(letters, tmp_path):
    with pytest.raises(philomark.FileError, match="absent"):
        Tokenizer(tmp_path / "absent.json")
    with pytest.raises(ValueError, match="256"):
        Tokenizer(letters).decode([256])
    with pytest.raises(UnicodeEncodeError):
        Tokenizer(letters).encode("\ud800")


def test_a_batch_refuses_what_would_give_its_names(letters, tmp_path):
    detector = Detector(Config(key=42, tokenizer=letters))
    structured = np.array([("an answer",)], [("text", "U20")])
    for whole in {"text": ["an answer"]}, structured, tmp_path / "answers.jsonl":
        with pytest.raises(TypeError, match="detect_batch takes"):
            detector.detect_batch(whole, return_errors=True)


@pytest.mark.slow
def test_a_batch_takes_a_tables_column_and_refuses_the_table(letters, golden):
    import pandas as pd
    import pyarrow as pa

    detector = Detector(Config(key=42, tokenizer=letters))
    columns = {"text": ["one answer", "another"], "token_ids": [golden, [1, 2]]}
    frame = pd.DataFrame(columns, index=["columns", "schema"])
    for table in frame, pa.table(columns), pa.record_batch(columns):
        with pytest.raises(TypeError, match="give one column"):
            detector.detect_batch(table, return_errors=True)
        for name, answers in columns.items():
            assert detector.detect_batch(table[name]) == detector.detect_batch(answers)


def test_a_detector_is_pickled_as_its_config(letters, golden, monkeypatch):
    monkeypatch.setenv("PHILOMARK_TEST_KEY", "42")
    detector = Detector(Config(key_env="PHILOMARK_TEST_KEY", tokenizer=letters))
    detect = pickle.loads(pickle.dumps(detector.detect))
    assert [detect(golden), detect("a text")] == detector.detect_batch([golden, "a text"])
    with pytest.raises(TypeError, match="inline key"):
        pickle.dumps(Detector(Config(key=42)))
