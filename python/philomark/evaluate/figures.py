"""Measured figures with their 95% intervals, and tables of them."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Share:
    hits: int
    trials: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Share":
        listed = list(outcomes)
        return cls(sum(listed), len(listed))

    @property
    def percent(self) -> float:
        return 100 * self.hits / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, in percent."""
        z = 1.959964
        centre = self.hits + z * z / 2
        radius = z * math.sqrt(self.hits * (1 - self.hits / self.trials) + z * z / 4)
        scale = 100 / (self.trials + z * z)
        return scale * max(0.0, centre - radius), scale * (centre + radius)

    def __format__(self, spec: str) -> str:
        low, high = self.interval
        return f"{self.percent:{spec}}% ({low:{spec}}-{high:{spec}})"


@dataclass(frozen=True)
class Detected:
    """The log10 p-values of a set of texts."""

    log10_ps: Sequence[float]
    thresholds: Sequence[float]

    def at(self, threshold: float) -> Share:
        return Share.of(log10_p <= math.log10(threshold) for log10_p in self.log10_ps)

    @property
    def evidence(self) -> "Mean":
        return Mean.of([0.0 - log10_p for log10_p in self.log10_ps])

    def __str__(self) -> str:
        return " / ".join(f"{self.at(threshold).percent:.0f}" for threshold in self.thresholds)


@dataclass(frozen=True)
class Mean:
    value: float
    margin: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Mean":
        if len(values) < 2:
            return cls(values[0] if values else math.nan, math.inf)
        margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
        return cls(float(np.mean(values)), float(margin))

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ± {self.margin:{spec}}"


def as_plain_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""

    def __str__(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        body = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
        return "\n\n".join(filter(None, [f"## {self.title}", self.note, body])) + "\n"
