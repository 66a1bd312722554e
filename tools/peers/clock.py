"""The time of a step on a GPU, under graph replay."""

import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from .batch import Step

REPLAYS = 7  # The median is taken, after one to warm up.


@dataclass(frozen=True)
class Timed:
    microseconds: float  # Of one step.
    results: list[torch.Tensor]  # Of each step in the last round.
    rounds: int


def _replay(take_steps: Callable[[], None]) -> float:
    """The seconds of one round. It runs 2 + REPLAYS times."""
    take_steps()  # The peers compile their kernels here.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        take_steps()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(1 + REPLAYS)]
    for mark in marks:  # The host runs ahead, so no time includes the launch of a graph.
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return float(statistics.median(a.elapsed_time(b) for a, b in itertools.pairwise(marks)) / 1000)


def _rehearse(take_steps: Callable[[], None]) -> float:
    started = time.perf_counter()
    take_steps()
    return time.perf_counter() - started


def measure(step: Step, logits: Sequence[torch.Tensor]) -> Timed:
    """A round takes one step on each of the `logits`."""
    results: list[torch.Tensor] = []

    def take_steps() -> None:
        results[:] = map(step, logits)

    clock, rounds = (_replay, 2 + REPLAYS) if logits[0].is_cuda else (_rehearse, 1)
    return Timed(1e6 * clock(take_steps) / len(logits), results, rounds)
