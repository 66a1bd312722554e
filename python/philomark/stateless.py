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

import operator
from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, check_max_draft, positive
from ._call import Call
from ._config import Config, require_config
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
        call.write(statuses, "statuses", rows),
    )


def _tokens_of(history: History) -> Array:
    if not isinstance(history, History):
        raise TypeError(f"history must be a stateless.History, not {type(history).__name__}")
    return history.tokens


def _length(arrays: tuple[Any, ...], default: int) -> int:
    """That of the first which is neither None nor one number."""
    sized = (a for a in arrays if isinstance(a, Sized) and getattr(a, "ndim", 1) > 0)
    return next(map(len, sized), default)


def _seeds(seeds: Any) -> Any:
    """NumPy would make floats of a list with both a large seed and a negative or a small one."""
    if not isinstance(seeds, list | tuple):
        return seeds
    numbers = [operator.index(seed) for seed in seeds]
    if not all(-(2**63) <= number < 2**64 for number in numbers):
        raise InputError("seeds holds a number that does not fit 64 bits")
    return np.array([number % 2**64 for number in numbers], np.uint64)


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
    require_config(config)
    call = Call(_tokens_of(history), "the history", backend)
    count = len(history.tokens)
    rows = _length((requests,), count)
    if out is None:
        out = call.empty((rows,), "bool")
    arrays = (
        call.read(contexts, "contexts", "int64", rows, ndim=2),
        call.read(offsets, "offsets", "int32", rows),
        call.write(out, "out", rows),
    )
    batch = _batch(call, rows, count, requests, history, statuses)
    return call.run(_native.stateless_mask, batch, config._handle, profile, arrays, result=out)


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
    of a history, `contexts[rows, context_width]`, padded on the left with -1, and `positions`,
    which count the drafts too (both int64).

    For each request: `seeds` (int64), for what is drawn without the key; and the settings (float32,
    but int32 for `top_k`). A setting that is None is off: the config's `sampling` is not used.
    `top_p` is clamped to [0, 1]. A greedy row cannot be marked, and gives no warning here.

    Answers have a free opening only with `openings`, an int16 array of `[requests, MAX_OPENING]` in
    which the call keeps what is left of it after each position. A discarded draw leaves no trace
    there. If a request does not begin at position 0, zero its row or restore it.

    With `return_probabilities` the result is a pair: the tokens, and the probability of each after
    every filter.
    """
    require_config(config)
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
    tokens = None if history is None else _tokens_of(history)
    count = _length((tokens, seeds, openings, *settings.values()), rows)
    if out is None:
        out = call.empty((rows,), "int64")
    chances = call.empty((rows,), "float32") if return_probabilities else None
    arrays = (
        call.read(contexts, "contexts", "int64", rows, ndim=2),
        call.read(offsets, "offsets", "int32", rows),
        call.read(positions, "positions", "int64", rows),
        call.read(skip, "skip", "bool", rows),
        call.read(_seeds(seeds), "seeds", "int64", count),
        tuple(
            call.read(values, name, "int32" if name == "top_k" else "float32", count)
            for name, values in settings.items()
        ),
        call.write(openings, "openings", count, ndim=2),
        call.write(out, "out", rows),
        call.in_place(chances, "probabilities"),
    )
    batch = _batch(call, rows, count, requests, history, statuses)

    def run(source: Array) -> Any:
        rest = call.in_place(source, "the logits"), from_probabilities, arrays
        result = (out, chances) if return_probabilities else out
        return call.run(
            _native.stateless_draw, batch, config._handle, profile, *rest, result=result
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
    check_max_draft(max_draft)
    call = Call(_tokens_of(history), "the history", backend)
    count = len(history.tokens)
    rows = _length((requests,), count)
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
