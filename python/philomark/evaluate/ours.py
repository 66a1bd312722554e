"""philomark, behind the interface that the peers have."""

import tempfile
import warnings
from collections.abc import Sequence
from typing import Any

import torch

from .._config import VERSION_1, Config
from .._detector import Detector
from .._sampler import Sampler
from .generation import Draw, Job


class Philomark:
    """`settings` are those of a config, less its key. With `marks` off, it samples plainly."""

    def __init__(
        self, name: str, settings: dict[str, Any], vocab_size: int, *, marks: bool = True
    ) -> None:
        self.name, self.settings = name, settings
        self._vocab_size, self._marks = vocab_size, marks
        self._detectors: dict[int, Detector] = {}

    def varied(self, name: str, *, marks: bool = True, **changes: Any) -> "Philomark":
        return Philomark(name, self.settings | changes, self._vocab_size, marks=marks)

    @property
    def is_version_1(self) -> bool:
        """Only that takes a raw key, or has the dual key."""
        return bool(self.settings.get("prf", VERSION_1) == VERSION_1)

    def _config(self, key: int) -> Config:
        # The user has had the warnings of these settings when their own config was read.
        with warnings.catch_warnings(action="ignore"):
            if self.is_version_1:
                return Config(key=key, **self.settings)
            with tempfile.NamedTemporaryFile("w") as secret:
                print(f"{key:064x}", file=secret, flush=True)
                return Config(secret_file=secret.name, **self.settings)

    def detector(self, key: int) -> Detector:
        if key not in self._detectors:
            self._detectors[key] = Detector(self._config(key))
        return self._detectors[key]

    def start(self, job: Job) -> Sampler:
        """A sampler whose slot 0 is ready for the job's first token."""
        room = len(job.prompt) + job.length
        sampler = Sampler(self._config(job.key), self._vocab_size, max_batch=1, max_length=room)
        sampler.start(0, job.prompt, job.seed, temperature=job.temperature, watermark=self._marks)
        return sampler

    def begin(self, job: Job) -> Draw:
        sampler = self.start(job)

        def draw(_: list[int], logits: torch.Tensor) -> tuple[int, float]:
            tokens, probabilities = sampler.step(logits[None], return_probabilities=True)
            return int(tokens[0]), float(probabilities[0])

        return draw

    def log10_p(self, tokens: Sequence[int], key: int) -> float:
        return self.detector(key).detect(tokens).log10_p
