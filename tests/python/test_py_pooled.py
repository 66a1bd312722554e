"""Detector.detect_pooled."""

import dataclasses
import json
import math
import pickle

import numpy as np
import pytest

from philomark import Config, Detector, InputError, PooledResult


def test_one_answer_and_its_copies_give_its_own_result(config, golden):
    detector = Detector(config)
    alone = dataclasses.asdict(detector.detect(golden))
    assert dataclasses.asdict(detector.detect_pooled([golden])) == alone | {"num_texts": 1}
    copies = detector.detect_pooled(np.array([golden] * 5))
    assert dataclasses.asdict(copies) == alone | {"num_texts": 5, "num_tokens": 5 * len(golden)}
    assert pickle.loads(pickle.dumps(copies)) == copies


def test_any_iterable_of_texts_and_ids_will_do(letters, marked):
    config = Config(key=42, opening_nats=0, tokenizer=letters)
    ids = marked(config, 90, vocab_size=94)
    pieces = [ids[start : start + 30] for start in (0, 30, 60)]
    texts = [bytes(33 + token for token in piece) for piece in pieces]
    expected = Detector(config).detect_pooled(pieces)
    assert (expected.verdict, expected.num_scored_tokens) == ("watermarked", 88)
    assert (
        Detector(config).detect_pooled(iter([texts[0], texts[1].decode(), pieces[2]])) == expected
    )
    nothing = PooledResult("too_short", False, 1, 0, 0, 0, 0, "default")
    assert Detector(config).detect_pooled([]) == nothing


def test_one_repaired_text_doubles_p_for_the_whole_pool(letters, marked):
    ids = marked(Config(key=42, opening_nats=0), 60, vocab_size=94)
    texts = ["The ferry left at seven.", bytes(33 + token for token in ids).decode(), "Fog."]
    clean = Detector(Config(key=42, tokenizer=letters)).detect_pooled(texts)
    detector = Detector(Config(key=42, tokenizer=letters, repair_text=True))
    assert detector.detect_pooled(texts) == clean
    texts[1] = "\u200b".join(texts[1])
    found = detector.detect_pooled(texts)
    assert (found.repaired, found.score) == (True, clean.score)
    assert found.log10_p == pytest.approx(clean.log10_p + math.log10(2))


@pytest.mark.parametrize("answers", ["one text", {"a": [1]}], ids=["text", "dict"])
def test_what_is_no_list_of_answers_is_refused(config, answers):
    with pytest.raises(TypeError, match="detect_pooled takes"):
        Detector(config).detect_pooled(answers)


def test_a_bad_answer_or_a_full_pool_gives_no_verdict(config):
    detector = Detector(config)
    with pytest.raises(InputError, match="negative") as caught:
        detector.detect_pooled([[1], [2], [-3]])
    assert caught.value.__notes__ == ["in the answer at index 2"]
    with pytest.raises(InputError, match="limit of 5000 bytes; raise max_memory"):
        detector.detect_pooled(np.arange(1000).reshape(10, 100), max_memory=5000)
    with pytest.raises(InputError, match="at least 1"):
        detector.detect_pooled([], max_memory=0)


def test_a_chat_model_is_found_at_low_temperature_though_answers_escape(root, smollm2_tokenizer):
    def answers(name):
        lines = (root.parent / "shared/cases/chat" / name).read_text().splitlines()
        return [json.loads(line)["text"] for line in lines]

    detector = Detector(Config(key=20261225, tokenizer=smollm2_tokenizer))
    cool = answers("marked-t0.2.jsonl")
    assert sum(not result.is_watermarked for result in detector.detect_batch(cool)) > 10
    assert detector.detect_pooled(cool).p_value < 0.001
    assert detector.detect_pooled(answers("unmarked-t0.7.jsonl")).verdict == "not_detected"
