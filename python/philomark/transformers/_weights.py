"""Weights for detection, from how much choice a language model sees at each token."""

import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .._arrays import TokenIds, integers
from ._chat import encode_prompt, load_tokenizer, user_turn

# Tokens a model call. Bounds the logits held at once to this many rows.
_MAX_WINDOW = 1024

# Takes logits[n, vocab] and the n tokens that they predict; gives a number for each.
_Measure = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def _check_model(model: Any) -> None:
    if model.config.is_encoder_decoder:
        raise ValueError("weights need a causal language model, not an encoder-decoder")
    if model.training:
        raise ValueError("the model is in training mode; call model.eval() first")


def _ids(values: TokenIds, name: str) -> list[int]:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} must be token ids, not text; encode it first")
    return list(integers(list(values), name).tolist())


def _measure_tokens(model: Any, tokens: list[int], measure: _Measure) -> NDArray[np.float64]:
    """`measure` for each token but the first, which nothing predicts."""
    ids = torch.tensor(tokens, dtype=torch.long)
    vocab_size = model.get_input_embeddings().num_embeddings
    if len(foreign := ids[(ids < 0) | (ids >= vocab_size)]):
        raise ValueError(f"token {int(foreign[0])} is outside the model's {vocab_size} tokens")

    limit = getattr(model.config, "max_position_embeddings", None) or _MAX_WINDOW
    window = min(limit, _MAX_WINDOW)
    inputs, targets = ids[:-1].to(model.device), ids[1:]
    values, done = np.empty(len(targets)), 0
    with torch.inference_mode():
        while done < len(values):
            start = max(0, done - window // 4)  # Windows overlap by a quarter.
            logits = model(input_ids=inputs[None, start : start + window]).logits[0, done - start :]
            end = done + len(logits)
            measured = measure(logits.float(), targets[done:end].to(logits.device))
            values[done:end], done = measured.cpu().numpy(), end
    return values


@lru_cache(maxsize=4)
def _tokenizer_at(name: str) -> Any:
    try:
        return load_tokenizer(name)
    except (OSError, ValueError) as error:
        warnings.warn(
            f"cannot load the tokenizer of {name}, so the weights use no chat template; "
            f"pass tokenizer= ({error})",
            stacklevel=4,
        )
        return None


def _ids_of_message(model: Any, message: str, tokenizer: Any) -> list[int]:
    if tokenizer is None and model.name_or_path:
        tokenizer = _tokenizer_at(model.name_or_path)
    if tokenizer is not None:
        return encode_prompt(tokenizer, user_turn(message))
    if message:
        raise ValueError("a prompt given as text needs tokenizer=")
    return []


def surprise_weights(
    model: Any, token_ids: TokenIds, *, prompt: str | TokenIds | None = None, tokenizer: Any = None
) -> NDArray[np.float64]:
    """Return a weight in [0, 1] for each token, for `Detector.detect(token_ids, weights=...)`.

    A token weighs 1 - q, where q is the probability that `model` gives it. A token that was all but
    certain would have been drawn whatever its noise, so it says nothing of the key.

    `model` is a causal language model with the tokenizer of `token_ids`; a small one will do.
    `prompt` is the user's message, or all the ids that came before the answer. Without one, a chat
    model is shown an empty message. The chat template is that of `tokenizer`, by default the one
    saved with the model. A wrong guess costs power but never validity: no key enters the weights.
    """
    _check_model(model)
    if prompt is None or isinstance(prompt, str):
        prompt = _ids_of_message(model, prompt or "", tokenizer)

    def probability(logits: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        return logits.softmax(-1).gather(1, tokens[:, None])[:, 0]

    tokens = _ids(prompt, "prompt") + _ids(token_ids, "token_ids")
    probabilities = np.concatenate([[0.0], _measure_tokens(model, tokens, probability)])
    return np.asarray(1 - probabilities[len(prompt) : len(tokens)], dtype=np.float64)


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
    _check_model(model)

    def entropy(logits: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
        return torch.special.entr((logits / temperature).softmax(-1)).sum(-1)

    tokens = _ids(prompt, "prompt") + _ids(token_ids, "token_ids")
    known = _measure_tokens(model, tokens, entropy)
    # Nothing predicts the very first token: take it for a typical one.
    entropies = np.concatenate([[known.mean() if len(known) else 1.0], known])
    entropies = entropies[len(prompt) : len(tokens)]
    return np.asarray(entropies / (1 + entropies), dtype=np.float64)
