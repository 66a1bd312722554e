"""Plain sampling, and the two watermarks that come with transformers.

As in `model.generate`, a watermark sees the scores after temperature and top-k.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt
import torch
from scipy import stats
from transformers import SynthIDTextWatermarkLogitsProcessor, WatermarkLogitsProcessor

from .generation import TOP_K, Draw


def shortlist(
    logits: torch.Tensor, temperatures: Sequence[float]
) -> tuple[torch.Tensor, torch.Tensor]:
    """The scaled scores and the ids of the tokens that top-k keeps."""
    scores, candidates = logits.topk(TOP_K)
    return scores / torch.tensor(temperatures)[:, None], candidates


def choose(scores: torch.Tensor, candidates: torch.Tensor) -> torch.Tensor:
    return candidates.gather(1, torch.multinomial(scores.softmax(dim=1), 1))[:, 0]


class Unmarked:
    name = "unmarked"

    def begin(self, temperatures: Sequence[float], vocab_size: int) -> Draw:
        return lambda _, logits: choose(*shortlist(logits, temperatures))


class GreenList:
    """transformers' defaults: the last token picks a quarter of the vocabulary to gain 2."""

    name = "green list"
    GREEN_SHARE = 0.25

    def __init__(self, vocab_size: int) -> None:
        self._processor = WatermarkLogitsProcessor(vocab_size, "cpu", self.GREEN_SHARE)
        self._vocab_size = vocab_size
        self._lists: dict[int, npt.NDArray[np.uint8]] = {}

    def begin(self, temperatures: Sequence[float], vocab_size: int) -> Draw:
        def draw(ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            scores, candidates = shortlist(logits, temperatures)
            bias = self._processor(ids, torch.zeros_like(logits))
            return choose(scores + bias.gather(1, candidates), candidates)

        return draw

    def count(self, tokens: Sequence[int]) -> tuple[int, int]:
        """How many of the distinct pairs of neighbours are green, and how many there are."""
        pairs = set(pairwise(tokens))
        return sum(self._is_green(*pair) for pair in pairs), len(pairs)

    def log10_p(self, tokens: Sequence[int]) -> float:
        """The exact binomial tail; transformers' z-test overstates the evidence in short texts."""
        green, scored = self.count(tokens)
        return float(stats.binom.logsf(green - 1, scored, self.GREEN_SHARE)) / math.log(10)

    def _is_green(self, previous: int, token: int) -> bool:
        if previous not in self._lists:
            bias = self._processor(torch.tensor([[previous]]), torch.zeros(1, self._vocab_size))
            self._lists[previous] = np.packbits(bias[0].numpy() > 0, bitorder="little")
        return bool(self._lists[previous][token // 8] >> token % 8 & 1)


class ShortlistSynthID(SynthIDTextWatermarkLogitsProcessor):  # type: ignore[misc]
    """Runs the tournament on the candidates alone.

    The other tokens have no mass, so the distribution is the same at a fraction of the cost.
    """

    candidates: torch.Tensor

    def _compute_keys(self, n_minus_1_grams: Any, indices: Any) -> Any:
        return super()._compute_keys(n_minus_1_grams, self.candidates)


class SynthID:
    """Thirty tournament layers and, like our default, four tokens of context."""

    name = "SynthID"
    SETTINGS: ClassVar[dict[str, Any]] = {
        "ngram_len": 5,
        "keys": np.random.default_rng(0).permutation(1000)[:30].tolist(),
        "sampling_table_size": 2**16,
        "sampling_table_seed": 0,
        "context_history_size": 1024,
        "device": torch.device("cpu"),
    }

    def __init__(self) -> None:
        self._scorer = SynthIDTextWatermarkLogitsProcessor(**self.SETTINGS)

    def begin(self, temperatures: Sequence[float], vocab_size: int) -> Draw:
        processor = ShortlistSynthID(**self.SETTINGS)

        def draw(ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            scores, processor.candidates = shortlist(logits, temperatures)
            return choose(processor(ids, scores), processor.candidates)

        return draw

    def log10_p(self, tokens: Sequence[int]) -> float:
        """A z-test on the weighted mean g-value, which needs no training.

        Each context counts once. Early layers carry more of the mark, so the weights fall.
        """
        length = self._scorer.ngram_len
        first: dict[tuple[int, ...], int] = {}
        for start in range(len(tokens) - length + 1):
            first.setdefault(tuple(tokens[start : start + length - 1]), start)
        if not first:
            return 0.0
        g_values = self._scorer.compute_g_values(torch.tensor([tokens]))[0, list(first.values())]
        weights = torch.linspace(10, 1, g_values.shape[1])
        chance = self._scorer.sampling_table.float().mean()
        variance = len(first) * chance * (1 - chance) * weights.square().sum()
        z = ((g_values - chance) @ weights).sum() / variance.sqrt()
        return float(stats.norm.logsf(float(z))) / math.log(10)
