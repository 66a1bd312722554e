"""The last logits processor: it draws the marked token and leaves transformers no other choice."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import torch
from transformers.generation.configuration_utils import BaseWatermarkingConfig

from .._config import Config
from .._sampler import Sampler, backends
from ._scores import ScoreKeeper
from ._strength import RowOutput


@dataclass(frozen=True)
class Plan:
    """What a processor must know about its `generate` call."""

    config: Config
    filters: dict[str, Any]
    prompt_mask: torch.Tensor | None
    max_new_tokens: int
    end_tokens: frozenset[int]
    num_valid_tokens: int | None
    lookup_tokens: int
    has_assistant: bool
    default_opening_nats: int
    score_keeper: ScoreKeeper | None


def _has_cuda_back_end(device: torch.device) -> bool:
    """The library answers for the current device, and may lack code for this card."""
    with torch.cuda.device(device):
        return "cuda" in backends()


class Processor:
    """Marks a batch that grows by one token a call.

    A row that has ended is stepped along with the rest, and transformers pads over its tokens.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.sampler: Sampler | None = None
        self._device = torch.device("cpu")
        self._prompt_length = 0
        self._last_ids: Any = None

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if self.sampler is None:
            self.sampler = self._start(input_ids, scores)
        self._last_ids = input_ids
        if self.plan.score_keeper:
            self.plan.score_keeper.keep(input_ids, scores)
        tokens = self._draw(self.sampler, input_ids, scores.to(self._device)).to(scores.device)
        return torch.full_like(scores, -torch.inf).scatter_(1, tokens[:, None], 0.0)

    def outputs(self) -> Iterator[RowOutput]:
        """What each row drew, up to its end token or to where transformers padded over it."""
        if self.sampler is None:
            return
        for slot, kept in enumerate(self._last_ids[:, self._prompt_length :].tolist()):
            drawn = self.sampler.history(slot)
            pairs = enumerate(zip(drawn, kept, strict=False))
            length = next((i for i, (ours, theirs) in pairs if ours != theirs), len(drawn))
            ends = (i for i, token in enumerate(drawn[:length]) if token in self.plan.end_tokens)
            length = next(ends, length - 1) + 1
            yield RowOutput(drawn[:length], min(self.sampler.counts(slot).unmarked, length))

    def _draw(self, sampler: Sampler, input_ids: torch.Tensor, logits: torch.Tensor) -> Any:
        return sampler.step(logits)

    def _start(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Sampler:
        plan = self.plan
        rows, vocab_size = scores.shape
        self._prompt_length = input_ids.shape[1]
        on_gpu = scores.is_cuda and _has_cuda_back_end(scores.device)
        if on_gpu:
            self._device = scores.device
        sampler = Sampler(
            plan.config,
            vocab_size,
            max_batch=rows,
            # Drafts, and a stop that transformers checks one step late, run past the last token.
            max_length=input_ids.shape[1] + plan.max_new_tokens + plan.lookup_tokens + 1,
            backend="cuda" if on_gpu else "auto",
            device=scores.device if on_gpu else None,
            num_valid_tokens=plan.num_valid_tokens,
            default_opening_nats=plan.default_opening_nats,
        )
        seeds = torch.randint(2**63 - 1, (rows,), device="cpu").tolist()
        for slot, prompt in enumerate(self._prompts(input_ids, vocab_size)):
            # transformers has applied the repetition penalty by now.
            sampler.start(
                slot, prompt=prompt, seed=seeds[slot], repetition_penalty=1.0, **plan.filters
            )
        return sampler

    def _prompts(self, input_ids: torch.Tensor, vocab_size: int) -> list[torch.Tensor]:
        """Each row's prompt, less padding and ids that the model cannot write (such as images')."""
        ids, mask = input_ids.cpu(), self.plan.prompt_mask
        keep = (ids >= 0) & (ids < (self.plan.num_valid_tokens or vocab_size))
        if mask is not None and mask.shape[1:] == ids.shape[1:]:
            keep &= mask.cpu().bool().repeat_interleave(len(ids) // len(mask), dim=0)
        return [row[kept] for row, kept in zip(ids, keep, strict=True)]


class SpeculativeProcessor(Processor):
    """Marks one sequence whose drafts may be taken back.

    Each call first brings the sampler to the ids it is given, so a token depends on its prefix
    alone and the text is that of plain decoding. An assistant's logits come through here too:
    sharing the noise makes its drafts agree more often.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._prompt: Any = None
        self._committed: list[int] = []

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if self._prompt is None:  # Only the first call is sure to hold no draft.
            self._prompt = input_ids
        # Prompt lookup tests its drafts on logits of all ones, to learn which tokens are banned.
        # A draw there would ban nearly every draft.
        if self.plan.lookup_tokens and (scores == 1).float().mean() > 0.9:
            return scores
        return super().__call__(input_ids, scores)

    def _start(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Sampler:
        return super()._start(self._prompt, scores)

    def _draw(self, sampler: Sampler, input_ids: torch.Tensor, logits: torch.Tensor) -> Any:
        # A draft copied from the prompt may hold an id that cannot be drawn. It will be rejected
        # with all that follows, so any id can stand in for it.
        limit = self.plan.num_valid_tokens or sampler.vocab_size
        output = input_ids[0, self._prompt.shape[1] :].tolist()
        wanted = [token if 0 <= token < limit else 0 for token in output]
        shared = min(len(wanted), len(self._committed))
        while wanted[:shared] != self._committed[:shared]:
            shared -= 1
        sampler.rollback(0, len(self._committed) - shared)
        sampler.append(0, wanted[shared:])
        tokens = sampler.step(logits)
        self._committed = wanted + tokens.tolist()
        return tokens


def _already_drawn(input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    if scores.isfinite().sum() > len(scores):
        raise ValueError(
            "cannot mark with assistant_model: this model's generate decodes in several passes"
        )
    return scores


class Hook(BaseWatermarkingConfig):  # type: ignore[misc]
    """Puts a processor after all of transformers' own.

    transformers copies and prints the `__dict__` of this object, so its state lives in slots.
    """

    __slots__ = ("_plan", "_processors")

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._processors: list[Processor] = []

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def validate(self) -> None:
        """Required by the base class. `generate` has checked the settings."""

    def construct_processor(self, vocab_size: int, device: object = None) -> Any:
        if self._plan.has_assistant and self._processors:
            # The assistant's own generate asks again, but it already runs the model's processor.
            return _already_drawn
        speculative = self._plan.has_assistant or self._plan.lookup_tokens
        self._processors.append((SpeculativeProcessor if speculative else Processor)(self._plan))
        return self._processors[-1]

    def check(self) -> None:
        """Raise unless every token was drawn by the sampler."""
        samplers = [p.sampler for p in self._processors if p.sampler is not None]
        if not samplers:
            raise RuntimeError("this model's generate ignored the watermark: its text is unmarked")
        for sampler in samplers:
            sampler.check()

    def outputs(self) -> list[RowOutput]:
        return [output for processor in self._processors for output in processor.outputs()]
