"""One batched generation loop for every method, with its output cached on disk."""

import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

import torch
from transformers import PreTrainedModel, StaticCache

TOP_K = 50  # transformers' default

# Takes the ids so far, [rows, length], and the raw logits, [rows, vocab]; gives a token a row.
Draw = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


class Method(Protocol):
    """A way to draw tokens."""

    @property
    def name(self) -> str: ...

    def begin(self, temperatures: Sequence[float], vocab_size: int) -> Draw:
        """Starts a batch with one row for each of `temperatures`."""


class Watermark(Method, Protocol):
    """A way to draw tokens that can be recognised afterwards."""

    def log10_p(self, tokens: Sequence[int]) -> float: ...


@dataclass(frozen=True)
class Sample:
    """One answer, with the log-probability that the unfiltered model gave each token."""

    temperature: float
    tokens: list[int]
    log_probs: list[float]


@dataclass(frozen=True)
class Generator:
    """Continues the same prompts, all of one length, by exactly `length` tokens."""

    model: PreTrainedModel
    prompts: list[list[int]]
    length: int
    cache: Path

    def samples(self, method: Method, temperatures: Sequence[float]) -> list[Sample]:
        """An answer to each prompt at each temperature."""
        recipe = [self.model.name_or_path, method.name, temperatures, self.prompts, self.length]
        digest = hashlib.sha256(json.dumps([*recipe, TOP_K]).encode()).hexdigest()
        path = self.cache / f"samples-{digest[:16]}.json"
        if not path.exists():
            print(f"generating: {method.name}", file=sys.stderr)
            with torch.inference_mode():
                samples = self._run(method, temperatures)
            partial = path.with_suffix(".partial")
            partial.write_text(json.dumps([asdict(sample) for sample in samples]))
            partial.replace(path)
        return [Sample(**fields) for fields in json.loads(path.read_text())]

    def _run(self, method: Method, temperatures: Sequence[float]) -> list[Sample]:
        torch.manual_seed(0)
        rows = [temperature for temperature in temperatures for _ in self.prompts]
        draw = method.begin(rows, self.model.config.vocab_size)
        ids = unread = torch.tensor(self.prompts * len(temperatures))
        past = StaticCache(self.model.config, max_cache_len=ids.shape[1] + self.length)
        log_probs = []
        for _ in range(self.length):
            logits = self.model(unread, cache=past, logits_to_keep=1).logits[:, -1]
            normalizer = logits.logsumexp(dim=1, keepdim=True)
            if self.model.config.eos_token_id is not None:
                logits[:, self.model.config.eos_token_id] = -torch.inf
            unread = draw(ids, logits)[:, None]
            log_probs.append(logits.gather(1, unread) - normalizer)
            ids = torch.cat([ids, unread], dim=1)
        answers = ids[:, -self.length :].tolist()
        return list(map(Sample, rows, answers, torch.cat(log_probs, dim=1).tolist()))
