"""Prints the kernels that each peer would launch on an H200, given the folder of the peers.

The tensors are torch's fakes, which have no contents, so a step that waits for one fails.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import torch
import triton
from tools.gpu_peers import WORKLOADS
from tools.peers import flashinfer, vllm
from tools.peers.batch import Batch
from torch._subclasses.fake_tensor import FakeTensorMode

ROWS, VOCAB_SIZE, DEVICE = 8, 151_936, torch.device("cuda:0")
CARD = SimpleNamespace(
    major=9,
    minor=0,
    multi_processor_count=132,
    warp_size=32,
    regs_per_multiprocessor=65536,
    shared_memory_per_multiprocessor=233472,
    max_threads_per_multi_processor=2048,
)
launches = []


def launch_triton(kernel, *arguments, grid, warmup, **keywords):
    if not warmup:
        launches.append(kernel.__name__)
    return mock.Mock(n_regs=64, metadata=SimpleNamespace(shared=0))


class Compiled:
    """In place of a module that FlashInfer would build from `spec`."""

    def __init__(self, spec):
        assert all(source.exists() for source in spec.sources)

    def __getattr__(self, name):
        return lambda *_: launches.append(name)


def main(peers):
    theirs, unmarked = vllm.Vllm(peers, DEVICE), flashinfer.FlashInfer(peers)
    triton.JITFunction.run = launch_triton
    sys.modules["flashinfer.jit.core"].JitSpec.build_and_load = lambda spec: Compiled(spec)
    unmarked.sampling.get_seed_and_offset = lambda *_: (0, 0)
    torch.cuda.get_device_properties = lambda *_: CARD
    torch.cuda.is_current_stream_capturing = lambda: True

    makers = {"kernels": theirs.kernels, "step": theirs.whole_step, "flashinfer": unmarked.step}
    found = {}
    with FakeTensorMode(allow_non_fake_inputs=True):
        past = torch.zeros(ROWS, 16, dtype=torch.int32, device=DEVICE)
        logits = torch.zeros(ROWS, VOCAB_SIZE, dtype=torch.bfloat16, device=DEVICE)
        for workload, settings in WORKLOADS.items():
            for name, make in makers.items():
                step = make(Batch(settings, VOCAB_SIZE, past))
                launches.clear()
                assert step(logits).shape == (ROWS,)
                found[f"{name}, {workload}"] = launches.copy()
    print(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
