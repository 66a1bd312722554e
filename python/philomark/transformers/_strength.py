"""Warns when the answers of a model carry too little of the mark to be found."""

import warnings
from typing import Any, NamedTuple

from .._config import Config
from .._detector import Detector
from ._evidence import LONGEST_FORECAST, Evidence, score_variance

_TOKENS_BEFORE_JUDGING = 300
_USUAL_LENGTH = 200
_MAX_TALLIES = 64


class WeakMarkWarning(UserWarning):
    """At the rate of evidence seen so far, one answer of 200 tokens would not be found."""


class Filters(NamedTuple):
    temperature: float
    top_k: int
    top_p: float
    min_p: float


class RowOutput(NamedTuple):
    tokens: list[int]
    unmarked: int  # how many of them, at the start, were drawn without the key


def _likely_cause(filters: Filters, evidence: Evidence) -> str:
    if filters.temperature < 0.6:
        return f"temperature={filters.temperature:g} leaves the model little choice; raise it"
    is_tight = {
        "top_k": 0 < filters.top_k <= 5,
        "top_p": filters.top_p < 0.7,
        "min_p": filters.min_p > 0.2,
    }
    if name := next((name for name, tight in is_tight.items() if tight), None):
        return f"{name}={getattr(filters, name):g} leaves the model little choice; loosen it"
    if evidence.scored < evidence.tokens / 2:
        return "the answers repeat themselves, and a repeat adds no evidence"
    if evidence.opening_tokens > evidence.tokens / 2:
        return "the answers are so short or so predictable that most of each is its free opening"
    return "the text is predictable, as code, JSON and copied text are; raise the temperature"


class Watch:
    """Scores what one model writes under one config, until it has had cause to warn."""

    def __init__(self, config: Config) -> None:
        self._detector = Detector(config._mark_alone())
        self._variance = score_variance(config.profile)
        settings = config.settings
        self._threshold = settings["p_value_threshold"]
        self._ring_size = len(settings["profiles"])
        # Strong answers under one set of filters must not hide weak ones under another.
        self._tallies: dict[Filters, Evidence] = {}
        self._has_warned = False

    @classmethod
    def of(cls, config: Config, model: Any) -> "Watch":
        try:
            watch: Watch | None = config._watches.get(model)
        except TypeError:  # A wrapper that cannot be a weak key shares the watch of its class.
            return cls.of(config, type(model))
        return watch or config._watches.setdefault(model, cls(config))

    def see(self, outputs: list[RowOutput], filters: Filters, stacklevel: int) -> None:
        if self._has_warned:
            return
        if filters not in self._tallies and len(self._tallies) >= _MAX_TALLIES:
            self._tallies.clear()
        evidence = self._tallies.setdefault(filters, Evidence(self._variance))
        for output in outputs:
            evidence.add(self._detector, output.tokens, output.unmarked)
        if evidence.tokens < _TOKENS_BEFORE_JUDGING:
            return
        needed = evidence.tokens_needed(self._threshold / self._ring_size)
        if needed is not None and needed <= _USUAL_LENGTH:
            return
        self._has_warned = True
        length = f"about {needed:,}" if needed else f"over {LONGEST_FORECAST:,}"
        warnings.warn(
            f"the watermark is too weak to find in an answer of {_USUAL_LENGTH} tokens: at the "
            f"rate of the {evidence.tokens:,} so far, p <= {self._threshold:g} takes "
            f"{length}. Likely cause: {_likely_cause(filters, evidence)}. "
            "`python -m philomark.evaluate` measures a model and its settings",
            WeakMarkWarning,
            stacklevel=stacklevel + 1,
        )
