"""SGLang's and SynthID's marks, drawn by those tools' own code on a real chat model."""

import json
import pickle
import subprocess
from types import SimpleNamespace

import pytest
import torch
import transformers
from tests.support.chat_model import chats, load_model, load_tokenizer
from tools.peers.sglang import watermarking

from philomark import Config, Detector

pytestmark = pytest.mark.slow

PROMPTS = ["Tell a long story about a harbour.", "Write a long letter to an old friend."]
LENGTH = 100
KEY, KEY_B, MIXING = "5f3a9c0e71b2d468", "c4e1", 0.3
LAYER_KEYS = list(range(100, 1000, 30))
PROFILES = {
    "ours": {"key": 42},
    "sglang_gumbel": {
        "algorithm": "sglang_gumbel",
        "key": int(KEY, 16),
        "key_b": int(KEY_B, 16),
        "mixing_probability": MIXING,
    },
    "synthid_table": {"algorithm": "synthid_table", "keys": LAYER_KEYS, "sampling_table": "cpu"},
    "synthid_hashed": {"algorithm": "synthid_hashed", "keys": LAYER_KEYS},
}
ALGORITHMS = list(PROFILES)[1:]
ROWS = torch.arange(len(PROMPTS))


def each_row(value):
    return torch.full((len(PROMPTS),), value)


def sglang_gumbel(prompts):
    state = watermarking("gumbel.state").WatermarkState(
        max_num_reqs=len(PROMPTS),
        context_window=4,
        max_contexts_per_req=LENGTH,
        device="cpu",
        key_b=KEY_B,
        mixing_probability=MIXING,
    )
    state.init_from_prompt(ROWS, prompts[:, -4:].tolist())
    sampling = SimpleNamespace(
        facts=SimpleNamespace(max_top_k=50),
        temperatures=each_row(1.0)[:, None],
        top_ks=each_row(50),
        top_ps=each_row(1.0),
        min_ps=each_row(0.0),
    )

    def process(ids, logits):
        if ids.shape[1] > prompts.shape[1]:
            state.append(ROWS, ids[:, -1])
        state.force(logits, ROWS, sampling, each_row(int(KEY, 16)), each_row(4), each_row(True))
        return logits

    return {"logits_processor": [process]}


def synthid_table(_):
    config = transformers.SynthIDTextWatermarkingConfig(keys=LAYER_KEYS, ngram_len=5)
    return {"watermarking_config": config}


def synthid_hashed(prompts):
    config = watermarking("synthid.algorithm").SynthIDConfig(tuple(LAYER_KEYS), num_candidates=50)
    theirs = watermarking("synthid.watermark").SynthIDWatermark(config, len(PROMPTS), "cpu")

    def process(ids, logits):
        if ids.shape[1] > prompts.shape[1]:
            theirs.state.commit(ROWS, ids[:, -1:])
        theirs.apply(logits, each_row(1.0)[:, None], ROWS)
        return logits

    return {"logits_processor": [process]}


@pytest.fixture(scope="module")
def tokenizer():
    return load_tokenizer()


@pytest.fixture(scope="module")
def answers(tokenizer):
    """For each algorithm, the ids of the answers that its own tool marked."""
    model = load_model()
    inputs = chats(tokenizer, PROMPTS)
    prompts = inputs["input_ids"]
    settings = {"do_sample": True, "min_new_tokens": LENGTH, "max_new_tokens": LENGTH}
    drawn = {}
    for marker in (sglang_gumbel, synthid_table, synthid_hashed):
        torch.manual_seed(0)
        output = model.generate(**inputs, **settings, **marker(prompts))
        drawn[marker.__name__] = output[:, prompts.shape[1] :].tolist()
    return drawn


@pytest.fixture(scope="module")
def ring(tokenizer):
    profiles = [{"name": name, **settings} for name, settings in PROFILES.items()]
    return Detector(Config(tokenizer=tokenizer, repair_text=True, profiles=profiles))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_ring_finds_each_mark_from_its_text(ring, tokenizer, answers, algorithm):
    texts = tokenizer.batch_decode(answers[algorithm])
    others = [{"name": name, **PROFILES[name]} for name in PROFILES if name != algorithm]
    wrong = Detector(Config(tokenizer=tokenizer, profiles=others))
    for text in texts:
        found = ring.detect(text)
        print(algorithm, found.log10_p, found.mean_g)
        assert found.profile == algorithm and found.log10_p < -6
        assert wrong.detect(text).log10_p > -4
    pooled = ring.detect_pooled(texts * 2)
    assert pooled.profile == algorithm
    assert pooled.log10_p < min(ring.detect(text).log10_p for text in texts)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_copied_passage_is_found_in_a_long_text(ring, tokenizer, answers, root, algorithm):
    plain = " ".join((root / "LICENSE").read_text().split()) + " ".join(map(str, range(1000)))
    passage = " ".join(tokenizer.batch_decode(answers[algorithm])).replace(" ", "\u00a0")
    found = ring.detect(f"{plain} {passage} {plain[:2000]}", spans=True)
    assert (found.profile, found.repaired) == (algorithm, True)
    assert found.num_scored_tokens > 5000
    assert abs(found.spans[0].byte_start - len(plain)) < 200
    assert abs(found.spans[-1].byte_end - len(plain) - len(passage.encode())) < 200


def test_results_are_those_of_sglangs_detector(answers):
    theirs = watermarking("gumbel.detector").WatermarkDetector(
        KEY, key_b=KEY_B, mixing_probability=MIXING
    )
    ours = Detector(Config(**PROFILES["sglang_gumbel"]))
    for ids in [*answers["sglang_gumbel"], list(range(5000))]:
        expected, found = theirs.detect_tokens(ids).combined, ours.detect(ids)
        assert found.num_scored_tokens == expected.num_contexts
        assert (found.score, found.p_value) == pytest.approx(
            (expected.score, expected.p_value), abs=0, rel=1e-9
        )
        assert found.mean_g is None


def test_the_mean_g_is_that_of_transformers(answers):
    theirs = synthid_table(None)["watermarking_config"].construct_processor(None, "cpu")
    ours = Detector(Config(**PROFILES["synthid_table"]))
    for ids in answers["synthid_table"]:
        batch = torch.tensor([ids])
        g_values = theirs.compute_g_values(batch)[theirs.compute_context_repetition_mask(batch)]
        assert ours.detect(ids).mean_g == pytest.approx(g_values.double().mean().item())


def test_a_saved_table_serves_the_command(command, tmp_path, answers):
    table = (
        synthid_table(None)["watermarking_config"].construct_processor(None, "cpu").sampling_table
    )
    (tmp_path / "table.txt").write_text("".join(map(str, table.tolist())))
    (tmp_path / "keys.txt").write_text(json.dumps(LAYER_KEYS))
    (tmp_path / "philomark.yaml").write_text(
        "algorithm: synthid_table\nkeys_file: keys.txt\nsampling_table: table.txt\n"
    )
    ids = answers["synthid_table"][0]
    (tmp_path / "answer.jsonl").write_text(json.dumps({"token_ids": ids}))
    output = subprocess.check_output([command, "detect", "-q", "."], cwd=tmp_path)
    (result,) = map(json.loads, output.splitlines())
    expected = Detector(Config(**PROFILES["synthid_table"])).detect(ids)
    assert (result["log10_p"], result["mean_g"]) == (expected.log10_p, expected.mean_g)

    detector = Detector(Config.load(tmp_path / "philomark.yaml"))
    assert [found.result for found in detector.detect_files(tmp_path)] == [expected]
    assert pickle.loads(pickle.dumps(detector)).detect(ids) == expected
