"""Marking for an engine that owns its history: the repeat mask, the draw and drafts.

Arrays are NumPy's or torch's, and results are of the same kind. On a GPU a call is queued on
torch's current stream, and waits for nothing. Logits and histories are read where they are, and so
is any other array of the type that is named. The rest are converted, and one number stands for all.

Row i belongs to `requests[i]`, by default request i; a negative request is padding. To verify
drafts, write them into the history after the request's last token, and give the request rows that
follow each other, with the `offsets` 0, 1, 2 and so on.

`statuses`, an int32 array, is filled with a `RowStatus` for each row. Without it, a failed row
raises `RowError` on the CPU. On a GPU, only `statuses` tells a failed row from token 0.
"""

import numbers
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, positive
from ._call import Call
from ._config import Config
from ._errors import InputError
from ._memory import contiguous_copy

__all__ = ["MAX_OPENING", "History", "draft", "draw", "mask"]

#: The width of `openings`.
MAX_OPENING: int = _native.MAX_OPENING


class History(NamedTuple):
    """An engine's tokens: for each request, its prompt and then its output."""

    tokens: Array  #: [requests, max_length], contiguous int32 or int64
    prompt_lengths: Array  #: [requests], int32
    total_lengths: Array  #: [requests], int32; the prompt included


def _batch(
    call: Call, rows: int, count: int, requests: Any, history: History | None, statuses: Array
) -> Any:
    tokens, prompt_lengths, total_lengths = history or (None, None, None)
    return (
        rows,
        count,
        call.read(requests, "requests", "int32", rows),
        call.in_place(tokens, "the history"),
        call.read(prompt_lengths, "prompt_lengths", "int32", count),
        call.read(total_lengths, "total_lengths", "int32", count),
        call.in_place(statuses, "statuses", written=True),
    )


def _handle(config: Config) -> "_native.ConfigHandle":
    if not isinstance(config, Config):
        raise TypeError(f"config must be a philomark.Config, not {type(config).__name__}")
    return config._handle


def _count_requests(rows: int, per_request: tuple[Any, ...]) -> int:
    """For a draw without a history: the length of the first array that has one entry a request."""
    arrays = (a for a in per_request if a is not None and not isinstance(a, numbers.Number))
    return next(map(len, arrays), rows)


def mask(
    config: Config,
    history: History,
    *,
    requests: Any = None,
    offsets: Any = None,
    contexts: Any = None,
    profile: str | None = None,
    backend: str = "auto",
    out: Array = None,
    statuses: Array = None,
) -> Array:
    """Return a bool for each row: whether its step must go unmarked, as its context is a repeat.

    The settings are those of `profile`, by default the active one. The other arguments are as in
    `draw`.
    """
    call = Call(history[0], "the history", backend)
    count = len(history[0])
    rows = count if requests is None else len(requests)
    if out is None:
        out = call.empty((rows,), "bool")
    arrays = (
        call.read(contexts, "contexts", "int64", rows),
        call.read(offsets, "offsets", "int32", rows),
        call.in_place(out, "out", written=True),
    )
    batch = _batch(call, rows, count, requests, history, statuses)
    return call.run(_native.stateless_mask, batch, _handle(config), profile, arrays, result=out)


def draw(
    config: Config,
    logits: Array,
    history: History | None = None,
    *,
    requests: Any = None,
    offsets: Any = None,
    contexts: Any = None,
    positions: Any = None,
    skip: Any = None,
    seeds: Any = None,
    openings: Array = None,
    temperature: Any = None,
    top_k: Any = None,
    top_p: Any = None,
    min_p: Any = None,
    repetition_penalty: Any = None,
    frequency_penalty: Any = None,
    presence_penalty: Any = None,
    profile: str | None = None,
    from_probabilities: bool = False,
    return_probabilities: bool = False,
    backend: str = "auto",
    out: Array = None,
    statuses: Array = None,
) -> Any:
    """Return an int64 token for each row of `logits[rows, vocab_size]`, marked under `profile`.

    For each row: `requests` and `offsets` (int32); `skip` (bool), to draw it unmarked; and in place
    of a history, `contexts[rows, context_width]`, padded on the left with -1, and `positions` (both
    int64).

    For each request: `seeds` (int64), for what is drawn without the key; and the settings (float32,
    but int32 for `top_k`). A setting that is None is off: the config's `sampling` is not used.

    Answers have a free opening only with `openings`, an int16 array of `[requests, MAX_OPENING]` in
    which the call keeps what is left of it after each position. A discarded draw leaves no trace
    there. If a request does not begin at position 0, zero its row or restore it.

    With `return_probabilities` the result is a pair: the tokens, and the probability of each after
    every filter.
    """
    call = Call(logits, "the logits", backend)
    settings = {
        "temperature": temperature,
        "top_k": top_k,
        "top_p": top_p,
        "min_p": min_p,
        "repetition_penalty": repetition_penalty,
        "frequency_penalty": frequency_penalty,
        "presence_penalty": presence_penalty,
    }
    rows = len(logits)
    per_request = (history and history[0], seeds, openings, *settings.values())
    count = _count_requests(rows, per_request)
    if isinstance(seeds, list | tuple):
        seeds = np.array([seed % 2**64 for seed in seeds], np.uint64)
    if out is None:
        out = call.empty((rows,), "int64")
    chances = call.empty((rows,), "float32") if return_probabilities else None
    arrays = (
        call.read(contexts, "contexts", "int64", rows),
        call.read(offsets, "offsets", "int32", rows),
        call.read(positions, "positions", "int64", rows),
        call.read(skip, "skip", "bool", rows),
        call.read(seeds, "seeds", "int64", count),
        tuple(
            call.read(values, name, "int32" if name == "top_k" else "float32", count)
            for name, values in settings.items()
        ),
        call.in_place(openings, "openings", written=True),
        call.in_place(out, "out", written=True),
        call.in_place(chances, "probabilities"),
    )
    batch = _batch(call, rows, count, requests, history, statuses)

    def run(source: Array) -> Any:
        rest = call.in_place(source, "the logits"), from_probabilities, arrays
        result = (out, chances) if return_probabilities else out
        return call.run(
            _native.stateless_draw, batch, _handle(config), profile, *rest, result=result
        )

    try:
        return run(logits)
    except BufferError:
        return run(contiguous_copy(logits))


def draft(
    history: History,
    max_ngram: int = 3,
    max_draft: int = 8,
    *,
    requests: Any = None,
    budget: int | None = None,
    caps: Any = None,
    remaining: Any = None,
    prefill: Any = None,
    backend: str = "auto",
    statuses: Array = None,
) -> tuple[Array, Array]:
    """Guess each row's next tokens from its own prompt and output, as `Sampler.draft_batch` does.

    Returns `drafts[rows, max_draft]` and `counts[rows]`.
    """
    if not 0 <= max_draft <= _native.MAX_DRAFT:
        raise InputError(f"max_draft must be from 0 to {_native.MAX_DRAFT}, not {max_draft}")
    call = Call(history[0], "the history", backend)
    count = len(history[0])
    rows = count if requests is None else len(requests)
    result = call.empty((rows, max_draft), "int64"), call.empty((rows,), "int32")
    arrays = (
        call.read(caps, "caps", "int32", rows),
        call.read(remaining, "remaining", "int32", rows),
        call.read(prefill, "prefill", "int32", rows),
        *(call.in_place(array, "the result") for array in result),
    )
    limits = max_ngram, max_draft, positive("budget", budget)
    batch = _batch(call, rows, count, requests, history, statuses)
    call.run(_native.stateless_draft, batch, limits, arrays, result=result)
    return result
