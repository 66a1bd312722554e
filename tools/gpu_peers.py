#!/usr/bin/env python3
"""Time philomark's marked step beside other GPU samplers, on the same logits in one run.

The peers are a sort in torch, and vLLM's watermark kernels and FlashInfer where they can be
imported. Calls are timed under CUDA graph replay. `--device cpu` tries the script without a GPU.
"""

import argparse
import functools
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import torch

import philomark

Call = Callable[[Any], Any]  # From logits[rows, vocab_size] to tokens[rows].

KEY = 42
PAST = 1024  # The tokens that each request has generated already.
CALLS = 32  # In one graph.
REPLAYS = 11
NO_GPU = 77

# Shown for a peer that is absent. They are other cards and other methods, so they give no ratio.
PUBLISHED = {
    "vLLM": "no filter, H200, vocabulary 151,936: 40 us at batch 1, 620 at 1,024 (vLLM #56233)",
    "FlashInfer": "top-k 50 and top-p 0.9, B200, vocabulary 128k: 57 us at batch 1, 68 at 32, "
    "122 at 256 (FlashInfer #3461)",
}


@dataclass(frozen=True)
class Workload:
    name: str
    top_k: int = 0
    top_p: float = 1.0


WORKLOADS = (
    Workload("no filter"),
    Workload("top-k 50, top-p 0.9", 50, 0.9),
    Workload("top-p 0.9", 0, 0.9),
)


@dataclass(frozen=True)
class Timing:
    workload: str
    rows: int
    sampler: str
    microseconds: float
    times_philomark: float
    method: str


def zipf_rows(rows: int, vocab_size: int, device: str) -> Any:
    """Logits of -2 ln(rank), each row in an order of its own."""
    ranks = torch.rand(rows, vocab_size, device=device).argsort(dim=1) + 1
    return -2 * ranks.float().log()


def sort_and_draw(work: Workload, logits: Any) -> Any:
    ranked, ids = logits.sort(dim=1, descending=True)
    chances = ranked[:, : work.top_k or None].softmax(dim=1)
    in_nucleus = chances.cumsum(dim=1) - chances < work.top_p
    return ids.gather(1, torch.multinomial(chances * in_nucleus, 1))[:, 0]


def vllm_call(kernels: Any, past: Any) -> Call:
    """vLLM's repeat mask, and its keyed draw with the unmarked fallback."""
    rows = len(past)
    requests = torch.arange(rows, dtype=torch.int32, device=past.device)
    prompt_lengths, lengths = torch.zeros_like(requests), torch.full_like(requests, PAST)
    contexts = past[:, -4:].contiguous()
    state = {
        "expanded_idx_mapping": requests,
        "temperatures": torch.ones(rows, device=past.device),
        "seeds": requests.long(),
        "positions": lengths.long(),
    }

    def call(logits: Any) -> Any:
        skip = kernels.repeated_context_mask(
            past, requests, prompt_lengths, lengths, contexts, max_history=8192
        )
        return kernels.philox_gumbel_sample(logits, contexts, KEY, skip_mask=skip, **state)

    return call


def flashinfer_call(sampling: Any, work: Workload) -> Call:
    if work.top_k:
        joint = sampling.top_k_top_p_sampling_from_logits
        return lambda logits: joint(logits, work.top_k, work.top_p)
    if work.top_p < 1:
        return lambda logits: sampling.top_p_sampling_from_probs(logits.softmax(dim=1), work.top_p)
    return lambda logits: sampling.sampling_from_logits(logits)


def import_peers(device: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The modules of the peers that were found, and for the others the reason."""
    modules = {"vLLM": "vllm.v1.worker.gpu.sample.watermark", "FlashInfer": "flashinfer.sampling"}
    if device == "cpu":
        return {}, dict.fromkeys(modules, "it runs only on a GPU")
    found, absent = {}, {}
    for name, module in modules.items():
        try:
            found[name] = importlib.import_module(module)
        except (ImportError, OSError, RuntimeError) as error:
            absent[name] = str(error)
    return found, absent


def peer_calls(peers: dict[str, Any], work: Workload, past: Any) -> Iterator[tuple[str, Call]]:
    if work.top_p < 1:
        yield "torch.sort", functools.partial(sort_and_draw, work)
    if "vLLM" in peers and work.top_p == 1:
        yield "vLLM", vllm_call(peers["vLLM"], past)
    if "FlashInfer" in peers:
        yield "FlashInfer", flashinfer_call(peers["FlashInfer"], work)


def as_graph(run: Callable[[], None]) -> tuple[Callable[[], None], str]:
    graph = torch.cuda.CUDAGraph()
    try:
        with torch.cuda.graph(graph):
            run()
    except RuntimeError:
        return run, "eager, as it cannot be captured"
    return graph.replay, "graph replay"


def seconds_of(run: Callable[[], None], on_gpu: bool) -> float:
    if not on_gpu:
        started = time.perf_counter()
        run()
        return time.perf_counter() - started
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    run()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000


def measure(call: Call, pool: Any, rows: int) -> tuple[float, str]:
    """The median microseconds of a call, each on the next rows of the pool, and the method."""
    # An odd stride shows a slot other rows each time, or its contexts would soon all repeat.
    starts = [i * (rows | 1) % (len(pool) - rows + 1) for i in range(CALLS)]

    def run() -> None:
        for start in starts:
            call(pool[start : start + rows])

    run()  # The peers compile their kernels here.
    timed, method = as_graph(run) if pool.is_cuda else (run, "CPU wall time")
    seconds = statistics.median(seconds_of(timed, pool.is_cuda) for _ in range(REPLAYS))
    return 1e6 * seconds / CALLS, method


def measure_philomark(work: Workload, pool: Any, past: Any) -> tuple[float, str]:
    config = philomark.Config(key=KEY, opening_nats=0)
    backend = "cuda" if pool.is_cuda else "auto"
    sampler = philomark.Sampler(config, pool.shape[1], len(past), backend=backend, max_draft=1)
    for slot, tokens in enumerate(past.tolist()):
        sampler.start(slot, seed=slot, top_k=work.top_k, top_p=work.top_p)
        sampler.append(slot, tokens)
    result = measure(sampler.step, pool, len(past))
    sampler.check()
    if philomark.Detector(config).detect(sampler.history(0)[PAST:]).p_value > 1e-4:
        sys.exit(f"the output of '{work.name}' is not detected, so its time means nothing")
    return result


def compare(options: argparse.Namespace, peers: dict[str, Any]) -> Iterator[Timing]:
    torch.manual_seed(0)
    pool = zipf_rows(max(options.rows) + 2 * CALLS - 1, options.vocab_size, options.device)
    for work in WORKLOADS:
        for rows in options.rows:
            past = torch.randint(options.vocab_size, (rows, PAST)).to(options.device, torch.int32)
            ours, method = measure_philomark(work, pool, past)
            yield Timing(work.name, rows, "philomark", ours, 1.0, method)
            for name, call in peer_calls(peers, work, past):
                theirs, method = measure(call, pool, rows)
                yield Timing(work.name, rows, name, theirs, theirs / ours, method)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=positive, nargs="+", default=[1, 8, 64, 256, 1024])
    parser.add_argument("--vocab-size", type=positive, default=151_936)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    on_gpu = options.device == "cuda"
    if on_gpu and not (torch.cuda.is_available() and "cuda" in philomark.backends()):
        print("no GPU: both torch and philomark need CUDA and a card", file=sys.stderr)
        return NO_GPU
    device = torch.cuda.get_device_name() if on_gpu else "CPU"
    peers, absent = import_peers(options.device)

    if options.json:
        timings = [asdict(timing) for timing in compare(options, peers)]
        missing = {name: {"reason": absent[name], "published": PUBLISHED[name]} for name in absent}
        report = {"device": device, "vocab_size": options.vocab_size, "timings": timings}
        print(json.dumps({**report, "absent": missing}, indent=2))
        return 0

    print(f"{device}, vocabulary {options.vocab_size}, float32. Only philomark and vLLM mark.")
    print(f"{'workload':<20} {'rows':>5} {'sampler':<11} {'us':>9} {'ratio':>7}  method")
    for t in compare(options, peers):
        figures = f"{t.microseconds:>9.1f} {t.times_philomark:>7.2f}"
        print(f"{t.workload:<20} {t.rows:>5} {t.sampler:<11} {figures}  {t.method}", flush=True)
    for name, reason in absent.items():
        print(f"\n{name} was not timed: {reason}.")
        print(f"Published, not measured here: {PUBLISHED[name]}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
