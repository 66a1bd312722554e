"""Receipts: `keygen --signing`, `detect --sign` and `verify`."""

import base64
import gzip
import hashlib
import json
import os
import pty
import random
import resource
import time

import pytest
from tests.support.servers import servers

pytestmark = pytest.mark.usefixtures("config", "keys")

TEXT = "Un café, s’il vous plaît.\nAnd a second line, to be long enough to score.\n"
LABELS = {"source", "record", "id", "part", "message", "receipt"}


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def encode(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def claims_of(result):
    return json.loads(base64.urlsafe_b64decode(result["receipt"].split(".")[1] + "=="))


@pytest.fixture
def keys(philomark):
    philomark("keygen", "--signing", "key")


@pytest.fixture
def sign(philomark):
    return lambda *arguments, **options: philomark("detect", "--sign", "key", *arguments, **options)


@pytest.fixture
def verify(philomark):
    def run(results, *arguments, status=0):
        return philomark("verify", "--key", "key.pub", *arguments, stdin=results, status=status)

    return run


@pytest.fixture
def marked(sign, marked_ids):
    return sign("--spans", stdin=jsonl({"id": "a", "token_ids": marked_ids})).results[0]


def test_keygen_keeps_the_private_key_private(philomark, tmp_path):
    run = philomark("keygen", "--signing", "new", umask=0o022)
    private, public = tmp_path / "new", tmp_path / "new.pub"
    assert (private.stat().st_mode & 0o777, public.stat().st_mode & 0o777) == (0o600, 0o644)
    assert private.read_text() != (tmp_path / "key").read_text()
    assert private.read_text().split("\n")[1] not in run.stdout + run.stderr + public.read_text()


@pytest.mark.parametrize("name", ["new", "new.pub"])
def test_keygen_never_overwrites(philomark, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert "never overwrites" in philomark("keygen", "--signing", "new", status=2).stderr
    assert {path.name: path.read_text() for path in tmp_path.glob("new*")} == {name: "mine"}


def test_the_claims_are_the_result_and_no_more(philomark, sign, marked_ids):
    before = int(time.time())
    record = jsonl({"token_ids": [-100, *marked_ids]})
    (result,) = sign("--spans", "--repair", stdin=record).results
    (plain,) = philomark("detect", "--spans", "--repair", stdin=record).results
    assert result == {**plain, "receipt": result["receipt"]}
    claims = claims_of(result)
    assert before <= claims.pop("iat") <= time.time() + 1
    assert claims == {
        "iss": "philomark",
        "version": philomark("--version").stdout.split()[1],
        "input": "token_ids",
        "sha256": sha256(json.dumps(marked_ids, separators=(",", ":"))),
        "scheme": "gumbel",
        "context_width": 4,
        "threshold": 0.01,
        **{name: value for name, value in plain.items() if name not in LABELS},
    }


def test_the_scheme_is_that_of_the_best_profile(sign, config, marked_ids):
    other = "{name: a, key: 7, algorithm: dual_key_gumbel, context_width: 2}"
    config.write_text(f"profiles: [{other}, {{name: b, key: 42}}, {{name: c, key: 8}}]\nactive: a")
    claims = claims_of(sign(stdin=jsonl(marked_ids)).results[0])
    assert (claims["profile"], claims["scheme"], claims["context_width"]) == ("b", "gumbel", 4)


def test_the_digest_is_of_the_text_before_repair(sign):
    damaged = [f"{number}\u200b  {TEXT}" for number in range(30)]
    results = sign("--repair", stdin=jsonl(*({"text": text} for text in damaged))).results
    assert any(result["repaired"] for result in results)
    assert [claims_of(result)["sha256"] for result in results] == list(map(sha256, damaged))


def test_only_a_short_raw_key_warns(philomark, sign, config):
    assert "short raw key" in sign("-q", stdin="[1]").stderr
    philomark("keygen", "a.secret")
    for source in ("secret_file: a.secret", "key: 0xfedcba9876543210"):
        config.write_text(source)
        assert sign("-q", stdin="[1]").stderr == ""


@pytest.mark.parametrize(
    "spell",
    [
        jsonl,
        lambda result: json.dumps(result, indent=2, sort_keys=True),
        lambda result: json.dumps([result], indent=1).encode("utf-16"),
        lambda result: gzip.compress(jsonl({**result, "case": 7}).encode()),
        lambda result: result["receipt"],
        lambda result: f"\ufeff\r\n {result['receipt']} \r\n\r\n",
        lambda result: json.dumps(result["receipt"]),
        lambda result: json.dumps({"receipt": result["receipt"]}),
    ],
)
def test_a_result_holds_however_it_is_spelled(verify, marked, spell):
    run = verify(spell(marked))
    assert run.results == [claims_of(marked)]
    assert "1 receipt is valid: 1 watermarked" in run.stderr


def test_files_are_checked_to_the_end_and_failures_are_placed(verify, marked, tmp_path):
    (tmp_path / "a.jwt").write_text(marked["receipt"])
    lines = jsonl(marked) + '{"broken\n' + jsonl({**marked, "score": 1}, marked)
    (tmp_path / "b.jsonl").write_text(lines + marked["receipt"])
    run = verify("", "a.jwt", "b.jsonl", status=1)
    assert len(run.results) == 4
    assert [line.split(": ")[1] for line in run.stderr.split("\n")[:2]] == [
        "b.jsonl #2",
        "b.jsonl #3",
    ]
    assert "FAILED 2 checks" in run.stderr
    quiet = verify("", "a.jwt", "-q")
    assert quiet.stdout + quiet.stderr == ""
    assert "absent" in verify("", "a.jwt", "absent", status=2).stderr


def test_every_changed_claim_fails(verify, marked):
    header, _, signature = marked["receipt"].split(".")
    claims = claims_of(marked)
    forged = [f"{header}.{encode({**claims, name: 0})}.{signature}\n" for name in claims]
    run = verify("".join(forged), status=1)
    assert run.stderr.count("the signature is wrong") == len(claims) and run.stdout == ""


def test_every_changed_or_cut_receipt_fails(verify, marked):
    receipt = marked["receipt"]
    digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_+/=. "
    forged = {receipt[:at] + "AB"[c == "A"] + receipt[at + 1 :] for at, c in enumerate(receipt)}
    forged |= {receipt[:size] for size in range(len(receipt))}
    forged |= {start + digit for start in (receipt, receipt[:-1]) for digit in digits}
    forged.remove(receipt)
    run = verify(jsonl(*forged), status=1)
    assert f"FAILED {len(forged)} checks" in run.stderr and run.stdout == ""


def test_another_key_fails(philomark, marked):
    philomark("keygen", "--signing", "other")
    run = philomark("verify", "--key", "other.pub", stdin=jsonl(marked), status=1)
    assert "another key" in run.stderr


@pytest.mark.parametrize("header", [{"alg": "none"}, {"alg": "HS256"}, {"alg": ["EdDSA"]}, {}])
def test_other_algorithms_fail(verify, marked, header):
    _, payload, signature = marked["receipt"].split(".")
    start = f"{encode(header)}.{payload}."
    assert verify(f"{start}\n{start}{signature}", status=1).stderr.count("not EdDSA") == 2


def test_every_plain_field_is_held_to_the_receipt(verify, sign, marked_ids):
    (result,) = sign("--spans", "--repair", stdin=jsonl(marked_ids)).results
    (span,) = result["spans"]
    changes = [{name: "other"} for name in {*claims_of(result), *result, "error"} - LABELS]
    changes += [{"verdict": "error"}, {"is_watermarked": 1}, {"p_value": result["p_value"] * 1.001}]
    changes += [{"spans": spans} for spans in ([], [span] * 2, [{}], [{**span, "token_end": 9}])]
    run = verify(jsonl(*({**result, **change} for change in changes)), status=1)
    assert [line.split('"')[1] for line in run.stderr.split("\n")[:-2]] == [
        name for change in changes for name in change
    ]
    twice = '{"verdic\\u0074": "not_detected", ' + json.dumps(result)[1:]
    assert '"verdict" is not what' in verify(twice, status=1).stderr


def test_a_second_receipt_cannot_hide_in_a_result(verify, marked):
    twice = '{"receip\\u0074": "forged", ' + json.dumps(marked)[1:]
    assert "more than one receipt" in verify(twice, status=1).stderr


def test_only_an_error_may_lack_a_receipt(verify, sign, marked):
    error = sign(stdin=jsonl({"other": 1}), status=1).results[0]
    assert "receipt" not in error
    assert '1 had the verdict "error"' in verify(jsonl(error, marked)).stderr
    unsigned = {name: value for name, value in marked.items() if name != "receipt"}
    for result in (unsigned, {**marked, "receipt": None}, {**unsigned, **error}):
        assert "has no receipt" in verify(jsonl(marked, result), status=1).stderr
    for nothing in ("", "[]", jsonl(error)):
        assert "there is no receipt" in verify(nothing, status=1).stderr
    for other in ("Some words.", jsonl({"results": [marked]}), "12", '{"receipt": 1}'):
        assert "FAILED" in verify(other, status=1).stderr


CHAT = {"messages": [{"role": role, "content": role + TEXT} for role in ("user", "assistant") * 2]}


@pytest.mark.parametrize(
    ("name", "contents", "options", "given"),
    [
        ("a.txt", TEXT.encode(), [], TEXT),
        ("a.txt", b"", [], ""),
        ("a.txt", TEXT.replace("\n", "\r\n").encode("utf-8-sig"), [], TEXT),
        ("a.txt", b"a\r\nb", ["--keep-crlf"], "a\r\nb"),
        ("a.txt", TEXT.encode("utf-16"), [], TEXT),
        ("a.txt.gz", gzip.compress(TEXT.encode("cp1252")), ["--encoding", "cp1252"], TEXT),
        ("a.json", b"[1, 2,\n 3]\n", [], "[1,2,3]"),
        ("a.jsonl", jsonl(CHAT).encode(), [], "assistant" + TEXT),
        ("a.csv", b'id,essay\r\n1,"a ""b"""\r\n2,c\r\n', ["--text-field", "essay"], 'a "b"'),
    ],
    ids=range(9),
)
def test_the_file_that_was_scanned_passes(sign, verify, tmp_path, name, contents, options, given):
    (tmp_path / name).write_bytes(contents)
    run = sign(name, *options)
    assert claims_of(run.results[0])["sha256"] == sha256(given)
    assert len(verify(run.stdout, "--text", name, *options).results) == len(run.results)


def test_another_text_fails(sign, verify, tmp_path):
    results = sign(stdin=jsonl({"text": "One"}, {"text": TEXT}, {"text": "Two"})).stdout
    (tmp_path / "a.txt").write_text(TEXT)
    assert [c["sha256"] for c in verify(results, "--text", "a.txt").results] == [sha256(TEXT)]
    for other in (TEXT[:-1], TEXT.replace("é", "e"), ""):
        (tmp_path / "a.txt").write_text(other)
        run = verify(results, "--text", "a.txt", status=1)
        assert "a.txt #1: no valid receipt is for this text" in run.stderr and run.stdout == ""


def test_a_result_that_was_left_out_shows(sign, verify, tmp_path):
    (tmp_path / "a.jsonl").write_text(jsonl(*({"text": text} for text in "abcaa"), {"other": 1}))
    a, b, c, *_, error = sign("a.jsonl", status=1).results
    assert "cannot be read" in verify(jsonl(a, b, c, error), "--text", "a.jsonl").stderr
    verify(jsonl(a, b, c), "--text", "a.jsonl", status=1)
    assert (
        "a.jsonl #2: no valid" in verify(jsonl(a, c, error), "--text", "a.jsonl", status=1).stderr
    )


def test_the_exact_bytes_of_a_file_pass(sign, verify, tmp_path):
    for text in ("\ufeffa\r\nb", '{"text": "inner"}\n{"text": "more"}\n'):
        (tmp_path / "a.txt").write_bytes(text.encode())
        assert len(verify(sign(stdin=jsonl({"text": text})).stdout, "--text", "a.txt").results) == 1


def test_ids_and_their_digits_are_told_apart(sign, verify, tmp_path):
    of_text, of_ids = sign(stdin=jsonl({"text": "[1,2]"}, {"token_ids": [1, 2]})).results
    assert claims_of(of_text)["sha256"] == claims_of(of_ids)["sha256"]
    (tmp_path / "a.json").write_text("[1,2]")
    assert "these token ids" in verify(jsonl(of_text), "--text", "a.json", status=1).stderr
    verify(jsonl(of_ids), "--text", "a.json", "--format", "text", status=1)


def test_a_text_beside_ids_is_not_passed_in_silence(sign, verify, tmp_path):
    def records(text):
        reply = {"choices": [{"text": text, "token_ids": [3]}]}
        return jsonl({"text": text, "token_ids": [1]}, reply, {"token_ids": [2]})

    (tmp_path / "changed.jsonl").write_text(records("b"))
    (tmp_path / "ids.jsonl").write_text(jsonl({"token_ids": [2]}))
    results = sign(stdin=records("a")).stdout
    assert "2 texts were not checked" in verify(results, "-q", "--text", "changed.jsonl").stderr
    assert verify(results, "-q", "--text", "ids.jsonl").stderr == ""


def test_wrong_usage_of_verify(philomark, verify, marked, tmp_path):
    (tmp_path / "a.txt").write_bytes(b"caf\xe9")
    assert "needs --key" in philomark("verify", status=2).stderr
    for text, cause in [("-", "both"), ("absent.txt", "absent.txt"), ("a.txt", "--encoding")]:
        assert cause in verify(jsonl(marked), "--text", text, status=2).stderr


def test_a_wrong_key_file_is_named_for_what_it_is(philomark, tmp_path):
    private, public = ((tmp_path / name).read_text() for name in ("key", "key.pub"))
    (tmp_path / "wide").write_text(public, "utf-16")
    (tmp_path / "cut").write_text(private[:60])
    for arguments, cause in [
        (["verify", "--key", "key"], "holds a private key"),
        (["verify", "--key", "wide"], "is in UTF-16"),
        (["verify", "--key", "philomark.yaml"], "BEGIN PUBLIC KEY"),
        (["detect", "--sign", "key.pub"], "holds a public key"),
        (["detect", "--sign", "cut"], "BEGIN PRIVATE KEY"),
        (["detect", "--sign", private], "cannot read the file that --sign names"),
        (["serve", "--port", "0", "--sign", "key.pub"], "holds a public key"),
    ]:
        run = philomark(*arguments, status=2)
        assert cause in run.stderr and private.split("\n")[1][24:] not in run.stderr


def test_keys_as_windows_saves_them(sign, verify, tmp_path):
    for path in tmp_path.glob("key*"):
        path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert len(verify(sign(stdin="words").stdout).results) == 1


def test_the_keys_are_neither_read_nor_written_by_the_scan(sign, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert [result["source"] for result in sign(".").results] == ["./a.txt"]
    for name in ("key", "key.pub"):
        for arguments in ([name], ["a.txt", "-o", name], ["a.txt", "--html", name]):
            assert "is a key" in sign(*arguments, status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_resumed_scan_has_one_signer(philomark, verify, tmp_path):
    rng = random.Random(1)
    (tmp_path / "in.jsonl").write_text(jsonl(*(list(rng.randbytes(9)) for _ in range(3000))))
    philomark("keygen", "--signing", "other")
    scan = ["detect", "in.jsonl", "-o", "out", "--resume"]
    philomark(*scan, "--sign", "key", limits={resource.RLIMIT_FSIZE: 1_200_000}, status=2)
    for other in ([], ["--sign", "other"]):
        assert "--sign or its key" in philomark(*scan, *other, status=2).stderr
    (tmp_path / "key").rename(tmp_path / "moved")
    assert "resuming" in philomark(*scan, "--sign", "moved", "--threads", 4).stderr
    assert len(verify("", "out", "--text", "in.jsonl").results) == 3000

    philomark(*scan[:-1])
    assert "--sign or its key" in philomark(*scan, "--sign", "moved", status=2).stderr


def test_a_terminal_gets_the_receipts(sign):
    ours, theirs = pty.openpty()
    sign(stdin="[1, 2]", stdout=theirs)
    with open(ours, "rb") as screen:
        assert claims_of(json.loads(screen.readline()))["verdict"] == "too_short"
    os.close(theirs)


@pytest.fixture
def serve(philomark, bin_dir, tmp_path, config, byte_tokenizer):
    """Servers that sign, under a ring of two schemes."""
    algorithms = ["gumbel", "dual_key_gumbel", "gumbel"]
    profiles = [
        {"name": f"p{i}", "key": 2**63 + i, "algorithm": algorithm, "context_width": 2 + i}
        for i, algorithm in enumerate(algorithms)
    ]
    config.write_text(
        json.dumps({"tokenizer": str(byte_tokenizer), "profiles": profiles, "active": "p0"})
    )
    with servers(bin_dir, tmp_path) as start:
        yield lambda *options: start("--sign", "key", *options)


def test_the_servers_replies_hold(serve, verify, tmp_path):
    server = serve("--spans")
    for request, count in [({"text": TEXT}, 1), ({"text": ""}, 1), (CHAT, 2), ([[1], {}, "a"], 2)]:
        (tmp_path / "request.json").write_text(json.dumps(request))
        _, _, reply = server.request("POST", "/detect", json.dumps(request).encode())
        assert len(verify(reply, "--text", "request.json").results) == count
    assert claims_of(server.ask({"text": ""})[1])["input"] == "text"


def test_a_bare_verdict_tells_nothing_of_the_scores(serve, verify):
    request = [{"text": random.Random(seed).randbytes(40).hex()} for seed in range(60)]
    full = [claims_of(result) for result in serve().ask(request)[1]]
    assert {(claims["profile"], claims["scheme"], claims["context_width"]) for claims in full} == {
        ("p0", "gumbel", 2),
        ("p1", "dual_key_gumbel", 3),
        ("p2", "gumbel", 4),
    }
    results = serve("--verdicts-only", "--spans").ask(request)[1]
    kept = ["iss", "version", "input", "sha256", "threshold", "verdict", "is_watermarked"]
    for bare, claims in zip(verify(json.dumps(results)).results, full, strict=True):
        del bare["iat"]
        assert bare == {"scheme": "gumbel,dual_key_gumbel", **{name: claims[name] for name in kept}}
    assert '"p_value" is not' in verify(jsonl({**results[0], "p_value": 0}), status=1).stderr
