"""The table of shapes, held to the types of the `openai` and `anthropic` packages.

Each type is built with a sentence of its own in every string, and then checked by pydantic. What
the model writes must be scored, and every other sentence passed over. When a package gains a member
that could hold text, a test fails until the table has a row for it.
"""

import datetime
import functools
import itertools
import json
import re
import types
import typing

import pytest

pydantic = pytest.importorskip("pydantic")
anthropic = pytest.importorskip("anthropic.types")
beta = pytest.importorskip("anthropic.types.beta")
batches = pytest.importorskip("anthropic.types.messages")
openai = pytest.importorskip("openai.types")
chat = pytest.importorskip("openai.types.chat")
responses = pytest.importorskip("openai.types.responses")

# Strings that hold names, codes, times and encoded bytes, and so never a sentence.
CODES = re.compile(
    r"(^|_)(id|name|namespace|model|url|signature|fingerprint|obfuscation|label|by|b64|size)$"
    r"|^(encrypted_\w+|data|deadline|current_time|stop_sequence|version)$"
)


def variants(kind):
    if typing.get_origin(kind) is typing.Annotated:
        return variants(typing.get_args(kind)[0])
    if hasattr(kind, "__value__"):
        return variants(kind.__value__)
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        return [v for k in typing.get_args(kind) if k is not types.NoneType for v in variants(k)]
    return [kind]


def examples(kind, path="", around=()):
    """Values in which each variant and member of a type occurs. Strings name their path."""
    for variant in variants(kind):
        origin, arguments = typing.get_origin(variant), typing.get_args(variant)
        if origin is typing.Literal:
            yield "assistant" if "assistant" in arguments else arguments[0]
        elif origin is list:
            yield list(examples(arguments[0], path, around))
        elif origin is dict:
            yield {"key": next(examples(arguments[1], path, around), None)}
        elif variant is object:
            yield {"key": sentence(path)}
        elif variant is str:
            yield "code" if CODES.search(path.rsplit(".", 1)[-1]) else sentence(path)
        elif variant is datetime.datetime:
            yield 0
        elif variant in (int, float, bool):
            yield variant()
        elif variant not in around:
            yield from objects(variant, path, around)


def objects(model, path, around):
    model.model_rebuild()
    fields = {f.alias or name: f.annotation for name, f in model.model_fields.items()}
    tags = typing.get_args(variants(fields["type"])[0]) if "type" in fields else ()
    # A path starts afresh at each type's name, except inside a tool's action or its result.
    base = (
        tags[0] if tags and not re.search(r"actions?$|operation$|_result|output\.", path) else path
    )
    values = {n: list(examples(k, f"{base}.{n}", (*around, model))) for n, k in fields.items()}
    for turn in range(max(map(len, values.values()), default=1)):
        yield {name: some[turn % len(some)] for name, some in values.items() if some}


def sentence(path):
    return f"This sentence was written for <{path.lstrip('.')}> and for no other place."


adapter_of = functools.cache(pydantic.TypeAdapter)


def checked(kind, value):
    """The value as the package itself would log it."""
    adapter = adapter_of(kind)
    return adapter.dump_python(adapter.validate_python(value), mode="json", by_alias=True)


def records(kind):
    return [checked(kind, value) for value in examples(kind)]


@pytest.fixture
def read(philomark, byte_tokenizer):
    """Gives the places whose sentences were scored, and the paths of the errors."""

    def run(values, head=""):
        data = "".join(head + json.dumps(value) + "\n" for value in values)
        results = philomark(
            "tokenize", "--tokenizer", byte_tokenizer, stdin=data, status=None
        ).results
        texts = [bytes(result.get("token_ids", [])).decode() for result in results]
        errors = {
            result["message"] for result in results if "error" in result and "message" in result
        }
        return set(re.findall(r"<(.*?)>", "".join(texts))), errors

    return run


def in_a_choice(holder):
    members = ["content", "refusal", "audio.transcript", "function_call.arguments"]
    return {f"choices.{holder}.{member}" for member in members} | {"function.function.arguments"}


def test_chat_completions(read):
    whole = in_a_choice("message") | {"custom.custom.input"}
    assert read(records(chat.ChatCompletion)) == (whole, set())
    assert read(records(chat.ChatCompletionChunk), "data: ") == (in_a_choice("delta"), set())
    assert read(records(openai.Completion)) == ({"choices.text"}, set())


ITEMS = {
    "output_text.text",
    "refusal.refusal",
    "reasoning_text.text",
    "summary_text.text",
    "function_call.arguments",
    "custom_tool_call.input",
    "mcp_call.arguments",
    "mcp_approval_request.arguments",
    "tool_search_call.arguments",
    "code_interpreter_call.code",
    "program.code",
    "file_search_call.queries",
    "image_generation_call.revised_prompt",
    "apply_patch_call.operation.diff",
    "apply_patch_call.operation.path",
    "computer_call.action.keys",
    "computer_call.action.text",
    "computer_call.actions.keys",
    "computer_call.actions.text",
    "shell_call.action.commands",
    "local_shell_call.action.command",
    "local_shell_call.action.env",
    "local_shell_call.action.user",
    "local_shell_call.action.working_directory",
    "web_search_call.action.pattern",
    "web_search_call.action.queries",
    "web_search_call.action.query",
}
STREAMED = [
    "output_text",
    "refusal",
    "reasoning_text",
    "reasoning_summary_text",
    "audio.transcript",
    "function_call_arguments",
    "mcp_call_arguments",
    "custom_tool_call_input",
    "code_interpreter_call_code",
    "shell_call_command",
]


def test_the_items_of_a_response(read):
    items = records(responses.ResponseOutputItem)
    blank = {"id": "r", "object": "response", "created_at": 0, "model": "m", "tools": []}
    blank |= {"parallel_tool_calls": True, "tool_choice": "auto", "text": {}}
    replies = [checked(responses.Response, blank | {"output": [item]}) for item in items]
    assert read(replies) == (ITEMS, set())


def test_the_events_of_a_response(read):
    kinds = [k for k in variants(responses.ResponseStreamEvent) if "response" not in k.model_fields]
    events = list(itertools.chain.from_iterable(map(records, kinds)))
    for number, event in enumerate(events):
        event["output_index"] = number
    deltas = {f"response.{name}.delta.delta" for name in STREAMED}
    assert read(events, "data: ") == (ITEMS | deltas | {"response.output_text.done.text"}, set())


BLOCKS = {"text.text", "thinking.thinking", "tool_use.input", "server_tool_use.input"}
BETA_BLOCKS = BLOCKS | {"mcp_tool_use.input", "compaction.content"}
DELTAS = {"text_delta.text", "thinking_delta.thinking", "input_json_delta.partial_json"}


def test_anthropics_messages(read):
    assert read(records(anthropic.Message)) == (BLOCKS, set())
    assert read(records(batches.MessageBatchIndividualResponse)) == (BLOCKS, set())
    calls = {f"incomplete_{kind}tool_use.partial_json" for kind in ("", "mcp_", "server_")}
    cut_short = calls | {"incomplete_text.text", "incomplete_thinking.thinking"}
    assert read(records(beta.BetaMessage)) == (BETA_BLOCKS | cut_short, set())


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (anthropic.RawMessageStreamEvent, BLOCKS | DELTAS),
        (beta.BetaRawMessageStreamEvent, BETA_BLOCKS | DELTAS | {"compaction_delta.content"}),
    ],
    ids=["stable", "beta"],
)
def test_anthropics_events(read, kind, expected):
    events = [event for event in records(kind) if event["type"] != "message_start"]
    for number, event in enumerate(events):
        event["index"] = number
    assert read(events, "data: ") == (expected, set())
