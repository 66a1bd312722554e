"""Version 2 of the keyed function through the command, alone and in a ring with version 1."""

import json
import platform
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
KNOWN = json.loads((ROOT / "tests/vectors/v2.json").read_text())
TOKENIZER = ROOT / "examples/ngram/tokenizer.json"
PRF = "blake2s-philox-v2"
VERSION_2 = {"prf": PRF, "secret_file": "secret"}
RING = {"secret_file": "secret", "profiles": [{"name": "old"}, {"name": "new", "prf": PRF}]}
RAW_KEY = 0xC0FFEE1234ABCD99


@pytest.fixture
def configure(tmp_path):
    """Writes philomark.yaml, beside the secret of the known answers."""

    def configure(settings):
        (tmp_path / "secret").write_text(KNOWN["secret"])
        (tmp_path / "philomark.yaml").write_text(json.dumps(settings))

    return configure


def jsonl(field, values):
    return "".join(json.dumps({field: value}) + "\n" for value in values)


def assert_no_key(output):
    limbs = [int(KNOWN["key"][at : at + 16], 16) for at in range(0, 64, 16)]
    for number in [RAW_KEY, int(KNOWN["secret"], 16), *limbs]:
        assert str(number) not in output and f"{number:x}" not in output.lower()


@pytest.mark.parametrize("processor", ["this one", "without AVX2"])
def test_the_known_answers(configure, bin_dir, tmp_path, processor):
    emulator = ["qemu-x86_64", "-cpu", "Westmere"] if processor == "without AVX2" else []
    if emulator and not (shutil.which(emulator[0]) and platform.machine() == "x86_64"):
        pytest.skip("needs an x86 build, and qemu-user")
    for width in sorted({case["width"] for case in KNOWN["detect"]}):
        configure(VERSION_2 | {"context_width": width})
        cases = [case for case in KNOWN["detect"] if case["width"] == width]
        records = jsonl("token_ids", [KNOWN["docs"][case["doc"]] for case in cases])
        command = [*emulator, bin_dir / "philomark", "detect", "-q"]
        output = subprocess.check_output(command, input=records, cwd=tmp_path, text=True)
        for result, case in zip(map(json.loads, output.splitlines()), cases, strict=True):
            assert result["num_scored_tokens"] == case["n"]
            assert result["score"] == pytest.approx(case["score"], rel=1e-8)
            assert result["log10_p"] == pytest.approx(case["log10_p"], abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "command", "reason"),
    [
        ({"prf": PRF, "key": RAW_KEY}, "detect", "a raw key has 64 bits"),
        ({"prf": PRF, "key_file": "raw"}, "info", "a raw key has 64 bits"),
        ({"prf": PRF, "key_env": "RAW"}, "export-vllm", "a raw key has 64 bits"),
        ({"prf": PRF, "key": KNOWN["key"]}, "detect", "secret_file"),
        (VERSION_2 | {"algorithm": "dual_key_gumbel"}, "detect", "has no dual key, since"),
        (VERSION_2, "export-vllm", "knows only prf philox"),
        (RING | {"active": "new"}, "export-vllm", "knows only prf philox"),
    ],
    ids=["key", "key_file", "key_env", "long key", "dual key", "export", "export from a ring"],
)
def test_a_refusal_gives_its_reason_and_no_key(
    philomark, configure, tmp_path, monkeypatch, settings, command, reason
):
    configure(settings)
    (tmp_path / "raw").write_text(str(RAW_KEY))
    monkeypatch.setenv("RAW", str(RAW_KEY))
    run = philomark(command, status=2)
    assert reason in run.stderr and run.stdout == ""
    assert_no_key(run.stderr)


def test_a_ring_finds_old_and_new_text_and_reports_their_passages(
    philomark, configure, bin_dir, tmp_path
):
    human = subprocess.check_output([ROOT / "examples/ngram/corpus.sh"], text=True)
    prompt, texts = "It is better to", []
    for active in ("old", "new"):
        configure(RING | {"active": active, "tokenizer": str(TOKENIZER)})
        command = [bin_dir / "philomark-ngram", "philomark.yaml", TOKENIZER, "marked", prompt]
        answer = subprocess.check_output(command, input=human, cwd=tmp_path, text=True)
        texts.append(human[:3000] + answer + human[3000:6000])

    run = philomark("detect", "--spans", "--html", "report.html", stdin=jsonl("text", texts))
    assert [result["profile"] for result in run.results] == ["old", "new"]
    assert all(result["log10_p"] < -8 and result["spans"] for result in run.results)
    page = (tmp_path / "report.html").read_text()
    assert page.count("<mark") == sum(len(result["spans"]) for result in run.results)
    assert_no_key(run.stdout + run.stderr + page + philomark("info").stdout)


def test_a_scan_resumes_only_under_the_same_version(philomark, configure, tmp_path):
    configure(VERSION_2)
    (tmp_path / "in.jsonl").write_text(jsonl("token_ids", ([i, 1, 2] for i in range(20_000))))
    scan = ("detect", "in.jsonl", "-o", "out.jsonl")
    philomark(*scan, limits={resource.RLIMIT_FSIZE: 2_000_000}, status=2)
    assert_no_key((tmp_path / "out.jsonl.resume").read_text())

    for change in ({"prf": "philox"}, {"key_label": "other"}):
        configure(VERSION_2 | change)
        assert "settings changed" in philomark(*scan, "--resume", status=2).stderr
    configure(VERSION_2)
    assert "resuming" in philomark(*scan, "--resume").stderr
    assert (tmp_path / "out.jsonl").read_text() == philomark(*scan[:2]).stdout


def test_calibration_takes_out_a_template(philomark, configure):
    configure(VERSION_2)
    template = list(range(1000, 1050))
    records = jsonl("token_ids", (template + [i] * 3 for i in range(20)))
    run = philomark("calibrate", "-o", "learned", stdin=records)
    assert_no_key(run.stdout + run.stderr)
    configure(VERSION_2 | {"exclusions": "learned"})
    assert {
        result["num_scored_tokens"] for result in philomark("detect", stdin=records).results
    } == {3}
