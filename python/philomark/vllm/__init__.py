"""Marks what vLLM generates.

    PHILOMARK_CONFIG=philomark.yaml vllm serve MODEL --logits-processors philomark.vllm:Processor

Importing this module reads the config and checks the installed vLLM. vLLM imports it before it
loads a model, so a mistake stops the start at once.
"""

from ._policy import current_policy
from ._support import check_installation

check_installation(current_policy())

from ._processor import Processor  # noqa: E402  (an old vLLM lacks its base class)

__all__ = ["Processor"]
