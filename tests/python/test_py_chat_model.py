"""The mark on a real chat model, SmolLM2-135M-Instruct. Run with -rP to see the figures."""

import json
import runpy
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
import torch
from tests.support.chat_model import MODEL, chats, load_model, load_tokenizer

from philomark import Config, Detector
from philomark.evaluate.prompts import SHIPPED_PROMPTS, YES_NO_QUESTIONS, read_prompts
from philomark.transformers import WeakMarkWarning, mark, surprise_weights, unmark

pytestmark = pytest.mark.slow

PROMPTS = [prompt.messages[0]["content"] for prompt in read_prompts(SHIPPED_PROMPTS)]


@pytest.fixture(scope="module")
def tokenizer():
    return load_tokenizer()


@pytest.fixture(scope="module")
def model(tokenizer):
    return load_model()


def answers(model, tokenizer, config, prompts, length, seed=0, **settings):
    inputs = chats(tokenizer, prompts)
    torch.manual_seed(seed)
    try:
        output = mark(model, config).generate(**inputs, max_new_tokens=length, **settings)
    finally:
        unmark(model)
    return output[:, inputs["input_ids"].shape[1] :].tolist()


def test_no_key_decides_forty_yes_or_no_questions(model, tokenizer):
    questions = [f"{q} Answer Yes or No." for q in YES_NO_QUESTIONS.read_text().splitlines()]
    (yes,), (no,) = (tokenizer.encode(word) for word in ("Yes", "No"))
    settings = {"temperature": 0.7, "prefix_allowed_tokens_fn": lambda *_: [yes, no]}
    greedy = {"max_new_tokens": 1, "output_logits": True, "return_dict_in_generate": True}
    (logits,) = model.generate(**chats(tokenizer, questions), **greedy).logits
    chances = (logits[:, [yes, no]] / 0.7).softmax(1)[:, 0]
    expected, deviation = chances.sum(), (chances * (1 - chances)).sum().sqrt()

    def deviations_off(key, **opening):
        config = Config(key=key, **opening)
        count = answers(model, tokenizer, config, questions, 1, key, **settings).count([yes])
        print(f"key {key}, {opening}: {count} Yes, where {expected:.1f} are expected")
        return abs(count - expected) / deviation

    assert len(set(questions)) == 40
    assert all(deviations_off(key) < 3 for key in (1, 42, 7))
    assert any(deviations_off(key, opening_nats=0) > 5 for key in (1, 42, 7))


def test_asking_again_gives_another_answer(model, tokenizer):
    def identical_pairs(prompts, **opening):
        config = Config(key=42, **opening)
        asked = [prompt for prompt in prompts for _ in range(5)]
        drawn = answers(model, tokenizer, config, asked, 50, temperature=0.7)
        groups = [drawn[start : start + 5] for start in range(0, len(drawn), 5)]
        return sum(a == b for group in groups for a, b in combinations(group, 2))

    assert identical_pairs(PROMPTS[::10]) <= 0.02 * 50
    assert identical_pairs(PROMPTS[:1], opening_nats=0) > 5


def test_the_model_cards_temperature_draws_a_warning(model, tokenizer):
    config = Config(key=42, opening_nats=5)
    with pytest.warns(WeakMarkWarning, match=r"temperature=0\.2"):
        answers(model, tokenizer, config, PROMPTS[::6], 100, temperature=0.2, top_p=0.9)


def test_surprise_weights_strengthen_a_larger_models_mark(model, tokenizer, root):
    """SmolLM2-360M-Instruct wrote the answers, at temperature 0.7."""
    lines = (root / "tests/python/chat-answers.jsonl").read_text().splitlines()
    texts = [tokenizer.encode(json.loads(line)["text"]) for line in lines]
    detector = Detector(Config(key=20261225))
    plain = sum(result.log10_p for result in detector.detect_batch(texts))
    weights = [surprise_weights(model, ids) for ids in texts]
    weighted = sum(result.log10_p for result in detector.detect_batch(texts, weights=weights))
    print(f"{weighted / plain:.3f} times the evidence, over {len(texts)} answers")
    assert weighted / plain >= 1.15


@pytest.mark.parametrize("message", [None, "Hello?"])
def test_surprise_weights_put_the_message_in_the_chat_template(model, tokenizer, message):
    ids, turn = tokenizer.encode("Good morning!"), chats(tokenizer, [message or ""])["input_ids"][0]
    expected = surprise_weights(model, ids, prompt=turn)
    np.testing.assert_array_equal(surprise_weights(model, ids, prompt=message), expected)
    assert expected[0] < 1 == surprise_weights(model, ids, prompt=[])[0]


@pytest.mark.usefixtures("model")
@pytest.mark.filterwarnings("error::philomark.transformers.WeakMarkWarning")
def test_the_command_finds_the_examples_answers(root, command, each_version, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"opening_nats": 5, "tokenizer": "tokenizer.json", "p_value_threshold": 1e-4}
    (tmp_path / "philomark.yaml").write_text(json.dumps(each_version | settings))
    monkeypatch.setattr(sys, "argv", ["generate.py", "--model", MODEL, "--out=.", "--tokens=80"])
    torch.manual_seed(0)
    runpy.run_path(str(root / "examples/generate.py"), run_name="__main__")

    line = [command, "detect", "marked.jsonl", "unmarked.jsonl"]
    results = subprocess.run(line, capture_output=True, text=True).stdout.splitlines()
    assert [json.loads(result)["is_watermarked"] for result in results] == [True] * 5 + [False] * 5
