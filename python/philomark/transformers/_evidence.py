"""How fast evidence of the mark grows, from the answers seen so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._detector import Detector

# Beyond this many tokens, a mark cannot be told from none.
LONGEST_FORECAST = 10_000


def score_variance(profile: dict[str, Any]) -> float:
    """The variance of one token's score in unmarked text. Its mean is 1."""
    alpha = profile["alpha"] if profile["algorithm"] == "dual_key_gumbel" else 0.0
    return float((1 - alpha) ** 2 + alpha**2)


def tail(scored: Any, score: Any, variance: float) -> torch.Tensor:
    """The p-value of `score` over `scored` tokens: exact for one key, and close for two."""
    shape, point = (torch.as_tensor(x, dtype=torch.float64, device="cpu") for x in (scored, score))
    return torch.special.gammaincc(shape / variance, point / variance)


@dataclass
class Evidence:
    """Totals over answers. Each pays for its opening once, so the openings are counted apart."""

    variance: float
    tokens: int = 0
    scored: int = 0
    opening_tokens: int = 0
    ended_openings: int = 0
    excess: float = 0.0  # of the score over that of chance, after the openings

    def add(self, detector: Detector, answer: Sequence[int], opening_length: int) -> None:
        whole, opening = detector.detect(answer), detector.detect(answer[:opening_length])
        self.tokens += whole.num_tokens
        self.scored += whole.num_scored_tokens
        self.opening_tokens += opening.num_tokens
        self.ended_openings += opening.num_tokens < whole.num_tokens
        self.excess += whole.score - whole.num_scored_tokens
        self.excess -= opening.score - opening.num_scored_tokens

    def tokens_needed(self, threshold: float) -> int | None:
        """The length from which an answer with the mean opening and rate is found, if any."""
        if self.ended_openings == 0 or self.excess <= 0:
            return None
        lengths = torch.arange(LONGEST_FORECAST + 1, dtype=torch.float64, device="cpu")
        marked = (lengths - self.opening_tokens / self.ended_openings).clamp(min=0)
        scored = lengths * self.scored / self.tokens
        excess = marked * self.excess / (self.tokens - self.opening_tokens)
        is_found = (scored >= 1) & (tail(scored, scored + excess, self.variance) <= threshold)
        return int(lengths[~is_found][-1]) + 1 if is_found[-1] else None
