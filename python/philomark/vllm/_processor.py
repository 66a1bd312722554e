"""The documented hook: a logits processor that leaves vLLM one token to choose from."""

from __future__ import annotations

import secrets
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

from .._errors import InputError
from . import _support
from ._log import logger
from ._policy import current_policy

if TYPE_CHECKING:
    from torch import Tensor


class Processor(LogitsProcessor):  # type: ignore[misc]
    """The class to name in `--logits-processors`. vLLM builds one in each worker."""

    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        # The front end loads this class too, and must not import the workers' modules.
        from ._marker import Marker

        policy = current_policy()
        _support.check_engine(vllm_config, req_states.device)
        self.marker = Marker(policy, req_states, _shared_entropy())
        if policy.route != "hook" and _support.is_tested():
            from ._fast import replace_next_sampler

            replace_next_sampler(self)
            return

        self._check_is_last(vllm_config.model_config.logits_processors)
        if not _support.is_tested():
            logger.warning(
                "philomark: vLLM %s is untested, so the fast route is off. Tested: %s.",
                _support.version(),
                ", ".join(_support.TESTED_VERSIONS),
            )
        self.announce("the hook")

    def announce(self, route: str) -> None:
        profile = self.marker.policy.profiles[0]
        logger.info("philomark: marking by %s, with the profile %r.", route, profile)

    def _check_is_last(self, processors: list[str | type] | None) -> None:
        """A later processor would see one token, and could only keep it or spoil the row."""
        if processors:
            last = processors[-1]
            if not isinstance(self, resolve_name(last) if isinstance(last, str) else last):
                raise InputError(
                    f"by the hook, philomark must be the last processor: name {last} before it "
                    "in --logits-processors"
                )

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        current_policy().admit(sampling_params)

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        self.marker.admit(req_idx, sampling_params)
        return bool(sampling_params.temperature != 0)

    def apply_staged_writes(self) -> None:
        self.marker.flush()

    def apply(self, logits: Tensor, ctx: Any) -> Tensor:
        tokens = self.marker.draw(
            logits,
            ctx.expanded_idx_mapping,
            ctx.idx_mapping_np,
            ctx.input_ids,
            ctx.expanded_local_pos,
        )
        return leave_only(tokens, logits)


def leave_only(tokens: Tensor, logits: Tensor) -> Tensor:
    """Overwrite each row so that any filter, draw or rejection test arrives at its token."""
    return logits.fill_(float("-inf")).scatter_(1, tokens.unsqueeze(1), 0.0)


def _shared_entropy() -> bytes:
    """Random bytes that are the same on every rank that samples the same batch."""
    from vllm.distributed import get_pcp_group, get_tp_group

    entropy: bytes = secrets.token_bytes(32)
    for group in (get_tp_group(), get_pcp_group()):
        entropy = group.broadcast_object(entropy)
    return entropy
