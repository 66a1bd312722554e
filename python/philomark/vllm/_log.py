"""Our lines in vLLM's log."""

import functools
import logging

# Only a name under "vllm" gets vLLM's handlers and level.
logger = logging.getLogger("vllm.philomark")


@functools.cache
def warn_once(message: str) -> None:
    logger.warning("philomark: %s. This is logged once.", message)
