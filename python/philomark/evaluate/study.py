"""What is compared, and the answers that the measurements draw on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._config import VERSION_1, Config
from ..transformers._generate import sampling_for
from .figures import Detected
from .generation import Generator, Job, Method, Sample, Watermark
from .ours import Philomark
from .peers import GreenList, SynthID
from .prompts import Prompt

# The settings that shape the mark. A config's key is never used, so no result depends on it.
_OF_THE_MARK = (
    "algorithm",
    "alpha",
    "context_width",
    "deduplicate_contexts",
    "deduplicate_contexts_max_history",
)
STRICT_THRESHOLD = 1e-6


@dataclass(frozen=True)
class Scope:
    """How much to generate. What is measured at one temperature only takes the first."""

    temperatures: list[float] | None
    filters: dict[str, Any]  # in place of the config's and the model's
    length: int
    answers: int
    keys: int
    with_peers: bool


@dataclass(frozen=True)
class Reply:
    kind: str
    key: int
    drawn: Sample
    read: list[int]  # the tokens as a detector gets them: by way of text


def default_temperatures(own: float) -> list[float]:
    """Puts the user's or the model's own temperature first, unless that is the neutral one."""
    return list(dict.fromkeys([0.7 if own == 1 else own, 0.2, 0.7, 1.0]))


class Study:
    def __init__(
        self, generator: Generator, config: Config, prompts: list[Prompt], scope: Scope
    ) -> None:
        self.generator, self.model, self.scope = generator, generator.model, scope
        self.prompts = prompts
        longest = max(len(self.model.prompt(prompt.messages)) for prompt in prompts)
        self.model.check_room(longest + scope.length)
        given = {"temperature": scope.temperatures[0]} if scope.temperatures else {}
        self.sampling = sampling_for(self.model.network, config, given | scope.filters)
        own_temperature = self.sampling.pop("temperature")
        self.temperatures = scope.temperatures or default_temperatures(own_temperature)
        self.usual_temperature = self.temperatures[0]
        self.threshold: float = config.settings["p_value_threshold"]
        self.ring_size = len(config.settings["profiles"])
        self.thresholds = sorted({self.threshold, STRICT_THRESHOLD}, reverse=True)

        settings: dict[str, Any] = {name: config.profile[name] for name in _OF_THE_MARK}
        if config.profile["prf"] != VERSION_1:  # Answers cached under version 1 name no `prf`.
            settings["prf"] = config.profile["prf"]
        settings["opening_nats"] = config.profile.get("opening_nats", 0)
        settings["p_value_threshold"] = self.threshold
        settings["sampling"] = self.sampling
        self.ours = Philomark("philomark", settings, self.model.vocab_size)
        self.ours.detector(1)  # Refuses a setting that is out of range.
        self.unmarked = self.ours.varied("unmarked", marks=False)
        # A config with no opening is shown what one would do, and the other way round.
        if settings["opening_nats"]:
            self.other_opening = self.ours.varied("philomark, no opening", opening_nats=0)
        else:
            self.other_opening = self.ours.varied("philomark, opening 5", opening_nats=5)
        self.variants = [self.other_opening, *(self._variants() if scope.with_peers else ())]
        self.peers = self._peers() if scope.with_peers else []
        self.watermarks: list[Watermark] = [self.ours, *self.variants, *self.peers]
        self._replies: dict[tuple[str, float], list[Reply]] = defaultdict(list)

    def _variants(self) -> list[Philomark]:
        changes: dict[str, dict[str, Any]] = {
            "one key": {"algorithm": "gumbel"},
            "dual key": {"algorithm": "dual_key_gumbel"},
            **{f"width {width}": {"context_width": width} for width in (2, 4, 8)},
        }
        if not self.ours.is_version_1:
            del changes["dual key"]
        return [
            self.ours.varied(f"philomark, {name}", **change)
            for name, change in changes.items()
            if self.ours.settings | change != self.ours.settings
        ]

    def _peers(self) -> list[Watermark]:
        if self.sampling["frequency_penalty"] or self.sampling["presence_penalty"]:
            raise ValueError("--peers: transformers has no frequency_penalty or presence_penalty")
        return [GreenList(self.sampling, self.model.vocab_size), SynthID(self.sampling)]

    def key_for(self, number: int) -> int:
        return 1 + number % self.scope.keys

    def generate(self) -> None:
        """Our mark answers each prompt several times; the others answer it once."""
        jobs: list[Job] = []
        kinds: list[str] = []
        for number, prompt in enumerate(self.prompts):
            ids = self.model.prompt(prompt.messages)
            for method in (self.unmarked, *self.watermarks):
                for temperature in self.temperatures_of(method):
                    for again in range(self.scope.answers if method is self.ours else 1):
                        key, seed = self.key_for(number + again), len(jobs)
                        jobs.append(Job(method, ids, temperature, self.scope.length, key, seed))
                        kinds.append(prompt.kind)
        samples = self.generator.run(jobs, "answers")
        for job, kind, sample in zip(jobs, kinds, samples, strict=True):
            reply = Reply(kind, job.key, sample, self.as_read(sample.tokens))
            self._replies[job.method.name, job.temperature].append(reply)

    def temperatures_of(self, method: Method) -> list[float]:
        is_at_all = method is self.ours or method in self.peers
        return sorted(self.temperatures) if is_at_all else [self.usual_temperature]

    def replies(self, method: Method, temperature: float | None = None) -> list[Reply]:
        return self._replies[method.name, temperature or self.usual_temperature]

    def as_read(self, tokens: Sequence[int]) -> list[int]:
        return self.model.encode(self.model.decode(tokens))

    def detect(self, method: Watermark, texts: Sequence[tuple[Sequence[int], int]]) -> Detected:
        """Scores each text under its key."""
        return Detected([method.log10_p(tokens, key) for tokens, key in texts], self.thresholds)

    @property
    def legend(self) -> str:
        return "percent found at p <= " + " / ".join(f"{p:g}" for p in self.thresholds)
