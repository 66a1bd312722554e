"""The time of a step on a GPU, under graph replay."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch

from .batch import Step

REPLAYS = 7  # The median is taken, after one to warm up.
HEAD_START = 200_000  # The cycles that the GPU waits, so that no time includes a graph's launch.

Round = Callable[[], float]  # Takes one step on each of the logits, and gives the seconds.


@dataclass(frozen=True)
class Timed:
    microseconds: float  # Of one step.
    results: list[torch.Tensor]  # Of each step in the last round.
    last_rows: list[torch.Tensor]  # The last request's logits in every step taken, on the CPU.


def _by_the_host(take_steps: Callable[[], None]) -> float:
    started = time.perf_counter()
    take_steps()
    return time.perf_counter() - started


def _capture(take_steps: Callable[[], None]) -> Round:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        take_steps()

    def replay() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(HEAD_START)
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end) / 1000)

    return replay


def _shuffle(logits: Sequence[torch.Tensor]) -> None:
    """In place, since a graph holds their addresses."""
    for i, rows in enumerate(logits):
        other = logits[int(torch.randint(i + 1, ()))]
        held = rows.clone()
        rows.copy_(other)
        other.copy_(held)


def measure(step: Step, logits: Sequence[torch.Tensor]) -> Timed:
    """Shuffles the `logits` before each round.

    In a fixed order they would give the same contexts again, and a repeat is drawn unmarked.
    """
    results: list[torch.Tensor] = []
    last_rows: list[torch.Tensor] = []

    def take_steps() -> None:
        results[:] = map(step, logits)

    def play(one_round: Round) -> float:
        _shuffle(logits)
        last_rows.extend(rows[-1:].to("cpu", copy=True) for rows in logits)
        return one_round()

    seconds = play(partial(_by_the_host, take_steps))  # The peers compile their kernels here.
    if logits[0].is_cuda:
        replay = _capture(take_steps)
        play(replay)
        seconds = statistics.median(play(replay) for _ in range(REPLAYS))
    return Timed(1e6 * seconds / len(logits), results, last_rows)
