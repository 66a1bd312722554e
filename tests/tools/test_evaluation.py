"""The evaluation runs from end to end, and treats its peers as transformers does."""

import random
import sys
from pathlib import Path

import pytest
import tokenizers
import torch
import transformers
from scipy import stats
from tools.evaluation import __main__ as evaluation
from tools.evaluation import edits, peers
from tools.evaluation.figures import Share
from tools.evaluation.generation import TOP_K, Generator

PROSE = Path(__file__).parents[2] / "LICENSE"
VOCAB = 300
PROMPTS = [[5, 6, 7], [8, 9, 10]]


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    """An untrained model. Every token is a free choice, so every watermark must be found."""
    folder = tmp_path_factory.mktemp("model")
    words = sorted(set(PROSE.read_text().split()))[-(VOCAB - 2) :]
    vocab = {word: index for index, word in enumerate(["<end>", "<unk>", *words])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocab, unk_token="<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=VOCAB, n_embd=16, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)

    rng = random.Random(0)
    paragraphs = (" ".join(rng.choices(words, k=60)) for _ in range(100))
    (folder / "prose.txt").write_text("\n\n".join(paragraphs))
    return folder


@pytest.fixture(scope="module")
def model(model_folder):
    return transformers.AutoModelForCausalLM.from_pretrained(model_folder).eval()


def rows_of(report, title):
    section = report.split(f"## {title}")[1].split("##")[0]
    return [line.strip("| ").split(" | ") for line in section.splitlines() if "|" in line][2:]


def test_the_whole_evaluation(model_folder, tmp_path, monkeypatch, capsys):
    paths = {"model": model_folder, "text": model_folder / "prose.txt"}
    paths |= {"cache": tmp_path, "plots": tmp_path}
    flags = [f"--{name}={path}" for name, path in paths.items()]
    monkeypatch.setattr(sys, "argv", ["evaluation", *flags, "--prompts=3", "--length=80"])
    evaluation.main()
    report = capsys.readouterr().out

    assert [row[-1] for row in rows_of(report, "Length")] == ["100 / 100"] * 15
    assert [row[2] for row in rows_of(report, "False positives")] == ["0"] * 7
    assert [row[2][:4] for row in rows_of(report, "40 marked tokens")] == ["100%"] * 3
    assert len(rows_of(report, "Entropy weights")) == 8
    assert [path.read_bytes()[1:4] for path in tmp_path.glob("*.png")] == [b"PNG"] * 2


@pytest.mark.parametrize("end_token", [0, None])
def test_generation_keeps_the_models_probabilities_and_is_cached(
    model, tmp_path, monkeypatch, end_token
):
    monkeypatch.setattr(model.config, "eos_token_id", end_token)
    generator = Generator(model, PROMPTS, 12, tmp_path)
    samples = generator.samples(peers.Unmarked(), [1.0])
    for prompt, sample in zip(PROMPTS, samples, strict=True):
        with torch.no_grad():
            logits = model(torch.tensor([prompt + sample.tokens])).logits[0, len(prompt) - 1 : -1]
        expected = logits.log_softmax(1)[range(12), sample.tokens]
        assert sample.log_probs == pytest.approx(expected.tolist(), abs=1e-4)

    class NeverRun:
        name = peers.Unmarked.name

    assert generator.samples(NeverRun(), [1.0]) == samples


def test_synthid_on_the_shortlist_is_transformers_distribution():
    torch.manual_seed(0)
    whole = transformers.SynthIDTextWatermarkLogitsProcessor(**peers.SynthID.SETTINGS)
    short = peers.ShortlistSynthID(**peers.SynthID.SETTINGS)
    ids = torch.randint(2, (4, 20))  # so few tokens that contexts repeat
    for length in range(1, 21):
        scores, short.candidates = torch.randn(4, VOCAB).topk(TOP_K)
        masked = torch.full((4, VOCAB), -torch.inf).scatter(1, short.candidates, scores)
        expected = whole(ids[:, :length], masked).softmax(1).gather(1, short.candidates)
        assert torch.allclose(short(ids[:, :length], scores).softmax(1), expected, atol=1e-4)


def test_green_counts_are_those_of_transformers_detector(model):
    tokens = random.Random(0).choices(range(1, 20), k=200)
    detector = transformers.WatermarkDetector(
        model.config, "cpu", transformers.WatermarkingConfig(), ignore_repeated_ngrams=True
    )
    theirs = detector(torch.tensor([tokens]), return_dict=True)
    expected = (theirs.num_green_tokens[0], theirs.num_tokens_scored[0])
    assert peers.GreenList(VOCAB).count(tokens) == expected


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
