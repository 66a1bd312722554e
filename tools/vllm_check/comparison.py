"""Each side marks texts while the other follows token by token; then both score them."""

import dataclasses
import json
import math
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

import philomark

from .release import Release
from .theirs import Step, Vllm

PROMPT_LENGTH = 24
TOLERANCE = 1e-9  # relative, for scores and p-values


@dataclass(frozen=True)
class Case:
    name: str
    settings: dict[str, Any]
    vocab_size: int = 1001
    rows: int = 8
    steps: int = 64
    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    key: int = 0xFEDCBA9876543210  # both halves in use, and past a signed integer


@dataclass
class Tally:
    """What was compared, and what differed."""

    draws: int = 0
    repeats: int = 0
    texts: int = 0
    faults: list[str] = field(default_factory=list)

    def expect(self, holds: bool, fault: str) -> None:
        if not holds:
            self.faults.append(fault)


def exchange_config(release: Release, case: Case, command: str) -> tuple[philomark.Config, Vllm]:
    """philomark reads vLLM's full config, and vLLM reads what `export-vllm` makes of that."""
    original = release.config.WatermarkConfig(key=case.key, **case.settings)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "watermark.json")
        path.write_text(json.dumps(dataclasses.asdict(original)))
        export = subprocess.run(
            [command, "export-vllm", "-c", path], capture_output=True, text=True
        )
        if export.returncode != 0:
            raise RuntimeError(f"{command} export-vllm failed: {export.stderr.strip()}")
        config = philomark.Config.load(path, opening_nats=0)  # vLLM has none
        return config, Vllm(release, json.loads(export.stdout))


class Comparison:
    def __init__(self, case: Case, config: philomark.Config, vllm: Vllm, backend: str) -> None:
        self._case, self._vllm = case, vllm
        self._slots = list(range(case.rows))
        self._detector = philomark.Detector(config)
        self._sampler = philomark.Sampler(
            config,
            case.vocab_size,
            max_batch=case.rows,
            max_length=PROMPT_LENGTH + case.steps,
            backend=backend,
        )
        self._tally = Tally()

    def run(self) -> Tally:
        torch.manual_seed(0)
        for vllm_leads in (False, True):
            for tokens in self._generate(vllm_leads):
                self._compare_scores(tokens)
        return self._tally

    def _generate(self, vllm_leads: bool) -> list[list[int]]:
        case = self._case
        sampling: Any = {"temperature": case.temperature, "top_k": case.top_k, "top_p": case.top_p}
        history = torch.randint(case.vocab_size, (case.rows, PROMPT_LENGTH))
        for slot in self._slots:
            self._sampler.start(slot, prompt=history[slot].tolist(), seed=slot, **sampling)
        for position in range(case.steps):
            logits = 2 * torch.randn(case.rows, case.vocab_size)
            theirs = self._vllm.step(self._vllm.filter(logits, **sampling), history, PROMPT_LENGTH)
            tokens = self._compare_draws(logits, theirs, position)
            if vllm_leads:
                tokens = theirs.sampled
                for slot in self._slots:
                    self._sampler.rollback(slot, 1)
                    self._sampler.append(slot, [int(tokens[slot])])
            history = torch.cat([history, tokens[:, None]], dim=1)
        return list(history[:, PROMPT_LENGTH:].tolist())

    def _compare_draws(self, logits: torch.Tensor, theirs: Step, position: int) -> torch.Tensor:
        before = [self._sampler.counts(slot).marked for slot in self._slots]
        ours = torch.as_tensor(self._sampler.step(logits, slots=self._slots)).long()
        alpha, tally = self._vllm.config.alpha, self._tally
        for slot in self._slots:
            place = f"row {slot}, position {position}"
            repeated = bool(theirs.repeated[slot])
            marked = self._sampler.counts(slot).marked > before[slot]
            tally.expect(marked != repeated, f"{place}: only one side marks this step")
            if repeated:
                tally.repeats += 1
                continue
            # Routing is each side's own, so any key with a share of the steps may have been used.
            keyed = ((theirs.under_a, 1 - alpha), (theirs.under_b, alpha))
            allowed = [int(tokens[slot]) for tokens, share in keyed if share > 0]
            token = int(ours[slot])
            tally.expect(token in allowed, f"{place}: drew {token}, and vLLM one of {allowed}")
            tally.draws += 1
        return ours

    def _compare_scores(self, tokens: list[int]) -> None:
        config, tally = self._vllm.config, self._tally
        ours, theirs = self._detector.detect(tokens), self._vllm.detector.detect(tokens)
        names = ["num_scored_tokens", "score"]
        if config.algorithm == "gumbel" or config.alpha in (0, 0.5, 1):
            names.append("p_value")  # at any other alpha vLLM's tail is an approximation
        for name in names:
            mine, other = getattr(ours, name), getattr(theirs, name)
            agree = math.isclose(mine, other, rel_tol=TOLERANCE)
            tally.expect(agree, f"text {tally.texts}: {name} is {mine}, and vLLM's {other}")
        both_find_it = ours.is_watermarked and theirs.is_watermarked
        tally.expect(both_find_it, f"text {tally.texts}: the mark was missed")
        tally.texts += 1
