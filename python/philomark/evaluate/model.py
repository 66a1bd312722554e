"""A causal language model with its tokenizer, and a batch of its answers in the making."""

import hashlib
import inspect
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM, StaticCache

from ..transformers._chat import Messages, encode_prompt, load_tokenizer


class Model:
    def __init__(self, name: str) -> None:
        self.name = name
        # Most CPUs are many times slower in 16 bits.
        device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", torch.float32)
        try:
            self.tokenizer = load_tokenizer(name)
            loaded = AutoModelForCausalLM.from_pretrained(
                name, dtype=dtype, trust_remote_code=False
            )
        except Exception as error:  # Each file format has errors of its own.
            raise ValueError(f"cannot load {name}, as a folder or by name: {error}") from None
        self.network = loaded.to(device).eval()
        self.vocab_size: int = self.network.get_output_embeddings().weight.shape[0]
        ends = self.network.generation_config.eos_token_id
        self.end_tokens = {
            *(ends if isinstance(ends, list) else [ends]),
            self.tokenizer.eos_token_id,
        }

    @cached_property
    def digest(self) -> str:
        """It changes with any weight, so a folder that is trained again is another model."""
        digest = hashlib.sha256(repr(sorted(self.end_tokens, key=str)).encode())
        for weights in self.network.parameters():
            digest.update(weights.detach().cpu().flatten().view(torch.uint8).numpy())
        return digest.hexdigest()

    def prompt(self, messages: Messages) -> list[int]:
        try:
            return encode_prompt(self.tokenizer, messages)
        except TemplateError as error:
            raise ValueError(
                f"the chat template of {self.name} refuses a prompt: {error}"
            ) from None

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def check_room(self, tokens: int) -> None:
        limit = getattr(self.network.config, "max_position_embeddings", None)
        if limit and tokens > limit:
            raise ValueError(
                f"a prompt and its answer may take {tokens} tokens, but {self.name} reads only "
                f"{limit}; shorten the prompt or lower --length"
            )


class Batch:
    """Runs the model over rows that grow by a token a step, up to `steps` times."""

    logits: torch.Tensor  # of each row's next token

    def __init__(self, model: Model, prompts: Sequence[Sequence[int]], steps: int = 0) -> None:
        distinct = list(dict.fromkeys(map(tuple, prompts)))
        width = max(map(len, distinct))
        self._network = model.network
        # A cache that grows is copied at every step, which would be half of the time.
        self._cache = StaticCache(config=model.network.config, max_cache_len=width + steps)
        # transformers renamed this argument in the course of version 5.
        is_renamed = "cache" in inspect.signature(model.network.forward).parameters
        self._cache_keyword = "cache" if is_renamed else "past_key_values"

        self._mask = self._tensor([[0] * (width - len(p)) + [1] * len(p) for p in distinct])
        self._read(self._tensor([[0] * (width - len(p)) + list(p) for p in distinct]))
        self.select([distinct.index(tuple(prompt)) for prompt in prompts])

    def select(self, rows: list[int]) -> None:
        """Goes on with these rows alone, in this order. It copies the cache."""
        index = self._tensor(rows)
        self._cache.reorder_cache(index)
        self._mask, self.logits = self._mask[index], self.logits[rows]

    def advance(self, tokens: list[int]) -> None:
        self._mask = torch.nn.functional.pad(self._mask, (0, 1), value=1)
        self._read(self._tensor(tokens)[:, None])

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.tensor(values, device=self._network.device)

    def _read(self, ids: torch.Tensor) -> None:
        positions = (self._mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        with torch.no_grad():
            output = self._network(
                ids,
                attention_mask=self._mask,
                position_ids=positions,
                logits_to_keep=1,
                **{self._cache_keyword: self._cache},
            )
        self.logits = output.logits[:, -1].float().cpu()


def check_batching(model: Model) -> None:
    """Refuses a model that a `Batch` would crash on or misread, as it does recurrent ones."""
    text = model.encode("The first day of the week is Monday, and the second is")
    try:
        batch = Batch(model, [text[:-1], text[:2]], steps=1)
        batch.advance([text[-1], text[2]])
        with torch.no_grad():
            plain = model.network(torch.tensor([text], device=model.network.device)).logits[0]
    except Exception as error:
        raise ValueError(f"{model.name} cannot run in padded batches: {error}") from None
    moved = (batch.logits.softmax(1) - plain[[-1, 2]].float().cpu().softmax(1)).abs().sum(1).max()
    if not moved <= (0.002 if model.network.dtype == torch.float32 else 0.3):
        raise ValueError(f"{model.name} cannot run in padded batches: its logits come out wrong")
