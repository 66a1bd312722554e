"""torch's CUDA tensors and streams. All but the last tests need a GPU."""

import os
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from engine import serve

import philomark
from philomark import Sampler, _call, _memory, _native, stateless

pytestmark = pytest.mark.slow

needs_gpu = pytest.mark.skipif(
    "cuda" not in philomark.backends() or not torch.cuda.is_available(),
    reason="needs a GPU, and builds of philomark and torch with CUDA",
)


def pair(config, vocab_size, rows, **settings):
    """Two samplers in the same state: one on the GPU, and one on the CPU to hold it to."""
    samplers = [Sampler(config, vocab_size, rows, backend=name) for name in ("cuda", "scalar")]
    for sampler in samplers:
        for slot in range(rows):
            sampler.start(slot, seed=slot, **settings)
    return samplers


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_steps_stay_on_the_device_and_never_wait(config, dtype):
    gpu, cpu = pair(config, 5003, 4, top_p=0.9)
    logits = torch.randn(4, 10, 5003).to(dtype)
    on_device, slots = logits.cuda(), [3, 1, 0, 2]
    torch.cuda.set_sync_debug_mode("error")
    try:
        tokens = [gpu.step(on_device[:, i], slots) for i in range(10)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    for i, drawn in enumerate(tokens):
        assert drawn.device == on_device.device
        assert drawn.tolist() == cpu.step(logits[:, i], slots).tolist()


@needs_gpu
def test_stateless_calls_never_wait(each_version):
    def without_waiting(calls):
        torch.cuda.set_sync_debug_mode("error")
        try:
            calls()
        finally:
            torch.cuda.set_sync_debug_mode("default")

    drawn, expected = serve(
        lambda array: torch.tensor(array).cuda(), each_version, "auto", without_waiting
    )
    assert drawn == expected


@needs_gpu
def test_steps_follow_the_current_stream(config, golden):
    gpu, _ = pair(config, 16, 1)
    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    for i in range(len(golden)):
        with torch.cuda.stream(streams[i % 2]):
            logits = torch.full((1, 16), torch.nan, device="cuda")
            torch.cuda._sleep(1_000_000)  # A step on any other stream would read the NaNs.
            gpu.step(logits.zero_())
    assert gpu.history(0) == golden


@needs_gpu
def test_a_captured_step_advances_at_each_replay(config, golden):
    gpu, _ = pair(config, 16, 1)
    logits, graph = torch.zeros(1, 16, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tokens = gpu.step(logits)
    for expected in golden:
        graph.replay()
        assert tokens.item() == expected


@needs_gpu
def test_a_captured_step_takes_memory_from_cudamallocasync():
    """torch reads its choice of allocator once, so this needs a process of its own."""
    test = f"{__file__}::{test_a_captured_step_advances_at_each_replay.__name__}"
    environment = os.environ | {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}
    subprocess.run([sys.executable, "-m", "pytest", "-q", test], env=environment, check=True)


@needs_gpu
def test_speculation_matches_the_cpu(config):
    gpu, cpu = pair(config, 3, 1, prompt=[0, 1, 2, 0, 1])
    for _ in range(30):
        draft = cpu.draft(0)
        assert gpu.draft(0) == draft
        logits = torch.randn(len(draft) + 1, 3)
        assert gpu.verify(0, draft, logits.cuda()) == cpu.verify(0, draft, logits)


@needs_gpu
def test_failures_are_reported(config):
    gpu, cpu = pair(config, 16, 1)
    gpu.step(torch.full((1, 16), torch.nan, device="cuda"))
    with pytest.raises(philomark.RowError):
        gpu.check()
    with pytest.raises(ValueError, match="on cpu"):
        gpu.step(torch.zeros(1, 16))
    with pytest.raises(ValueError, match="backend='cuda'"):
        cpu.step(torch.zeros(1, 16, device="cuda"))


@needs_gpu
def test_generate_marks_on_the_device(config):
    import transformers

    settings = transformers.GPT2Config(vocab_size=200, n_embd=16, n_layer=1, n_head=2)
    model = transformers.GPT2LMHeadModel(settings).eval().cuda()
    prompt = torch.tensor([[5, 6]], device="cuda")
    output = philomark.transformers.generate(model, config, prompt, max_new_tokens=30)
    assert output.is_cuda
    assert philomark.Detector(config).detect(output[0, 2:]).p_value < 1e-6


def test_a_device_needs_the_cuda_back_end(config):
    with pytest.raises(ValueError, match="backend='cuda'"):
        Sampler(config, 16, device="cuda:0")


# ---- The binding's side, against a stand-in for torch.cuda. No kernel runs in these. ----


@pytest.fixture
def stand_in(monkeypatch):
    log = []

    def stream(number):
        return SimpleNamespace(
            cuda_stream=number,
            synchronize=lambda: None,
            wait_stream=lambda other: log.append(f"{number} waits for {other.cuda_stream}"),
        )

    state = SimpleNamespace(log=log, make_stream=stream, stream=stream(1), capturing=False)
    cuda = SimpleNamespace(
        is_available=lambda: True,
        device=lambda _: nullcontext(),
        current_stream=lambda _=None: state.stream,
        is_current_stream_capturing=lambda: state.capturing,
    )
    monkeypatch.setattr(torch, "cuda", cuda)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr(_memory._native, "backend_check", lambda _: None)
    monkeypatch.setattr(_memory._native, "sampler_set_stream", lambda _, n: log.append(n))
    state.memory = _memory.CudaMemory("cuda:0")
    state.memory.device = torch.device("cpu")
    return state


def test_stream_changes_are_ordered_except_in_a_capture(stand_in):
    first, second, capture = stand_in.stream, stand_in.make_stream(2), stand_in.make_stream(3)
    for stream in (first, second, capture, second):
        stand_in.stream, stand_in.capturing = stream, stream is capture
        with stand_in.memory.session(object()):
            pass
    assert stand_in.log == [1, "2 waits for 1", 2, 3, 2]


def test_every_array_can_be_a_tensor(stand_in, config, golden):
    sampler = Sampler(config, 16)
    sampler._memory, sampler.backend = stand_in.memory, "cuda"
    sampler.start(3, prompt=golden)
    tokens, chances = sampler.step(torch.zeros(2, 16), [-1, 3], return_probabilities=True)
    assert (tokens.tolist(), chances[1].item()) == ([0, golden[0]], 1 / 16)
    assert sampler.verify(3, [], torch.zeros(1, 16)) == golden[1:2]
    assert sampler.draft(3, max_draft=4) == golden[2:6]
    assert sampler.verify(3, golden[2:6], torch.zeros(16, 5).T) == golden[2:7]

    stand_in.capturing = True
    with pytest.raises(philomark.StateError, match="slots must be a tensor"):
        sampler.step(torch.zeros(1, 16), [3])
    assert sampler.history(3) == golden[:7]


def test_a_stateless_call_takes_the_current_stream(stand_in, monkeypatch, config, golden):
    draw, streams = _native.stateless_draw, []

    def draw_on_the_host(place, *arguments):
        backend, stream, reserve = place
        assert (backend, reserve(9).nbytes) == ("cuda", 9)
        streams.append(stream)
        draw(("auto", 0, None), *arguments)

    monkeypatch.setattr(_native, "stateless_draw", draw_on_the_host)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    monkeypatch.setattr(_call.CudaArrays, "upload", lambda _, array, name: torch.tensor(array))
    stand_in.stream = stand_in.make_stream(7)
    history = stateless.History(torch.tensor([golden]), [0], torch.tensor([9]))
    settings = {"top_k": torch.tensor([16]), "temperature": torch.ones(1, dtype=torch.float64)}
    assert stateless.draw(config, torch.zeros(1, 16), history, **settings).tolist() == [golden[9]]
    assert streams == [7]
    with pytest.raises(ValueError, match="the history is on cpu"):
        stateless.draw(config, torch.zeros(1, 16), history._replace(tokens=history.tokens.numpy()))
