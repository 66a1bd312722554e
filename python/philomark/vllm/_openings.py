"""The opening's ledger for each slot, kept across a preemption.

vLLM gives a processor no request ids and no notice of removal, and a preempted request returns in
any slot. But a ledger follows from the settings and the tokens alone. So a request that arrives
with output takes the ledger of any slot, present or past, that has the same of both.
"""

from typing import Any

import numpy as np
import torch

from ..stateless import MAX_OPENING
from ._device import staged

_PROMPT_TAIL = 256  # How much of two prompts is compared.
_PAST_PER_SLOT = 4  # How many former occupants are remembered.


class Openings:
    def __init__(self, req_states: Any) -> None:
        slots, device = req_states.max_num_reqs, req_states.device
        past = _PAST_PER_SLOT * slots
        self._states = req_states
        # The slots come first, and then a ring of their former occupants.
        self._keys = np.zeros(slots + past, np.int64)
        self._ledgers = torch.zeros(slots + past, MAX_OPENING, dtype=torch.int16, device=device)
        self._past_tokens = torch.zeros(
            past, _PROMPT_TAIL + MAX_OPENING, dtype=torch.int32, device=device
        )
        self._past_lengths = torch.zeros(past, dtype=torch.int32, device=device)
        self._prompt_lengths: list[int | None] = [None] * slots
        self._retired = 0
        self._resumed: list[tuple[int, int, int]] = []
        self.ledger = self._ledgers[:slots]

    def admit(self, slot: int, settings: tuple[float, ...]) -> None:
        """Call this before vLLM overwrites the slot's tokens. `settings` tells requests apart."""
        self._retire(slot)
        prompt_length = int(self._states.prompt_len.np[slot])
        output_length = int(self._states.prefill_len.np[slot]) - prompt_length
        self._prompt_lengths[slot] = prompt_length
        self._keys[slot] = hash((prompt_length, *settings))
        self.ledger[slot].zero_()
        if 0 < output_length < MAX_OPENING:
            self._resumed.append((slot, prompt_length, output_length))

    def flush(self) -> None:
        """Call this once vLLM has written the new requests' tokens."""
        while self._resumed:
            self._restore(*self._resumed.pop())

    def _window(self, prompt_length: int, output_length: int) -> torch.Tensor:
        """The columns of every slot that are compared."""
        start = max(prompt_length - _PROMPT_TAIL, 0)
        return self._states.all_token_ids.gpu[:, start : prompt_length + output_length]

    def _retire(self, slot: int) -> None:
        if (prompt_length := self._prompt_lengths[slot]) is None:
            return
        place = self._retired % len(self._past_tokens)
        self._retired += 1
        tokens = self._window(prompt_length, MAX_OPENING)[slot]
        self._past_tokens[place, : len(tokens)].copy_(tokens, non_blocking=True)
        self._past_lengths[place].copy_(self._states.total_len.gpu[slot], non_blocking=True)
        self._ledgers[len(self.ledger) + place].copy_(self.ledger[slot], non_blocking=True)
        self._keys[len(self.ledger) + place] = self._keys[slot]

    def _restore(self, slot: int, prompt_length: int, output_length: int) -> None:
        """With no match the ledger stays zero, which ends the opening: the rest is marked."""
        present = self._window(prompt_length, output_length)
        tokens = torch.cat([present, self._past_tokens[:, : present.shape[1]]])
        lengths = torch.cat([self._states.total_len.gpu, self._past_lengths])
        same = staged(self._keys == self._keys[slot], tokens.device)
        same = same.to(tokens.device, non_blocking=True) & (tokens == tokens[slot]).all(1)
        same &= lengths >= prompt_length + output_length  # Past its length lie rejected drafts.
        ledgers = self._ledgers[:, :output_length] * same.unsqueeze(1)
        self.ledger[slot, :output_length].copy_(ledgers.amax(0), non_blocking=True)
