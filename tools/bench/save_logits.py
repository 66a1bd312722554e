"""Saves rows of a real model's logits, for `philomark-bench --logits` and tools/gpu_peers.py."""

import argparse
import struct
from pathlib import Path
from typing import Any

import numpy as np
import torch

PROMPTS = ["The history of the city begins", "She opened the door and", "To make bread, first"]
QUESTIONS = [
    "Tell the history of an old city.",
    "Write a Python function that merges two sorted lists.",
    "How do I make bread?",
]
ROWS_A_PROMPT = 48
HEADER = struct.Struct("=ii")  # The count and the width of the float32 rows that follow.


def inputs_for(tokenizer: Any) -> list[Any]:
    """A chat model is asked questions; any other continues a text."""
    if not tokenizer.chat_template:
        return [tokenizer(prompt, return_tensors="pt") for prompt in PROMPTS]
    return [
        tokenizer.apply_chat_template(
            [{"role": "user", "content": question}], add_generation_prompt=True, return_tensors="pt"
        )
        for question in QUESTIONS
    ]


def widen(rows: torch.Tensor, vocab_size: int) -> torch.Tensor:
    """Adds unlikely tokens, with logits drawn from the lower half of their row."""
    width = rows.shape[1]
    lower_half = rows.sort().values[:, : width // 2]
    picks = torch.randint(width // 2, (len(rows), vocab_size - width))
    return torch.cat([rows, lower_half.gather(1, picks)], dim=1)


def write_rows(rows: torch.Tensor, file: Path) -> None:
    file.write_bytes(HEADER.pack(*rows.shape) + rows.numpy().tobytes())


def read_rows(file: Path) -> torch.Tensor:
    content = file.read_bytes()
    count, width = HEADER.unpack_from(content) if len(content) >= HEADER.size else (0, 0)
    if min(count, width) < 1 or len(content) != HEADER.size + 4 * count * width:
        raise ValueError(f"{file} was not written by save_logits.py")
    return torch.tensor(np.frombuffer(content, np.float32, offset=HEADER.size)).view(count, width)


def main() -> None:
    from transformers import AutoModelForCausalLM, AutoTokenizer  # A reader needs only torch.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--vocab", type=int, help="widen the rows to this many tokens")
    arguments = parser.parse_args()

    tokenizer: Any = AutoTokenizer.from_pretrained(arguments.model)
    model: Any = AutoModelForCausalLM.from_pretrained(arguments.model, dtype="float32")
    vocab_size = arguments.vocab or model.config.vocab_size
    if vocab_size < model.config.vocab_size:
        parser.error(f"--vocab is below the model's own {model.config.vocab_size}")
    torch.manual_seed(0)
    steps: list[torch.Tensor] = []
    for inputs in inputs_for(tokenizer):
        steps += model.generate(
            **inputs,
            do_sample=True,
            min_new_tokens=ROWS_A_PROMPT,
            max_new_tokens=ROWS_A_PROMPT,
            output_logits=True,
            return_dict_in_generate=True,
            pad_token_id=tokenizer.eos_token_id,
        ).logits
    write_rows(widen(torch.cat(steps).float(), vocab_size), arguments.file)


if __name__ == "__main__":
    main()
