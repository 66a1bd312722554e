"""One function for each question that the evaluation answers."""

import math
import random
from collections.abc import Sequence
from functools import partial

import numpy as np

from philomark.transformers import entropy_weights

from .edits import WORD_EDITS, Edit, paste_into
from .figures import Detected, Share, Table, mean_and_margin
from .generation import Watermark
from .study import TEMPERATURES, USUAL_TEMPERATURE, Study

DETECTED = "percent found at p <= 0.01 / 1e-6"
KEYS = 100
LOOPING = 0.2  # a text loops if more than this share of its 4-grams are repeats
HOST_LENGTH = 4000
SPAN_TOLERANCE = 25
SPAN_TRIALS_PER_TEXT = 4

# By temperature, method and length; and by method and edit.
LengthResults = dict[float, dict[str, dict[int, Detected]]]
EditResults = dict[str, dict[str, Detected]]


def detect_all(method: Watermark, texts: Sequence[Sequence[int]]) -> Detected:
    return Detected([method.log10_p(tokens) for tokens in texts])


def by_length(study: Study) -> LengthResults:
    results: LengthResults = {temperature: {} for temperature in TEMPERATURES}
    for method in study.watermarks:
        for temperature in study.temperatures(method):
            results[temperature][method.name] = {
                length: detect_all(method, study.as_read(method, temperature, length))
                for length in study.lengths
            }
    return results


def length_table(study: Study, results: LengthResults) -> Table:
    columns = ["Temperature", "Watermark", *(f"{length} tokens" for length in study.lengths)]
    rows = [
        [temperature, name, *found.values()]
        for temperature, methods in results.items()
        for name, found in methods.items()
    ]
    return Table(f"Length and temperature: {DETECTED}", columns, rows)


def after_edits(study: Study) -> EditResults:
    hosts = [study.decode(passage) for passage in study.corpus.passages(5 * study.length)]
    edits: dict[str, Edit] = {**WORD_EDITS, "pasted": partial(paste_into, hosts)}

    def edited(method: Watermark, edit: Edit) -> Detected:
        rng = random.Random(0)
        texts = [study.decode(s.tokens) for s in study.samples(method, USUAL_TEMPERATURE)]
        return detect_all(method, [study.encode(edit(text, rng)) for text in texts])

    return {
        method.name: {name: edited(method, edit) for name, edit in edits.items()}
        for method in study.watermarks
    }


def edit_table(results: EditResults) -> Table:
    columns = ["Watermark", *next(iter(results.values()))]
    rows = [[name, *found.values()] for name, found in results.items()]
    return Table(f"Edits at temperature {USUAL_TEMPERATURE}: {DETECTED}", columns, rows)


def reencoding(study: Study) -> Table:
    """Evidence is -log10 p, summed over the texts."""
    rows = []
    for method in study.watermarks:
        drawn, read = [], []
        for temperature in study.temperatures(method):
            drawn += [sample.tokens for sample in study.samples(method, temperature)]
            read += study.as_read(method, temperature, study.length)
        changed = Share.of(a != b for a, b in zip(drawn, read, strict=True))
        from_ids, from_text = detect_all(method, drawn), detect_all(method, read)
        lost = 1 - sum(from_text.log10_ps) / sum(from_ids.log10_ps)
        rows.append([method.name, f"{changed:.0f}", f"{lost:.1%}", from_ids, from_text])
    columns = ["Watermark", "Texts whose ids change", "Evidence lost", "From ids", "From text"]
    return Table("Decoding and encoding again", columns, rows)


def false_positives(study: Study) -> Table:
    human = study.corpus.passages(study.length)
    machine = [
        t for heat in TEMPERATURES for t in study.as_read(study.unmarked, heat, study.length)
    ]
    over_keys = {}
    for ours in (*study.algorithms, *study.other_widths):
        rates = [detect_all(ours.with_key(key), human).at(0.01).percent for key in range(KEYS)]
        mean, margin = mean_and_margin(rates)
        over_keys[ours.name] = f"{mean:.2f}% ± {margin:.2f}; {max(rates):.1f}%"
    rows = []
    for method in study.watermarks:
        found = detect_all(method, human)
        rows.append(
            [
                method.name,
                f"{found.at(0.01):.1f}",
                found.at(1e-6).hits,
                f"{detect_all(method, machine).at(0.01):.1f}",
                over_keys.get(method.name, "not measured"),
            ]
        )
    columns = ["Watermark", "Human", "Human at 1e-6", "Model", f"Human, {KEYS} keys: mean; worst"]
    counts = f"{len(human)} human and {len(machine)} unmarked model texts"
    return Table(f"False positives at p <= 0.01, among {counts}", columns, rows)


def repeated_share(tokens: Sequence[int]) -> float:
    """The share of a text's 4-grams that it has used before."""
    grams = [tuple(tokens[start : start + 4]) for start in range(len(tokens) - 3)]
    return 1 - len(set(grams)) / len(grams)


def without_loops(study: Study) -> Table:
    """Leaves out the answers in which the model got stuck, as a larger one seldom does."""
    rows = []
    for temperature in TEMPERATURES[:2]:
        for method in (*study.algorithms, *study.peers):
            cells = []
            for length in study.lengths:
                drawn = (s.tokens[:length] for s in study.samples(method, temperature))
                kept = [study.decode(t) for t in drawn if repeated_share(t) <= LOOPING]
                found = detect_all(method, [study.encode(text) for text in kept])
                cells.append(f"{found} ({len(kept)})" if kept else "no texts")
            rows.append([temperature, method.name, *cells])
    columns = ["Temperature", "Watermark", *(f"{length} tokens" for length in study.lengths)]
    return Table(f"Texts that do not loop: {DETECTED} (of how many)", columns, rows)


def quality(study: Study) -> Table:
    rows = []
    for temperature in TEMPERATURES:
        for method in (study.unmarked, *study.watermarks):
            if not (samples := study.samples(method, temperature)):
                continue
            loss, margin = mean_and_margin([-float(np.mean(s.log_probs)) for s in samples])
            low, perplexity, high = (math.exp(loss + side * margin) for side in (-1, 0, 1))
            repeated, spread = mean_and_margin([100 * repeated_share(s.tokens) for s in samples])
            rows.append(
                [
                    temperature,
                    method.name,
                    f"{perplexity:.1f} ({low:.1f}-{high:.1f})",
                    f"{repeated:.0f}% ± {spread:.0f}",
                ]
            )
    return Table("Quality", ["Temperature", "Watermark", "Perplexity", "Repeated 4-grams"], rows)


def spans(study: Study) -> Table:
    """Puts the first half of each answer at random places in human text."""
    detector, length = study.default.detector, study.length // 2
    hosts = study.corpus.passages(HOST_LENGTH)
    rng = random.Random(0)
    rows = []
    for temperature in TEMPERATURES:
        plain, flagged, located = [], [], []
        for passage in study.as_read(study.default, temperature, length) * SPAN_TRIALS_PER_TEXT:
            host, start = rng.choice(hosts), rng.randrange(HOST_LENGTH + 1)
            tokens, end = host[:start] + passage + host[start:], start + len(passage)
            result = detector.detect(tokens, spans=True)
            misses = [max(abs(s.token_start - start), abs(s.token_end - end)) for s in result.spans]
            plain.append(detector.detect(tokens).is_watermarked)
            flagged.append(result.is_watermarked)
            located.append(any(miss <= SPAN_TOLERANCE for miss in misses))
        # Trials of one passage are not independent, so the interval counts passages.
        shares = (Share.of(o).clustered(SPAN_TRIALS_PER_TEXT) for o in (plain, flagged, located))
        rows.append([temperature, *(f"{share:.0f}" for share in shares)])
    columns = ["Temperature", "Flagged without spans", "Flagged with spans"]
    title = f"{length} marked tokens inside {HOST_LENGTH} human ones"
    return Table(title, [*columns, f"Located to within {SPAN_TOLERANCE} tokens"], rows)


def weights(study: Study) -> Table:
    """The weigher is told the temperature but not the prompt."""
    detector = study.default.detector
    rows: list[list[object]] = []
    for temperature in TEMPERATURES[1:]:
        texts = study.as_read(study.default, temperature, study.length)
        weighed = [(t, entropy_weights(study.model, t, temperature=temperature)) for t in texts]
        for n in study.lengths:
            plain = Detected([detector.detect(t[:n]).log10_p for t in texts])
            weighted = Detected([detector.detect(t[:n], weights=w[:n]).log10_p for t, w in weighed])
            gain, margin = mean_and_margin(np.subtract(plain.log10_ps, weighted.log10_ps).tolist())
            rows.append([temperature, n, plain, weighted, f"{gain:+.1f} ± {margin:.1f}"])
    columns = ["Temperature", "Tokens", "Plain", "Weighted", "Mean gain in -log10 p"]
    return Table(f"Entropy weights: {DETECTED}", columns, rows)
