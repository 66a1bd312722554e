"""philomark.ray on a real Ray cluster, which this module starts on the loopback address."""

import dataclasses
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import tokenizers

import philomark
from philomark import Config, Detector

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ray():
    # Ray's sockets live in this folder, so its path must be short.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On Linux too: loopback only.
        # Without this file Ray asks the clouds' metadata services where it is, statistics or not.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        patch.setenv("HOME", home)
        patch.setenv("PHILOMARK_TEST_KEY", "42")
        import ray

        ray.init(
            address="local",
            num_cpus=2,
            num_gpus=0,
            include_dashboard=False,
            object_store_memory=200 << 20,
            _temp_dir=home,
        )
        try:
            ray.data.DataContext.get_current().enable_progress_bars = False
            yield ray
        finally:
            ray.shutdown()


@pytest.fixture
def config_file(tmp_path, letters):
    path = tmp_path / "philomark.yaml"
    path.write_text(f"key: 42\ntokenizer: {letters}\n")
    return path


def score_here(table, config, **options):
    """What a worker makes of one batch, with no cluster."""

    def map_batches(worker, fn_constructor_args, **_):
        return worker(*fn_constructor_args)(table)

    return philomark.ray.detect(SimpleNamespace(map_batches=map_batches), config, **options)


def test_parquet_rows_get_their_results_and_bad_rows_their_errors(ray, tmp_path, letters, marked):
    path = tmp_path / "philomark.yaml"
    path.write_text(f"key: 42\ntokenizer: {letters}\n")
    ids = marked(Config.load(path), 60, vocab_size=94)
    text = philomark.Tokenizer(letters).decode(ids)
    table = {
        "id": range(6),
        "text": [text, "plain words", "ids come first", None, None, None],
        "token_ids": [None, None, ids, [1, -1], [1, None], None],
    }
    pyarrow.parquet.write_table(pa.table(table), tmp_path / "rows.parquet")

    dataset = philomark.ray.detect(
        ray.data.read_parquet(str(tmp_path / "rows.parquet")), path, spans=True
    )
    rows = sorted(dataset.take_all(), key=lambda row: row["id"])
    detector = Detector(Config.load(path))
    for row, answer in zip(rows, [text, "plain words", ids], strict=False):
        expected = dataclasses.asdict(detector.detect(answer, spans=True))
        assert not expected.pop("repaired") and "repaired" not in row  # It needs repair_text.
        assert expected.pop("mean_g") is None and "mean_g" not in row  # It needs SynthID.
        expected |= {"spans": list(expected["spans"]), "error": None}
        assert {name: row[name] for name in expected} == expected
    assert [row["verdict"] for row in rows] == ["watermarked", "too_short", "watermarked"] + [
        "error"
    ] * 3
    assert all(row["error"] and row["p_value"] is None for row in rows[3:])


def test_a_worker_killed_midway_loses_no_row(ray, tmp_path, golden):
    config = Config(key_env="PHILOMARK_TEST_KEY")
    texts = np.random.default_rng(0).integers(1000, size=(400, 20)).tolist()
    texts[::10] = [golden] * 40
    table = pa.table({"id": range(400), "token_ids": texts})
    note = tmp_path / "killed"

    def die_once_in_the_middle(batch):
        if 200 in batch["id"].to_pylist() and not note.exists():
            note.write_text(ray.get_runtime_context().get_actor_id() or "")
            os.kill(os.getpid(), signal.SIGKILL)
        return batch

    # Ray fuses this step into the scoring workers, so the process that dies is one of them.
    blocks = ray.data.from_arrow([table.slice(start, 40) for start in range(0, 400, 40)])
    doomed = blocks.map_batches(die_once_in_the_middle, batch_format="pyarrow")
    pool = ray.data.ActorPoolStrategy(size=2)
    rows = philomark.ray.detect(doomed, config, batch_size=40, compute=pool).take_all()

    assert note.read_text(), "the process that died was not a scoring worker"
    expected = [result.p_value for result in Detector(config).detect_batch(texts)]
    assert sorted((row["id"], row["p_value"]) for row in rows) == list(enumerate(expected))


def test_a_worker_with_another_key_fails_the_job(ray, monkeypatch, golden):
    monkeypatch.setenv("PHILOMARK_TEST_KEY", "44")  # The workers still have 42.
    dataset = ray.data.from_items([{"token_ids": golden}])
    with pytest.raises(Exception, match="differ from the driver's"):
        philomark.ray.detect(dataset, Config(key_env="PHILOMARK_TEST_KEY")).take_all()


def test_a_tokenizer_object_travels_to_the_workers(ray, letters, marked):
    tokenizer = tokenizers.Tokenizer.from_file(str(letters))
    config = Config(key_env="PHILOMARK_TEST_KEY", opening_nats=0, tokenizer=tokenizer)
    text = tokenizer.decode(marked(config, 60, vocab_size=94))
    (row,) = philomark.ray.detect(ray.data.from_items([{"text": text}]), config).take_all()
    assert (row["verdict"], row["num_tokens"]) == ("watermarked", 60)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"answer": ["words"]}, "neither 'token_ids' nor 'text'"),
        ({"text": ["words"], "score": [1]}, "pass a prefix"),
    ],
)
def test_a_worker_refuses_the_wrong_columns(config_file, columns, words):
    with pytest.raises(philomark.InputError, match=words):
        score_here(pa.table(columns), config_file)


def test_the_command_and_ray_read_records_alike(root, command, config_file):
    """tests/cli/test_serve.py holds the command and the server to the same table."""
    rows = (root / "tests/cli/records.tsv").read_text("utf-8").splitlines()[1:]
    for record in (row.split("\t")[1] for row in rows):
        arguments = [command, "detect", "-c", config_file, "--format", "jsonl"]
        output = subprocess.run(arguments, input=record.encode(), capture_output=True).stdout
        output = output.replace(b"--text-field can name one of", b"it has")
        output = output.replace(b"; --text-field can name the field to score", b"")
        expected = [json.loads(line.replace(b"line 1: ", b"")) for line in output.splitlines()]
        table = pa.Table.from_pylist([json.loads(record)])
        results = score_here(table, config_file).drop_columns(table.column_names).to_pylist()
        assert [
            {"source": "-", "record": 1} | {k: v for k, v in result.items() if v is not None}
            for result in results
        ] == expected, record


def test_a_lone_chunk_is_never_a_success(root, config_file):
    for chunk in (root / "tests/cli/chunks.jsonl").read_text().splitlines():
        scored = score_here(pa.Table.from_pylist([json.loads(chunk)]), config_file)
        (error,) = scored["error"].to_pylist()
        assert "one chunk of a stream" in error, chunk


def test_spans_index_padded_ids_as_given(config_file, marked):
    ids = marked(Config.load(config_file), 60, vocab_size=94)
    table = pa.table({"token_ids": [ids, [-100, -100, *ids, -100]]})
    (plain,), (padded,) = score_here(table, config_file, spans=True)["spans"].to_pylist()
    assert padded == plain | {end: plain[end] + 2 for end in ("token_start", "token_end")}


def test_repair_adds_its_column(config_file, letters, marked):
    text = philomark.Tokenizer(letters).decode(marked(Config.load(config_file), 60, vocab_size=94))
    table = pa.table({"text": [text, "\u200b".join(text)]})
    assert "repaired" not in score_here(table, config_file).column_names
    config_file.write_text(config_file.read_text() + "repair_text: true\n")
    scored = score_here(table, config_file)
    assert scored["repaired"].to_pylist() == [False, True]
    assert scored["is_watermarked"].to_pylist() == [True, True]


def test_other_engines_marks_are_found(ray, root, tmp_path):
    sglang, synthid = (
        json.loads((root / f"tests/vectors/{name}.json").read_text())
        for name in ("sglang_gumbel", "synthid_table")
    )
    (tmp_path / "keys").write_text("\n".join(synthid["cases"][0]["keys"]))
    (tmp_path / "ring.yaml").write_text(
        "profiles:\n- {name: sglang, algorithm: sglang_gumbel, key: 0x123456789abcdef}\n"
        "- {name: synthid, algorithm: synthid_table, keys_file: keys, sampling_table: cpu}"
    )
    texts = [sglang["docs"]["marked_123456789abcdef"], synthid["docs"]["marked_0"]]
    dataset = ray.data.from_arrow(pa.table({"token_ids": texts}))
    rows = philomark.ray.detect(dataset, tmp_path / "ring.yaml").take_all()
    assert all(row["is_watermarked"] for row in rows)
    mean_g = pytest.approx(synthid["cases"][0]["detect"][2]["ones"] / (96 * 30))
    assert {row["profile"]: row["mean_g"] for row in rows} == {"sglang": None, "synthid": mean_g}


def test_a_chat_repeats_its_row_for_each_reply(ray, tmp_path, config_file):
    turns = [{"role": "assistant", "content": "abc"}, {"role": "user", "content": "?"}]
    table = {"id": range(3), "text": [None, "ab", None], "messages": [turns * 2, None, turns]}
    pyarrow.parquet.write_table(pa.table(table), tmp_path / "rows.parquet")
    dataset = ray.data.read_parquet(str(tmp_path / "rows.parquet"))
    rows = philomark.ray.detect(dataset, config_file).take_all()
    assert sorted((row["id"], row["message"], row["num_tokens"]) for row in rows) == [
        (0, "messages.0", 3),
        (0, "messages.2", 3),
        (1, None, 2),
        (2, "messages.0", 3),
    ]


def test_columns_may_be_paths_or_bytes(config_file):
    outputs = [{"text": "abc", "ids": None}, {"text": "abc", "ids": [7]}]
    table = pa.table({"text": ["ab", "ab"], "output": outputs, "message": ["mine"] * 2})
    for text_column, counts in [("output.text", [3, 1]), ("text", [2, 1])]:
        scored = score_here(table, config_file, text_column=text_column, tokens_column="output.ids")
        assert scored["num_tokens"].to_pylist() == counts
        assert scored["message"].to_pylist() == ["mine"] * 2

    table = pa.table({"text": [b"ab\xff", b"ab\xff", b"ab"], "token_ids": [None, "", ""]})
    scored = score_here(table, config_file)
    assert scored["error"].to_pylist() == ["the text is not valid UTF-8 at byte 2"] * 2 + [None]
    assert "message" not in scored.column_names


def test_an_inline_key_is_never_sent(ray, config):
    with pytest.raises(TypeError, match="inline key"):
        philomark.ray.detect(ray.data.from_items([{"text": ""}]), config)


def test_groups_get_one_row_each_whatever_the_order_of_their_rows(ray, config_file, marked):
    config = Config.load(config_file)
    ids = marked(config, 60, vocab_size=94)
    noise = np.random.default_rng(1).integers(0, 4, (8, 40)).tolist()
    rows = [{"user": "ann", "token_ids": ids[:length]} for length in (20, 60, 40)]
    rows += [{"user": "bob", "token_ids": text} for text in [*noise, [-1]]]
    rows += [{"user": "cy", "token_ids": [-1]}, {"user": None, "token_ids": ids}]

    def verdicts(rows, **options):
        dataset = ray.data.from_arrow(pa.Table.from_pylist(rows))
        found = philomark.ray.detect_groups(dataset, config_file, "user", **options)
        return {row["user"]: row for row in found.take_all()}

    found = verdicts(rows)
    assert found == verdicts(rows[::-1])
    summary = {user: (r["verdict"], r["num_texts"], r["num_errors"]) for user, r in found.items()}
    assert summary == {
        "ann": ("watermarked", 3, 0),
        "bob": ("not_detected", 8, 1),
        "cy": ("error", 0, 1),
        None: ("error", 0, 1),
    }
    assert found["ann"]["score"] == pytest.approx(Detector(config).detect(ids).score)
    assert "not a token id" in found["bob"]["error"]

    refused = verdicts(rows[:3], max_memory=300)["ann"]
    assert (refused["verdict"], refused["p_value"]) == ("error", None)
    assert "limit of 300 bytes" in refused["error"]


@pytest.mark.parametrize("user", [None, float("nan"), "", b""], ids=repr)
def test_rows_without_a_value_are_no_group(config_file, golden, user):
    def map_groups(worker, fn_constructor_args, **_):
        rows = pa.table({"user": [user] * 2, "token_ids": [golden] * 2})
        return worker(*fn_constructor_args)(rows).to_pylist()

    dataset = SimpleNamespace(groupby=lambda _: SimpleNamespace(map_groups=map_groups))
    (row,) = philomark.ray.detect_groups(dataset, config_file, "user")
    assert (row["verdict"], row["num_texts"], row["num_errors"]) == ("error", 0, 2)
