"""Which releases and set-ups of vLLM can be marked, and by which route."""

import os
from typing import Any

import vllm

from .. import _native
from .._errors import InputError, StateError
from ._log import warn_once
from ._policy import Policy

# The fast route rests on vLLM's private names. Add a release once the tests pass on it.
TESTED_VERSIONS = ("0.35.0", "0.36.0")


def version() -> str:
    """vLLM's version, without a build's suffix such as +cu130."""
    return str(vllm.__version__).partition("+")[0]


def is_tested() -> bool:
    return version() in TESTED_VERSIONS


def check_installation(policy: Policy) -> None:
    """The checks that need no engine."""
    from vllm.platforms import current_platform

    if vllm.__version_tuple__[:2] < (0, 35):
        raise StateError(f"philomark needs vLLM {TESTED_VERSIONS[0]} or later, not {version()}")
    if policy.route == "fast" and not is_tested():
        raise StateError(
            f"the fast route was tested with vLLM {' and '.join(TESTED_VERSIONS)}, not "
            f"{version()}; unset PHILOMARK_VLLM_ROUTE to fall back to the hook"
        )
    # This runner would accept the option, and then never call us.
    if getattr(current_platform, "uses_standalone_cpu_model_runner", bool)():
        raise StateError("vLLM's standalone CPU runner takes no processors, so it cannot mark")
    if os.environ.get("VLLM_USE_RUST_FRONTEND") == "1":  # vLLM sets this when it chooses that one.
        blind = "vLLM's Rust front end does not let philomark check requests"
        if policy.refused:
            raise InputError(
                f"{blind}, so PHILOMARK_VLLM_REFUSE cannot work: set VLLM_USE_RUST_FRONTEND=0"
            )
        warn_once(f"{blind}, so opt-outs, greedy decoding and beam search go unmarked and unlogged")


def check_engine(vllm_config: Any, device: Any) -> None:
    """Refuse an engine that would lose the mark, or report its tokens wrongly."""
    model, speculation = vllm_config.model_config, vllm_config.speculative_config
    if device.type == "cuda":
        _native.backend_check("cuda")
    elif device.type != "cpu":
        raise StateError(f"philomark runs on CPUs and NVIDIA GPUs, not on {device.type}")
    if vllm_config.watermark_config is not None:
        raise InputError("philomark takes the place of --watermark-config: give one or the other")
    if model.is_diffusion:
        raise InputError("philomark cannot mark a diffusion model, which has its own sampler")
    if model.enable_trace_replay:
        raise InputError("philomark cannot mark the tokens of --enable-trace-replay")
    if model.logprobs_mode.startswith("processed"):
        raise InputError(
            f"with philomark, --logprobs-mode {model.logprobs_mode} would be wrong, as vLLM never "
            "sees the filtered distribution: use raw_logprobs or raw_logits"
        )
    if vllm_config.parallel_config.enable_batch_sharded_sampling:
        raise InputError(
            "philomark cannot follow an answer's opening under --enable-batch-sharded-sampling, "
            "which moves a request from rank to rank"
        )
    if vllm_config.num_speculative_tokens > _native.MAX_DRAFT:
        raise InputError(f"with philomark, num_speculative_tokens is at most {_native.MAX_DRAFT}")
    method = speculation.rejection_sample_method if speculation else "standard"
    if method not in ("standard", "block"):
        raise InputError(
            f"rejection_sample_method {method!r} accepts drafts that philomark did not draw: "
            "use 'standard' or 'block'"
        )
