"""How often the mark is found, and how much text that takes."""

import math
import statistics
from collections.abc import Sequence

import numpy as np
from scipy import special

from ..transformers._evidence import LONGEST_FORECAST, Evidence, score_variance, tail
from .figures import Detected, Table, as_plain_markdown
from .study import Reply, Study

ALL_KINDS = "all kinds"
MAX_OPENING = 256

# By temperature, and then by kind of prompt; or by watermark and length.
KindResults = dict[float, dict[str, Detected]]
LengthResults = dict[float, dict[str, dict[int, Detected]]]


def _by_kind(replies: list[Reply]) -> dict[str, list[Reply]]:
    kinds: dict[str, list[Reply]] = {}
    for reply in replies:
        kinds.setdefault(reply.kind, []).append(reply)
    return kinds if len(kinds) == 1 else {ALL_KINDS: replies} | kinds


def by_kind(study: Study) -> tuple[Table, KindResults]:
    nats = study.ours.settings["opening_nats"]
    results: KindResults = {}
    rows = []
    for temperature in sorted(study.temperatures):
        results[temperature] = {}
        for kind, replies in _by_kind(study.replies(study.ours, temperature)).items():
            found = study.detect(study.ours, [(reply.read, reply.key) for reply in replies])
            results[temperature][kind] = found
            evidence = Evidence(score_variance(study.ours.settings))
            for reply in replies:
                opening = opening_length(reply.drawn.probabilities, nats)
                evidence.add(study.ours.detector(reply.key), reply.read, opening)
            needed = (evidence.tokens_needed(threshold) for threshold in study.thresholds)
            rows.append(
                [
                    temperature,
                    as_plain_markdown(kind),
                    len(replies),
                    f"{statistics.median(len(reply.read) for reply in replies):.0f}",
                    *(f"{found.at(threshold):.0f}" for threshold in study.thresholds),
                    " / ".join(f"{n:,}" if n else f"over {LONGEST_FORECAST:,}" for n in needed),
                ]
            )
    columns = ["Temperature", "Kind", "Answers", "Median tokens"]
    columns += [*(f"Found at {threshold:g}" for threshold in study.thresholds), "Tokens needed"]
    note = (
        "Tokens needed: the length at which an answer of average evidence reaches each threshold."
    )
    return Table("Found, by temperature and kind", columns, rows, note), results


def by_length(study: Study) -> tuple[Table, LengthResults]:
    lengths = [study.scope.length // share for share in (4, 2, 1)]
    results: LengthResults = {temperature: {} for temperature in sorted(study.temperatures)}
    rows = []
    for temperature, methods in results.items():
        for method in study.watermarks:
            if replies := study.replies(method, temperature):
                methods[method.name] = found = {
                    n: study.detect(method, [(r.read[:n], r.key) for r in replies]) for n in lengths
                }
                evidence = f"{found[lengths[-1]].evidence:.1f}"
                rows.append([temperature, method.name, len(replies), *found.values(), evidence])
    columns = ["Temperature", "Watermark", "Answers", *(f"Up to {n} tokens" for n in lengths)]
    return Table(f"Length: {study.legend}", [*columns, "Mean -log10 p"], rows), results


def opening_length(probabilities: Sequence[float], nats: float) -> int:
    eighths = np.cumsum([0, *np.floor(-8 * np.log(probabilities[:MAX_OPENING]))])
    return int(np.sum(eighths[:-1] < 8 * nats))


def _evidence_with_and_without_opening(study: Study, reply: Reply) -> tuple[float, float]:
    """An answer is as likely with an opening as without; only the opening's scores would differ.

    Marked, a token of probability q scores the harmonic number of 1/q on average, and unmarked 1.
    """
    settings, drawn = study.ours.settings, reply.drawn
    result = study.ours.detector(reply.key).detect(drawn.tokens)
    if result.num_scored_tokens == 0:
        return 0.0, 0.0
    opening = drawn.probabilities[: opening_length(drawn.probabilities, settings["opening_nats"])]
    variance = score_variance(settings)
    forgone = variance * sum(special.digamma(1 + 1 / q) + np.euler_gamma - 1 for q in opening)
    p_values = tail(result.num_scored_tokens, [result.score, result.score + forgone], variance)
    with_opening, without = (-math.log10(max(p, 1e-300)) for p in p_values.tolist())
    return with_opening, without


def cost_of_opening(study: Study) -> Table:
    nats, length = study.ours.settings["opening_nats"], study.scope.length
    rows = []
    for temperature in sorted(study.temperatures):
        replies = study.replies(study.ours, temperature)
        row: list[object] = [temperature]
        row += [
            f"{statistics.median(opening_length(r.drawn.probabilities, nats) for r in replies):.0f}"
        ]
        for chosen in (replies, [r for r in replies if len(r.drawn.tokens) == length]):
            pairs = [_evidence_with_and_without_opening(study, reply) for reply in chosen]
            kept, whole = sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs)
            row.append(f"{1 - kept / whole:.0%} ({len(chosen)})" if whole else "no answers")
        rows.append(row)
    columns = [
        "Temperature",
        "Median tokens in it",
        "Lost, all answers",
        f"Lost, at {length} tokens",
    ]
    note = (
        "The share of -log10 p that is lost, against the same answers with the mean scores that "
        "their openings would have had if marked. The number of answers is in brackets."
    )
    return Table("What the opening costs", columns, rows, note)
