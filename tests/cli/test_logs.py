"""Logs as servers write them. The byte tokenizer shows exactly which text was read."""

import gzip
import json
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"
PROSE = "Some words that run on for long enough to be a sentence."
USER = {"role": "user", "content": PROSE}
ERROR = None
TOKENIZE = ("tokenize", "--tokens-field", "token_ids", "--tokenizer")


def said(content, **more):
    return {"role": "assistant", "content": content, **more}


def chat_reply(*messages, **more):
    choices = [{"index": i, "message": m, "finish_reason": "stop"} for i, m in enumerate(messages)]
    return {"id": "c1", "object": "chat.completion", "choices": choices, **more}


def call(arguments):
    return {"id": "t", "type": "function", "function": {"name": "f", "arguments": arguments}}


def gemini(*parts):
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"candidates": [candidate], "responseId": "g1", "modelVersion": "m"}


@pytest.fixture
def results(philomark, byte_tokenizer):
    def run(record, *options, status=0):
        command = (*TOKENIZE, byte_tokenizer, "--format", "jsonl", *options)
        return philomark(*command, stdin=json.dumps(record), status=status).results

    return run


def by_path(results):
    return [
        (r.get("message"), ERROR if "error" in r else bytes(r["token_ids"]).decode())
        for r in results
    ]


CLAUDE = {
    "id": "m1",
    "type": "message",
    "role": "assistant",
    "content": [
        {"type": "thinking", "thinking": "why", "signature": "QUJD" * 40},
        {"type": "text", "text": "one ", "citations": [{"cited_text": PROSE}]},
        {"type": "tool_use", "id": "t", "name": "f", "input": {"q": "x"}},
        {"type": "web_search_tool_result", "content": [{"title": PROSE}]},
        {"type": "text", "text": "two"},
    ],
}
SHAPES = {
    "bare message": (said("one"), {"content": "one"}),
    "refusal": (chat_reply(said(None, refusal="no")), {"choices.0.refusal": "no"}),
    "reasoning under two names": (
        chat_reply(said("one", reasoning="why", reasoning_content="why")),
        {"choices.0.reasoning": "why", "choices.0": "one"},
    ),
    "reasoning in parts": (
        chat_reply(said("one", reasoning="ab", reasoning_details=[{"text": "a"}, {"text": "b"}])),
        {"choices.0.reasoning": "ab", "choices.0": "one"},
    ),
    "two reasonings": (
        chat_reply(said(None, reasoning_content="a", thinking_blocks=[{"thinking": "b"}])),
        {"choices.0.thinking_blocks": "b", "choices.0.reasoning_content": "a"},
    ),
    "thinking as a part with parts": (
        {"messages": [said([{"type": "thinking", "thinking": [{"text": "why"}]}, {"text": "a"}])]},
        {"messages.0.thinking": "why", "messages.0": "a"},
    ),
    "content and its parts": (
        {"messages": [said("a", parts=[{"text": "a"}])]},
        {"messages.0": "a"},
    ),
    "calls": (
        chat_reply(
            said("a", tool_calls=[call("{}"), call("{}")], function_call={"arguments": "1"})
        ),
        {
            "choices.0": "a",
            "choices.0.tool_calls.0": "{}",
            "choices.0.tool_calls.1": "{}",
            "choices.0.function_call": "1",
        },
    ),
    "completion": (
        {"object": "text_completion", "choices": [{"text": "one", "finish_reason": "length"}]},
        {"choices.0": "one"},
    ),
    "proxy with messages": (
        {"messages": [USER, said("old"), USER], "response": chat_reply(said("new"))},
        {"messages.1": "old", "response.choices.0": "new"},
    ),
    "proxy with a string": ({"messages": [USER], "response": "new"}, {"response": "new"}),
    "proxy with bodies": (
        {"request": {"body": {"messages": [said("old")]}}, "response": {"body": gemini("new")}},
        {"request.body.messages.0": "old", "response.body.candidates.0": "new"},
    ),
    "anthropic": (CLAUDE, {"thinking": "why", "content": "one two", "content.2": '{"q": "x"}'}),
    "anthropic batch": (
        {"custom_id": "r", "result": {"type": "succeeded", "message": said([{"text": "one"}])}},
        {"result.message": "one"},
    ),
    "gemini": (
        gemini(
            {"text": "why", "thought": True},
            {"text": "one", "thought": False},
            {"functionCall": {"name": "f", "args": {"q": 1}}},
        ),
        {"candidates.0.thought": "why", "candidates.0": "one", "candidates.0.parts.2": '{"q": 1}'},
    ),
    "gemini request": (
        {"contents": [{"parts": [{"text": PROSE}]}, {"role": "model", "parts": [{"text": "a"}]}]},
        {"contents.1": "a"},
    ),
    "ollama chat": (
        {"message": said("a", thinking="why", tool_calls=[call({"q": 1})]), "done": True},
        {"message.thinking": "why", "message": "a", "message.tool_calls.0": '{"q": 1}'},
    ),
    "ollama generate": (
        {"response": "one", "thinking": "why", "done": True, "context": [1, 2]},
        {"thinking": "why", "response": "one"},
    ),
    "llama-server": (
        {"content": "one", "tokens": [], "stop": True, "prompt": PROSE},
        {"content": "one"},
    ),
    "vllm": ({"prompt": PROSE, "outputs": [{"index": 0, "text": "one"}]}, {"outputs.0": "one"}),
    "preferences": (
        {"chosen": [USER, said("a")], "rejected": [USER, said("b")]},
        {"chosen.1": "a", "rejected.1": "b"},
    ),
    "a question beside a reply": (
        {"question": PROSE, "choices": [{"index": 0, "text": "a"}]},
        {"choices.0": "a"},
    ),
    "a role outranks a name": (
        {"messages": [said("a", author="Bob", sender="user"), USER | {"from": "gpt"}]},
        {"messages.0": "a"},
    ),
    "litellm's callback": (
        {"kwargs": {"messages": [said("old")]}, "response_obj": chat_reply(said("new"))},
        {"kwargs.messages.0": "old", "response_obj.choices.0": "new"},
    ),
    "litellm's copy of the reasoning": (
        chat_reply(said("a", reasoning="why", provider_specific_fields={"reasoning": "why"})),
        {"choices.0.reasoning": "why", "choices.0": "a"},
    ),
    "litellm's only reasoning": (
        chat_reply(said(None, provider_specific_fields={"reasoning": "why", "citations": [PROSE]})),
        {"choices.0.provider_specific_fields.reasoning": "why"},
    ),
    "gemini as its package dumps it": (
        gemini({"executable_code": {"code": "1"}}, {"code_execution_result": {"output": PROSE}}),
        {"candidates.0.parts.0": "1"},
    ),
    "reasoning beside a chat": (
        {"messages": [said("a")], "reasoning_content": "why"},
        {"messages.0": "a", "reasoning_content": "why"},
    ),
    "list of turns": ([{"from": "human", "value": "?"}, {"from": "gpt", "value": "a"}], {"1": "a"}),
}


def with_keys_reversed(value):
    if isinstance(value, dict):
        return {key: with_keys_reversed(value[key]) for key in reversed(value)}
    return [with_keys_reversed(v) for v in value] if isinstance(value, list | tuple) else value


@pytest.mark.parametrize("shape", SHAPES)
def test_each_text_of_the_model_gets_a_result(results, shape):
    record, expected = SHAPES[shape]
    assert by_path(results(record)) == list(expected.items())
    assert by_path(results(with_keys_reversed(record))) == list(expected.items())


@pytest.mark.parametrize("name", ["messages", "conversation", "conversations"])
def test_speakers(results, name):
    models = ["gpt", "chatgpt", "bard", "bing", "Assistant", "model", "function_call"]
    others = ["human", "user", "system", "observation", "tool"]
    record = {name: [{"from": speaker, "value": speaker} for speaker in models + others]}
    assert by_path(results(record)) == [(f"{name}.{i}", m) for i, m in enumerate(models)]


def test_a_batch_row_goes_by_its_custom_id(results):
    row = {"id": "b1", "custom_id": "r1", "n": 5, "response": {"body": chat_reply(said("one"))}}
    assert [r["id"] for r in results(row)] == ["r1"]
    assert [r["id"] for r in results(row, "--id-field", "n")] == [5]
    assert [r["id"] for r in results({"response": chat_reply(said("one"))})] == ["c1"]
    failed = {"id": "b1", "custom_id": "r1", "response": None, "error": {"message": PROSE}}
    assert [(r["id"], r["verdict"]) for r in results(failed, status=1)] == [("r1", "error")]


UNREAD = {
    "member of a message": ({"messages": [said("a", plan=PROSE)]}, "messages.0.plan"),
    "deep in one": (chat_reply(said("a", x={"y": [{"z": PROSE}]})), "choices.0.x"),
    "without spaces": (chat_reply(said("a", plan="思" * 20)), "choices.0.plan"),
    "part": ({"messages": [said([{"text": "a"}, {"poem": PROSE}])]}, "messages.0.poem"),
    "speaker": ({"messages": [said("a"), {"role": "iris", "content": "b"}]}, "messages.1"),
    "no speaker": ({"messages": [said("a"), {"content": "b"}]}, "messages.1"),
    "reply": ({"messages": [said("a")], "response": {"odd": PROSE}}, "response"),
    "reply as a string": (
        {"messages": [said("a")], "response": json.dumps(chat_reply(said(PROSE)))},
        "response",
    ),
    "answer": ({"messages": [said("a")], "completion": PROSE}, "completion"),
    "answer by its name": ({"messages": [said("a")], "LLM_Output_text": PROSE}, "LLM_Output_text"),
    "answer by its place": ({"messages": [said("a"), USER], "r": PROSE}, "r"),
    "reply under any name": ({"messages": [said("a")], "r": [chat_reply(said(PROSE))]}, "r"),
    "reply of another shape": ({"messages": [said("a")], "outputs": {"x": PROSE}}, "outputs"),
    "chunks": (
        {"messages": [said("a")], "response": [{"choices": [{"delta": {"content": "b"}}]}] * 2},
        "response",
    ),
    "beside the choices": (
        {"response": chat_reply(said("a"), my_answer=PROSE)},
        "response.my_answer",
    ),
}


@pytest.mark.parametrize("place", UNREAD)
def test_text_that_was_not_scored_is_an_error(results, place):
    record, path = UNREAD[place]
    scored, error = results(record, status=1)
    assert by_path([scored])[0][1] == "a"
    assert error["message"] == path and "not scored; --text-field" in error["error"]


def test_names_codes_and_the_prompt_are_no_such_text(results):
    message = said("a", name="the second agent", signature="QUJD" * 40, logprobs={"t": PROSE})
    record = {"system": PROSE, "messages": [USER | {"note": PROSE}, message]}
    assert by_path(results(record | {"topic": PROSE})) == [("messages.1", "a")]
    request = {"messages": [said("a"), USER], "system": PROSE, "tools": [{"description": PROSE}]}
    assert by_path(results(request)) == [("messages.0", "a")]
    logged = {"request": {"messages": [USER], "grammar": PROSE}, "response": "a", "note": PROSE}
    assert by_path(results(logged)) == [("response", "a")]
    assert "no text from the assistant" in results(USER, status=1)[0]["error"]


@pytest.mark.parametrize(
    "quiz",
    [
        {"choices": [{"label": "A", "text": "Paris"}], "response": PROSE},
        {"choices": [{"label": "A", "text": "Paris", "index": 0}]},
        {"choices": [{"key": "A", "text": "Paris"}], "response": "A"},
        {"question": "Where?", "choices": [{"text": "Paris"}]},
        {"choices": ["Paris", "Rome"], "response": PROSE},
        {"choices": {"label": ["A"], "text": ["Paris"]}, "response": PROSE},
    ],
)
def test_the_options_of_a_quiz_are_not_scored(results, quiz):
    (result,) = results(quiz, status=1)
    assert "--text-field" in result["error"]
    named = results(quiz | {"response": "mine"}, "--text-field", "response")
    assert by_path(named) == [(None, "mine")]


def test_a_text_beside_a_chat_is_told_of(philomark, config, results):
    record = {"text": "a", "messages": [said("b")]}
    for more in (record, {"response": chat_reply(said(PROSE))}, {"reasoning": PROSE}):
        told = philomark("detect", stdin=json.dumps({"text": "a"} | more)).stderr
        assert "not the chat or reply beside it" in told
    assert (
        "beside" not in philomark("detect", stdin=json.dumps({"text": "a", "prompt": PROSE})).stderr
    )
    assert by_path(results(record, "--text-field", "")) == [("messages.0", "b")]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ('{"a":"plain"}', '{"a":"plain"}'),
        (
            r'{"a\n": "b\nc", "d": ["\u00e9", "e"]}',
            r'{"a\n": "b\nc", "d": ["\u00e9", "e"]}' "\nb\nc\né",
        ),
        (r'{"a": "cut\nshort', r'{"a": "cut\nshort' "\ncut\nshort"),
        (r'print("a\n")', r'print("a\n")'),
        ({"a": ["é\n", {"b": 1.5}]}, r'{"a": ["é\n", {"b": 1.5}]}' "\né\n"),
    ],
)
def test_arguments_are_scored_as_json_and_as_values(results, arguments, text):
    record = chat_reply(said(None, tool_calls=[call(arguments)]))
    assert by_path(results(record)) == [("choices.0.tool_calls.0", text)]


def test_both_forms_of_arguments_keep_the_p_value_honest(philomark, config):
    """The two forms share most contexts. If those counted twice, 5% would be flagged at 1%."""
    words = [f"{number * 2654435761 % 2**32:x}" for number in range(48_000)]
    bodies = ["\n".join(words[start : start + 12]) for start in range(0, len(words), 12)]
    records = [chat_reply(said(None, tool_calls=[call({"q": body})])) for body in bodies]
    found = philomark("detect", stdin="\n".join(map(json.dumps, records))).results
    assert len(found) == 4000 and sum(r["is_watermarked"] for r in found) < 70


def test_too_few_ids_give_way_to_the_text(philomark, byte_tokenizer, results):
    text = PROSE * 2
    few, enough = list(text[:5].encode()), list(text[:30].encode())
    for wrap in (dict, lambda **choice: {"choices": [choice]}):
        assert by_path(results(wrap(text=text, token_ids=few)))[0][1] == text
        assert by_path(results(wrap(text=text, token_ids=enough)))[0][1] == text[:30]
    assert by_path(results({"text": " -" * 99, "token_ids": few}))[0][1] == text[:5]
    choice = json.dumps({"choices": [{"text": text, "token_ids": enough}]})
    assert "not the text beside it" in philomark(*TOKENIZE, byte_tokenizer, stdin=choice).stderr
    row = f'text,token_ids\n{text},"{few}"\n'
    run = philomark(*TOKENIZE, byte_tokenizer, stdin=row)
    assert by_path(run.results) == [(None, text)] and "too few ids" in run.stderr


def test_padding_is_left_out_and_spans_index_the_ids_as_given(philomark, config, marked_ids):
    padded = [-100] * 3 + marked_ids + [-100] * 2
    (plain,) = philomark("detect", "--spans", stdin=json.dumps(marked_ids)).results
    for span in plain["spans"]:
        span["token_start"] += 3
        span["token_end"] += 3
    assert plain["spans"]
    for data in (padded, {"token_ids": padded}, {"token_ids": [float(i) for i in padded]}):
        assert philomark("detect", "--spans", stdin=json.dumps(data)).results == [plain]
    table = "token_ids\n" + " ".join(map(str, padded)) + "\n"
    assert philomark("detect", "--spans", "--format", "csv", stdin=table).results == [plain]
    (inside,) = philomark("detect", stdin="[-100, 1, -100, 2]", status=1).results
    assert "item 3" in inside["error"] and "only at either end" in inside["error"]


def test_prose_after_an_object_makes_the_file_one_text(philomark, byte_tokenizer, tmp_path):
    answer = '{"text": "Hi"}\n{"mood": "glad"} is what you want {ok}\n'
    (tmp_path / "answer.txt").write_text(answer)
    assert by_path(philomark(*TOKENIZE, byte_tokenizer, "answer.txt").results) == [(None, answer)]


@pytest.mark.skipif(not SHARED.is_dir(), reason="the folder shared is not beside the checkout")
def test_a_models_answer_is_found_in_each_log(philomark, tmp_path):
    packed = (SHARED / "tokenizers/smollm2.json.gz").read_bytes()
    (tmp_path / "tokenizer.json").write_bytes(gzip.decompress(packed))
    (tmp_path / "philomark.yaml").write_text("key: 20261225\ntokenizer: tokenizer.json\n")
    found = philomark("detect", SHARED / "cases/logs").results
    assert {Path(r["source"]).stem: r["message"] for r in found if r["p_value"] < 1e-6} == {
        "batch": "response.body.choices.0",
        "litellm_style": "response.choices.0",
        "ollama": "message",
        "reasoning": "choices.0.reasoning_content",
        "request_response": "response.choices.0",
        "responses_api": "output.0",
        "stream": "choices.0",
        "toolcall": "choices.0.tool_calls.0",
    }
    assert [r["message"] for r in found if r["p_value"] >= 1e-6] == ["messages.1", "choices.0"]
