"""Saves rows of a real model's logits, for `philomark-bench --logits FILE`."""

import argparse
import struct
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPTS = ["The history of the city begins", "She opened the door and", "To make bread, first"]
QUESTIONS = [
    "Tell the history of an old city.",
    "Write a Python function that merges two sorted lists.",
    "How do I make bread?",
]
ROWS_A_PROMPT = 48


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    arguments = parser.parse_args()

    tokenizer: Any = AutoTokenizer.from_pretrained(arguments.model)
    model: Any = AutoModelForCausalLM.from_pretrained(arguments.model, dtype="float32")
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
    rows = torch.cat(steps).float().numpy()
    arguments.file.write_bytes(struct.pack("=ii", *rows.shape) + rows.tobytes())


if __name__ == "__main__":
    main()
