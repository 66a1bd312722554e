"""Decode with n-gram drafts and without: the same marked text, from fewer model calls.

python examples/speculate.py --model distilbert/distilgpt2 --config philomark.yaml
"""

import argparse
import inspect
import sys
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

import philomark

PASSAGE = (
    "The ferry leaves the north pier at seven every morning and calls at three islands before "
    "noon. Passengers with bicycles should board first and leave them on the lower deck. In rough "
    "weather the captain may skip the smallest island, and tickets for it are then good for the "
    "next day."
)
PROMPT = f"Original: {PASSAGE}\nCopy: {PASSAGE}\nCopy:"


def decode(
    model: Any, config: philomark.Config, prompt: list[int], length: int, max_draft: int
) -> tuple[list[int], int]:
    """Return up to `length` marked tokens, and the number of model calls that they took."""
    sampler = philomark.Sampler(config, model.config.vocab_size, max_batch=1)
    end = model.generation_config.eos_token_id  # None, an id or a list of ids
    stops = [end] if isinstance(end, int) else end
    sampler.start(0, prompt=prompt, seed=1, top_p=0.95, max_tokens=length, stop_token_ids=stops)
    cache = DynamicCache(config=model.config)
    # transformers renamed this argument in the course of version 5.
    keyword = (
        "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
    )
    unread, output, calls = prompt, list[int](), 0
    while not sampler.counts(0).finished:
        draft = sampler.draft(0, max_ngram=3, max_draft=max_draft)
        logits = model(torch.tensor([unread + draft]), **{keyword: cache}).logits
        committed = sampler.verify(0, draft, logits[0, -len(draft) - 1 :])
        if rejected := len(draft) + 1 - len(committed):
            cache.crop(-rejected)
        unread, output, calls = committed[-1:], output + committed, calls + 1
    return output, calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", required=True, help="a causal language model's name or folder")
    parser.add_argument("--config", type=Path, default=Path("philomark.yaml"))
    parser.add_argument("--prompt", default=PROMPT, help="the default invites copying")
    parser.add_argument("--tokens", type=int, default=60, help="the most tokens to generate")
    arguments = parser.parse_args()

    config = philomark.Config.load(arguments.config)
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    model = AutoModelForCausalLM.from_pretrained(arguments.model)
    prompt = tokenizer.encode(arguments.prompt)
    with torch.inference_mode():
        plain, plain_calls = decode(model, config, prompt, arguments.tokens, max_draft=0)
        drafted, calls = decode(model, config, prompt, arguments.tokens, max_draft=8)

    print(tokenizer.decode(drafted), end="\n\n")
    print(f"plain:   {len(plain)} tokens in {plain_calls} model calls")
    print(f"drafted: {len(drafted)} tokens in {calls} calls, {len(drafted) / calls:.2f} a call")
    if drafted != plain:
        sys.exit("the texts differ: the model's logits must have changed with the input's length")
    print("the texts are identical")


if __name__ == "__main__":
    try:
        main()
    except (philomark.Error, OSError) as error:
        sys.exit(f"speculate.py: {error}")
