"""Captured streams, whose chunks are joined. The byte tokenizer shows which text was read."""

import itertools
import json
import random
import subprocess
import time

import pytest

TEXT = 'One, "two"\nand three: é 😀 \\ the end.'
OTHER = "Another answer, of another length."
DONE = "[DONE]"
ERROR = None


def pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def delta(name, finish=None, index=0, **fields):
    choice = {"index": index, "delta": fields, "finish_reason": finish}
    return {"id": name, "object": "chat.completion.chunk", "choices": [choice]}


def chat(text, name="c1"):
    words = [delta(name, content=piece) for piece in pieces(text)]
    usage = {"id": name, "choices": [], "usage": {"completion_tokens": 5}}
    return [delta(name, role="assistant", content=""), *words, delta(name, "stop"), usage]


def completion(text, name="c1"):
    ends = [*((piece, None) for piece in pieces(text)), ("", "stop")]
    choices = [{"index": 0, "text": piece, "finish_reason": end} for piece, end in ends]
    return [{"id": name, "object": "text_completion", "choices": [c]} for c in choices]


def gemini(text, name="c1"):
    candidates = [{"content": {"role": "model", "parts": [{"text": p}]}} for p in pieces(text)]
    candidates[-1]["finishReason"] = "STOP"
    return [{"candidates": [candidate], "responseId": name} for candidate in candidates]


def responses(text, name="c1"):
    place = {"item_id": f"item-{name}", "output_index": 0}
    item = {"id": place["item_id"], "type": "message", "content": [{"text": text}]}
    return [
        {"type": "response.created", "response": {"id": name, "output": []}},
        *({"type": "response.output_text.delta", **place, "delta": p} for p in pieces(text)),
        {"type": "response.output_text.done", **place, "text": text},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": name, "output": [item]}},
    ]


def anthropic(text, name="c1"):
    block = {"type": "content_block_delta", "index": 0}
    return [
        {"type": "message_start", "message": {"id": name, "role": "assistant", "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "ping"},
        *(block | {"delta": {"type": "text_delta", "text": p}} for p in pieces(text)),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {}},
        {"type": "message_stop"},
    ]


def ollama_chat(text, _=None):
    messages = [{"role": "assistant", "content": piece} for piece in [*pieces(text), ""]]
    return [{"model": "m", "message": m, "done": not m["content"]} for m in messages]


def ollama_generate(text, _=None):
    return [{"model": "m", "response": p, "done": not p} for p in [*pieces(text), ""]]


def llama_server(text, _=None):
    chunks = [{"index": 0, "content": p, "tokens": [1], "stop": False} for p in pieces(text)]
    return [*chunks, {"index": 0, "content": "", "stop": True, "model": "m", "prompt": OTHER}]


WITH_IDS = [chat, completion, gemini, responses]
SERVERS = [*WITH_IDS, anthropic, ollama_chat, ollama_generate, llama_server]


def without_ids(value):
    if isinstance(value, dict):
        names = ("id", "responseId", "item_id")
        return {key: without_ids(v) for key, v in value.items() if key not in names}
    return [without_ids(v) for v in value] if isinstance(value, list) else value


def lines(chunks, **options):
    return "".join(json.dumps(chunk, **options) + "\n" for chunk in chunks)


def events(chunks, head="data: ", tail="\n\n"):
    return "".join(head + (c if c == DONE else json.dumps(c)) + tail for c in chunks)


def spread_events(chunks):
    spread = [json.dumps(chunk, indent=1).replace("\n", "\ndata: ") for chunk in chunks]
    return "".join(f"data: {data}\n\n" for data in spread)


FORMS = {
    "events.log": lambda chunks: events([*chunks, DONE]),
    "events.txt": events,
    "events.jsonl": events,
    "events.json": events,
    "named.sse": lambda chunks: events(chunks, ": hi\r\nevent: e\r\nid: 1\r\ndata:", "\r\n\r\n"),
    "grepped.log": lambda chunks: events(chunks, tail="\n"),
    "stamped.log": lambda chunks: events(chunks, "[12:00:01] INFO data: ", "\n"),
    "logged.log": lambda chunks: events(chunks, "2025-01-01T12:00:01Z [INFO] chunk: ", "\r\n"),
    "commas.log": lambda chunks: events(chunks, "2025-01-01 12:00:01,123\tDEBUG\t", "\n"),
    "curl.log": lambda chunks: "HTTP/1.1 200 OK\r\nServer: x\r\n\r\n" + events(chunks),
    "spread.log": spread_events,
    "chunks.jsonl": lines,
    "chunks.txt": lines,
    "sorted.jsonl": lambda chunks: lines(chunks, sort_keys=True, ensure_ascii=False),
    "wrapped.jsonl": lambda chunks: lines({"time": 1, "chunk": chunk} for chunk in chunks),
    "array.json": lambda chunks: json.dumps(chunks, indent=2),
}


def outcome(result):
    return ERROR if "error" in result else bytes(result["token_ids"]).decode()


@pytest.fixture
def tokenize(philomark, byte_tokenizer, tmp_path):
    def run(data, *options, name="log", status=0):
        (tmp_path / name).write_bytes(data.encode())
        command = ("tokenize", "--tokens-field", "token_ids", "--tokenizer", byte_tokenizer)
        return philomark(*command, *options, name, status=status)

    return run


@pytest.fixture
def texts(tokenize):
    return lambda *arguments, **options: list(map(outcome, tokenize(*arguments, **options).results))


@pytest.mark.parametrize("server", SERVERS)
def test_a_stream_is_one_record_however_it_was_saved(texts, server):
    chunks = server(TEXT, "c1") + server(OTHER, "c2")
    for name, form in FORMS.items():
        assert texts(form(chunks), name=name) == [TEXT, OTHER], name
        assert texts(form(without_ids(chunks)), name=name) == [TEXT, OTHER], name


def interleave(streams, seed=1):
    turns = [iter(stream) for stream in streams]
    order = [index for index, stream in enumerate(streams) for _ in stream]
    random.Random(seed).shuffle(order)
    return [next(turns[index]) for index in order]


@pytest.mark.parametrize("server", WITH_IDS)
@pytest.mark.parametrize("form", [lines, events])
def test_interleaved_streams_are_told_apart(tokenize, server, form):
    said = {f"c{number}": f"{number} {TEXT}" for number in range(30)}
    ending = [DONE] if form is events else []
    chunks = interleave([server(text, name) + ending for name, text in said.items()])
    results = tokenize(form(chunks)).results
    assert sorted((r["id"], outcome(r)) for r in results) == sorted(said.items())


def test_a_done_does_not_end_another_stream(texts):
    first, second = ([delta(name, content=p) for p in pieces(TEXT)] for name in "ab")
    assert texts(events([*first, *second[:2], DONE, *second[2:], DONE] * 2)) == [TEXT] * 4


def test_choices_reasoning_and_calls_are_joined_by_their_index(tokenize):
    def called(index, arguments):
        return delta("c", tool_calls=[{"index": index, "function": {"arguments": arguments}}])

    chunks = [
        delta("c", role="assistant", content=""),
        *(delta("c", reasoning=piece, reasoning_content=piece) for piece in "why"),
        delta("c", index=1, content="sec"),
        *(called(1, "[1"), called(0, '{"a"'), called(1, "]"), called(0, ": 2}")),
        delta("c", "tool_calls"),
        delta("c", "stop", index=1, content="ond"),
    ]
    assert [(r["message"], outcome(r)) for r in tokenize(events(chunks)).results] == [
        ("choices.0.reasoning", "why"),
        ("choices.0.tool_calls.1", "[1]"),
        ("choices.0.tool_calls.0", '{"a": 2}'),
        ("choices.1", "second"),
    ]


def test_calls_that_come_whole_stay_apart(texts):
    calls = [{"tool_calls": [{"function": {"arguments": {"n": n}}}]} for n in range(3)]
    chunks = [{"message": {"role": "assistant", "content": "", **c}, "done": False} for c in calls]
    assert texts(lines(chunks)) == ['{"n": 0}', '{"n": 1}', '{"n": 2}']


def test_a_character_may_span_two_chunks(texts):
    assert texts(lines([delta("c", content="\ud83d"), delta("c", content="\ude00")])) == ["😀"]


def test_ids_in_chunks_are_joined_unless_most_are_missing(texts):
    def stream(ids):
        chunks = [delta("c", content=OTHER) for _ in ids]
        for chunk, some in zip(chunks, ids, strict=True):
            chunk["choices"][0]["token_ids"] = some
        return lines(chunks)

    assert texts(stream([[], [97] * 9, None, [98] * 9])) == ["a" * 9 + "b" * 9]
    assert texts(stream([[97], None, None])) == [OTHER * 3]


@pytest.mark.parametrize("server", SERVERS)
def test_a_stream_that_is_cut_off_is_still_scored(tokenize, texts, server):
    chunks = server(TEXT)
    last = next(i for i, chunk in enumerate(chunks) if pieces(TEXT)[3] in json.dumps(chunk))
    run = tokenize(events(chunks[: last + 1]))
    assert list(map(outcome, run.results)) == [TEXT[:20]] and "no last chunk" in run.stderr
    assert texts(events(chunks[: last + 2])[:-9], status=1) == [ERROR, TEXT[:20]]


@pytest.mark.parametrize("server", [chat, anthropic])
def test_with_no_ids_a_new_stream_ends_one_that_was_cut_off(texts, server):
    chunks = without_ids(server(TEXT)[:5] + server(OTHER))
    cut, whole = texts(events(chunks))
    assert cut and TEXT.startswith(cut) and whole == OTHER


@pytest.mark.parametrize("server", [chat, anthropic])
@pytest.mark.parametrize("seed", range(4))
def test_overlapping_streams_with_no_ids_are_an_error(tokenize, server, seed):
    first, second = (without_ids(server(text)) for text in (TEXT, OTHER))
    chunks = [first[0], second[0], *interleave([first[1:], second[1:]], seed)]
    results = tokenize(events(chunks), status=1).results
    assert any("could not be told apart" in result.get("error", "") for result in results)


def test_joining_with_no_ids_is_told_of_and_a_field_can_stand_in(tokenize, texts):
    streams = [[c | {"job": text[0]} for c in ollama_chat(text)] for text in (TEXT, OTHER)]
    mixed = lines(interleave(streams))
    assert "which mixes any streams that overlap; --id-field" in tokenize(mixed).stderr
    assert sorted(texts(mixed, "--id-field", "job")) == [OTHER, TEXT]
    assert sorted(texts(mixed.replace('"job"', '"request_id"'))) == [OTHER, TEXT]
    assert sorted(texts(mixed.replace('"job"', '"model"'))) == [OTHER, TEXT]


def test_ids_that_differ_in_each_chunk_can_be_ignored(texts):
    chunks = [chunk | {"id": number} for number, chunk in enumerate(chat(TEXT))]
    assert texts(lines(chunks), "--id-field", "") == [TEXT]


def test_whole_replies_are_never_joined(texts):
    replies = [
        lambda text: {"candidates": [{"content": {"parts": [{"text": text}]}}]},
        lambda text: {"id": "c", "object": "text_completion", "choices": [{"text": text}]},
        lambda text: {"choices": [{"message": {"content": text}, "finish_reason": None}]},
        lambda text: {"messages": [{"role": "assistant", "content": text}], "done": False},
        lambda text: {"done": False, "response": "no", "text": text},
        lambda text: {"response": text, "done": True},
    ]
    records = [reply(text) for reply in replies for text in "abc"]
    assert texts(lines(records)) == list("abc") * len(replies)


def test_records_may_stand_among_the_chunks(tokenize):
    chunks = chat(TEXT)
    data = lines([{"text": "a"}]) + events(chunks[:3]) + '{"text": "b"}\nbad\n' + events(chunks[3:])
    results = tokenize(data + lines([[99]]), status=1).results
    assert list(map(outcome, results)) == ["a", "b", ERROR, TEXT, "c"]
    assert (results[2]["record"], results[2]["error"][:7]) == (3, "line 9:")


def test_what_a_stream_has_that_we_do_not_know_is_an_error(tokenize, texts):
    chunks = [delta("c", content="a", musing={"text": piece}) for piece in pieces(OTHER * 2)]
    scored, error = tokenize(events(chunks), status=1).results
    assert outcome(scored) == "a" * len(chunks) and error["message"] == "choices.0.musing"
    assert texts(events([{"text": "One"}, {"token": "word"}]), status=1) == [ERROR, ERROR]
    failure = {"type": "error", "error": {"message": "Overloaded"}}
    assert texts(events([*anthropic(TEXT)[:4], failure]), status=1) == [ERROR, TEXT[:5]]
    assert texts(lines([{"messages": [], "response": chat(TEXT)[1]}]), status=1) == [ERROR]


@pytest.mark.parametrize("output", [[], [{"id": "other", "content": [{"text": TEXT}]}]])
def test_a_last_event_that_does_not_name_its_items_gives_one_result(texts, output):
    chunks = responses(TEXT)
    chunks[-1]["response"]["output"] = output
    assert texts(events([*chunks, *chat(OTHER)])) == [TEXT, OTHER]


def test_a_stream_among_other_lines_of_a_log_is_found(texts):
    data = events(chat(TEXT), "INFO tick\nINFO tock\nDEBUG data: ", "\n")
    assert [text for text in texts(data, status=1) if text] == [TEXT]


def test_chunks_that_a_logger_laid_out_or_ended_with_cr_are_joined(texts):
    laid_out = "".join(f"[INFO] packet: {json.dumps(chunk, indent=2)}\n" for chunk in chat(TEXT))
    assert texts(laid_out) == texts(events(chat(TEXT), tail="\r\r")) == [TEXT]


@pytest.mark.parametrize(
    "form",
    [
        lambda chunks: events(chunks, tail=""),
        lambda chunks: "".join(f"{events([chunk]).encode()}\n" for chunk in chunks),
        lambda chunks: "".join(f"INFO {chunk}\n" for chunk in chunks),
        lambda chunks: lines(events([chunk]) for chunk in chunks),
        lambda chunks: lines([{"text": events(chunks)}]),
    ],
    ids=["no line ends", "bytes", "dicts", "strings", "one string"],
)
def test_a_stream_that_cannot_be_joined_never_passes_for_prose(texts, form):
    assert set(texts(form(chat(TEXT)), status=1)) == {ERROR}


def test_chunks_after_the_last_are_told_of(tokenize):
    chunks = [delta("c", "stop", content=piece) for piece in "ab"]
    assert "follow the last one" in tokenize(lines(chunks)).stderr
    assert "follow the last one" not in tokenize(lines(chat(TEXT) * 2)).stderr


def test_geminis_package_names_the_id_otherwise(texts):
    data = lines(interleave([gemini(TEXT, "a"), gemini(OTHER, "b")]))
    assert sorted(texts(data.replace("responseId", "response_id"))) == [OTHER, TEXT]


@pytest.mark.parametrize("name", ["log", "rows.txt"])
def test_a_table_with_chunks_in_a_column_stays_a_table(texts, name):
    chunks = chat(TEXT)
    assert texts("text\traw\n" + events(chunks, "a\t", "\n"), name=name) == ["a"] * len(chunks)


def test_an_answer_that_quotes_a_stream_is_one_text(texts):
    answer = "A stream looks like this:\n\n" + events(chat("Hello"))
    assert texts(answer, name="answer.md") == [answer]


def test_past_the_limit_the_idlest_stream_is_closed(tokenize):
    def run(count, status):
        others = [delta(f"c{number}", content="x") for number in range(count)]
        chunks = [delta("first", content="a"), *others, delta("first", "stop", content="b")]
        results = tokenize(lines(chunks), status=status).results
        assert sum(r["id"] != "first" for r in results) == count
        return [r.get("error") or outcome(r) for r in results if r["id"] == "first"]

    assert run(4095, 0) == ["ab"]
    first, second, error = run(4096, 1)
    assert (first, second) == ("a", "b") and "scored in parts" in error


def test_open_streams_hold_at_most_64_mib(philomark, config):
    chunks = [delta("c") for _ in range(40)]
    for chunk in chunks:
        chunk["choices"][0]["delta"] = {"signature": "x" * (2 << 20), "content": "a"}
    *parts, error = philomark("detect", stdin=lines(chunks), status=1).results
    sizes = [part["num_tokens"] for part in parts if "error" not in part]
    assert len(sizes) > 1 and sum(sizes) == 40 and "scored in parts" in error["error"]


def busy_log():
    streams = [chat(f"{number} {TEXT}", f"c{number}") for number in range(3000)]
    groups = [interleave(streams[start : start + 50], start) for start in range(0, 3000, 50)]
    return events([delta("long", content="start"), *itertools.chain(*groups)]).encode()


def wait_for_records(checkpoint):
    """A scan reads ahead of its results, so taking input does not show that it has saved any."""
    deadline = time.monotonic() + 60
    while not (checkpoint.exists() and json.loads(checkpoint.read_text())["records"]):
        assert time.monotonic() < deadline, "no checkpoint was saved"
        time.sleep(0.01)


def test_threads_and_resuming_do_not_change_the_results(philomark, bin_dir, config, tmp_path):
    data = busy_log()
    whole = philomark("detect", "--threads", 1, stdin=data).stdout
    assert whole.count("\n") == 3001
    assert philomark("detect", "--threads", 5, stdin=data).stdout == whole

    # A checkpoint is saved with the first results. The scan is then killed with streams open.
    command = [bin_dir / "philomark", "detect", "-q", "-o", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE) as scan:
        scan.stdin.write(data[: len(data) // 2])
        scan.stdin.flush()
        wait_for_records(tmp_path / "out.resume")
        scan.kill()
    assert 0 < json.loads((tmp_path / "out.resume").read_text())["records"] < 3001
    philomark("detect", "-o", "out", "--resume", stdin=data)
    assert (tmp_path / "out").read_text() == whole


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize("form", [lines, events, lambda chunks: events(chunks, "event: e\ndata: ")])
def test_a_live_pipe_gets_a_result_when_a_stream_ends(bin_dir, config, server, form):
    command = ["timeout", "60", bin_dir / "philomark", "detect", "-q", "-c", config]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as scan:
        for text in (TEXT, OTHER):
            scan.stdin.write(form(server(text)).encode())
            scan.stdin.flush()
            assert json.loads(scan.stdout.readline())["num_tokens"] == len(text.encode())
