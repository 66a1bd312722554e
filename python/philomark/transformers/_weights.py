"""Weights for detection, from how much choice a language model sees at each token."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._arrays import TokenIds

# Tokens a model call. Bounds the logits held at once to this many rows.
_MAX_WINDOW = 1024


def _next_token_entropies(model: Any, ids: torch.Tensor, temperature: float) -> Iterator[Any]:
    """The entropy in nats after each of `ids`, in pieces. Windows overlap by a quarter."""
    limit = getattr(model.config, "max_position_embeddings", None) or _MAX_WINDOW
    window = min(limit, _MAX_WINDOW)
    done = 0
    while done < len(ids):
        start = max(0, done - window // 4)
        logits = model(input_ids=ids[None, start : start + window]).logits[0, done - start :]
        yield torch.special.entr((logits.float() / temperature).softmax(-1)).sum(-1).cpu()
        done += len(logits)


def entropy_weights(
    model: Any, token_ids: TokenIds, *, prompt: TokenIds = (), temperature: float = 1.0
) -> NDArray[np.float64]:
    """Return a weight in [0, 1) for each token, for `Detector.detect(token_ids, weights=...)`.

    `model` is a causal language model with the tokenizer of `token_ids`; a small one will do.
    `prompt` and `temperature` are the best guess at how the text was generated. A wrong guess
    costs power but never validity, since no key enters the weights.

    A marked token drawn at entropy H scores about 1 + H on average, against 1 by chance. For
    exponential scores with those means, the likelihood ratio weighs it by H / (1 + H).
    """
    if not temperature > 0:
        raise ValueError(f"temperature must be positive, not {temperature}")
    if model.config.is_encoder_decoder:
        raise ValueError("entropy_weights needs a causal language model, not an encoder-decoder")
    if model.training:
        raise ValueError("the model is in training mode; call model.eval() first")
    ids = torch.tensor([int(token) for token in (*prompt, *token_ids)], dtype=torch.long)
    vocab_size = model.get_input_embeddings().num_embeddings
    if len(foreign := ids[(ids < 0) | (ids >= vocab_size)]):
        raise ValueError(f"token {int(foreign[0])} is outside the model's {vocab_size} tokens")

    with torch.inference_mode():
        pieces = list(_next_token_entropies(model, ids[:-1].to(model.device), temperature))
    known = torch.cat(pieces).double().numpy() if pieces else np.empty(0)
    # Nothing predicts the very first token: take it for a typical one.
    entropies = np.concatenate([[known.mean() if len(known) else 1.0], known])
    entropies = entropies[len(prompt) : len(ids)]
    return np.asarray(entropies / (1 + entropies), dtype=np.float64)
