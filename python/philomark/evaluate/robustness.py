"""What is left of the mark when a text has been edited, or put inside another."""

import random
from functools import partial

from .corpus import Corpus
from .edits import WORD_EDITS, Edit, paste_into
from .figures import Detected, Share, Table
from .generation import Watermark
from .study import Study

HOST_LENGTH = 4000
SPAN_TOLERANCE = 25

# By watermark and edit.
EditResults = dict[str, dict[str, Detected]]


def after_edits(study: Study, human: Corpus | None) -> tuple[Table, EditResults]:
    model, edits = study.model, dict(WORD_EDITS)
    if human:
        hosts = [model.decode(passage) for passage in human.passages(5 * study.scope.length)]
        edits["pasted"] = partial(paste_into, hosts)

    def edited(method: Watermark, edit: Edit) -> Detected:
        rng = random.Random(0)
        texts = [(edit(model.decode(r.drawn.tokens), rng), r.key) for r in study.replies(method)]
        return study.detect(method, [(model.encode(text), key) for text, key in texts])

    results = {
        method.name: {name: edited(method, edit) for name, edit in edits.items()}
        for method in study.watermarks
    }
    rows = [[name, *found.values()] for name, found in results.items()]
    title = f"Edits at temperature {study.usual_temperature}: {study.legend}"
    return Table(title, ["Watermark", *edits], rows), results


def reencoding(study: Study) -> Table:
    rows = []
    for temperature in sorted(study.temperatures):
        replies = study.replies(study.ours, temperature)
        changed = Share.of(reply.read != reply.drawn.tokens for reply in replies)
        from_ids = study.detect(study.ours, [(r.drawn.tokens, r.key) for r in replies])
        from_text = study.detect(study.ours, [(r.read, r.key) for r in replies])
        evidence = (f"{found.evidence.value:.2f}" for found in (from_ids, from_text))
        rows.append([temperature, f"{changed:.0f}", *evidence])
    columns = ["Temperature", "Answers whose ids change", "Mean -log10 p, from ids", "From text"]
    return Table("Decoding and encoding again", columns, rows)


def passages(study: Study, human: Corpus) -> Table:
    hosts, rng = human.passages(HOST_LENGTH), random.Random(0)
    rows = []
    for temperature in sorted(study.temperatures):
        plain, flagged, located = [], [], []
        for reply in study.replies(study.ours, temperature):
            detector = study.ours.detector(reply.key)
            host, start = rng.choice(hosts), rng.randrange(HOST_LENGTH + 1)
            tokens, end = host[:start] + reply.read + host[start:], start + len(reply.read)
            result = detector.detect(tokens, spans=True)
            misses = [max(abs(s.token_start - start), abs(s.token_end - end)) for s in result.spans]
            plain.append(detector.detect(tokens).is_watermarked)
            flagged.append(result.is_watermarked)
            located.append(any(miss <= SPAN_TOLERANCE for miss in misses))
        rows.append([temperature, *(f"{Share.of(o):.0f}" for o in (plain, flagged, located))])
    columns = ["Temperature", "Flagged without spans", "Flagged with spans"]
    title = f"An answer inside {HOST_LENGTH:,} human tokens"
    return Table(title, [*columns, f"Located to within {SPAN_TOLERANCE} tokens"], rows)
