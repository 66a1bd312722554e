"""Times each kind of sampler, and checks that it did the work."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from unittest import mock

import torch

import philomark

from .batch import CONTEXT_WIDTH, KEY, Batch, Settings, Step
from .clock import measure

CHECKED_ROWS = 4  # Of each step of a peer.

# The microseconds of a step, over the logits in turn.
Trial = Callable[[Batch, Sequence[torch.Tensor]], float]


class WrongResult(Exception):
    """A sampler did not do the work, so its time means nothing."""


def _config(version: int) -> philomark.Config:
    if version == 1:
        return philomark.Config(key=KEY, context_width=CONTEXT_WIDTH, opening_nats=0)
    with mock.patch.dict(os.environ, THROWAWAY_SECRET=f"{KEY:064x}"):
        return philomark.Config(
            prf="blake2s-philox-v2",
            secret_env="THROWAWAY_SECRET",
            context_width=CONTEXT_WIDTH,
            opening_nats=0,
        )


def _start(version: int, batch: Batch, past: torch.Tensor, backend: str) -> philomark.Sampler:
    """A sampler with a request for each row of `past`."""
    config = _config(version)
    sampler = philomark.Sampler(config, batch.vocab_size, len(past), backend=backend, max_draft=1)
    for slot, tokens in enumerate(past.tolist()):
        sampler.start(slot, seed=0, **asdict(batch.settings))
        sampler.append(slot, tokens)
    return sampler


def _to_check(steps: Iterable[torch.Tensor]) -> torch.Tensor:
    return torch.cat([rows[:CHECKED_ROWS] for rows in steps])


def filters_keep(settings: Settings, logits: torch.Tensor, tokens: torch.Tensor) -> bool:
    """Whether each row's token passes. Ties and a little rounding count in its favour."""
    ranked = logits.double().topk(settings.top_k or logits.shape[1]).values
    is_above = ranked > logits.gather(1, tokens.long()[:, None])
    mass_above = (ranked.softmax(1) * is_above).sum(1)
    return bool((~is_above[:, -1] & (mass_above < settings.top_p + 1e-3)).all())


def time_read(batch: Batch, logits: Sequence[torch.Tensor]) -> float:
    from .floor import read_once  # Triton's mode is fixed when it is imported.

    timed = measure(read_once, logits)
    if timed.results[-1].max() != logits[-1].max():
        raise WrongResult("it missed the largest logit")
    return timed.microseconds


def time_philomark(version: int, batch: Batch, logits: Sequence[torch.Tensor]) -> float:
    """Every token of the last request is held to a sampler on the CPU."""
    sampler = _start(version, batch, batch.past, "cuda" if batch.past.is_cuda else "auto")
    timed = measure(sampler.step, logits)
    sampler.check()
    reference = _start(version, batch, batch.past[-1:], "auto")
    for row in timed.last_rows:
        reference.step(row)
    if sampler.history(len(batch.past) - 1) != reference.history(0):
        raise WrongResult("its tokens are not the CPU's")
    return timed.microseconds


def time_vllm(make: Callable[[Batch], Step], batch: Batch, logits: Sequence[torch.Tensor]) -> float:
    """Its tokens are version 1's, except where the two cut a filter's edge differently."""
    timed = measure(make(batch), logits)
    reference = _start(1, batch, _to_check(batch.past for _ in logits), "auto")
    ours = reference.step(_to_check(logits).cpu())
    if (differing := int((_to_check(timed.results).cpu() != ours).sum())) > len(ours) // 32:
        raise WrongResult(f"{differing} of {len(ours)} tokens are not version 1's")
    return timed.microseconds


def time_unmarked(
    make: Callable[[Batch], Step], batch: Batch, logits: Sequence[torch.Tensor]
) -> float:
    timed = measure(make(batch), logits)
    if not filters_keep(batch.settings, _to_check(logits), _to_check(timed.results)):
        raise WrongResult("it drew a token that the filters drop")
    return timed.microseconds
