"""`Sampler`: turns logits into marked tokens, and keeps each request's history in a slot."""

import operator
import sys
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypedDict, Unpack

import numpy as np

from . import _native
from ._arrays import Array, TokenIds, check_max_draft, describe, integers, positive
from ._config import HOW_TO_MARK, Config, require_config
from ._errors import InputError, RowError, StateError
from ._memory import CudaMemory, HostMemory, contiguous_copy, view


def backends() -> list[str]:
    """The back ends that this build can use on this machine. All draw the same token.

    Where there is a GPU, this loads a kernel on the current one, which takes some of its memory.
    """
    usable = []
    for name in _native.backend_names():
        try:
            _native.backend_check(name)
        except StateError:
            continue
        usable.append(name)
    return usable


@dataclass(frozen=True, slots=True)
class Counts:
    """How a slot's tokens were chosen. marked + repeated + unmarked + forced == length."""

    prompt_length: int
    length: int
    marked: int
    repeated: int
    unmarked: int
    forced: int
    finished: bool


class Settings(TypedDict, total=False):
    """A request's settings. None is the default: for the first seven, `sampling` in the config."""

    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    frequency_penalty: float | None
    presence_penalty: float | None
    watermark: bool | None
    max_tokens: int | None
    stop_token_ids: TokenIds | None


def _seed(seed: int | None) -> int | None:
    if seed is not None and not 0 <= (seed := operator.index(seed)) < 2**64:
        raise InputError(f"seed must be from 0 to 2**64 - 1, not {seed}")
    return seed


def _request(settings: Settings) -> tuple[Any, ...]:
    """The fields of `pm_request`, in the order of `Settings`."""
    names = list(Settings.__annotations__)
    if unknown := settings.keys() - names:
        raise TypeError(f"unknown setting {min(unknown)!r}; the settings are {', '.join(names)}")
    sampling = (settings.get(name) for name in names[:7])
    watermark, stops = settings.get("watermark"), settings.get("stop_token_ids")
    return (
        *(_native.FROM_CONFIG if value is None else value for value in sampling),
        watermark is None or watermark,
        positive("max_tokens", settings.get("max_tokens")),
        integers(() if stops is None else stops, "stop_token_ids"),
    )


class Sampler:
    """Marks with one profile of the config, for up to `max_batch` requests at once.

    `profile` names it, and is by default the active one. `default_opening_nats` stands in where it
    leaves `opening_nats` unset.
    `vocab_size` is the width of the logits; ids from `num_valid_tokens` on are never drawn.
    `max_length` bounds a slot's tokens, the prompt included, and `max_draft` the drafts to verify.
    `backend` is "auto", the fastest on the CPU, or one of `backends()`. With "cuda", arrays are
    torch tensors on `device`, calls are queued on torch's current stream, and `check` reports
    failed rows. All memory is reserved here; `memory_size` gives its bytes.

    Calls release the GIL. Threads that share a sampler take turns.
    """

    def __init__(
        self,
        config: Config,
        vocab_size: int,
        max_batch: int = 8,
        max_length: int = 32768,
        backend: str = "auto",
        *,
        num_valid_tokens: int | None = None,
        max_draft: int | None = None,
        threads: int = 1,
        device: Any = None,
        profile: str | None = None,
        default_opening_nats: int = 0,
    ) -> None:
        require_config(config)
        if device is not None and backend != "cuda":
            raise InputError("device needs backend='cuda'")
        if max_draft is None and backend != "cuda":
            max_draft = _native.MAX_DRAFT  # Only a GPU reserves memory for drafts.
        self._memory = CudaMemory(device) if backend == "cuda" else HostMemory()
        with self._memory.session(None):
            self._handle, self.backend, self.memory_size = _native.sampler_create(
                config._handle,
                backend,
                positive("vocab_size", vocab_size),
                positive("num_valid_tokens", num_valid_tokens),
                positive("max_batch", max_batch),
                positive("max_length", max_length),
                positive("max_draft", max_draft),
                positive("threads", threads),
                profile,
                default_opening_nats,
            )
        self.vocab_size = vocab_size
        self.max_batch = max_batch
        self.max_length = max_length

    def __repr__(self) -> str:
        return f"<philomark.Sampler {self.max_batch} x {self.vocab_size} on {self.backend}>"

    def __call__(self, *_: object) -> NoReturn:
        raise TypeError(
            f"a Sampler is not a logits processor: call its step, or for transformers {HOW_TO_MARK}"
        )

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._memory.session(self._handle):
            return function(self._handle, *arguments)

    # ---- Slots ----

    def start(
        self,
        slot: int = 0,
        prompt: TokenIds = (),
        seed: int | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        """Claim or reset a slot. `seed`, random by default, drives what the key does not."""
        ids = integers(() if prompt is None else prompt, "prompt")
        self._call(_native.sampler_request, slot, False, ids, _seed(seed), _request(settings))

    def update(self, slot: int, **settings: Unpack[Settings]) -> None:
        """Replace all of a started slot's settings. Its history and seed stay."""
        no_ids = integers((), "prompt")
        self._call(_native.sampler_request, slot, True, no_ids, None, _request(settings))

    def append(self, slot: int, token_ids: TokenIds) -> None:
        """Commit tokens that the caller chose: all of them, or on failure none."""
        self._call(_native.sampler_append, slot, integers(token_ids, "token_ids"))

    def fork(self, source: int, target: int, seed: int | None = None) -> None:
        """Make `target` a copy of `source`, with a seed of its own."""
        self._call(_native.sampler_fork, source, target, _seed(seed))

    def rollback(self, slot: int, count: int) -> None:
        """Take back the last `count` tokens, as if they had never been."""
        self._call(_native.sampler_rollback, slot, count)

    def release(self, slot: int) -> None:
        """Return a slot to the not-started state."""
        self._call(_native.sampler_release, slot)

    def history(self, slot: int) -> list[int]:
        """The slot's tokens after the prompt. On CUDA this waits for the stream."""
        tokens = np.empty(self.max_length, np.int32)
        length = self._call(_native.sampler_history, slot, tokens)
        return list(tokens[:length].tolist())

    def counts(self, slot: int) -> Counts:
        """How the slot's tokens were chosen. On CUDA this waits for the stream."""
        return Counts(*self._call(_native.sampler_counts, slot))

    def check(self) -> None:
        """On CUDA, wait for the stream and raise if a row has failed since the last check."""
        self._call(_native.sampler_check)

    # ---- Generating ----

    def step(
        self,
        logits: Array,
        slots: TokenIds | None = None,
        *,
        from_probabilities: bool = False,
        return_probabilities: bool = False,
    ) -> Array:
        """Draw and commit one token for each row of `logits[rows, vocab_size]`.

        Row i belongs to `slots[i]`, by default slot i; a negative slot is padding. The tokens are
        int64, in the same kind of array as `logits`. With `return_probabilities` the result is a
        pair: the tokens, and the probability of each after every filter.

        On the CPU a failed row raises `RowError`, after the other rows have been served.
        """
        if return_probabilities or self.backend == "cuda":
            return self._advance(logits, slots, from_probabilities, return_probabilities)
        # A step can take under a microsecond, so the common case skips what it does not need.
        try:
            from_numpy = type(logits) is np.ndarray
            if from_numpy or logits.is_cpu:
                source = logits if from_numpy else describe(logits)
                tokens = np.empty(len(logits) if from_numpy else source[2][0], np.int64)
                result = tokens if from_numpy else sys.modules["torch"].from_numpy(tokens)
                if slots is not None:
                    slots = array("i", slots) if type(slots) is list else integers(slots, "slots")
                _native.sampler_step(self._handle, source, from_probabilities, slots, tokens)
                return result
        except RowError as error:
            error.result = result
            raise
        except (AttributeError, BufferError, IndexError, OverflowError, TypeError):
            pass  # Nothing was committed. The general path converts the input, or explains it.
        return self._advance(logits, slots, from_probabilities, False)

    def draft(self, slot: int, max_ngram: int = 3, max_draft: int = 8) -> list[int]:
        """Guess a slot's next tokens from its own prompt and output. Commits nothing.

        On CUDA this waits for the stream, which `draft_batch` does not.
        """
        drafts, counts = self.draft_batch(self._one(slot), max_ngram, max_draft)
        self.check()
        return list(drafts[0, : int(counts[0])].tolist())

    def verify(
        self, slot: int, draft: TokenIds, logits: Array, *, from_probabilities: bool = False
    ) -> list[int]:
        """Commit the drafts that plain steps would have drawn, and one token more.

        `logits[len(draft) + 1, vocab_size]` has a row for each draft and one for what follows.
        On CUDA this waits for the stream, which `verify_batch` does not.
        """
        self._memory.check_logits(logits)
        drafts = integers(draft, "draft")[None]
        if logits.ndim != 2 or len(logits) != drafts.size + 1:
            raise InputError(
                f"a draft of {drafts.size} needs logits of the shape "
                f"{[drafts.size + 1, self.vocab_size]}, not {list(logits.shape)}"
            )
        tokens, counts = self.verify_batch(
            drafts, logits[None], slots=self._one(slot), from_probabilities=from_probabilities
        )
        self.check()
        return list(tokens[0, : int(counts[0])].tolist())

    def draft_batch(
        self,
        slots: TokenIds,
        max_ngram: int = 3,
        max_draft: int = 8,
        *,
        budget: int | None = None,
        caps: TokenIds | None = None,
        remaining: TokenIds | None = None,
        prefill: TokenIds | None = None,
    ) -> tuple[Array, Array]:
        """Return `drafts[rows, max_draft]` and `counts[rows]`. Commits nothing.

        `budget` is the most tokens that the next model call may take in all. For each row, `caps`
        lowers `max_draft`, `remaining` is the tokens that it may still generate, and a `prefill`
        above 0 is the prompt tokens that it takes from the budget in place of a draft.
        """
        memory = self._memory
        check_max_draft(max_draft)
        with memory.session(self._handle):
            named = {"slots": slots, "caps": caps, "remaining": remaining, "prefill": prefill}
            inputs = [memory.integers(values, name) for name, values in named.items()]
            rows = len(inputs[0])
            outputs = [memory.empty((rows, max_draft), "int64"), memory.empty((rows,), "int32")]
            result = memory.like(slots, outputs[0]), memory.like(slots, outputs[1])
            limits = max_ngram, max_draft, positive("budget", budget)
            try:
                arrays = map(view, (*inputs, *outputs))
                _native.sampler_draft(self._handle, *limits, *arrays)
            except RowError as error:
                error.result = result
                raise
        return result

    def verify_batch(
        self,
        drafts: Array,
        logits: Array,
        draft_counts: TokenIds | None = None,
        slots: TokenIds | None = None,
        *,
        from_probabilities: bool = False,
        return_probabilities: bool = False,
    ) -> tuple[Array, ...]:
        """Verify `drafts[rows, n]` against `logits[rows, n + 1, vocab_size]`.

        Row i has `draft_counts[i]` drafts, by default all n. Returns `tokens[rows, n + 1]` and
        `counts[rows]`, of which row i committed the first `counts[i]`; then, on request, their
        probabilities. The other arguments, and failures, are as in `step`.
        """
        if drafts is None:
            raise TypeError("drafts must be an array of the shape [rows, n], not None")
        return tuple(
            self._advance(
                logits, slots, from_probabilities, return_probabilities, drafts, draft_counts
            )
        )

    def _one(self, slot: int) -> list[int]:
        if not 0 <= slot < self.max_batch:
            raise InputError(f"slot must be from 0 to {self.max_batch - 1}, not {slot}")
        return [slot]

    def _advance(
        self,
        logits: Array,
        slots: TokenIds | None,
        from_probabilities: bool,
        return_probabilities: bool,
        drafts: Array = None,
        draft_counts: TokenIds | None = None,
    ) -> Any:
        """A step, or with `drafts` a verification, on either kind of memory."""
        memory = self._memory
        memory.check_logits(logits)
        with memory.session(self._handle):
            slots = memory.integers(slots, "slots")
            drafts = memory.integers(drafts, "drafts", "int64", ndim=2)
            draft_counts = memory.integers(draft_counts, "draft_counts")
            rows, positions = logits.shape[:1], logits.shape[:-1]
            if drafts is not None and positions != (len(drafts), drafts.shape[1] + 1):
                raise InputError(
                    f"drafts of the shape {list(drafts.shape)} need logits of the shape "
                    f"{[len(drafts), drafts.shape[1] + 1, self.vocab_size]}, "
                    f"not {list(logits.shape)}"
                )
            tokens = memory.empty(positions, "int64")
            counts = None if drafts is None else memory.empty(rows, "int32")
            chances = memory.empty(positions, "float32") if return_probabilities else None
            outputs = [memory.like(logits, a) for a in (tokens, counts, chances) if a is not None]
            result = outputs[0] if len(outputs) == 1 else tuple(outputs)

            arrays = [view(a) for a in (slots, tokens, chances, drafts, draft_counts, counts)]
            try:
                try:
                    _native.sampler_step(self._handle, view(logits), from_probabilities, *arrays)
                except BufferError:
                    copy = contiguous_copy(logits)
                    _native.sampler_step(self._handle, view(copy), from_probabilities, *arrays)
            except RowError as error:
                error.result = result
                raise
        return result


def require_markable(config: Config, profile: str | None = None) -> None:
    """Raises InputError if the profile, by default the active one, is of a mark we only detect."""
    Sampler(config, vocab_size=1, max_batch=1, max_length=1, profile=profile)
