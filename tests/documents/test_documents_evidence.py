"""The share of the evidence, the sum of -log10 p, that is left once texts are documents."""

import functools
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from tests.support import documents as write

import philomark

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
KEY = 20261225

WRITERS = {
    "spaced.pdf": functools.partial(write.typeset_pdf, spaceAfter=8),
    "indented.pdf": functools.partial(write.typeset_pdf, firstLineIndent=20, alignment=4),
    "small-pages.pdf": functools.partial(write.typeset_pdf, page=(340, 200), spaceAfter=6),
    "columns.pdf": functools.partial(write.typeset_pdf, page=(560, 220), columns=2, spaceAfter=6),
    "wrapped.pdf": lambda text: write.drawn_pdf(write.wrapped(text, 80)),
    "plotted.pdf": write.plotted_pdf,
    "lines.docx": write.word_of_lines,
    "formatted.docx": write.formatted_word,
    "rendered.html": write.rendered_html,
    "lines.html": write.html_of_lines,
    "base64.eml": lambda text: bytes(write.mail(text, cte="base64")),
    "printable.eml": lambda text: bytes(write.mail(text, cte="quoted-printable")),
    "flowed.eml": write.flowed_mail,
    "web.eml": write.web_mail,
    "one.mbox": lambda text: write.mailbox(write.mail(text)),
    "one.xlsx": lambda text: write.workbook(Answers=[["id", "text"], [1, text]]),
    "one.parquet": lambda text: write.parquet({"text": [text]}),
}
# Each number stands for that many drawn words.
OUTLINES = [
    "Dear{1},\n\nI{14}. The{11}, and{12}.\n\nWe{20}. It's{16}.\n\nBest regards,\nThe{1}",
    "Here{12}:\n\n* **The{2}**:{17}.\n* **A{2}**:{19}.\n* **Your{1}**:{8}.\n\nIn{25}.",
    "You{15}.\n\n1. **The{2}**:{24}.\n\n2. **A{2}**:{26}.\n\n3. **No{1}**:{23}.",
    'The{22}. A{9} "well-known"{12}.\n\nThis{30}.\n\nIf{17}? So{14}.',
]


def drawn_answers():
    tokenizer_path = ROOT / "examples/ngram/tokenizer.json"
    tokenizer = philomark.Tokenizer(tokenizer_path)
    spellings = [tokenizer.decode([token]) for token in range(tokenizer.vocab_size)]
    words = [token for token, word in enumerate(spellings) if re.fullmatch(" [a-z]{3,}", word)]
    config = philomark.Config(key=KEY, opening_nats=0)
    sampler = philomark.Sampler(config, tokenizer.vocab_size)
    dice = random.Random(1)
    answers = []
    for outline in OUTLINES * 3:
        sampler.start(0, seed=1)
        for fixed, count in re.findall(r"([^{]+)(?:\{(\d+)\})?", outline):
            sampler.append(0, tokenizer.encode(fixed))
            for _ in range(int(count or 0)):
                logits = np.full((1, tokenizer.vocab_size), -np.inf, np.float32)
                logits[0, dice.sample(words, 3)] = 0
                sampler.step(logits)
        answers.append(tokenizer.decode(sampler.history(0)))
    return answers, tokenizer_path


@pytest.fixture(scope="module", params=["drawn", "SmolLM2's"])
def answers_and_tokenizer(request):
    if request.param == "drawn":
        return drawn_answers()
    tokenizer = request.getfixturevalue("smollm2_tokenizer")
    records = map(json.loads, (SHARED / "cases/chat/marked-t0.7.jsonl").read_text().splitlines())
    return [r["text"] for r in records if r["kind"] in ("prose", "email")], tokenizer


@pytest.mark.parametrize(("repair", "share"), [(True, 0.85), (False, 0.9)], ids=["pdf", "others"])
def test_documents_keep_the_evidence(answers_and_tokenizer, repair, share, tmp_path):
    answers, tokenizer = answers_and_tokenizer
    names = [name for name in WRITERS if name.endswith(".pdf") == repair]
    for name in names:
        for number, answer in enumerate(answers):
            (tmp_path / f"{number}-{name}").write_bytes(WRITERS[name](answer))

    plain = philomark.Detector(philomark.Config(key=KEY, tokenizer=tokenizer))
    clean = sum(result.log10_p for result in plain.detect_batch(answers))
    assert clean < -3 * len(answers)
    config = philomark.Config(key=KEY, tokenizer=tokenizer, repair_text=repair)
    kept = dict.fromkeys(names, 0)
    found = list(philomark.Detector(config).detect_files(tmp_path))
    assert [each.error for each in found] == [None] * len(names) * len(answers)
    for each in found:
        kept[Path(each.source).name.partition("-")[2]] += each.result.log10_p / clean
    assert min(kept.values()) >= share, kept


def test_each_sample_is_found(smollm2_tokenizer):
    folder = SHARED / "cases/documents"
    detector = philomark.Detector(philomark.Config(key=KEY, tokenizer=smollm2_tokenizer))
    found = list(detector.detect_files(folder))
    assert [Path(each.source) for each in found] == sorted(folder.iterdir())
    assert max(each.result.p_value for each in found) < 1e-9
