"""SGLang's and SynthID's marks through the command and the server, on those tools' texts."""

import json
import random
from pathlib import Path

import pytest
from tests.support.servers import servers

VECTORS = Path(__file__).resolve().parents[1] / "vectors"
SGLANG, TABLE, HASHED = (
    json.loads((VECTORS / f"{name}.json").read_text())
    for name in ("sglang_gumbel", "synthid_table", "synthid_hashed")
)
MARKED = {
    "sglang_gumbel": SGLANG["docs"]["marked_2a"],
    "synthid_table": TABLE["docs"]["marked_0"],
    "synthid_hashed": HASHED["docs"]["marked_0"],
}
RING = """keys_file: layers
profiles:
- {name: ours, key: 42}
- {name: sglang_gumbel, algorithm: sglang_gumbel, key_file: a, key_b_file: b,
   mixing_probability: 0.3}
- {name: synthid_table, algorithm: synthid_table, sampling_table: cpu}
- {name: synthid_hashed, algorithm: synthid_hashed}
"""
each_algorithm = pytest.mark.parametrize("algorithm", MARKED)


def lines(*texts):
    return "".join(json.dumps({"token_ids": ids}) + "\n" for ids in texts)


@pytest.fixture(autouse=True)
def ring(tmp_path):
    (tmp_path / "a").write_text("0x2a\n")
    (tmp_path / "b").write_text("0xdeadbeefcafef00d\n")
    (tmp_path / "layers").write_text("\n".join(TABLE["cases"][0]["keys"]))
    (tmp_path / "philomark.yaml").write_text(RING)


def test_the_command_and_the_server_name_each_mark(philomark, bin_dir, tmp_path):
    results = philomark("detect", stdin=lines(*MARKED.values())).results
    assert [(r["profile"], r["verdict"]) for r in results] == [(a, "watermarked") for a in MARKED]
    assert ["mean_g" in result for result in results] == [False, True, True]
    with servers(bin_dir, tmp_path) as start:
        _, replies = start().ask([{"token_ids": ids} for ids in MARKED.values()])
    assert replies == [result | {"source": "request"} for result in results]


def test_no_file_of_the_config_is_scanned_or_shown(philomark, tmp_path):
    (tmp_path / "answers.jsonl").write_text(lines(*MARKED.values()))
    assert len(philomark("detect", ".", "--html", "report.html").results) == 3
    shown = philomark("info").stdout + (tmp_path / "report.html").read_text()
    assert all(algorithm in shown for algorithm in MARKED)
    assert "deadbeef" not in shown and str(0xDEADBEEFCAFEF00D) not in shown
    for name in ("a", "b", "layers"):
        assert "cannot be an output" in philomark("detect", "-o", name, status=2).stderr


@each_algorithm
def test_a_group_counts_what_its_texts_share_once(philomark, algorithm):
    ids = MARKED[algorithm]
    (whole,) = philomark("detect", stdin=lines(ids)).results
    (pooled,) = philomark("detect", "--pool", stdin=lines(ids[:60], ids[40:], ids)).results
    for name in ("profile", "num_scored_tokens", "score", "log10_p", "mean_g"):
        assert pooled.get(name) == pytest.approx(whole.get(name))


@each_algorithm
def test_exclusions_leave_out_shared_boilerplate(philomark, tmp_path, algorithm):
    rng = random.Random(1)
    boilerplate = rng.choices(range(50000), k=50)
    texts = [boilerplate + rng.choices(range(50000), k=50) for _ in range(20)]
    philomark("calibrate", "--profile", algorithm, "-o", "common", stdin=lines(*texts))
    text = lines(boilerplate + MARKED[algorithm])
    (before,) = philomark("detect", stdin=text).results
    (tmp_path / "philomark.yaml").write_text(RING + "exclusions: common")
    (after,) = philomark("detect", stdin=text).results
    assert after["profile"] == algorithm and after["log10_p"] < before["log10_p"]
    assert before["num_scored_tokens"] - after["num_scored_tokens"] == 46


def test_a_receipt_covers_the_mean_g(philomark):
    philomark("keygen", "--signing", "signing.pem")
    run = philomark("detect", "--sign", "signing.pem", stdin=lines(MARKED["synthid_table"]))
    assert "profile sglang_gumbel has a short" in run.stderr
    (claims,) = philomark("verify", "--key", "signing.pem.pub", stdin=run.stdout).results
    assert (claims["scheme"], claims["mean_g"]) == ("synthid_table", run.results[0]["mean_g"])
    changed = json.dumps(run.results[0] | {"mean_g": 0.9})
    refused = philomark("verify", "--key", "signing.pem.pub", stdin=changed, status=1)
    assert "mean_g" in refused.stderr
