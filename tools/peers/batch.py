"""What each sampler is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

Step = Callable[[torch.Tensor], torch.Tensor]  # From logits[rows, vocab_size] to tokens[rows].

KEY = 42
CONTEXT_WIDTH = 4


@dataclass(frozen=True)
class Settings:
    """Those of every request. The temperature is 1."""

    top_k: int = 0
    top_p: float = 1.0
    repetition_penalty: float = 1.0


@dataclass(frozen=True)
class Batch:
    """Requests with no prompt, each with the tokens that it has generated."""

    settings: Settings
    vocab_size: int
    past: torch.Tensor  # [rows, length], int32, on the device that samples
