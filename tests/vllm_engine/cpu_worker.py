"""vLLM's CPU worker, with stand-ins for the C operations that the wheel for GPUs lacks.

The scheduler, the model runner and the samplers are vLLM's own.
"""

import torch
import vllm.v1.worker.cpu.shm  # noqa: F401  (patches torch, so it comes before the rest)

# isort: split
from triton import language
from triton.language.extra import libdevice
from triton.runtime import interpreter
from vllm import _cpu_ops
from vllm.v1.sample.ops import topk_topp_sampler
from vllm.v1.worker.cpu_worker import CPUWorker


def write_cache(key, value, key_cache, value_cache, slots, *_, **__):
    block_size = key_cache.shape[2]
    rows = torch.nonzero(slots >= 0).flatten()
    for cache, new in ((key_cache, key), (value_cache, value)):
        cache[slots[rows] // block_size, :, slots[rows] % block_size] = new[rows]


def attend(query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, **rest):
    block_size, starts = key_cache.shape[2], query_start_loc.tolist()
    for request, length in enumerate(seq_lens.tolist()):
        start, end = starts[request : request + 2]
        if start == end:
            continue
        places = torch.arange(length)
        blocks = rest["block_table"][request][places // block_size].long()
        keys, values = (cache[blocks, :, places % block_size] for cache in (key_cache, value_cache))
        output[start:end] = torch.nn.functional.scaled_dot_product_attention(
            *(tensor.transpose(0, 1) for tensor in (query[start:end], keys, values)),
            attn_mask=places <= places[start - end :, None],
            scale=scale,
            enable_gqa=True,
        ).transpose(0, 1)


def filter_in_torch(logits, k, p, *_, **__):
    return topk_topp_sampler.apply_top_k_top_p_pytorch(logits, k, p)


def store(builder, pointers, value, mask, *_):
    """A store in Triton's interpreter, whose mask may hold integers."""
    interpreter._interpreter.store(pointers.data, value.data, mask.data.astype(bool))


class Worker(CPUWorker):
    def __init__(self, *arguments, **keywords):
        torch.ops._C.init_cpu_memory_env = lambda *_: None
        _cpu_ops.cpu_attn_get_scheduler_metadata = lambda **_: None
        _cpu_ops.cpu_attn_reshape_and_cache = write_cache
        _cpu_ops.cpu_attention_with_kv_cache = attend
        # The first is 0.36's C operation. The second is 0.35's kernel, which cannot be interpreted.
        topk_topp_sampler.apply_top_k_top_p_cpu = filter_in_torch
        topk_topp_sampler.apply_top_k_top_p_triton = filter_in_torch
        # Probabilistic drafts need two things that the interpreter lacks.
        interpreter.InterpreterBuilder.create_masked_store = store
        libdevice.log1p = lambda x: language.log(1 + x)
        super().__init__(*arguments, **keywords)
