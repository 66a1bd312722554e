"""`output_scores`: gives back the distribution that each token was drawn from."""

from typing import Any

import torch
import transformers


def _warpers(temperature: float, top_k: int, top_p: float, min_p: float) -> list[Any]:
    """What transformers would have run, had the sampler not taken these filters over."""
    warpers = []
    if temperature != 1:
        warpers.append(transformers.TemperatureLogitsWarper(float(temperature)))
    if top_k > 0:
        warpers.append(transformers.TopKLogitsWarper(int(top_k)))
    if top_p < 1:
        warpers.append(transformers.TopPLogitsWarper(top_p))
    if min_p > 0:
        warpers.append(transformers.MinPLogitsWarper(min_p))
    return warpers


class ScoreKeeper:
    """Mends the scores that transformers stores, in which the processor left only one token.

    It is a stopping criterion that never stops, since those are shown the scores after each draw.
    So they are right before anything reads them, as Whisper does between its passes.
    """

    def __init__(
        self, filters: dict[str, Any], num_valid_tokens: int | None, *, normalize: bool
    ) -> None:
        self._warpers = _warpers(**filters)
        self._temperature = filters["temperature"]
        self._num_valid_tokens = num_valid_tokens
        self._normalize = normalize
        self._logits: dict[int, torch.Tensor] = {}  # by position

    def keep(self, input_ids: torch.Tensor, logits: torch.Tensor) -> None:
        """Note a position's logits. The model's come after an assistant's, and replace them."""
        self._logits[input_ids.shape[1]] = logits.clone()

    def __call__(self, input_ids: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
        kept, self._logits = self._logits, {}
        length = input_ids.shape[1]
        for position, logits in kept.items():
            if scores and position < length:  # Later ones follow a draft that was rejected.
                stored = scores[position - length]
                stored.copy_(self._filtered(input_ids, logits, stored.argmax(1, keepdim=True)))
        return input_ids.new_zeros(len(input_ids), dtype=torch.bool)

    def _filtered(
        self, input_ids: torch.Tensor, logits: torch.Tensor, drawn: torch.Tensor
    ) -> torch.Tensor:
        if self._num_valid_tokens:
            logits[:, self._num_valid_tokens :] = -torch.inf
        scores = logits
        for warper in self._warpers:
            scores = warper(input_ids, scores)
        # A token at the very edge of top-p may be inside for the sampler and outside here.
        scores = scores.scatter(1, drawn, logits.gather(1, drawn) / self._temperature)
        return scores.log_softmax(1) if self._normalize else scores
