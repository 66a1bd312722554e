"""What a watermark does to text that has none, and to the quality of text that has."""

import math
import statistics
from collections.abc import Sequence

from .corpus import Corpus
from .figures import Mean, Table
from .generation import Watermark
from .study import STRICT_THRESHOLD, Study

KEYS = 100


def _over_keys(study: Study, method: Watermark, texts: list[list[int]]) -> str:
    by_key = (study.detect(method, [(text, key) for text in texts]) for key in range(KEYS))
    rates = [found.at(study.threshold).percent for found in by_key]
    return f"{Mean.of(rates):.2f}%; {max(rates):.1f}%"


def false_positives(study: Study, human: Corpus) -> Table:
    texts = human.passages(study.scope.length)
    unmarked = [(reply.read, reply.key) for reply in study.replies(study.unmarked)]
    rows = []
    for method in study.watermarks:
        if method is not study.other_opening:  # An opening changes no detector.
            found = study.detect(method, [(text, 1) for text in texts])
            rows.append(
                [
                    method.name,
                    f"{found.at(study.threshold):.1f}",
                    found.at(STRICT_THRESHOLD).hits,
                    f"{study.detect(method, unmarked).at(study.threshold):.1f}",
                    "not measured" if method in study.peers else _over_keys(study, method, texts),
                ]
            )
    columns = ["Watermark", "Human", f"Human, count at {STRICT_THRESHOLD:g}", "Model"]
    columns.append(f"Human, {KEYS} keys: mean; worst")
    note = f"{len(texts):,} human passages and {len(unmarked)} unmarked answers."
    return Table(f"False positives at p <= {study.threshold:g}", columns, rows, note)


def repeated_share(tokens: Sequence[int]) -> float:
    """The share of a text's 4-grams that it has used before."""
    grams = [tuple(tokens[start : start + 4]) for start in range(len(tokens) - 3)]
    return 1 - len(set(grams)) / len(grams) if grams else 0.0


def quality(study: Study) -> Table:
    rows = []
    for method in (study.unmarked, *study.watermarks):
        samples = [reply.drawn for reply in study.replies(method) if reply.drawn.tokens]
        loss = Mean.of([-statistics.mean(sample.log_probs) for sample in samples])
        low, high = math.exp(loss.value - loss.margin), math.exp(min(loss.value + loss.margin, 99))
        rows.append(
            [
                method.name,
                f"{math.exp(loss.value):.2f} ({low:.2f}-{high:.2f})",
                f"{Mean.of([100 * repeated_share(sample.tokens) for sample in samples]):.0f}%",
                f"{Mean.of([len(sample.tokens) for sample in samples]):.0f}",
            ]
        )
    columns = ["Sampling", "Perplexity", "Repeated 4-grams", "Tokens"]
    return Table(f"Quality at temperature {study.usual_temperature}", columns, rows)
