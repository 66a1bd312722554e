"""The prompts: those that come with the package, or a user's own file."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..transformers._chat import Messages, user_turn

SHIPPED_PROMPTS = Path(__file__).with_name("prompts.jsonl")
YES_NO_QUESTIONS = Path(__file__).with_name("questions.txt")


@dataclass(frozen=True)
class Prompt:
    kind: str
    messages: Messages


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (byte {error.start}); save it as that"
        ) from None
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text (it holds NUL bytes); save it as that")
    return text


def _is_text(value: Any) -> bool:
    """JSON can spell half of a character, which no tokenizer takes."""
    return (
        isinstance(value, str) and bool(value.strip()) and not re.search("[\ud800-\udfff]", value)
    )


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and all(_is_text(value.get(k)) for k in ("role", "content"))


def _prompt_of(record: Any, place: str) -> Prompt:
    if isinstance(record, str):
        record = {"prompt": record}
    if not isinstance(record, dict) or ("prompt" in record) == ("messages" in record):
        raise ValueError(f'{place}: expected a string, or an object with "prompt" or "messages"')
    messages = user_turn(record["prompt"]) if "prompt" in record else record["messages"]
    if not (isinstance(messages, list) and messages and all(map(_is_message, messages))):
        raise ValueError(
            f'{place}: a prompt must be text, and a message needs "role" and "content"'
        )
    if messages[-1]["role"] == "assistant":
        raise ValueError(f"{place}: the last message is the assistant's, so nothing is asked")
    if not _is_text(kind := record.get("kind", "unsorted")):
        raise ValueError(f'{place}: "kind" must be text')
    return Prompt(" ".join(kind.split()), messages)


def _parse(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{place}: not valid JSON: {error}") from None


def _records(path: Path) -> Iterator[tuple[Any, str]]:
    """Each record, with its place for messages."""
    suffix = path.suffix.lower()
    if suffix not in (".txt", ".jsonl", ".json"):
        raise ValueError(f"{path}: prompts must be in a .txt, .jsonl or .json file")
    text = read_text(path)
    if suffix == ".json":
        if not isinstance(records := _parse(text, str(path)), list):
            raise ValueError(f"{path}: expected an array of prompts")
        yield from ((record, f"{path}, item {n}") for n, record in enumerate(records, 1))
        return
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        place = f"{path}, line {number}"
        if suffix == ".txt" and line.startswith('{"') and line.endswith("}"):
            raise ValueError(f"{place}: this looks like a record; name the file .jsonl")
        if line:
            yield _parse(line, place) if suffix == ".jsonl" else line, place


def read_prompts(path: Path) -> list[Prompt]:
    """A .txt file has a prompt on each line, a .jsonl file a record, and a .json file an array."""
    prompts = [_prompt_of(record, place) for record, place in _records(path)]
    if not prompts:
        raise ValueError(f"{path} holds no prompts")
    return prompts
