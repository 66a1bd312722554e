"""The evaluation runs from end to end, and treats its peers as transformers does."""

import json
import math
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from scipy import stats

from philomark import Config, Detector, Sampler
from philomark.evaluate import __main__ as evaluation
from philomark.evaluate import edits, peers, strength
from philomark.evaluate.figures import Share
from philomark.evaluate.generation import Generator, Job
from philomark.evaluate.model import Model
from philomark.evaluate.ours import Philomark
from philomark.evaluate.prompts import SHIPPED_PROMPTS, Prompt, read_prompts
from philomark.evaluate.tilt import SHARED_CONTEXT
from philomark.transformers._evidence import Evidence, score_variance, tail

pytestmark = pytest.mark.slow

VOCAB = 300
WORDS = ["Yes", "No", *(a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in "bdgnt")]
TEMPLATE = "{% for m in messages %}bab {{ m.content }} {% endfor %}bad"
SAMPLING = {"top_k": 20, "top_p": 0.9, "min_p": 0.0, "repetition_penalty": 1.2}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An untrained model. Every token is a free choice, so every watermark must be found."""
    folder = tmp_path_factory.mktemp("model")
    words = ["<unk>", *SHARED_CONTEXT.split(), *WORDS][:VOCAB]
    vocab = {word: index for index, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocab, unk_token="<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer)
    wrapped.chat_template = TEMPLATE
    wrapped.save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"vocab_size": VOCAB, "n_embd": 16, "n_layer": 1, "n_head": 1, "n_positions": 128}
    config = transformers.GPT2Config(**shape, bos_token_id=None, eos_token_id=None)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)

    rng = random.Random(0)
    paragraphs = (" ".join(rng.choices(WORDS[:200], k=60)) for _ in range(80))
    (folder / "prose.txt").write_text("\n\n".join(paragraphs))
    records = [{"kind": kind, "prompt": word} for kind in ("a|$b", "c") for word in WORDS[5:7]]
    (folder / "prompts.json").write_text(json.dumps(records))
    return folder


@pytest.fixture
def evaluate(folder, tmp_path, monkeypatch, capsys):
    def run(*flags, model=folder):
        monkeypatch.chdir(tmp_path)
        line = ["evaluate", model, "--prompts", folder / "prompts.json", "--length=80", *flags]
        monkeypatch.setattr(sys, "argv", list(map(str, line)))
        evaluation.main()
        return capsys.readouterr()

    return run


def rows_of(report, title):
    section = report.split(f"## {title}")[1].split("##")[0]
    return [line.strip("| ").split(" | ") for line in section.splitlines() if "|" in line][2:]


def test_the_whole_evaluation(evaluate, folder, tmp_path):
    report, progress = evaluate("--peers", "--human", folder / "prose.txt", "--weights", folder)
    assert "answers: 100%" in progress and "with its chat template" in report

    kinds = rows_of(report, "Found")
    assert [row[1:3] for row in kinds[:3]] == [["all kinds", "4"], [r"a\|\$b", "2"], ["c", "2"]]
    assert [row[4][:4] for row in kinds] == ["100%"] * 9
    assert [row[-2] for row in rows_of(report, "Length")] == ["100 / 100"] * 13
    assert [row[1] for row in rows_of(report, "What the opening")] == ["2"] * 3
    assert [row[1][:5] for row in rows_of(report, "Variety")] == ["0 of ", "0 of ", "40 of"]
    spreads = [int(row[4][:-1]) - int(row[3][:-1]) for row in rows_of(report, "How far")]
    assert [spread == 100 for spread in spreads] == [False, False, True, False, True]
    assert [row[2] for row in rows_of(report, "False positives")] == ["0"] * 6
    assert [row[2][:4] for row in rows_of(report, "An answer inside")] == ["100%"] * 3
    assert len(rows_of(report, "Weights")) == 9

    out = tmp_path / "philomark-evaluation"
    assert (out / "report.md").read_text() == report
    assert [path.read_bytes()[1:4] for path in out.glob("*.png")] == [b"PNG"] * 4


def test_a_config_gives_its_settings_but_not_its_key(evaluate, tmp_path):
    yaml = "{key: %d, context_width: 2, p_value_threshold: 1.0e-6, sampling: {temperature: 0.9}}"
    reports = []
    for key in (123456789, 987654321):
        (tmp_path / "own.yaml").write_text(yaml % key)
        reports.append(evaluate("-c", "own.yaml", "--length=16").out)
    assert reports[0] == reports[1]
    assert "`context_width: 2`" in reports[0] and "Quality at temperature 0.9" in reports[0]
    assert [row[0] for row in rows_of(reports[0], "Variety")][-1] == "philomark, opening 5"


def test_version_2_is_tried_under_throwaway_secrets(evaluate, version_2, tmp_path):
    (tmp_path / "own.yaml").write_text(json.dumps(version_2 | {"opening_nats": 5}))
    report = evaluate("-c", "own.yaml", "--peers", "--temperatures=1", "--length=30").out
    assert "`prf: blake2s-philox-v2`" in report and "width 8" in report and "dual" not in report
    assert rows_of(report, "Found")[0][4].startswith("100%")
    spreads = [int(row[4][:-1]) - int(row[3][:-1]) for row in rows_of(report, "How far")]
    assert spreads[-1] == 100  # So the keys differ.


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--length=126"], "reads only 128"),
        (["--top-p=2"], "top_p"),
        (["--top-k=1"], "greedy"),
        (["-c", "absent.yaml"], "absent.yaml"),
        (["--prompts", "absent.txt"], "absent.txt"),
        (["--human", SHIPPED_PROMPTS], "paragraphs of prose"),
    ],
)
def test_a_mistake_is_explained_before_anything_is_written(evaluate, tmp_path, flags, words):
    with pytest.raises(SystemExit, match=words):
        evaluate(*flags)
    assert not (tmp_path / "philomark-evaluation").exists()


@pytest.fixture
def copied(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def test_flags_come_before_the_models_settings_and_a_ring_is_named(evaluate, copied, tmp_path):
    own = {"do_sample": True, "temperature": 0.0, "top_k": 20, "top_p": 0.8, "typical_p": 0.5}
    (copied / "generation_config.json").write_text(json.dumps(own))
    ring = "{active: a, opening_nats: 5, profiles: [{name: a, key: 1}, {name: b, key: 2}]}"
    (tmp_path / "ring.yaml").write_text(ring)
    flags = ["-c", "ring.yaml", "--length=8", "--temperatures=0.7", "--top-k=0"]
    with pytest.warns(UserWarning, match="typical_p is left out"):
        report = evaluate(*flags, model=copied).out
    assert "`top_k: 0`, `top_p: 0.8`" in report and "multiplies p by 2" in report


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "cannot load"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "no tokenizer"),
        (shutil.rmtree, "as a folder"),
    ],
)
def test_a_damaged_model_is_explained(evaluate, copied, damage, words):
    damage(copied)
    with pytest.raises(SystemExit, match=words):
        evaluate(model=copied)


@pytest.mark.parametrize("family", ["falcon_mamba", "bloom"])
def test_a_model_that_batches_would_misread_is_refused(evaluate, copied, family):
    shape = {"vocab_size": VOCAB, "hidden_size": 16, "num_hidden_layers": 2}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **shape, initializer_range=0.5)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(copied)
    with pytest.raises(SystemExit, match="padded batches"):
        evaluate(model=copied)


def test_a_mark_that_is_only_detected_is_refused(evaluate, tmp_path):
    (tmp_path / "theirs.yaml").write_text("algorithm: sglang_gumbel\nkey: 0x1")
    with pytest.raises(SystemExit, match="detects sglang_gumbel, but cannot mark"):
        evaluate("-c", str(tmp_path / "theirs.yaml"))


def test_a_template_that_refuses_a_prompt_is_explained(folder):
    model = Model(str(folder))
    model.tokenizer.chat_template = "{{ raise_exception('no system role') }}"
    with pytest.raises(ValueError, match="refuses a prompt: no system role"):
        model.prompt([{"role": "system", "content": "Be brief."}])


def test_a_missing_package_gives_the_line_that_installs_it():
    code = (
        "import sys; sys.modules['matplotlib'] = None; from philomark.evaluate.__main__ import main"
    )
    code += "; main()"
    done = subprocess.run([sys.executable, "-c", code, "model"], capture_output=True, text=True)
    assert done.returncode == 1 and "pip install 'philomark[evaluate]'" in done.stderr


def asking(*texts, kind="unsorted"):
    return [Prompt(kind, [{"role": "user", "content": text}]) for text in texts]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Où?\nWhy\u2028not?"),
        ("A.TXT", "\ufeffOù?  \r\n\r\nWhy\u2028not?\r\n"),
        ("a.jsonl", '{"prompt": "Où?", "id": 1}\n\n"Why\u2028not?"\n'),
        ("a.json", '["Où?", {"messages": [{"role": "user", "content": "Why\u2028not?"}]}]'),
    ],
)
def test_prompts_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_prompts(tmp_path / name) == asking("Où?", "Why\u2028not?")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", b"prompt\nWhy?", r"\.txt, \.jsonl or \.json"),
        ("a.txt", "Où?".encode("cp1252"), "not UTF-8"),
        ("a.txt", "Why?".encode("utf-16-le"), "not UTF-8"),
        ("a.txt", b'{"prompt": "Why?"}', r"line 1.*\.jsonl"),
        ("a.txt", b" \n", "no prompts"),
        ("a.jsonl", b'"Why?"\n{"prompt": "cut', "line 2: not valid JSON"),
        ("a.jsonl", b'{"question": "Why?"}', '"prompt" or "messages"'),
        ("a.jsonl", b'{"prompt": null}', "must be text"),
        ("a.jsonl", rb'"Why\ud83d"', "must be text"),
        ("a.jsonl", b'{"prompt": "Why?", "kind": 3}', '"kind"'),
        ("a.jsonl", b'{"messages": [{"role": "assistant", "content": "No"}]}', "nothing is asked"),
        ("a.json", b'{"prompt": "Why?"}', "an array"),
    ],
)
def test_a_bad_file_of_prompts_is_refused_with_its_cause(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=words):
        read_prompts(tmp_path / name)


def test_rows_that_are_padded_or_dropped_keep_the_models_probabilities(folder, tmp_path):
    model = Model(str(folder))
    model.end_tokens = set(range(1, 30))
    method = Philomark("ours", {"opening_nats": 5}, VOCAB)
    prompts = [[5, 6, 7], [8], [5, 6, 7], [9, 10, 11, 12, 13]] * 3
    jobs = [Job(method, prompt, 1.0, 12, 1, seed) for seed, prompt in enumerate(prompts)]
    generator = Generator(model, 8, tmp_path)
    samples = generator.run(jobs, "test")
    assert len({len(sample.tokens) for sample in samples}) > 3
    for prompt, sample in zip(prompts, samples, strict=True):
        with torch.no_grad():
            logits = model.network(torch.tensor([prompt + sample.tokens])).logits[0]
        expected = logits[len(prompt) - 1 :].log_softmax(1)[
            range(len(sample.tokens)), sample.tokens
        ]
        assert sample.log_probs == pytest.approx(expected.tolist(), abs=1e-5)

    method.begin = None  # All must come from the cache.
    assert generator.run(jobs, "test") == samples


def test_the_cache_does_not_answer_for_other_weights(copied, tmp_path):
    def answers():
        job = Job(Philomark("ours", {"opening_nats": 5}, VOCAB), [5, 6], 1.0, 12, 1, 0)
        return Generator(Model(str(copied)), 8, tmp_path).run([job], "test")

    before = answers()
    config = transformers.AutoConfig.from_pretrained(copied, initializer_range=0.5)
    transformers.GPT2LMHeadModel(config).save_pretrained(copied)
    assert answers() != before


def two_way_answers(config, count, length):
    """Answers in which each token is one of two, with the length of each one's opening."""
    sampler, rng = Sampler(config, 2000, max_batch=count, max_length=512), np.random.default_rng(0)
    rows = np.arange(count)[:, None]
    for slot in range(count):
        sampler.start(slot, seed=slot)
        sampler.append(slot, [slot])
    for _ in range(length):
        logits = np.full((count, 2000), -np.inf, np.float32)
        logits[rows, rng.integers(1999, size=(count, 1)) + np.arange(2)] = [0, -2]
        sampler.step(logits)
    return [(sampler.history(slot), 1 + sampler.counts(slot).unmarked) for slot in range(count)]


# Half of a short answer is its opening, so it takes many of them to give a steady rate.
@pytest.mark.parametrize(
    ("algorithm", "nats", "count", "length"),
    [
        ("gumbel", 0, 200, 400),
        ("dual_key_gumbel", 0, 200, 400),
        ("gumbel", 5, 200, 400),
        ("gumbel", 5, 2000, 30),
    ],
)
def test_the_forecast_is_the_length_at_which_half_are_found(algorithm, nats, count, length):
    config = Config(key=42, algorithm=algorithm, alpha=0.3, opening_nats=nats)
    detector, evidence = Detector(config), Evidence(score_variance(config.profile))
    for answer, opening_length in two_way_answers(config, count, length):
        evidence.add(detector, answer, opening_length)
    texts = [answer for answer, _ in two_way_answers(config, 200, 400)]
    result = detector.detect(texts[0])
    approximation = tail(result.num_scored_tokens, result.score, evidence.variance)
    assert math.log10(approximation) == pytest.approx(result.log10_p, rel=0.1)
    needed = evidence.tokens_needed(0.001)
    found = [detector.detect(text[:needed]).p_value <= 0.001 for text in texts]
    assert needed < 400 and 0.38 < np.mean(found) < 0.62


def test_a_loop_is_not_forecast_to_be_found_at_once():
    loop = Evidence(1.0, tokens=3000, scored=5, ended_openings=1, excess=4.0)
    assert loop.tokens_needed(0.01) > 3000


def test_the_length_of_an_opening_follows_the_known_answers(root):
    for case in json.loads((root / "tests/vectors/opening.json").read_text())["cases"]:
        assert strength.opening_length(case["probabilities"], case["nats"]) == case["unmarked"]


def test_the_peers_draw_from_what_our_filters_keep():
    torch.manual_seed(0)
    logits = 3 * torch.randn(VOCAB)
    ours = Philomark("ours", {"sampling": SAMPLING}, VOCAB, marks=False)
    prompt, drawn = logits.topk(2).indices.tolist(), [{}, {}]
    for seed in range(300):
        job = Job(ours, prompt, 0.8, 1, 1, seed)
        untilted = peers.drawing_with(lambda ids, scores, candidates: scores, job, SAMPLING)
        for draw, seen in zip((ours.begin(job), untilted), drawn, strict=True):
            seen.update([draw([], logits)])
    assert len(drawn[0]) > 2 and drawn[0] == pytest.approx(drawn[1], abs=1e-5)


def test_synthid_on_the_shortlist_is_transformers_distribution():
    torch.manual_seed(0)
    whole = transformers.SynthIDTextWatermarkLogitsProcessor(**peers.synthid_settings(1))
    short = peers.ShortlistSynthID(**peers.synthid_settings(1))
    ids = torch.randint(2, (4, 20))  # so few tokens that contexts repeat
    for length in range(1, 21):
        scores, short.candidates = torch.randn(4, VOCAB).topk(50)
        masked = torch.full((4, VOCAB), -torch.inf).scatter(1, short.candidates, scores)
        expected = whole(ids[:, :length], masked).softmax(1).gather(1, short.candidates)
        assert torch.allclose(short(ids[:, :length], scores).softmax(1), expected, atol=1e-4)


def test_green_counts_are_those_of_transformers_detector(folder):
    tokens = random.Random(0).choices(range(1, 20), k=200)
    config = transformers.AutoConfig.from_pretrained(folder, bos_token_id=0)
    detector = transformers.WatermarkDetector(
        config, "cpu", transformers.WatermarkingConfig(), ignore_repeated_ngrams=True
    )
    theirs = detector(torch.tensor([tokens]), return_dict=True)
    expected = (theirs.num_green_tokens[0], theirs.num_tokens_scored[0])
    assert peers.GreenList(SAMPLING, VOCAB).count(tokens, key=0) == expected


def test_edits_touch_the_share_of_words_that_they_name():
    words = [f"w{index}" for index in range(100)]
    text, rng = " " + " ".join(words), random.Random(0)
    edited = {name: edit(text, rng).split() for name, edit in edits.WORD_EDITS.items()}
    assert len(edited["30% deleted"]) == 70
    assert sorted(edited["10% swapped"]) == sorted(words)
    assert sum(a != b for a, b in zip(edited["10% swapped"], words, strict=True)) == 10
    assert edited["last quarter"] == words[75:]
    assert text in edits.paste_into(["one two three"], text, rng)


@pytest.mark.parametrize("hits", [0, 7, 50])
def test_intervals_are_wilsons(hits):
    low, high = stats.binomtest(hits, 50).proportion_ci(method="wilson")
    assert Share(hits, 50).interval == pytest.approx((100 * low, 100 * high), abs=1e-4)
