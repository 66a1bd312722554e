"""philomark diagnose, on text that was marked under other settings than the config's."""

import json
import math
import random
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CHAT = ROOT.parent / "shared/cases/chat"
OTHER_TOKENIZER = ROOT / "examples/ngram/tokenizer.json"
SECRET = "secret_file: philomark.secret\n"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def noise(seed, length=60):
    return random.Random(seed).choices(range(1000), k=length)


def vectors(name):
    return json.loads((ROOT / f"tests/vectors/{name}.json").read_text())


def settings(result):
    return result["algorithm"], result["context_width"]


def advised_yaml(run):
    return run.stderr.split(":\n\n")[-1]


@pytest.fixture
def configure(tmp_path):
    (tmp_path / "philomark.secret").write_text("5e" * 32)
    return (tmp_path / "philomark.yaml").write_text


@pytest.fixture
def draw(philomark, configure):
    """Ids that a config finds: each is the best of sixteen, by the command's own scores."""

    def run(config, length=24):
        configure(config)
        ids = noise(0, 6)
        while len(ids) < length:
            tried = philomark("detect", stdin=lines(*([*ids, n] for n in range(16)))).results
            ids.append(max(range(16), key=lambda n: tried[n]["score"]))
        return ids

    return run


@pytest.mark.parametrize(
    ("key", "marked", "count"),
    [
        ("key: 0x7391\n", "context_width: 37\n", 192),
        ("key: 0x7391\n", "algorithm: dual_key_gumbel\ncontext_width: 3\n", 192),
        ("key: 0x7391\n", "algorithm: sglang_gumbel\ncontext_width: 5\n", 192),
        (SECRET, "prf: blake2s-philox-v2\n", 192),
        (
            "keys: [7391, 1, 2, 3, 4, 5, 6, 7]\n",
            "algorithm: synthid_table\nsampling_table: cuda\n",
            192,
        ),
    ],
)
def test_the_advice_is_a_config_that_finds_the_text(philomark, configure, draw, key, marked, count):
    text = lines(draw(key + marked))
    (expected,) = philomark("detect", stdin=text).results
    configure(key + ("algorithm: synthid_hashed\n" if key.startswith("keys") else ""))
    assert philomark("detect", stdin=text).results[0]["log10_p"] > -4

    run = philomark("diagnose", stdin=text)
    best = run.results[0]
    assert len(run.results) == count and best["tokenizer"] is None
    assert [r["log10_p"] for r in run.results] == sorted(r["log10_p"] for r in run.results)
    assert best["log10_p"] == pytest.approx(expected["log10_p"] + math.log10(count))
    assert "7391" not in run.stderr and "29585" not in run.stderr

    configure(key + advised_yaml(run))
    assert philomark("detect", stdin=text).results == [expected]


def test_it_finds_what_other_tools_marked(philomark, configure):
    configure(f"key: {0x123456789ABCDEF}\ncontext_width: 9\n")
    run = philomark(
        "diagnose", stdin=lines(vectors("sglang_gumbel")["docs"]["marked_123456789abcdef"])
    )
    assert settings(run.results[0]) == ("sglang_gumbel", 4) and "with 0x" in advised_yaml(run)

    known = vectors("synthid_hashed")
    configure(f"algorithm: synthid_table\nsampling_table: cpu\nkeys: {known['cases'][2]['keys']}")
    run = philomark("diagnose", stdin=lines(known["docs"]["marked_2"]))
    assert settings(run.results[0]) == ("synthid_hashed", 6)
    assert "sampling_table" not in advised_yaml(run)


@pytest.mark.parametrize(
    ("key", "marked", "own"),
    [
        ({"key": "0x5"}, "sglang_gumbel", {"algorithm": "dual_key_gumbel", "alpha": 0.1}),
        (
            {"key": "0x5"},
            "gumbel",
            {"algorithm": "sglang_gumbel", "key_b": "0x6", "mixing_probability": 0.3},
        ),
        (
            {"keys": list(range(8))},
            "synthid_hashed",
            {"algorithm": "synthid_table", "sampling_table": "cpu", "sampling_table_seed": 3},
        ),
    ],
)
def test_the_advice_removes_what_the_algorithm_refuses(
    philomark, configure, draw, key, marked, own
):
    text = lines(draw(json.dumps(key | {"algorithm": marked})))
    configure(json.dumps(key | own))
    run = philomark("diagnose", stdin=text)
    changed = re.findall(r"^(?:Remove )?(\w+)", run.stderr, re.MULTILINE)
    kept = [f"{name}: {value}\n" for name, value in (key | own).items() if name not in changed]
    configure("".join(kept) + advised_yaml(run))
    assert philomark("detect", stdin=text).results[0]["is_watermarked"]


@pytest.mark.parametrize("wrong", ["context_width: 2", "algorithm: dual_key_gumbel", ""])
def test_real_answers(philomark, configure, smollm2_tokenizer, wrong):
    configure(f"key: 20261225\ntokenizer: {OTHER_TOKENIZER}\n{wrong}")
    run = philomark("diagnose", "--tokenizer", smollm2_tokenizer, CHAT / "marked-t0.7.jsonl")
    best = run.results[0]
    assert settings(best) == ("gumbel", 4) and best["tokenizer"] == str(smollm2_tokenizer)
    assert best["log10_p"] < -50 and best["num_texts"] == 48 and len(run.results) == 384
    assert str(smollm2_tokenizer) in advised_yaml(run) and "20261225" not in run.stderr


@pytest.mark.parametrize("by_text", [False, True])
def test_real_unmarked_answers(philomark, configure, smollm2_tokenizer, by_text):
    configure("key: 20261225")
    options = ["--tokenizer", smollm2_tokenizer] if by_text else []
    run = philomark("diagnose", *options, CHAT / "unmarked-t0.7.jsonl")
    assert not any(result["is_watermarked"] for result in run.results)
    assert "likely causes" in run.stderr and "algorithm:" not in run.stderr
    assert "A weak mark" not in run.stderr
    assert ("Another tokenizer" in run.stderr) == by_text


def test_a_mark_too_weak_for_the_search_is_pointed_out(philomark, configure, smollm2_tokenizer):
    configure(f"key: 20261225\ntokenizer: {smollm2_tokenizer}")
    run = philomark("diagnose", "--tokenizer", smollm2_tokenizer, CHAT / "marked-t0.2.jsonl")
    assert not run.results[0]["is_watermarked"] and "A weak mark" in run.stderr
    assert "token_ids" not in run.stderr


def test_a_right_config_is_called_right(philomark, configure, marked_ids):
    configure("key: 42")
    run = philomark("diagnose", stdin=lines(marked_ids))
    assert "The config is right" in run.stderr and "--pool" in run.stderr


def test_each_key_of_a_ring_is_tried_once(philomark, configure, marked_ids):
    configure(
        "context_width: 7\nprofiles:\n- {name: new, key: 1}\n- {name: old, key: 42}\n"
        "- {name: same, key: 42, algorithm: dual_key_gumbel}"
    )
    run = philomark("diagnose", stdin=lines(marked_ids))
    assert len(run.results) == 2 * 192
    assert run.results[0]["profile"] == "old" and "in the profile old" in run.stderr


def test_of_profiles_that_share_a_key_the_right_one_is_named(philomark, configure, marked_ids):
    configure("key: 42\nprofiles: [{name: narrow, context_width: 2}, {name: usual}]")
    run = philomark("diagnose", stdin=lines(marked_ids))
    assert run.results[0]["profile"] == "usual" and len(run.results) == 192
    assert "The config is right" in run.stderr and "in the profile usual" in run.stderr


def test_the_advice_is_for_the_profile_of_that_model(philomark, configure, smollm2_tokenizer):
    configure(
        f"key: 20261225\nprofiles:\n- {{name: other, tokenizer: {OTHER_TOKENIZER}}}\n"
        f"- {{name: chat, tokenizer: {smollm2_tokenizer}, context_width: 2}}"
    )
    run = philomark("diagnose", "--tokens-field", "", CHAT / "marked-t0.7.jsonl")
    assert "use these settings, in the profile chat" in run.stderr


def test_a_little_text_is_named_as_a_cause(philomark, configure):
    configure("key: 42")
    run = philomark("diagnose", stdin=lines(noise(1), noise(1)))
    assert "Only 60 of 120 tokens" in run.stderr


@pytest.mark.parametrize(
    ("key", "advice"),
    [(SECRET, "key_label"), ("key: 42", "0x"), ("algorithm: synthid_hashed\nkeys: [1]", "order")],
)
def test_the_causes_suit_the_kind_of_key(philomark, configure, key, advice):
    configure(key)
    causes = philomark("diagnose", stdin=lines(noise(1))).stderr
    assert advice in causes and ("secret" in causes) == (key == SECRET)


def test_a_config_that_lacks_repair_is_not_called_right(philomark, configure, smollm2_tokenizer):
    configure(f"key: 20261225\ntokenizer: {smollm2_tokenizer}")
    answers = map(json.loads, (CHAT / "marked-t0.7.jsonl").read_text().splitlines())
    copied = lines(*({"text": answer["text"].replace(" ", "\u00a0")} for answer in answers))
    advice = philomark("diagnose", stdin=copied).stderr
    assert "set repair_text: true" in advice and "The config is otherwise right" in advice


@pytest.mark.parametrize("form", ["{}", '{{"choices": [{}]}}', "csv"])
def test_a_named_tokenizer_is_tried_on_the_text(philomark, config, byte_tokenizer, form):
    record = form.format('{"token_ids": [1, 2], "text": "Seven é"}')
    data, name = ("token_ids,text\n1 2,Seven é", "csv") if form == "csv" else (record, "jsonl")

    def tokens(*options):
        return philomark("diagnose", "--format", name, *options, stdin=data).results[0][
            "num_tokens"
        ]

    assert (tokens(), tokens("--tokenizer", byte_tokenizer)) == (2, 8)


def test_a_long_text_is_cut_between_characters(philomark, config):
    text = "é😀" * 5000
    best = philomark("diagnose", stdin=lines({"text": text})).results[0]
    assert (best["num_texts"], best["num_tokens"]) == (1, len(text.encode()))


def test_past_the_memory_limit_the_rest_is_left_with_a_warning(philomark, configure, marked_ids):
    configure("key: 42")
    texts = lines(marked_ids, *map(noise, range(100)))
    run = philomark("diagnose", "--max-memory", "1M", stdin=texts)
    used = run.results[0]["num_texts"]
    assert 1 < used < 100 and f"{used} whole texts; the rest was not read" in run.stderr
    refused = philomark("diagnose", "--max-memory", "1M", stdin=lines(noise(0, 5000)), status=2)
    assert "--max-memory" in refused.stderr


def test_bad_input(philomark, configure, marked_ids, tmp_path):
    configure("key: 42")
    run = philomark("diagnose", stdin=lines(marked_ids, [-5]) + "{broken\n", status=1)
    assert run.results[0]["is_watermarked"] and run.stderr.count("skipped record") == 2
    assert "no text" in philomark("diagnose", stdin="", status=2).stderr
    assert "needs a tokenizer" in philomark("diagnose", stdin="A text", status=2).stderr
    assert "absent" in philomark("diagnose", "--tokenizer", "absent", status=2).stderr
    assert "at most 32" in philomark("diagnose", *["--tokenizer=a"] * 33, status=2).stderr
    key = "5e" * 32
    assert key not in philomark("diagnose", "--tokenizer", key, status=2).stderr
    configure("profiles:\n" + "".join(f"- {{name: p{n}, key: {n}}}\n" for n in range(100)))
    assert "fewer profiles" in philomark("diagnose", status=2).stderr


def test_a_tokenizer_in_the_folder_is_not_scanned(philomark, configure, marked_ids, tmp_path):
    configure("key: 42")
    shutil.copy(OTHER_TOKENIZER, tmp_path)
    (tmp_path / "philomark.secret").unlink()
    (tmp_path / "answers.jsonl").write_text(lines(marked_ids))
    assert philomark("diagnose", "--tokenizer", "tokenizer.json", ".").results[0]["num_texts"] == 1


def test_a_terminal_gets_the_best_few(on_terminal, configure, marked_ids, tmp_path):
    configure("key: 42\ncontext_width: 2")
    (tmp_path / "answers.jsonl").write_text(lines(marked_ids))
    shown = on_terminal("diagnose", "answers.jsonl").splitlines()
    assert re.fullmatch(r"watermarked +1\.0e-13 +20 +4  gumbel, prf philox", shown[1])
    assert shown[6].startswith("Found the mark in 1 text")
    assert on_terminal("diagnose", "--json", "answers.jsonl").count('"algorithm"') == 192
