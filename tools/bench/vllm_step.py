"""Time a sampling step in vLLM by each of our routes, on vLLM's own sampler and without a model.

Without a GPU this gives the host time of our code alone. The vocabulary is then tiny, so that the
library has almost nothing to do. With one, it gives the host's and the GPU's time for the whole
step, beside vLLM's plain step and its own marked one.
"""

import argparse
import functools
import importlib
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if ON_GPU else "cpu")
VOCAB_SIZE, PROMPT, OUTPUT = (151_936, 100, 1000) if ON_GPU else (64, 8, 8)
FILTERS: dict[str, dict[str, float]] = {"none": {}, "k 50, p 0.9": {"top_k": 50, "top_p": 0.9}}

Step = Callable[[], object]


def fill_slots(rows: int) -> Any:
    from vllm.v1.worker.gpu.states import RequestState

    states = RequestState(rows, 2 * (PROMPT + OUTPUT), rows, 0, VOCAB_SIZE, DEVICE)
    tokens = np.random.default_rng(0).integers(VOCAB_SIZE, size=(rows, PROMPT + OUTPUT))
    for row in range(rows):
        states.add_request(str(row), PROMPT, tokens[row].tolist(), 0, OUTPUT)
    states.apply_staged_writes()
    return states


def steps(rows: int, filters: dict[str, float]) -> Iterator[tuple[str, Step]]:
    from vllm import SamplingParams
    from vllm.config import WatermarkConfig
    from vllm.v1.watermarking import create_watermarker
    from vllm.v1.watermarking.gpu_sampler import GPUWatermarkSampler
    from vllm.v1.worker.gpu.sample.logits_processor import LogitsContext
    from vllm.v1.worker.gpu.sample.sampler import Sampler

    from philomark.vllm import Processor, _fast, _marker, _policy

    states = fill_slots(rows)
    zipf = -1.3 * torch.arange(1, VOCAB_SIZE + 1, device=DEVICE).log()
    logits = zipf[torch.rand(rows, VOCAB_SIZE, device=DEVICE).argsort()]
    logits = logits.bfloat16() if ON_GPU else logits
    slots, zeros = torch.arange(rows, device=DEVICE), torch.zeros(rows, device=DEVICE).int()
    lengths = np.full(rows, PROMPT + OUTPUT)
    batch = {  # In the order of the sampler's arguments.
        "expanded_idx_mapping": slots,
        "idx_mapping": slots,
        "idx_mapping_np": np.arange(rows),
        "pos": torch.from_numpy(lengths - 1).to(DEVICE),
        "input_ids": zeros,
        "expanded_local_pos": zeros,
        "seq_lens_upper_bound_np": lengths,
    }

    def processor() -> Any:
        made = object.__new__(Processor)  # Its constructor needs an engine.
        made.marker = _marker.Marker(_policy.current_policy(), states, b"")
        return made

    def step(make: Callable[..., Any], **options: Any) -> Step:
        config = SimpleNamespace(speculative_config=None, reasoning_config=None)
        shape = {"max_num_reqs": rows, "vocab_size": VOCAB_SIZE, "device": DEVICE}
        sampler = make(vllm_config=config, req_states=states, **shape, **options)
        params = SamplingParams(temperature=0.8, **filters)
        params.watermarking = isinstance(sampler, GPUWatermarkSampler)  # As the front end sets it.
        for slot in range(rows):
            sampler.add_request(slot, params)
        sampler.apply_staged_writes()
        return functools.partial(sampler.sample, logits, *batch.values())

    hook = processor()
    with_hook = step(Sampler, custom_logits_processors=[hook])
    if ON_GPU:
        yield "vLLM, plain", step(Sampler)
        watermarker = create_watermarker(WatermarkConfig(key=42))
        yield "vLLM, marked", step(functools.partial(GPUWatermarkSampler, watermarker))
        yield "hook", with_hook
    else:
        yield "hook", functools.partial(hook.apply, logits.clone(), LogitsContext(**batch))
    yield "fast", step(functools.partial(_fast.FastSampler, processor()))


def microseconds(step: Step, repeats: int) -> tuple[float, float | None]:
    """The medians of the host's time, and of the GPU's."""
    host, device = [], []
    for _ in range(1 + repeats):
        if ON_GPU:
            events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
            torch.cuda._sleep(10_000_000)  # Stands for the model, behind which the step is queued.
            events[0].record()
        start = time.perf_counter()
        step()
        host.append((time.perf_counter() - start) * 1e6)
        if ON_GPU:
            events[1].record()
            events[1].synchronize()
            device.append(events[0].elapsed_time(events[1]) * 1e3)
    return statistics.median(host[1:]), statistics.median(device[1:]) if ON_GPU else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 32, 256] if ON_GPU else [1, 32])
    parser.add_argument("--repeats", type=int, default=300)
    options = parser.parse_args()
    if not ON_GPU:
        # vLLM keeps Triton without a driver only if it is told that no GPU is visible.
        os.environ.update(VLLM_TARGET_DEVICE="cpu", TRITON_INTERPRET="1", CUDA_VISIBLE_DEVICES="")
        importlib.import_module("vllm.v1.worker.cpu.shm")
    os.environ["VLLM_LOGGING_LEVEL"] = "ERROR"

    place = torch.cuda.get_device_name() if ON_GPU else "the CPU"
    print(f"Microseconds a step on {place}; vocabulary {VOCAB_SIZE:,}, {OUTPUT} tokens of output.")
    print(f"{'rows':>5}  {'filters':14}{'route':14}{'host':>10}{'GPU':>10}")
    with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
        config = Path(folder, "philomark.yaml")
        config.write_text("key: 42\n")
        os.environ["PHILOMARK_CONFIG"] = str(config)
        for rows in options.rows:
            for name, filters in FILTERS.items():
                for route, step in steps(rows, filters):
                    host, device = microseconds(step, options.repeats)
                    on_device = "" if device is None else f"{device:.0f}"
                    print(f"{rows:5}  {name:14}{route:14}{host:10.0f}{on_device:>10}")


if __name__ == "__main__":
    main()
