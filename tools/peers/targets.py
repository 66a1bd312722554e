"""The speeds that the kernels are meant to reach on an H100 or H200."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

PENALTY = "+penalty"  # Ends the name of a workload.


class Case(NamedTuple):
    type: str
    workload: str
    rows: int

    def __str__(self) -> str:
        return f"{self.type}, {self.workload}, batch {self.rows}"


class Verdict(NamedTuple):
    target: str
    value: float
    limit: float
    case: Case

    def __str__(self) -> str:
        word = "met" if self.value <= self.limit else "MISSED"
        return f"{word:<7}{self.target:<52}{self.value:>7.2f} of {self.limit:<5g}{self.case}"


Times = Mapping[Case, Mapping[str, float]]  # Microseconds, by sampler.

_AT_BATCH_1 = {"none": 8, "top-k": 12, "top-p": 14}
_READS_AT_BATCH_1024 = {"float32": 1.5, "bfloat16": 1.8}


def _limits(times: Times, case: Case, ours: str) -> Iterator[tuple[str, float | None, float]]:
    """Each target of a case: its name, its unit in microseconds if that was timed, its limit."""
    own, filters = times[case], case.workload.removesuffix(PENALTY)
    if case.workload != filters:
        unpenalised = times.get(case._replace(workload=filters), {})
        yield "over its time with no penalty", unpenalised.get(ours), 1.2
    elif case.rows == 1:
        yield f"microseconds at batch 1, {filters}", 1, _AT_BATCH_1[filters]
    elif case.rows == 1024 and (filters == "top-k" or (filters, ours) == ("none", "version-2")):
        name = f"over one read, {filters}, {case.type}"
        yield name, own.get("read"), _READS_AT_BATCH_1024[case.type]
    for peer in ("vllm-kernels", "vllm-step"):
        name, limit = ("with no filter", 1) if filters == "none" else ("with filters", 0.25)
        yield f"over {peer}, {name}", own.get(peer), limit
    if ours == "version-2":
        yield "over flashinfer", own.get("flashinfer"), 1


def judge(times: Times) -> list[Verdict]:
    """Each target that was timed, at its worst case."""
    verdicts = [
        Verdict(f"{ours}: {target}", own[ours] / unit, limit, case)
        for case, own in times.items()
        for ours in ("version-1", "version-2")
        for target, unit, limit in _limits(times, case, ours)
        if ours in own and unit
    ]
    return list({verdict.target: verdict for verdict in sorted(verdicts)}.values())
