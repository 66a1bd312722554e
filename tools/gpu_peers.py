#!/usr/bin/env python3
"""Times philomark's marked step beside other GPU samplers, on a real model's logits in one run.

`fetch` needs the network, `compile` needs nvcc, and `run` needs a GPU. They share only FOLDER,
so each can be on another machine. docs/gpu.md says what is timed.
"""

import argparse
import itertools
import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tools.bench.save_logits import read_rows, widen
from tools.peers import flashinfer, vllm
from tools.peers.batch import Batch, Settings
from tools.peers.targets import PENALTY, Case, judge
from tools.peers.trials import Trial, time_philomark, time_read, time_unmarked, time_vllm
from tools.peers.wheels import ReleaseError

import philomark

PAST = 1024  # The tokens that each request has generated already.
STEPS = 16  # In one graph, each on other rows.
NO_GPU = 77

FILTERS = {"none": Settings(), "top-k": Settings(50, 0.9), "top-p": Settings(0, 0.9)}
WORKLOADS = FILTERS | {
    name + PENALTY: replace(settings, repetition_penalty=1.1) for name, settings in FILTERS.items()
}
TYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}
SAMPLERS = ("read", "version-1", "version-2", "vllm-kernels", "vllm-step", "flashinfer")


def load_trials(names: Sequence[str], peers: Path, device: torch.device) -> dict[str, Trial]:
    trials: dict[str, Trial] = {
        "read": time_read,
        "version-1": partial(time_philomark, 1),
        "version-2": partial(time_philomark, 2),
    }
    if "vllm-kernels" in names or "vllm-step" in names:
        theirs = vllm.Vllm(peers, device)
        trials["vllm-kernels"] = partial(time_vllm, theirs.kernels)
        trials["vllm-step"] = partial(time_vllm, theirs.whole_step)
    if "flashinfer" in names:
        trials["flashinfer"] = partial(time_unmarked, flashinfer.FlashInfer(peers).step)
    return {name: trials[name] for name in SAMPLERS if name in names}


def inputs_for(
    case: Case, saved: torch.Tensor, spoken: torch.Tensor
) -> tuple[Batch, list[torch.Tensor]]:
    """The requests, and the logits of each step.

    The pasts are of tokens `spoken` by the model, so that a penalty falls on likely ones. It draws
    only on the CPU, since a peer's failed capture can leave the GPU's generator unusable.
    """
    past = spoken[torch.randint(len(spoken), (case.rows, PAST))]
    # Each step has rows of its own in memory, so only a small batch stays in the cache.
    shape = (STEPS if saved.is_cuda else 2, case.rows)
    logits = [saved[picks].to(TYPES[case.type]) for picks in torch.randint(len(saved), shape)]
    return Batch(WORKLOADS[case.workload], saved.shape[1], past), logits


def time_case(
    trials: dict[str, Trial], batch: Batch, logits: Sequence[torch.Tensor]
) -> tuple[dict[str, float], dict[str, str]]:
    """The microseconds of each sampler that can do the work, and why any of them failed."""
    times, failures = {}, {}
    for name, trial in trials.items():
        if name == "flashinfer" and not flashinfer.can_run(batch):
            continue
        try:
            times[name] = trial(batch, logits)
        except Exception as error:  # Time on a GPU is scarce, so the others go on.
            failures[name] = f"{type(error).__name__}: {error}"
    return times, failures


def print_row(labels: Sequence[object], cells: Sequence[str]) -> None:
    print("{:<10}{:<14}{:>5}".format(*labels), *(f"{cell:>12}" for cell in cells), flush=True)


def compare(trials: dict[str, Trial], saved: torch.Tensor, options: argparse.Namespace) -> int:
    device = torch.cuda.get_device_name() if saved.is_cuda else "a CPU, as a rehearsal"
    versions = {"vllm": vllm.VERSION, "flashinfer": flashinfer.VERSION}
    setting = {"device": device, "vocab_size": saved.shape[1], **versions}
    if not options.json:
        print("Microseconds a step;", "; ".join(f"{k}: {v}" for k, v in setting.items()))
        print_row(Case._fields, list(trials))

    spoken = saved.softmax(1).multinomial(PAST, replacement=True).flatten().int()
    times, has_failed = {}, False
    for case in map(Case._make, itertools.product(options.types, options.workloads, options.rows)):
        times[case], failures = time_case(trials, *inputs_for(case, saved, spoken))
        if options.json:
            results = {"microseconds": times[case], "failures": failures}
            print(json.dumps(setting | case._asdict() | results), flush=True)
        else:
            cells = {name: f"{time:.1f}" for name, time in times[case].items()}
            print_row(case, ["FAILED" if n in failures else cells.get(n, "-") for n in trials])
        for name, reason in failures.items():
            print(f"gpu_peers.py: {name} failed at {case}: {reason}", file=sys.stderr)
            has_failed = True
    if not options.json:
        print(f"\nEach target for an H100 or H200, at its worst case on {device}")
        print(*judge(times), sep="\n")
    return int(has_failed)


def run(options: argparse.Namespace) -> int:
    device = torch.device(options.device)
    if device.type == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"
    elif not (torch.cuda.is_available() and "cuda" in philomark.backends()):
        print("gpu_peers.py: no GPU: torch and philomark need CUDA and a card", file=sys.stderr)
        return NO_GPU
    torch.manual_seed(0)
    saved = read_rows(options.logits)
    if options.vocab_size < saved.shape[1]:
        raise ValueError(f"--vocab-size is below the {saved.shape[1]} of {options.logits}")
    trials = load_trials(options.samplers, options.folder, device)
    return compare(trials, widen(saved, options.vocab_size).to(device), options)


def fetch(options: argparse.Namespace) -> int:
    vllm.fetch(options.folder)
    flashinfer.fetch(options.folder)
    return 0


def compile_flashinfer(options: argparse.Namespace) -> int:
    os.environ["FLASHINFER_CUDA_ARCH_LIST"] = options.architecture
    flashinfer.FlashInfer(options.folder).compile()
    return 0


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, work: object, summary: str) -> Callable[..., object]:
        own = commands.add_parser(name, help=summary, description=summary)
        own.set_defaults(work=work)
        own.add_argument("folder", type=Path, metavar="FOLDER", help="holds the peers' files")
        return own.add_argument

    command("fetch", fetch, "download the files of vLLM and FlashInfer that sample")
    add = command("compile", compile_flashinfer, "build FlashInfer's kernels ahead of the run")
    add("architecture", metavar="ARCHITECTURE", help="the card's, such as 9.0a for an H100 or H200")
    add = command("run", run, "time the samplers")
    add("logits", type=Path, metavar="LOGITS", help="a file of tools/bench/save_logits.py")
    add("--vocab-size", type=positive, default=151_936, help="rows are widened to this (151936)")
    add("--rows", type=positive, nargs="+", default=[1, 8, 64, 256, 1024], help="the batch sizes")
    for flag, choices in ("--workloads", WORKLOADS), ("--types", TYPES), ("--samplers", SAMPLERS):
        add(flag, nargs="+", choices=list(choices), default=list(choices), help="by default all")
    add("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses without a GPU")
    add("--json", action="store_true", help="print a line of JSON for each case")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        return int(options.work(options))
    except (ReleaseError, ImportError, OSError, ValueError) as error:
        print(f"gpu_peers.py: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
