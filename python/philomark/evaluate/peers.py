"""The two watermarks that come with transformers.

As in `model.generate`, a watermark sees the scores after the penalty, temperature and filters.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import transformers
from scipy import stats

from .generation import Draw, Job

# Takes the ids so far, and the scores and ids of the tokens that the filters keep, each as one row.
Tilt = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]


def drawing_with(tilt: Tilt, job: Job, sampling: dict[str, Any]) -> Draw:
    filters = transformers.LogitsProcessorList()
    for processor, value, off in (
        (transformers.RepetitionPenaltyLogitsProcessor, float(sampling["repetition_penalty"]), 1),
        (transformers.TemperatureLogitsWarper, float(job.temperature), 1),
        (transformers.TopKLogitsWarper, max(sampling["top_k"], 0), 0),
    ):
        if value != off:
            filters.append(processor(value))
    # These sort their row, so they get only the tokens that are left.
    last_filters = transformers.LogitsProcessorList(
        [
            transformers.TopPLogitsWarper(sampling["top_p"]),
            transformers.MinPLogitsWarper(sampling["min_p"]),
        ]
    )
    randomness = torch.Generator().manual_seed(job.seed)

    def draw(answer: list[int], logits: torch.Tensor) -> tuple[int, float]:
        ids = torch.tensor([job.prompt + answer])
        scores = filters(ids, logits[None])
        candidates = scores[0].isfinite().nonzero().T
        scores = last_filters(ids, scores.gather(1, candidates))
        kept = scores[0].isfinite()
        probabilities = tilt(ids, scores[:, kept], candidates[:, kept])[0].softmax(0)
        chosen = int(torch.multinomial(probabilities, 1, generator=randomness))
        return int(candidates[0, kept][chosen]), float(probabilities[chosen])

    return draw


class GreenList:
    """transformers' defaults: the last token picks a quarter of the vocabulary to gain 2."""

    name = "green list"
    GREEN_SHARE = 0.25
    DEFAULT_KEY = 15485863

    def __init__(self, sampling: dict[str, Any], vocab_size: int) -> None:
        self.settings, self._vocab_size = sampling, vocab_size
        self._processors: dict[int, Any] = {}
        self._lists: dict[tuple[int, int], bytes] = {}

    def _bias(self, previous: int, key: int) -> torch.Tensor:
        if key not in self._processors:
            self._processors[key] = transformers.WatermarkLogitsProcessor(
                self._vocab_size, "cpu", self.GREEN_SHARE, hashing_key=self.DEFAULT_KEY + key
            )
        return self._processors[key](torch.tensor([[previous]]), torch.zeros(1, self._vocab_size))

    def begin(self, job: Job) -> Draw:
        def tilt(ids: torch.Tensor, scores: torch.Tensor, candidates: torch.Tensor) -> torch.Tensor:
            return scores + self._bias(int(ids[0, -1]), job.key).gather(1, candidates)

        return drawing_with(tilt, job, self.settings)

    def count(self, tokens: Sequence[int], key: int) -> tuple[int, int]:
        """How many of the distinct pairs of neighbours are green, and how many there are."""
        pairs = set(pairwise(tokens))
        return sum(self._is_green(*pair, key) for pair in pairs), len(pairs)

    def log10_p(self, tokens: Sequence[int], key: int) -> float:
        """The exact binomial tail; transformers' z-test overstates the evidence in short texts."""
        green, scored = self.count(tokens, key)
        return float(stats.binom.logsf(green - 1, scored, self.GREEN_SHARE)) / math.log(10)

    def _is_green(self, previous: int, token: int, key: int) -> bool:
        if (previous, key) not in self._lists:
            is_green = self._bias(previous, key)[0].numpy() > 0
            self._lists[previous, key] = np.packbits(is_green, bitorder="little").tobytes()
        return bool(self._lists[previous, key][token // 8] >> token % 8 & 1)


class ShortlistSynthID(transformers.SynthIDTextWatermarkLogitsProcessor):  # type: ignore[misc]
    """Runs the tournament on the candidates alone.

    The other tokens have no mass, so the distribution is the same at a fraction of the cost.
    """

    candidates: torch.Tensor

    def _compute_keys(self, n_minus_1_grams: Any, indices: Any) -> Any:
        return super()._compute_keys(n_minus_1_grams, self.candidates)


def synthid_settings(key: int) -> dict[str, Any]:
    """Thirty tournament layers and, like our default, four tokens of context."""
    return {
        "ngram_len": 5,
        "keys": np.random.default_rng(key).permutation(1000)[:30].tolist(),
        "sampling_table_size": 2**16,
        "sampling_table_seed": key,
        "context_history_size": 1024,
        "device": torch.device("cpu"),
    }


class SynthID:
    name = "SynthID"

    def __init__(self, sampling: dict[str, Any]) -> None:
        self.settings = sampling

    def begin(self, job: Job) -> Draw:
        processor = ShortlistSynthID(**synthid_settings(job.key))

        def tilt(ids: torch.Tensor, scores: torch.Tensor, candidates: torch.Tensor) -> torch.Tensor:
            processor.candidates = candidates
            return processor(ids, scores)

        return drawing_with(tilt, job, self.settings)

    def log10_p(self, tokens: Sequence[int], key: int) -> float:
        """A z-test on the weighted mean g-value, which needs no training.

        Each context counts once. Early layers carry more of the mark, so the weights fall.
        """
        scorer = transformers.SynthIDTextWatermarkLogitsProcessor(**synthid_settings(key))
        first: dict[tuple[int, ...], int] = {}
        for start in range(len(tokens) - scorer.ngram_len + 1):
            first.setdefault(tuple(tokens[start : start + scorer.ngram_len - 1]), start)
        if not first:
            return 0.0
        g_values = scorer.compute_g_values(torch.tensor([tokens]))[0, list(first.values())]
        weights = torch.linspace(10, 1, g_values.shape[1])
        chance = scorer.sampling_table.float().mean()
        variance = len(first) * chance * (1 - chance) * weights.square().sum()
        z = ((g_values - chance) @ weights).sum() / variance.sqrt()
        return float(stats.norm.logsf(float(z))) / math.log(10)
