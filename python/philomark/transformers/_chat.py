"""What a model reads before it answers."""

from typing import Any

from transformers import AutoTokenizer

Messages = list[dict[str, str]]


def load_tokenizer(name: str) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # For some models, transformers makes up an empty tokenizer where it finds no files.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder):
        raise ValueError("no tokenizer is saved with the model")
    return tokenizer


def user_turn(text: str) -> Messages:
    return [{"role": "user", "content": text}]


def encode_prompt(tokenizer: Any, messages: Messages) -> list[int]:
    """The ids of `messages` in the chat template, or of their bare text if there is none."""
    if not tokenizer.chat_template:
        return list(tokenizer.encode("\n\n".join(message["content"] for message in messages)))
    text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    return list(tokenizer.encode(text, add_special_tokens=False))
