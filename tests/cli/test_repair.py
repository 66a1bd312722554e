"""--repair in the commands. tests/python/test_py_repair.py has the rules."""

import json
import random
import re

import pytest

# What key 42 draws from 26 equally likely letters.
MARKED = "jekjljflnldcctzhlsvxhdpusxxxiimsomnjwlyo"
DAMAGED = "\u200b".join(MARKED)
HINT = "--repair undoes that"


def lines(*texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


def test_flags_override_the_config(philomark, config):
    def result(*flags):
        return philomark("detect", *flags, stdin=lines(DAMAGED)).results[0]

    plain, repaired = result(), result("--repair")
    assert (plain["verdict"], repaired["verdict"]) == ("not_detected", "watermarked")
    assert "repaired" not in plain and repaired["repaired"] is True
    config.write_text(config.read_text() + "repair_text: true\n")
    assert (result(), result("--no-repair")) == (repaired, plain)
    assert "cannot go with" in philomark("detect", "--repair", "--no-repair", status=2).stderr


def test_every_scored_result_says_whether_it_was_repaired(philomark, config):
    records = lines(MARKED, DAMAGED) + '{"token_ids": [1, 2]}\n'
    results = philomark("detect", "--repair", stdin=records).results
    assert [result["repaired"] for result in results] == [False, True, False]
    assert results[1]["p_value"] == pytest.approx(2 * results[0]["p_value"], rel=1e-9, abs=0)


def test_init_turns_it_on(philomark):
    philomark("init")
    assert "repair_text: true" in philomark("info").stdout


def test_the_summary_points_to_repair_once(philomark, config):
    records = lines("Plain text.", DAMAGED, DAMAGED)
    assert philomark("detect", stdin=records).stderr.count(HINT) == 1
    assert HINT not in philomark("detect", "--repair", stdin=records).stderr
    assert HINT not in philomark("detect", "--quiet", stdin=records).stderr
    assert HINT not in philomark("detect", stdin=lines("Plain text.", MARKED)).stderr


def test_damage_far_into_a_corpus_is_noticed(philomark, config):
    records = lines("Plain text.") * 20_000 + lines(DAMAGED) * 2000
    assert philomark("detect", stdin=records).stderr.count(HINT) == 1


def test_a_scan_resumes_only_as_it_began(philomark, config, tmp_path):
    (tmp_path / "in.jsonl").write_text(lines(DAMAGED))
    scan = "detect", "in.jsonl", "-o", "out.jsonl", "--resume"
    philomark(*scan, "--repair")
    assert "the settings changed" in philomark(*scan, status=2).stderr
    philomark(*scan, "--repair")


def test_the_report_shades_the_given_text_with_the_repaired_scores(philomark, config, tmp_path):
    def page(text):
        flags = "--repair", "--html", "report.html", "--html-token-scores"
        philomark("detect", *flags, stdin=lines(text))
        return (tmp_path / "report.html").read_text()

    def scores(page):
        return re.findall(r'<span class="s\d" title="([\d.]+)">[^<]*?([a-z])</span>', page)

    clean, damaged = page(MARKED), page(DAMAGED)
    assert scores(damaged) == scores(clean) and len(scores(clean)) == len(MARKED)
    assert "copying was undone" in damaged and "copying was undone" not in clean


def test_calibration_learns_the_repaired_boilerplate_too(philomark, config, tmp_path):
    """Every text ends in a damaged footer whose repair happens to score high under this key."""
    dice = random.Random(1)
    bodies = ["".join(dice.choices("abcdefghijklmnop", k=60)) for _ in range(200)]
    (tmp_path / "mail.jsonl").write_text(lines(*(body + DAMAGED[:30] for body in bodies)))
    base = config.read_text()

    def flagged(flag):
        config.write_text(base)
        report = philomark("calibrate", flag, "mail.jsonl", "-o", "learned").results[0]
        config.write_text(base + "exclusions: learned\n")
        results = philomark("detect", "--repair", "mail.jsonl").results
        return report, sum(result["is_watermarked"] for result in results)

    (blind, n_blind), (report, n_flagged) = flagged("--no-repair"), flagged("--repair")
    assert n_blind > 50 and n_flagged <= 8
    assert report["before"]["flagged"] > 50 and report["after"]["flagged"] <= 8
    assert (report["num_texts"], report["num_tokens"]) == (200, blind["num_tokens"])
