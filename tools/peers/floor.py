"""One read of the logits, which no sampler can beat."""

import torch
import triton
import triton.language as tl

BLOCK = 4096


@triton.jit  # type: ignore[untyped-decorator]
def _maxima(logits, count, maxima, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    block = tl.program_id(0).to(tl.int64)
    places = block * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(logits + places, mask=places < count, other=float("-inf"))
    tl.store(maxima + block, tl.max(values.to(tl.float32)))


def read_once(logits: torch.Tensor) -> torch.Tensor:
    """The maximum of each block of the contiguous `logits`, in one launch."""
    maxima = logits.new_empty(triton.cdiv(logits.numel(), BLOCK), dtype=torch.float32)
    _maxima[maxima.shape](logits, logits.numel(), maxima, BLOCK)
    return maxima
