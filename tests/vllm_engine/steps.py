"""Runs in vLLM's process: our step alone, on slots that the test fills."""

from functools import partial
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch
from tests.vllm_engine import engine
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from vllm import SamplingParams
from vllm.v1.worker.gpu.sample.sampler import Sampler
from vllm.v1.worker.gpu.states import RequestState

engine.set_up()

from philomark import stateless  # noqa: E402
from philomark.vllm import _fast, _marker, _policy, _processor  # noqa: E402

SLOTS, VOCAB_SIZE = 4, 1000


def slots_on(device):
    def buffer(*shape):
        return SimpleNamespace(
            gpu=torch.zeros(shape, dtype=torch.int32, device=device), np=np.zeros(shape, np.int32)
        )

    lengths = {name: buffer(SLOTS) for name in ("prompt_len", "prefill_len", "total_len")}
    return SimpleNamespace(
        device=torch.device(device),
        max_num_reqs=SLOTS,
        vocab_size=VOCAB_SIZE,
        all_token_ids=buffer(SLOTS, 64),
        **lengths,
    )


def processor_on(states, entropy=b"entropy"):
    engine.set_up()
    processor = object.__new__(_processor.Processor)
    processor.marker = _marker.Marker(_policy.current_policy(), states, entropy)
    return processor


def context(device, slots, offsets):
    return SimpleNamespace(
        expanded_idx_mapping=torch.tensor(slots).to(device),
        idx_mapping_np=np.unique(slots),
        expanded_local_pos=torch.tensor(offsets, dtype=torch.int32).to(device),
        input_ids=torch.zeros(len(slots), dtype=torch.int32, device=device),
    )


def first_tokens(entropy=b"entropy", logits=0.0, steps=1, **settings):
    """Returns a token for each slot, and what we logged."""
    states = slots_on("cpu")
    states.prompt_len.np[:] = states.prefill_len.np[:] = 1
    states.prompt_len.gpu[:] = states.total_len.gpu[:] = 1
    processor = processor_on(states, entropy)
    for slot in range(SLOTS):
        processor.add_request(slot, SamplingParams(**settings))
    processor.apply_staged_writes()
    for _ in range(steps):
        rows = torch.zeros(SLOTS, VOCAB_SIZE)
        rows[1] = logits
        rows = processor.apply(rows, context("cpu", list(range(SLOTS)), [0] * SLOTS))
    return rows.argmax(1).tolist(), engine.log()


def sampler_in_a_thought(route, **settings):
    """Returns vLLM's sampler, and the batch of a request whose prompt opens a thought with 7.

    The batch has two drafts, 3 and 4. The thought ends with 8.
    """
    device = torch.device("cpu")
    states = RequestState(1, 64, 8, 2, VOCAB_SIZE, device)
    states.add_request("0", 2, [5, 7], 0, 8)
    states.apply_staged_writes()
    thought = SimpleNamespace(
        reasoning_start_token_ids=[7],
        reasoning_end_token_ids=[8],
        natural_reasoning_end_token_ids=[8],
    )
    processor = processor_on(states)
    make = partial(_fast.FastSampler, processor) if route == "fast" else Sampler
    sampler = make(
        vllm_config=SimpleNamespace(speculative_config=None, reasoning_config=thought),
        max_num_reqs=1,
        vocab_size=VOCAB_SIZE,
        device=device,
        req_states=states,
        custom_logits_processors=[] if route == "fast" else [processor],
    )
    sampler.add_request(0, SamplingParams(seed=1, **settings))
    sampler.apply_staged_writes()
    slots, offsets = torch.zeros(3, dtype=torch.int64), torch.arange(3, dtype=torch.int32)
    read = torch.tensor([7, 3, 4], dtype=torch.int32)
    return sampler, (slots, slots[:1], np.array([0]), offsets + 1, read, offsets, np.array([4]))


def verified_tokens(route, **settings):
    sampler, batch = sampler_in_a_thought(route, **settings)
    return sampler.apply_sampling_params(torch.zeros(3, VOCAB_SIZE), *batch).argmax(1).tolist()


def copies_to_verify(**settings):
    """How many tensors of the logits' size the fast route makes. The logits must not change."""
    sampler, batch = sampler_in_a_thought("fast", **settings)
    logits, made = torch.zeros(3, VOCAB_SIZE), []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            result = function(*arguments, **keywords or {})
            if "empty" in str(function) and result.shape == logits.shape:
                made.append(result)
            return result

    with Watch():
        sampler.apply_sampling_params(logits, *batch)
    assert not logits.any()
    return len(made)


def entropy_when_a_group_sends(group, sent):
    import vllm.distributed

    with mock.patch.object(getattr(vllm.distributed, group)(), "broadcast_object", lambda _: sent):
        return _processor._shared_entropy()


def benchmark():
    from tools.bench import vllm_step

    engine.set_up()
    routes = vllm_step.steps(2, {"top_k": 5})
    return [route for route, step in routes if vllm_step.microseconds(step, repeats=1)]


class NoWaits(TorchDispatchMode):
    """Makes torch's meta device stand for a GPU.

    A meta tensor has no values, so whatever reads one, or takes a shape from one, already raises.
    This also refuses a copy to or from the host that blocks.
    """

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        keywords = keywords or {}
        tensors = [t for t in tree_leaves(arguments) if isinstance(t, torch.Tensor)]
        places = {t.device.type for t in tensors}
        if function is torch.ops.aten._to_copy.default and "device" in keywords:
            places.add(keywords["device"].type)
        if len(places) > 1:
            is_copy = function is torch.ops.aten.copy_.default
            if not (keywords.get("non_blocking") or (is_copy and any(arguments[2:]))):
                raise AssertionError(f"{function} waits for the device")
            if not is_copy and tensors[0].is_meta:
                return torch.zeros(tensors[0].shape, dtype=tensors[0].dtype)
        if "index" in str(function) and any(t.dtype == torch.bool for t in tensors[1:]):
            raise AssertionError(f"{function} with a mask waits for the device")
        return function(*arguments, **keywords)


class BusyEvent:
    """The device never gets here, and there is no way to wait until it does."""

    def record(self):
        pass

    def query(self):
        return False


WAITS = {
    "item": lambda tensor: tensor.max().item(),
    "truth": lambda tensor: bool(tensor.any()),
    "cpu": lambda tensor: tensor.cpu(),
    "nonzero": lambda tensor: tensor.nonzero(),
    "masked read": lambda tensor: tensor[tensor > 0],
    "masked write": lambda tensor: tensor.index_put_((tensor > 0,), tensor[0]),
    "upload": lambda tensor: tensor.copy_(torch.zeros(len(tensor))),
    "host index": lambda tensor: tensor[torch.tensor([0, 1])],
}


def run_on_a_device_that_never_answers(planted=None):
    """Admission, resumption and steps with every feature. Returns the number of draws.

    The library's two calls are stood in for, as their kernels need a real device.
    """

    def mask(config, history, *, requests, **_):
        return torch.empty_like(requests, dtype=torch.bool)

    def draw(config, logits, history, *, requests, **_):
        if planted:
            WAITS[planted](requests)
        return torch.empty_like(requests, dtype=torch.int64)

    states = slots_on("meta")
    processor = processor_on(states)
    plain = context("meta", [0], [0])
    mixed = context("meta", [0, 0, 0, 1, 2, 2], [0, 1, 2, 0, 0, 1])
    requests = [{}, {"philomark_mark": 0}, {"philomark_profile": "tenant"}]
    with (
        mock.patch.object(stateless, "mask", mask),
        mock.patch.object(stateless, "draw", side_effect=draw) as draws,
        mock.patch.object(torch.cuda, "Event", BusyEvent),
        mock.patch.object(torch.Tensor, "pin_memory", lambda tensor: tensor.clone()),
        NoWaits(),
    ):
        for output_length in (0, 3):
            states.prompt_len.np[:], states.prefill_len.np[:] = 5, 5 + output_length
            for slot, extra in enumerate(requests):
                processor.add_request(slot, SamplingParams(extra_args=extra))
            processor.apply_staged_writes()
            for batch in (plain, mixed):
                processor.apply(torch.empty(len(batch.input_ids), VOCAB_SIZE, device="meta"), batch)
        return draws.call_count
