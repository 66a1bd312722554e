"""From distilgpt2's logits to a verdict on its decoded text. Run with -rP to see the figures."""

import json
import re
import runpy
import sys
from functools import partial

import numpy as np
import pytest
import torch
import transformers

import philomark
from philomark.transformers import entropy_weights, generate

pytestmark = pytest.mark.slow

MODEL = "distilbert/distilgpt2"
SUBJECTS = "farmer senator doctor pilot teacher painter sailor judge coach engineer".split()  # noqa: SIM905
OPENINGS = ["The {} said that", "Last year a {}", "Why did the {}", "Every {} knows", "As a {}, I"]
PROMPTS = [opening.format(subject) for subject in SUBJECTS for opening in OPENINGS]


@pytest.fixture(scope="module")
def tokenizer():
    try:
        loaded = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    except OSError as error:
        pytest.skip(f"{MODEL} could not be downloaded: {error}")
    loaded.pad_token = loaded.eos_token
    return loaded


@pytest.fixture(scope="module")
def model(tokenizer):
    return transformers.AutoModelForCausalLM.from_pretrained(MODEL)


@pytest.fixture(scope="module")
def detector(tokenizer, tmp_path_factory):
    path = tmp_path_factory.mktemp("distilgpt2") / "tokenizer.json"
    tokenizer.backend_tokenizer.save(str(path))
    return philomark.Detector(philomark.Config(key=42, tokenizer=path))


def answers(run, tokenizer, prompts, length, **settings):
    inputs = tokenizer(prompts, padding=True, return_tensors="pt")
    lengths = {"min_new_tokens": length, "max_new_tokens": length}
    # A cache that grows is copied at every step, which is a third of the time at this batch size.
    cache = {"cache_implementation": "static"}
    torch.manual_seed(0)
    output = run(**inputs, **lengths, **cache, pad_token_id=tokenizer.pad_token_id, **settings)
    return output[:, -length:]


@pytest.fixture(scope="module")
def marked_ids(model, tokenizer, config):
    return answers(partial(generate, model, config, top_k=0), tokenizer, PROMPTS, 200, top_p=0.95)


def test_49_of_50_marked_texts_are_found(marked_ids, tokenizer, detector):
    results = detector.detect_batch(tokenizer.batch_decode(marked_ids))
    found = sum(result.p_value <= 1e-6 for result in results)
    print(f"{found} of 50 found; the weakest log10_p is {max(r.log10_p for r in results):.1f}")
    assert len(results) == 50 and found >= 49


def test_none_of_50_unmarked_texts_is(model, tokenizer, detector, config):
    # Opted-out slots sample the same distribution as transformers' top-p, without its slow sort.
    sampler = philomark.Sampler(config, model.config.vocab_size, max_batch=50, max_length=200)
    for slot in range(50):
        sampler.start(slot, seed=slot, top_p=0.95, watermark=False)

    def choose(_, scores):
        return torch.full_like(scores, -torch.inf).scatter_(1, sampler.step(scores)[:, None], 0)

    ids = answers(model.generate, tokenizer, PROMPTS, 200, logits_processor=[choose])
    results = detector.detect_batch(tokenizer.batch_decode(ids))
    print(f"the smallest p is {min(result.p_value for result in results):.2g}")
    assert len(results) == 50 and all(result.p_value > 1e-6 for result in results)
    assert np.median([result.num_scored_tokens for result in results]) > 150


def test_text_that_does_not_re_encode_to_its_ids_loses_little(marked_ids, tokenizer, detector):
    losses = []
    for ids in marked_ids.tolist():
        text = tokenizer.decode(ids)
        if tokenizer.encode(text) != ids:
            from_text = detector.detect(text)
            assert from_text.p_value <= 1e-6
            losses.append(1 - from_text.log10_p / detector.detect(ids).log10_p)
    assert losses, "every text re-encoded to its ids, so nothing was tested"
    print(f"{len(losses)} of 50 changed, and lost {np.mean(losses):.1%} of log10_p on average")
    assert np.mean(losses) < 0.15


def test_weights_strengthen_the_evidence_in_predictable_text(model, tokenizer, detector, config):
    prompts = PROMPTS[::4]
    ids = answers(
        partial(generate, model, config, top_k=0), tokenizer, prompts, 40, temperature=0.6
    )
    plain = [result.log10_p for result in detector.detect_batch(ids)]
    weights = [entropy_weights(model, answer, temperature=0.6) for answer in ids]
    weighted = [result.log10_p for result in detector.detect_batch(ids, weights=weights)]
    print(f"mean log10_p: {np.mean(plain):.2f} plain, {np.mean(weighted):.2f} weighted")
    assert np.mean(weighted) < np.mean(plain)


@pytest.fixture
def run_example(root, tmp_path, monkeypatch, capsys):
    """Runs a script as the main program, but in this process, which has imported torch already."""
    (tmp_path / "philomark.yaml").write_text("key: 42\n")
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, "--model", MODEL, *arguments])
        torch.manual_seed(0)
        runpy.run_path(str(root / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.usefixtures("model")
def test_the_generate_example(run_example, tmp_path):
    run_example("generate.py", "--out", "out", "--tokens", "30")
    detector = philomark.Detector(philomark.Config(key=42, tokenizer=tmp_path / "out"))
    for name, expected in {"marked": True, "unmarked": False}.items():
        lines = (tmp_path / "out" / f"{name}.jsonl").read_text().splitlines()
        results = detector.detect_batch(json.loads(line)["text"] for line in lines)
        assert [result.p_value < 1e-6 for result in results] == [expected] * 5


@pytest.mark.usefixtures("model")
def test_the_speculation_example(run_example):
    output = run_example("speculate.py")
    print(output)
    assert "identical" in output
    assert float(re.search(r"([\d.]+) a call", output)[1]) > 1.5


@pytest.mark.parametrize("line", [["generate.py", "--out", "out"], ["speculate.py"]])
def test_the_examples_explain_a_missing_config(run_example, line):
    with pytest.raises(SystemExit, match=r"absent\.yaml"):
        run_example(*line, "--config", "absent.yaml")
