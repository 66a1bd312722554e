"""How fast evidence of the mark grows, from the answers seen so far."""

from dataclasses import dataclass
from typing import Any

import torch

from .._detector import Result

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
    """Totals over the detector's results."""

    variance: float
    tokens: int = 0
    scored: int = 0
    score: float = 0.0

    def add(self, result: Result) -> None:
        self.tokens += result.num_tokens
        self.scored += result.num_scored_tokens
        self.score += result.score

    def tokens_needed(self, threshold: float) -> int | None:
        """The length from which an answer that scores at the mean rate is found, if any."""
        if self.score <= self.scored:
            return None
        lengths = torch.arange(1, LONGEST_FORECAST + 1, device="cpu")
        shares = lengths.double() / self.tokens
        found = lengths[tail(shares * self.scored, shares * self.score, self.variance) <= threshold]
        return int(found[0]) if len(found) else None
