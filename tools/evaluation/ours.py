"""philomark, behind the interface that the peers have."""

from collections.abc import Sequence

import torch

import philomark

from .generation import TOP_K, Draw


class Philomark:
    def __init__(self, algorithm: str = "gumbel", width: int = 4, key: int = 42) -> None:
        self.name = f"{algorithm}, width {width}"
        self._algorithm, self._width = algorithm, width
        self._config = philomark.Config(key=key, algorithm=algorithm, context_width=width)
        self.detector = philomark.Detector(self._config)

    def with_key(self, key: int) -> "Philomark":
        return Philomark(self._algorithm, self._width, key)

    def begin(self, temperatures: Sequence[float], vocab_size: int) -> Draw:
        slots = list(range(len(temperatures)))
        sampler = philomark.Sampler(self._config, vocab_size, max_batch=len(slots), max_length=1024)
        for slot, temperature in enumerate(temperatures):
            sampler.start(slot, seed=slot, temperature=temperature, top_k=TOP_K)
        return lambda _, logits: torch.as_tensor(sampler.step(logits, slots=slots)).long()

    def log10_p(self, tokens: Sequence[int]) -> float:
        return self.detector.detect(tokens).log10_p
