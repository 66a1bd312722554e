"""A causal language model with its tokenizer, and a batch of its answers in the making."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM, AutoTokenizer, StaticCache

from ..transformers._chat import Messages, encode_prompt


class Model:
    def __init__(self, name: str) -> None:
        self.name = name
        self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        # Most CPUs are many times slower in 16 bits.
        device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", torch.float32)
        loaded = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, trust_remote_code=False)
        self.network = loaded.to(device).eval()
        self.vocab_size: int = self.network.get_output_embeddings().weight.shape[0]
        ends = self.network.generation_config.eos_token_id
        self.end_tokens = {
            *(ends if isinstance(ends, list) else [ends]),
            self.tokenizer.eos_token_id,
        }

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
