"""`philomark serve`, through real sockets on the loopback address."""

import base64
import contextlib
import hashlib
import http.client
import json
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tests.support.servers import PATIENCE, TOKEN, Server, read_reply, servers

ROOT = Path(__file__).resolve().parents[2]
TOKENIZER = ROOT / "examples/ngram/tokenizer.json"
LONE_CHUNKS = ROOT / "tests/cli/chunks.jsonl"
MARKED = [0, 4, 0, 3, 12, 6, 2, 13, 12, 15, 1, 15, 3, 10, 6, 5, 5, 4, 0, 0]
BODY = json.dumps({"token_ids": MARKED}).encode()
CHUNKED = b"POST /detect HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
HEALTH = b"GET /health HTTP/1.1\r\n\r\n"


def without_flags(words):
    """The command's words, as they are put where there is no command line."""
    words = words.replace("--text-field can name one of", "it has")
    return words.replace("; --text-field can name the field to score", "")


def head(length, extra=""):
    return f"POST /detect HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n{extra}\r\n".encode()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "philomark.yaml").write_text("key: 42\n")
    (tmp_path / "token").write_text(TOKEN + "\n")
    return tmp_path


@pytest.fixture
def serve(bin_dir, folder):
    with servers(bin_dir, folder) as start:
        yield start


def test_ids_give_the_known_result(serve):
    status, result = serve().ask({"token_ids": MARKED, "id": "a<\n", "other": [1]})
    assert status == 200
    assert result == {
        "source": "request",
        "record": 1,
        "id": "a<\n",
        "verdict": "watermarked",
        "is_watermarked": True,
        "p_value": pytest.approx(5.39455e-16, rel=1e-5, abs=0),
        "log10_p": pytest.approx(-15.268045),
        "score": pytest.approx(79.1383695),
        "num_scored_tokens": 20,
        "num_tokens": 20,
        "profile": "default",
    }


def test_version_2_gives_the_known_results(serve, folder):
    known = json.loads((ROOT / "tests/vectors/v2.json").read_text())
    (folder / "secret").write_text(known["secret"])
    (folder / "philomark.yaml").write_text("prf: blake2s-philox-v2\nsecret_file: secret\n")
    cases = [case for case in known["detect"] if case["width"] == 4]
    status, results = serve().ask([{"token_ids": known["docs"][case["doc"]]} for case in cases])
    assert status == 200 and cases
    assert [r["score"] for r in results] == pytest.approx([case["score"] for case in cases])


@pytest.mark.parametrize("options", [[], ["--spans"]])
def test_text_gives_what_the_command_gives(serve, philomark, options):
    record = {"text": 'Plain words,\r\na "quote", a NUL \0 and 日本語 \U0001f600. ' * 3}
    options = ["--tokenizer", TOKENIZER, *options]
    (expected,) = philomark("detect", *options, stdin=json.dumps(record)).results
    assert serve(*options).ask(record) == (200, expected | {"source": "request"})


def test_a_client_of_vllms_server(serve):
    headers = {"Content-Type": "application/json"}
    status, result = serve("--tokenizer", TOKENIZER).ask({"text": ""}, headers=headers)
    fields = [result[name] for name in ("score", "p_value", "num_scored_tokens", "is_watermarked")]
    assert (status, fields) == (200, [0, 1, 0, False])


def test_a_batch_keeps_its_order_and_its_good_members(serve):
    server = serve()
    status, results = server.ask([{"token_ids": MARKED}, {"id": 5}, 7, {"token_ids": [7]}])
    assert status == 200
    assert [result["record"] for result in results] == [1, 2, 3, 4]
    assert [r["verdict"] for r in results] == ["watermarked", "error", "error", "too_short"]
    assert results[1]["id"] == 5
    assert server.ask([{"token_ids": [float(token) for token in MARKED]}])[1] == results[:1]
    assert server.ask([]) == (200, [])
    assert len(server.ask([{"token_ids": [1]}] * 1024)[1]) == 1024
    status, reply = server.ask([{"token_ids": [1]}] * 1025)
    assert status == 413
    assert "1024" in reply["error"]


def test_the_command_and_the_server_read_records_alike(serve, philomark, config):
    """tests/python/test_py_ray.py holds Ray to the same table."""

    def figures(results):
        return [(result["verdict"], result.get("score")) for result in results]

    def without_place(results):
        return [
            result | {"source": "", "error": result.get("error", "").removeprefix("line 1: ")}
            for result in results
        ]

    server = serve()
    for row in Path(__file__).with_name("records.tsv").read_text("utf-8").splitlines()[1:]:
        scored, record = row.split("\t")
        plain = "".join(json.dumps(answer) + "\n" for answer in json.loads(scored))
        expected = philomark("detect", "--format", "jsonl", stdin=plain, status=None).results
        results = philomark("detect", "--format", "jsonl", stdin=record, status=None).results
        assert figures(results) == figures(expected), record
        results = json.loads(without_flags(json.dumps(results)))
        if "role" not in json.loads(record):  # An array of messages is one chat.
            assert without_place(server.ask(f"[{record}]".encode())[1]) == without_place(results)

        status, alone = server.ask(record.encode())
        if "message" in results[0]:
            assert (status, without_place(alone)) == (200, without_place(results))
        elif "error" in results[0]:
            assert (status, f"line 1: {alone['error']}") == (422, results[0]["error"])
        else:
            assert (status, without_place([alone])) == (200, without_place(results))


@pytest.mark.parametrize("chunk", LONE_CHUNKS.read_text().splitlines())
def test_a_lone_chunk_is_never_a_success(serve, config, chunk):
    server = serve()
    status, reply = server.ask(chunk.encode())
    assert status == 422 and "one chunk of a stream" in reply["error"]
    assert [r["error"] for r in server.ask(f"[{chunk}]".encode())[1]] == [reply["error"]]


def test_repair_is_the_configs_choice(serve, config):
    plain = "".join(f"Line {number} of a reply.\n" for number in range(9))
    quoted = {"text": plain.replace("Line", "> Line")}
    assert "repaired" not in serve().ask(quoted)[1]
    config.write_text(config.read_text() + "repair_text: true\n")
    assert "repaired" in serve().ask(quoted)[1]
    assert "repaired" not in serve("--no-repair").ask(quoted)[1]


def test_an_array_of_ids_or_of_messages_is_one_record(serve, config):
    server = serve()
    assert server.ask(MARKED) == server.ask(BODY)
    chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "abc"}]
    (result,) = server.ask(chat)[1]
    assert (result["record"], result["message"], result["num_tokens"]) == (1, "1", 3)

    results = server.ask([7, "ab", [1], {"role": "user", "text": "abcd"}, chat * 2])[1]
    places = [(result["record"], result.get("num_tokens")) for result in results]
    assert places == [(1, None), (2, 2), (3, 1), (4, 4), (5, 3), (5, 3)]
    results = server.ask([chat[0], {"text": "ab"}])[1]
    assert [result.get("num_tokens") for result in results] == [None, 2]
    assert len(server.ask({"messages": chat * 1024})[1]) == 1024
    assert server.ask({"messages": chat * 1025})[0] == 413


def test_verdicts_only(serve):
    status, results = serve("--verdicts-only", "--spans").ask([{"token_ids": MARKED}])
    expected = {"source": "request", "record": 1, "verdict": "watermarked", "is_watermarked": True}
    assert (status, results) == (200, [expected])


def test_a_request_can_ask_for_spans(serve):
    server, searching = serve(), serve("--spans")
    plain, with_spans = server.ask(BODY), searching.ask(BODY)
    assert "spans" not in plain[1] and with_spans[1]["spans"]
    for query in ["spans=true", "spans=True", "trace&spans=true&a=b"]:
        assert server.ask(BODY, path=f"/detect?{query}") == with_spans
    for query in ["", "spans=false", "wingspans=true", "a=spans"]:
        assert server.ask(BODY, path=f"/detect?{query}") == plain
        assert searching.ask(BODY, path=f"/detect?{query}") == with_spans
    for query in ["spans", "spans=", "spans=yes"]:
        status, reply = server.ask(BODY, path=f"/detect?{query}")
        assert (status, "true or false" in reply["error"]) == (400, True)


def test_asking_for_spans_gives_no_second_verdict(serve):
    diluted = {"token_ids": MARKED + list(range(100, 5000))}
    assert serve().ask(diluted, path="/detect?spans=true")[1]["verdict"] == "watermarked"
    server = serve("--verdicts-only")
    assert server.ask(diluted)[1]["verdict"] == "not_detected"
    assert server.ask(diluted, path="/detect?spans=true") == server.ask(diluted)


def test_bad_bodies_name_their_cause(serve):
    status, reply = serve().ask({"text": "words"})
    assert status == 422
    assert "needs a tokenizer" in reply["error"]

    server = serve("--tokenizer", TOKENIZER)
    for body, status, cause in [
        (b"", 400, "JSON"),
        (b'{"text": "cut', 400, "JSON"),
        (b'{"token_ids": [1]} more', 400, "JSON"),
        (b"[" * 100_000, 400, "JSON"),
        (b"{}", 422, "text"),
        (b'{"answer": "words"}', 422, 'it has "answer"'),
        (b'"bare"', 422, "object"),
        (b'{"text": 5}', 422, "text"),
        (b'{"text": "\xff"}', 422, "UTF-8"),
        (b'{"text": "\\q"}', 422, "escape"),
        (b'{"token_ids": [1, -2]}', 422, "token_ids"),
        (b'{"token_ids": [1.5]}', 422, "token_ids"),
        (b'{"token_ids": [4294967296]}', 422, "token_ids"),
    ]:
        answer = server.ask(body)
        assert answer[0] == status, (body[:40], answer)
        assert cause in answer[1]["error"], (body[:40], answer)
        assert "--" not in answer[1]["error"], "a client has no flags to pass"


def test_routes_and_methods(serve):
    server = serve()
    assert server.ask(method="GET", path="/health") == (200, {"status": "ok"})
    assert server.ask(BODY, path="/detect?trace=1")[0] == 200
    assert server.ask(BODY, path="http://127.0.0.1/detect")[0] == 200
    assert server.ask(method="GET")[0] == 405
    assert server.ask(BODY, path="/health")[0] == 405
    assert server.ask(BODY, path="/other")[0] == 404
    assert server.ask(method="BREW")[0] == 405


@pytest.mark.parametrize("options", [[], ["--token-file", "token", "--verdicts-only"]])
def test_the_page_may_run_its_own_code_and_nothing_else(serve, options):
    status, headers, body = serve(*options).request("GET", "/")

    def hash_of(tag):
        (source,) = re.findall(f"<{tag}[^>]*>(.*?)</{tag}>", body.decode(), re.DOTALL)
        return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

    assert (status, headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert dict(rule.split(" ", 1) for rule in headers["Content-Security-Policy"].split("; ")) == {
        "default-src": "'none'",
        "style-src": hash_of("style"),
        "script-src": hash_of("script"),
        "connect-src": "'self'",
        "base-uri": "'none'",
        "form-action": "'none'",
        "frame-ancestors": "'none'",
        "require-trusted-types-for": "'script'",
    }
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Cache-Control"] == "no-store"
    assert headers["Referrer-Policy"] == "no-referrer"
    for absent in ["{{", "http://", "https://", TOKEN]:
        assert absent not in body.decode()


def test_head_gives_the_headers_of_the_page(serve):
    server = serve()
    _, expected, _ = server.request("GET", "/?from=a-link")
    with server.connect() as (client, stream):
        client.sendall(b"HEAD / HTTP/1.1\r\n\r\n" + HEALTH)
        assert stream.readline() == b"HTTP/1.1 200 OK\r\n"
        headers = http.client.parse_headers(stream)
        assert read_reply(stream) == (200, {"status": "ok"})
    assert dict(headers) | {"Date": ""} == dict(expected) | {"Date": ""}


def test_the_page_opens_no_other_route(serve):
    status, headers, _ = serve().request("POST", "/", BODY)
    assert (status, headers["Allow"]) == (405, "GET, HEAD")
    server = serve("--token-file", "token")
    for method, path in [("POST", "/"), ("GET", "/index.html"), ("POST", "/detect?spans=true")]:
        status, headers, _ = server.request(method, path, BODY)
        assert (status, headers["WWW-Authenticate"]) == (401, "Bearer")


def test_requests_that_are_not_http(serve):
    server = serve()
    for request in [b"\x16\x03\x01 hello\r\n\r\n", head(-1), head(0, f"X: {'x' * 20000}\r\n")]:
        status, reply = server.send(request)
        assert status == 400
        assert "not HTTP" in reply["error"]
    assert server.send(head(1, "Expect: more\r\n"))[0] == 417
    assert server.ask(BODY)[0] == 200


def test_chunks_expectations_and_pipelining(serve):
    chunked = CHUNKED + b"5\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (BODY[:5], len(BODY) - 5, BODY[5:])
    with serve().connect() as (client, stream):
        client.sendall(head(len(BODY), "Expect: 100-continue\r\n"))
        assert read_reply(stream)[0] == 100
        client.sendall(BODY + chunked + head(2) + b"{}" + head(len(BODY)) + BODY)
        assert [read_reply(stream)[0] for _ in range(4)] == [200, 200, 422, 200]


def test_chunk_extensions_and_trailers(serve):
    request = CHUNKED + b'c;x=1\r\n%s\r\n%x;y="a b"\r\n%s\r\n' % (
        BODY[:12],
        len(BODY) - 12,
        BODY[12:],
    )
    with serve().connect() as (client, stream):
        request += b"0;z\r\nOrigin: http://a.example\r\n\r\n" + HEALTH
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for pieces in ([request], [bytes([byte]) for byte in request]):
            for piece in pieces:
                client.sendall(piece)
            assert read_reply(stream)[1]["verdict"] == "watermarked"
            assert read_reply(stream) == (200, {"status": "ok"})


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("TRACE", 405), ("BREW", 405)])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_never_runs_as_a_request(serve, method, status, chunked):
    inner = b"GET /inner HTTP/1.1\r\n\r\n"
    if chunked:
        rest = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(inner), inner)
    else:
        rest = b"Content-Length: %d\r\n\r\n%s" % (len(inner), inner)
    last = head(len(BODY), "Connection: close\r\n") + BODY
    with serve().connect() as (client, stream):
        client.sendall(f"{method} /health HTTP/1.1\r\n".encode() + rest + last)
        assert int(stream.readline().split()[1]) == status
        length = int(http.client.parse_headers(stream)["Content-Length"])
        stream.read(0 if method == "HEAD" else length)
        assert read_reply(stream)[1]["verdict"] == "watermarked"
        assert stream.read() == b""


@pytest.mark.parametrize(
    "headers",
    [
        f"Content-Length: 0\r\nContent-Length: {len(HEALTH)}",
        f"Content-Length: {len(HEALTH)}\r\ncontent-length: 0",
        "Content-Length: 1000\r\nContent-Length: 0",
        f"Content-Length : {len(HEALTH)}",
        f"Content-Length\t: {len(HEALTH)}",
        f" Content-Length: {len(HEALTH)}",
        "Transfer-Encoding : chunked",
        "Transfer-Encoding: gzip",
        "Content-Length: 0\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: chunked\r\nContent-Length: 0",
        "Transfer-Encoding: \u00a0chunked",
        "Transfer-Encoding: identity\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: chunked\r\n , gzip",
        f"\0\r\nContent-Length: {len(HEALTH)}",
        f"Accept: */*\rContent-Length: {len(HEALTH)}",
        "Content-Length: 0\r\nTransfer-Encoding: gzip\r\nAccept: */*",
    ],
)
def test_a_doubtful_length_ends_the_connection(serve, headers):
    with serve().connect() as (client, stream):
        client.sendall(f"POST /detect HTTP/1.1\r\n{headers}\r\n\r\n".encode() + HEALTH)
        status, reply = read_reply(stream)
        assert (status, "not HTTP" in reply["error"], stream.read()) == (400, True, b"")


def test_a_refusal_waits_for_the_replies_before_it(serve):
    with serve().connect() as (client, stream):
        client.sendall(head(len(BODY)) + BODY + HEALTH + head(0, "Content-Length: 1\r\n") + HEALTH)
        assert [read_reply(stream)[0] for _ in range(3)] == [200, 200, 400]
        assert stream.read() == b""


@pytest.mark.parametrize(
    "start",
    [
        f"POST /detect HTTP/1.1\r\nContent-Length: {len(BODY)}",  # The same length twice.
        "POST /detect HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c",  # Java's.
        "POST /detect HTTP/1.1\r\nEmpty:\r\nFolded: a\r\n b\r\nTabbed:\ta",
        "POST /detect HTTP/1.0\r\nConnection: keep-alive",
        "\r\nPOST /detect?q=é HTTP/1.1",
    ],
)
def test_requests_as_other_clients_write_them(serve, start):
    request = f"{start}\r\ncontent-length:{len(BODY)} \r\n\r\n".encode() + BODY
    with serve().connect() as (client, stream):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.sendall(request)
        for byte in request:
            client.sendall(bytes([byte]))
        assert [read_reply(stream)[1]["verdict"] for _ in range(2)] == ["watermarked"] * 2


def test_a_client_that_has_finished_sending_gets_every_reply_whole(serve):
    batch = json.dumps([{"token_ids": [1]}] * 1024).encode()
    with serve().connect() as (client, stream):
        client.sendall(head(len(batch)) + batch + head(len(BODY)) + BODY)
        client.shutdown(socket.SHUT_WR)
        assert len(read_reply(stream)[1]) == 1024
        assert read_reply(stream)[1]["verdict"] == "watermarked"
        assert stream.read() == b""


def test_the_body_limit(serve):
    server, limit = serve(), 8 << 20
    assert server.ask(BODY.ljust(limit))[0] == 200
    for status, reply in [
        server.ask(BODY.ljust(limit + 1)),
        server.send(head(1 << 40)),
        server.send(CHUNKED + b"%x\r\n%s\r\n0\r\n\r\n" % (limit + 1, BODY.ljust(limit + 1))),
        server.send(head(limit + 1, "Expect: 100-continue\r\n")),
    ]:
        assert status == 413
        assert str(limit) in reply["error"]
    assert serve("--max-body", "100").send(CHUNKED + b"0" * 200_000)[0] == 413


def test_the_connection_limit(serve):
    server = serve("--max-connections", "2")
    with server.connect() as first, server.connect() as second:
        status, reply = server.ask(BODY)
        assert status == 503
        assert "2 connections" in reply["error"]
        for client, stream in (first, second):
            client.sendall(head(len(BODY), "Connection: close\r\n") + BODY)
            assert read_reply(stream)[0] == 200
            assert stream.read() == b""
    assert server.ask(BODY)[0] == 200


def test_a_closed_connection_frees_its_place(serve):
    server = serve("--max-connections", "1")
    assert [server.ask(BODY)[0] for _ in range(50)] == [200] * 50


def test_idle_and_trickling_clients_are_dropped(serve):
    server = serve("--timeout", "1")
    with server.connect() as (_, idle), server.connect() as (slow, stream):
        slow.sendall(head(1000))
        slow.settimeout(0.1)
        for _ in range(999):
            slow.sendall(b" ")
            with contextlib.suppress(TimeoutError):
                if slow.recv(1, socket.MSG_PEEK):
                    break
        assert read_reply(stream) == (
            408,
            {"error": "the request took over 1 s to arrive (--timeout)"},
        )
        assert idle.read() == b""


def test_valid_requests_succeed_among_broken_ones(serve):
    server = serve("--tokenizer", TOKENIZER)

    def client(number):
        with server.connect() as (deserter, _):
            deserter.sendall((head(len(BODY)) + BODY)[: 10 + number])
        assert server.send(b"junk\r\n\r\n")[0] == 400
        _, results = server.ask([{"id": number, "token_ids": MARKED}, {"text": "a" + "!" * number}])
        return results[0]["id"], results[0]["verdict"], results[1]["verdict"] != "error"

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(client, range(160))) == [(n, "watermarked", True) for n in range(160)]


def test_sigterm_finishes_the_requests_under_way(serve):
    server = serve()
    with server.connect() as (idle, idle_stream), server.connect() as (busy, stream):
        idle.sendall(head(len(BODY)) + BODY)
        assert read_reply(idle_stream)[0] == 200
        busy.sendall(head(len(BODY), "Expect: 100-continue\r\n"))
        assert read_reply(stream)[0] == 100

        server.process.send_signal(signal.SIGTERM)
        assert idle_stream.read() == b""
        with pytest.raises(ConnectionRefusedError):
            server.ask(BODY)
        busy.sendall(BODY)
        assert read_reply(stream)[1]["verdict"] == "watermarked"
        assert server.process.wait(PATIENCE) == 0


def test_a_second_signal_ends_the_server_at_once(bin_dir, folder):
    command = [bin_dir / "philomark", "serve", "--port", "0", "--timeout", "3600"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        server = Server(process)
        with server.connect() as (idle, idle_stream), server.connect() as (busy, stream):
            idle.sendall(HEALTH)
            busy.sendall(head(len(BODY), "Expect: 100-continue\r\n"))
            assert (read_reply(idle_stream)[0], read_reply(stream)[0]) == (200, 100)
            process.send_signal(signal.SIGINT)
            assert idle_stream.read() == b""
            process.send_signal(signal.SIGTERM)
            assert process.wait(PATIENCE) == -signal.SIGTERM


def test_the_bearer_token(serve):
    server = serve("--token-file", "token")
    for header in ["", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}"]:
        status, reply = server.ask(BODY, headers={"Authorization": header} if header else {})
        assert status == 401
        assert TOKEN not in reply["error"]
    for header in [f"Bearer {TOKEN}", f"bearer  {TOKEN}"]:
        assert server.ask(BODY, headers={"Authorization": header})[0] == 200
    assert server.ask(method="GET", path="/health")[0] == 200


def test_a_web_page_must_be_local_or_allowed(serve):
    def statuses(server, origins, **headers):
        return {server.ask(BODY, headers={"Origin": origin, **headers})[0] for origin in origins}

    local = ["http://localhost:3000", "https://app.localhost", "http://127.0.0.2", "http://[::1]:8"]
    named = ["https://a.example", "http://b.example:8000"]
    others = ["http://localhost.a.example", "http://127.0.0.1.a.example", "http://notlocalhost"]
    others += [
        "http://localhost@a.example",
        "https://a.example.org",
        "http://a.example",
        "null",
        "",
    ]

    server = serve()
    assert statuses(server, local) == {200}
    assert statuses(server, named + others) == {403}
    assert "--allow-origin" in server.ask(BODY, headers={"Origin": named[0]})[1]["error"]
    assert server.ask(BODY, headers={"Host": "proxy.example"})[0] == 200

    server = serve("--allow-origin", "https://A.example/, http://b.example:8000")
    assert statuses(server, local + named) == {200}
    assert statuses(server, others) == {403}
    assert statuses(serve("--allow-origin", "*"), others) == {200}
    assert statuses(serve("--token-file", "token"), others, Authorization=f"Bearer {TOKEN}") == {
        200
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "--token-file"),
        (["--host", "::"], "--token-file"),
        (["--token-file", "absent"], "No such file"),
        (["--token-file", "philomark.yaml"], "16"),
        (["--port", "65536"], "--port"),
        (["--tokenizer", "absent.json"], "absent.json"),
        (["extra"], "Usage"),
    ],
)
def test_refusals_to_start(philomark, folder, options, cause):
    assert cause in philomark("serve", "--port", 0, *options, status=2).stderr


@pytest.mark.parametrize("token", ["old.secret", "copy"])
def test_a_secret_of_the_watermark_is_no_token(philomark, folder, token):
    ring = "profiles: [{name: new, key: 42}, {name: old, secret_file: old.secret}]"
    (folder / "philomark.yaml").write_text(ring)
    philomark("keygen", "old.secret")
    secret = (folder / "old.secret").read_text().strip()
    (folder / "copy").write_text(secret)
    refusal = philomark("serve", "--port", 0, "--token-file", token, status=2, timeout=PATIENCE)
    assert "watermark's own secret" in refusal.stderr
    assert secret not in refusal.stderr


def test_a_port_in_use(serve, philomark):
    assert "in use" in philomark("serve", "--port", serve().port, status=2).stderr
