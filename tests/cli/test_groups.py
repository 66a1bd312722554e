"""detect --group-by and --pool."""

import json
import random

import pytest

pytestmark = pytest.mark.usefixtures("config")

FIGURES = ["verdict", "p_value", "log10_p", "score", "num_scored_tokens", "num_tokens", "profile"]


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def sizes(results):
    return [(result["group"], result["num_texts"]) for result in results if "group" in result]


def errors(results):
    return [result["error"] for result in results if result["verdict"] == "error"]


def test_groups_come_in_first_seen_order_and_copies_add_nothing(philomark, marked_ids):
    users = ["zoe", "ann", "zoe", "zoe"]
    records = [{"by": {"user": u}, "token_ids": marked_ids if u == "zoe" else [7]} for u in users]
    done = philomark("detect", "--group-by", "by.user", stdin=as_lines(records))
    zoe, ann = done.results
    assert sizes(done.results) == [("zoe", 3), ("ann", 1)]
    alone = philomark("detect", stdin=as_lines(records)).results
    assert [ann[name] for name in FIGURES] == [alone[1][name] for name in FIGURES]
    assert (zoe["log10_p"], zoe["num_tokens"]) == (alone[0]["log10_p"], 60)
    assert "Pooled 4 texts.\nScored 2 groups in" in done.stderr
    assert "1 watermarked, 0 not detected, 1 too short" in done.stderr


def test_a_pool_is_one_result_even_of_nothing(philomark):
    [pool] = philomark("detect", "--pool", "--format", "lines", stdin="abcde\nabcxyz\n").results
    assert (pool["num_texts"], pool["num_scored_tokens"], pool["num_tokens"]) == (2, 7, 11)
    assert "group" not in pool
    [pool] = philomark("detect", "--pool", "--format", "lines").results
    assert (pool["num_texts"], pool["verdict"], pool["p_value"]) == (0, "too_short", 1)


def test_repair_is_tried_on_the_whole_group(philomark, marked_ids):
    records = [{"user": "a", "text": "One two."}, {"user": "b", "text": "Three four five."}]
    records += [{"user": "a", "text": "Six se\u200bven."}]
    records += [{"user": user, "token_ids": marked_ids} for user in "ab"]

    def log10_p(records, *options):
        found = philomark("detect", "--group-by", "user", *options, stdin=as_lines(records)).results
        assert all(("repaired" in result) == bool(options) for result in found)
        return [result["log10_p"] for result in found]

    given, repaired = log10_p(records), log10_p(records, "--repair")
    records[2]["text"] = "Six seven."
    assert repaired[0] == pytest.approx(min(given[0], log10_p(records)[0]) + 0.30103)
    assert repaired[1] == given[1]


def test_results_do_not_depend_on_the_threads(philomark):
    dice = random.Random(1)
    records = as_lines(
        {"user": dice.randrange(700), "text": "".join(dice.choices("abcdef", k=60))}
        for _ in range(9000)
    )
    for option in (["--group-by", "user"], ["--pool"]):
        runs = [philomark("detect", *option, "--threads", n, stdin=records) for n in (1, 2, 5)]
        assert runs[0].stdout == runs[1].stdout == runs[2].stdout
        assert sum(result["num_texts"] for result in runs[0].results) == 9000


def test_values_compare_as_text_in_every_format(philomark, tmp_path):
    users = [1, "1", 1.5, True, 'a"\n\0é', "A", "a"]
    (tmp_path / "a.jsonl").write_text(as_lines({"user": user, "text": "x"} for user in users))
    (tmp_path / "b.csv").write_text('Text;User\nx; 1\nx;"1.5"\nx;01\nx;"a""\né"\n')
    found = philomark("detect", "--group-by", "user", "a.jsonl", "b.csv").results
    expected = {"1": 3, "1.5": 2, "true": 1, 'a"\n\0é': 1, "A": 1, "a": 1, "01": 1, 'a"\né': 1}
    assert sizes(found) == list(expected.items())


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("a.jsonl", b'{"text": "x"}', 'no "user" field, which --group-by names'),
        ("a.jsonl", b'"x"', 'no "user" field'),
        ("a.txt", b"x", 'no "user" field'),
        ("a.jsonl", b'{"text": "x", "user": null}', '"user" is null'),
        ("a.jsonl", b'{"text": "x", "user": ""}', '"user" is empty'),
        ("a.jsonl", b'{"text": "x", "user": ["ann"]}', "is not one plain value"),
        ("a.jsonl", b'{"text": "x", "user": "\xe9"}', "is not valid UTF-8"),
        ("a.jsonl", b'{"text": "x", "user": "\\q"}', "has a broken escape"),
        ("a.jsonl", b'{"token_ids": [-1], "user": "ann"}', "not a token id"),
        ("a.jsonl", b'{"user": "ann", "text": "x', "invalid JSON"),
        ("a.csv", b"id,text\n1,x", 'no "user" field'),
        ("a.csv", b"text,user\nx, ", '"user" is empty'),
        ("a.csv", b"user,text,user\nann,x,bob", "either of two columns"),
    ],
)
def test_a_record_that_is_bad_or_has_no_value_joins_no_group(
    philomark, tmp_path, name, contents, cause
):
    (tmp_path / "good.jsonl").write_text(as_lines([{"user": "ann", "text": "x"}]))
    (tmp_path / name).write_bytes(contents + b"\n")
    done = philomark("detect", "--group-by", "user", "good.jsonl", name, "good.jsonl", status=1)
    error, _ = done.results
    assert (error["source"], error["record"]) == (name, 1) and cause in error["error"]
    assert sizes(done.results) == [("ann", 2)]
    assert "1 could not be scored" in done.stderr


def test_every_reply_of_a_chat_goes_to_its_group(philomark):
    chat = [{"role": role, "content": role} for role in ("user", "assistant") * 3]
    records = [{"user": "ann", "messages": chat}, {"messages": chat[:2]}]
    found = philomark("detect", "--group-by", "user", stdin=as_lines(records), status=1).results
    assert sizes(found) == [("ann", 3)]
    assert len(errors(found)) == 1


def test_a_stream_takes_its_group_from_any_chunk_unless_they_disagree(philomark):
    def chunks(name, *users):
        for place, user in enumerate(users, 1):
            end = "stop" if place == len(users) else None
            choice = {"index": 0, "delta": {"content": "word "}, "finish_reason": end}
            yield {"id": name, "object": "chat.completion.chunk", "user": user, "choices": [choice]}

    streams = [
        chunks("a", "ann", None, None),
        chunks("b", None, None, "bob"),
        chunks("c", "ann", "ann", "ann"),
        chunks("d", "ann", "bob", "ann"),
        chunks("e", None, None, None),
    ]
    interleaved = as_lines(chunk for step in zip(*streams, strict=True) for chunk in step)
    found = philomark("detect", "--group-by", "user", stdin=interleaved, status=1).results
    assert sizes(found) == [("ann", 2), ("bob", 1)]
    mixed, nameless = errors(found)
    assert "not one plain value" in mixed and 'no "user" field' in nameless


def test_the_table_shows_values_harmlessly(on_terminal, tmp_path, marked_ids):
    records = [{"user": "a\033]0;x\a", "token_ids": marked_ids}] * 2 + [{"text": "x"}]
    (tmp_path / "a.jsonl").write_text(as_lines(records))
    shown = on_terminal("detect", "-q", "--group-by", "user", "a.jsonl", NO_COLOR="1")
    assert shown.splitlines() == [
        "VERDICT         P-VALUE   SCORED  GROUP",
        "error                 -        -  a.jsonl #3",
        '  line 3: the record has no "user" field, which --group-by names',
        "watermarked     5.4e-16       20  a\\u001b]0;x\\u0007 (2 texts)",
    ]
    shown = on_terminal("detect", "--pool", "a.jsonl", NO_COLOR="1")
    assert "3 pooled" in shown and "  all (3 texts)\n" in shown


def test_an_output_file_is_replaced_and_leaves_nothing_to_resume(philomark, tmp_path):
    (tmp_path / "a.jsonl").write_text(as_lines([{"user": "ann", "text": "x"}] * 9))
    philomark("detect", "a.jsonl", "-o", "out")
    for option in (["--group-by", "user"], ["--pool"], ["--group-by", "user"]):
        philomark("detect", *option, "a.jsonl", "-o", "out")
        assert (tmp_path / "out").read_text() == philomark("detect", *option, "a.jsonl").stdout
    assert not (tmp_path / "out.resume").exists()
    assert (
        "cannot resume" in philomark("detect", "a.jsonl", "-o", "out", "--resume", status=2).stderr
    )


@pytest.mark.parametrize("option", [["--group-by", "user"], ["--pool"]], ids=["group-by", "pool"])
@pytest.mark.parametrize("other", [["--sign", "k"], ["--spans"], ["--resume"], ["--html", "r"]])
def test_options_for_single_texts_are_refused_first(philomark, tmp_path, option, other):
    done = philomark("detect", *option, *other, "-o", "out", status=2)
    assert f"{other[0]} cannot go with {option[0]}" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["philomark.yaml"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--pool", "--group-by", "user"], "--pool cannot go with --group-by"),
        (["--group-by", ""], "needs the name of a field"),
        (["--max-memory", "1G"], "needs --group-by or --pool"),
    ],
)
def test_wrong_usage(philomark, options, cause):
    assert cause in philomark("detect", *options, status=2).stderr


@pytest.mark.parametrize("option", [["--group-by", "user"], ["--pool"]], ids=["many", "one"])
def test_past_the_limit_no_group_gets_a_verdict(philomark, option):
    records = as_lines({"user": i, "token_ids": [i] * 9} for i in range(5000))
    done = philomark("detect", *option, "--max-memory", "100K", stdin=records, status=2)
    assert done.stdout == ""
    assert "limit of 102400 bytes" in done.stderr and "raise --max-memory" in done.stderr
    philomark("detect", *option, "--max-memory", "2M", stdin=records)


def test_the_summary_points_to_calibration_until_there_are_exclusions(philomark, config):
    records = as_lines({"user": i, "text": f"Dear customer {i}"} for i in range(9))

    def scan():
        return philomark("detect", "--group-by", "user", stdin=records)

    before = scan()
    assert before.stderr.count("philomark calibrate") == 1
    philomark("calibrate", "-o", "learned", stdin=records)
    config.write_text(config.read_text() + "exclusions: learned\n")
    after = scan()
    assert "calibrate" not in after.stderr
    assert (before.results[0]["num_scored_tokens"], after.results[0]["num_scored_tokens"]) == (
        15,
        1,
    )
