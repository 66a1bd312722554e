"""`philomark calibrate`, as a user runs it."""

import json
import random
import resource
import stat

import pytest

TEMPLATE = random.Random(0).choices(range(50_000), k=200)
UNLUCKY_KEY = 185  # of the first 300, the one that scores the template highest


def templated(count, seed):
    """Unmarked texts of 200 shared and 100 own tokens."""
    rng = random.Random(seed)
    return [TEMPLATE + rng.choices(range(50_000), k=100) for _ in range(count)]


def jsonl(texts):
    records = ({"text" if isinstance(text, str) else "token_ids": text} for text in texts)
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def calibrate(philomark, config, tmp_path):
    def run(texts, *arguments, **options):
        (tmp_path / "clean.jsonl").write_text(jsonl(texts))
        return philomark("calibrate", "-o", "out.excl", *arguments, "clean.jsonl", **options)

    return run


def flagged(philomark, texts):
    return sum(
        result["is_watermarked"] for result in philomark("detect", stdin=jsonl(texts)).results
    )


def test_exclusions_bring_templated_text_back_to_chance(philomark, calibrate, config):
    config.write_text(f"key: {UNLUCKY_KEY}\n")
    clean, unseen = templated(400, seed=1), templated(400, seed=2)
    run = calibrate(clean)
    (report,) = run.results
    assert (report["num_texts"], report["num_tokens"]) == (400, 120_000)
    assert report["num_exclusions"] == len(TEMPLATE)
    assert report["before"]["flagged"] == flagged(philomark, clean)
    assert report["before"]["low"] > 0.08
    assert report["after"]["low"] < 0.01 < report["after"]["high"] < 0.04
    assert f"{100 * report['before']['rate']:.2f}%" in run.stderr

    config.write_text(f"key: {UNLUCKY_KEY}\nexclusions: out.excl\n")
    assert flagged(philomark, clean) == report["after"]["flagged"]
    assert flagged(philomark, unseen) <= 12


def test_a_mark_is_still_found_and_the_file_holds_no_text(
    philomark, calibrate, config, tmp_path, marked_ids
):
    footer = "Kind regards, the support team"
    calibrate([f"{index} {footer}" for index in range(20)])
    saved = tmp_path / "out.excl"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert b"regards" not in saved.read_bytes()

    config.write_text(config.read_text() + "exclusions: out.excl\n")
    boilerplate, marked = philomark("detect", stdin=jsonl([f"x {footer}", marked_ids])).results
    assert boilerplate["num_scored_tokens"] == 5  # the contexts that reach back to the x
    assert marked["p_value"] == pytest.approx(5.39455e-16, rel=1e-5)


def test_rates_come_from_texts_that_were_not_learned_from(calibrate, config):
    """Five texts teach the template, but any four of them do not."""
    config.write_text(f"key: {UNLUCKY_KEY}\np_value_threshold: 0.2\n")
    (five,) = calibrate([TEMPLATE] * 5).results
    (six,) = calibrate([TEMPLATE] * 6).results
    assert (five["num_exclusions"], five["after"]["flagged"]) == (200, 5)
    assert (six["num_exclusions"], six["after"]["flagged"]) == (200, 0)


@pytest.mark.parametrize(("least", "learned"), [(3, 200), (4, 0)])
def test_min_documents_counts_texts_not_occurrences(calibrate, least, learned):
    texts = [[*TEMPLATE, 60_000 + index, *TEMPLATE[:50]] for index in range(3)] + [[1], [2]]
    (report,) = calibrate(texts, "--min-documents", least).results
    assert report["num_exclusions"] == learned


def test_marked_input_is_refused_and_the_old_file_kept(calibrate, tmp_path, marked_ids):
    calibrate(templated(20, seed=1))
    before = (tmp_path / "out.excl").read_bytes()
    run = calibrate([*templated(20, seed=1), marked_ids], status=2)
    assert "probably marked" in run.stderr
    assert run.stdout == ""
    assert (tmp_path / "out.excl").read_bytes() == before


def test_it_runs_again_while_the_config_names_its_output(calibrate, config):
    config.write_text("key: 42\nexclusions: out.excl\n")
    assert "to use them" not in calibrate(templated(10, seed=1)).stderr
    config.write_text("key: 42\nexclusions: out.excl\ncontext_width: 2\n")
    calibrate(templated(10, seed=1))


def test_a_profile_gets_exclusions_of_its_own_width(philomark, calibrate, config):
    ring = "profiles:\n- {name: wide, key: 1%s}\n- {name: narrow, key: 2, context_width: 2%s}\n"
    config.write_text(ring % ("", ""))
    assert "--profile" in calibrate([], "--profile", "other", status=2).stderr
    calibrate(templated(10, seed=1), "--profile", "narrow")
    config.write_text(ring % ("", ", exclusions: out.excl"))
    philomark("detect", stdin=jsonl([[1]]))
    config.write_text(ring % (", exclusions: out.excl", ""))
    assert "context_width" in philomark("detect", stdin=jsonl([[1]]), status=2).stderr


def test_text_needs_a_tokenizer(calibrate, config, byte_tokenizer):
    config.write_text("key: 42\n")
    assert "--tokenizer" in calibrate(["some text"] * 5, status=2).stderr
    (report,) = calibrate(["some text"] * 5, "--tokenizer", byte_tokenizer).results
    assert report["num_exclusions"] == len("some text")


def test_bad_records_are_named_and_skipped(philomark, config):
    lines = jsonl(templated(6, seed=1)) + '{"token_ids": [-1]}\n' + '{"text": \n' * 11
    run = philomark("calibrate", "-o", "out.excl", "--format", "jsonl", stdin=lines, status=1)
    assert (run.results[0]["num_texts"], run.results[0]["num_skipped"]) == (6, 12)
    assert "record 7" in run.stderr
    assert run.stderr.count("skipped record") == 10
    assert "12 records in all" in run.stderr


def test_a_folder_is_read_without_the_config_the_key_and_the_output(philomark, config, tmp_path):
    config.write_text("key_file: key.txt\n")
    (tmp_path / "key.txt").write_text("42")
    (tmp_path / "clean.jsonl").write_text(jsonl(templated(6, seed=1)))
    for _ in range(2):
        assert philomark("calibrate", "-o", "out", ".").results[0]["num_texts"] == 6


def test_a_template_is_learned_within_little_memory(calibrate):
    run = calibrate(templated(2000, seed=1), "--max-memory", "1M")
    assert run.results[0]["num_forgotten"] > 0
    assert run.results[0]["num_exclusions"] == len(TEMPLATE)
    assert "--max-memory" in run.stderr


def test_a_full_disk_is_a_failure(calibrate, tmp_path):
    run = calibrate([[1, 2, 3]] * 5, status=2, limits={resource.RLIMIT_FSIZE: 100})
    assert "out.excl" in run.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clean.jsonl", "philomark.yaml"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["clean.jsonl"], "-o FILE"),
        (["-o", "-", "clean.jsonl"], "-o FILE"),
        (["-o", "absent/out", "clean.jsonl"], "No such file"),
        (["-o", "clean.jsonl", "clean.jsonl"], "is an input"),
        (["-o", "philomark.yaml", "clean.jsonl"], "is the config"),
        (["-o", "notes.txt", "clean.jsonl"], "no exclusions file"),
        (["-o", "out", "absent.jsonl"], "absent.jsonl"),
        (["-o", "out", "--min-documents", "1", "clean.jsonl"], "--min-documents"),
        (["-o", "out", "--min-documents", "7", "clean.jsonl"], "6 texts"),
    ],
)
def test_wrong_usage_changes_no_file(philomark, config, tmp_path, arguments, cause):
    (tmp_path / "clean.jsonl").write_text(jsonl(templated(6, seed=1)))
    (tmp_path / "notes.txt").write_text("keep this")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in philomark("calibrate", *arguments, status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
