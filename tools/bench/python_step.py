"""Measure what a call from Python adds to a marked step.

The binding's cost is the time of a call whose one row is padding: it converts every argument and
makes the result, while the library has nothing to do. That slightly overstates it.
"""

import importlib.util
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import philomark

VOCAB_SIZES = (1024, 32_000, 151_936)
ROWS, ROUNDS = 200, 25


def microseconds(sampler: philomark.Sampler, rows: list[Any], slots: list[int]) -> float:
    """The CPU time of one call, in the fastest of several rounds."""
    best = float("inf")
    for _ in range(ROUNDS):
        sampler.start(0, top_p=0.9)
        start = time.thread_time()
        for row in rows:
            sampler.step(row, slots)
        best = min(best, time.thread_time() - start)
    return best / len(rows) * 1e6


def main() -> None:
    kinds: dict[str, Callable[[Any], Any]] = {"numpy": np.asarray}
    if importlib.util.find_spec("torch"):
        kinds["torch"] = importlib.import_module("torch").from_numpy
    config = philomark.Config(key=42, opening_nats=0)
    random = np.random.default_rng(0)

    print("Microseconds a call; the goal for the binding is 2, or 20% of the step if that is more.")
    print(f"{'array':8}{'vocabulary':>12}{'call':>10}{'binding':>10}{'goal':>10}")
    for vocab_size in VOCAB_SIZES:
        zipf = (-1.3 * np.log(np.arange(1, vocab_size + 1))).astype(np.float32)
        logits = [random.permutation(zipf)[None] for _ in range(ROWS)]
        for kind, convert in kinds.items():
            sampler = philomark.Sampler(config, vocab_size, max_batch=1)
            rows = [convert(row) for row in logits]
            binding = microseconds(sampler, rows, [-1])
            call = microseconds(sampler, rows, [0])
            if philomark.Detector(config).detect(sampler.history(0)).p_value > 1e-6:
                sys.exit("the timed steps were not marked")
            goal = max(2, (call - binding) / 5)
            print(f"{kind:8}{vocab_size:12,}{call:10.2f}{binding:10.2f}{goal:10.2f}")


if __name__ == "__main__":
    main()
