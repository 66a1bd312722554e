"""The step that both routes share: vLLM's batch in, marked tokens out, and no wait between."""

import hashlib
import itertools
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import stateless
from .._errors import InputError, RowStatus
from ._device import Downloads, Table
from ._log import logger, warn_once
from ._openings import Openings
from ._policy import Choice, Policy

_FILTERS = {"temperature": "float32", "top_k": "int32", "top_p": "float32", "min_p": "float32"}


def _may_be_warm_up(params: Any) -> bool:
    """vLLM's made-up requests are greedy, or ask for its own mark, which the front end clears."""
    return bool(params.temperature == 0 or params.watermarking)


class Marker:
    """Draws for the requests in vLLM's slots, which `req_states` describes.

    Markers with the same `entropy` that admit the same requests draw the same tokens.
    """

    def __init__(self, policy: Policy, req_states: Any, entropy: bytes) -> None:
        self.policy = policy
        self._states = req_states
        self._entropy = entropy
        self._unseeded = itertools.count()
        self._table = Table(
            req_states.max_num_reqs,
            req_states.device,
            seed="int64",
            **_FILTERS,
            profile="int32",
            opted_out="bool",
        )
        self._settings = {name: self._table.device[name] for name in _FILTERS}
        self._openings = Openings(req_states)
        self._statuses = Downloads()
        self._failures = 0
        self._is_serving = False

    def admit(self, slot: int, params: Any) -> None:
        """Give a slot to a new or resumed request. It takes effect at `flush`."""
        try:
            choice = self.policy.choice(params)
        except InputError:  # To raise here would stop the engine for everyone.
            warn_once(
                "a request that the front end should have refused is marked with the active "
                "profile; give every process the same config and PHILOMARK_ variables"
            )
            choice = Choice()
        entries = {
            "temperature": params.temperature,
            "top_k": params.top_k if 0 < params.top_k < self._states.vocab_size else 0,
            "top_p": params.top_p,
            "min_p": params.min_p,
            "profile": choice.profile,
            "opted_out": choice.opted_out,
        }
        for name, value in entries.items():
            self._table.host[name][slot] = value
        seed = self._fresh_seed() if params.seed is None else params.seed % 2**64
        self._table.host["seed"].view(np.uint64)[slot] = seed
        self._openings.admit(slot, (*entries.values(), -1 if params.seed is None else seed))
        self._is_serving |= not _may_be_warm_up(params)

    def flush(self) -> None:
        self._table.upload()
        self._openings.flush()

    def _fresh_seed(self) -> int:
        """vLLM's own default seeds follow from --seed, so they would repeat at every restart."""
        count = next(self._unseeded).to_bytes(8, "little")
        return int.from_bytes(hashlib.blake2b(count, digest_size=8, key=self._entropy).digest())

    def draw(
        self,
        logits: Tensor,
        slots: Tensor,
        host_slots: NDArray[np.intp],
        input_ids: Tensor,
        offsets: Tensor,
    ) -> Tensor:
        """One token for each row. The logits are only read.

        `host_slots` has an entry for each request, and the tensors one for each row: its slot, the
        token that the model read there, and the number of drafts up to that token.
        """
        states, config = self._states, self.policy.config
        host, device = self._table.host, self._table.device
        # Some of vLLM's buffers rotate, so each is looked up anew.
        history = stateless.History(
            states.all_token_ids.gpu, states.prompt_len.gpu, states.total_len.gpu
        )
        if len(logits) > len(host_slots):
            self._write_drafts(slots, input_ids, offsets)
        else:
            offsets = None
        requests = slots.to(torch.int32)
        opted_out = device["opted_out"][slots] if host["opted_out"][host_slots].any() else None
        profiles = set(host["profile"][host_slots].tolist())

        tokens = None
        for profile in profiles:
            rows = requests
            if len(profiles) > 1:
                rows = requests.masked_fill(device["profile"][slots] != profile, -1)
            statuses = torch.empty_like(requests)
            shared = {
                "requests": rows,
                "offsets": offsets,
                "profile": self.policy.profiles[profile],
                "statuses": statuses,
            }
            skip = stateless.mask(config, history, **shared)
            drawn = stateless.draw(
                config,
                logits,
                history,
                skip=skip if opted_out is None else skip | opted_out,
                seeds=device["seed"],
                openings=self._openings.ledger,
                **self._settings,
                **shared,
            )
            tokens = drawn if tokens is None else tokens + drawn  # Padding gives 0.
            if self._is_serving:  # vLLM warms up on meaningless logits, which may be NaN.
                self._statuses.start(statuses)
        self._report_failures()
        return tokens

    def _write_drafts(self, slots: Tensor, input_ids: Tensor, offsets: Tensor) -> None:
        """Put the drafts after each request's tokens, where vLLM reads nothing before it writes."""
        tokens = self._states.all_token_ids.gpu
        places = (self._states.total_len.gpu[slots] + offsets - 1).clamp(0, tokens.shape[1] - 1)
        drafts = input_ids.clamp(min=0).to(tokens.dtype)  # -1 is a draft that vLLM will reject.
        tokens[slots, places] = torch.where(offsets > 0, drafts, tokens[slots, places])

    def _report_failures(self) -> None:
        """Log the first step with a failed row, the second, the fourth and so on."""
        for statuses in self._statuses.arrived():
            if (worst := statuses.max(initial=0)) > RowStatus.PADDING:
                self._failures += 1
                if self._failures.bit_count() == 1:
                    logger.error(
                        "philomark: no token could be drawn for a row (%s), so it got token 0. "
                        "Such steps so far: %d.",
                        RowStatus(worst).name.lower().replace("_", " "),
                        self._failures,
                    )
