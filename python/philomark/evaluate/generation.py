"""One generation loop for every way of drawing tokens."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from tqdm import tqdm

from .model import Batch, Model

# Takes the answer so far and the next raw logits. Gives a token, and the probability it had.
Draw = Callable[[list[int], torch.Tensor], tuple[int, float]]
# Takes the number of tokens that have been written, or that turned out not to be needed.
Progress = Callable[[int], object]


class Method(Protocol):
    """A way to draw tokens."""

    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> dict[str, Any]:
        """All else that decides its tokens."""

    def begin(self, job: "Job") -> Draw: ...


class Watermark(Method, Protocol):
    """A way to draw tokens that can be recognised afterwards."""

    def log10_p(self, tokens: Sequence[int], key: int) -> float: ...


@dataclass(frozen=True)
class Job:
    """One answer to be written, of at most `length` tokens. Keys are small throwaway numbers."""

    method: Method
    prompt: list[int]
    temperature: float
    length: int
    key: int
    seed: int


@dataclass
class Sample:
    """An answer, without its end token."""

    tokens: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)  # after the filters
    log_probs: list[float] = field(default_factory=list)  # the model's own


@dataclass(frozen=True)
class Generator:
    model: Model
    batch_size: int
    cache: Path | None = None

    def run(self, jobs: Sequence[Job], label: str) -> list[Sample]:
        """A sample for each job, in order. Shows its progress on standard error."""
        self.model.check_room(max(len(job.prompt) + job.length for job in jobs))
        samples = {i: sample for i, job in enumerate(jobs) if (sample := self._recall(job))}
        # A batch reads each of its prompts once, and answers to one prompt tend to end together.
        missing = sorted(set(range(len(jobs))) - set(samples), key=lambda i: jobs[i].prompt)
        total = sum(jobs[i].length for i in missing)
        with tqdm(desc=label, total=total, unit=" tokens", mininterval=2, smoothing=0) as progress:
            for start in range(0, len(missing), self.batch_size):
                chosen = missing[start : start + self.batch_size]
                written = self._write([jobs[i] for i in chosen], progress.update)
                for i, sample in zip(chosen, written, strict=True):
                    samples[i] = sample
                    self._keep(jobs[i], sample)
        return [samples[i] for i in range(len(jobs))]

    def _write(self, jobs: list[Job], count: Progress) -> list[Sample]:
        samples = [Sample() for _ in jobs]
        rows = [(job, job.method.begin(job), s) for job, s in zip(jobs, samples, strict=True)]
        batch = Batch(self.model, [job.prompt for job in jobs], max(job.length for job in jobs))
        going = list(range(len(rows)))
        while going := [i for i in going if self._extend(*rows[i], batch.logits[i], count)]:
            if len(going) <= 0.9 * len(rows):  # Dropping rows is not worth it for a few.
                batch.select(going)
                rows, going = [rows[i] for i in going], list(range(len(going)))
            batch.advance([sample.tokens[-1] if sample.tokens else 0 for *_, sample in rows])
        return samples

    def _extend(
        self, job: Job, draw: Draw, sample: Sample, logits: torch.Tensor, count: Progress
    ) -> bool:
        """Draws a sample's next token. False if that ends it."""
        token, probability = draw(sample.tokens, logits)
        if token in self.model.end_tokens:
            count(job.length - len(sample.tokens))
            return False
        count(1)
        sample.tokens.append(token)
        sample.probabilities.append(probability)
        sample.log_probs.append(float(logits.log_softmax(0)[token]))
        return len(sample.tokens) < job.length

    def _path(self, job: Job) -> Path | None:
        if self.cache is None:
            return None
        method = [self.model.digest, job.method.name, job.method.settings]
        recipe = json.dumps([*method, job.prompt, job.temperature, job.length, job.key, job.seed])
        return self.cache / f"{hashlib.sha256(recipe.encode()).hexdigest()}.json"

    def _recall(self, job: Job) -> Sample | None:
        path = self._path(job)
        return Sample(**json.loads(path.read_text())) if path and path.exists() else None

    def _keep(self, job: Job, sample: Sample) -> None:
        if path := self._path(job):
            partial = path.with_suffix(".partial")
            partial.write_text(json.dumps(asdict(sample)))
            partial.replace(path)
