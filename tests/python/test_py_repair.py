"""The rules of repair, and what it does to a score."""

import json
import math
import pickle

import numpy as np
import pytest
from tests.support.copying import CHANGES, cut, reply, wrap

from philomark import Config, Detector, InputError, Result, Sampler, Tokenizer, repair

PROSE = (
    "The ferry did not leave until seven, so we had time for a well-earned cup of tea. Then Anna "
    "asked the pilot about the fog, and he said that he had seen worse in 1998 and once in Oslo."
)
LETTER = f"Dear team,\n\n{PROSE}\n\n1. {PROSE}\n2. {PROSE}\n- {PROSE}\n\nBest regards,\nthe crew"
RUSSIAN = (
    "Паром отошёл в\xa07\xa0часов, а туман\xa0— густой, как молоко\xa0— ещё стоял. Лоцман сказал: "
    "«Это не „буря“». Мы открыли HTTP, Python, а потом CEO-отчёт на iPhoneом за XX век."
)
GREEK = (
    "Το πλοίο έφυγε αργά, γι’ αυτό ήπιαμε τσάι. «Ο καιρός», είπε ο πιλότος, “θα αλλάξει” ΤΟ ΠΡΩΙ."
)
PERSIAN = (
    "کشتی دیر می\u200cرود و بچه\u200cها PDF\u200cها را می\u200cخوانند (HTTP)\u200e \u200f«خوب است»."
)
CHINESE = "\u3000\u3000他说：“因为江上起了大雾，渡船到七点才开。”我们用“Python”和‘Go’等了45分钟。"


@pytest.mark.parametrize(
    ("damaged", "repaired"),
    [
        ("a\r\nb\rc\r\r\nd\u2028e", "a\nb\nc\nd\ne"),
        (
            "\ufeffso\xadft wo\u200brd\u2060s \u202aand\u202c jo\u200din\ufe0f",
            "soft words and join",
        ),
        ("a bro\xad\nken word", "a broken word"),
        ("a bro\xad\r\nken word", "a broken word"),
        ("one\xa0two\u2009three\u3000four\n\xa0\nfive", "one two three four\n \nfive"),
        ("Stop.\xa0 Go.  On  and on", "Stop. Go. On and on"),
        ("“It’s ‘here’,” er sagt „ja“", '"It\'s \'here\'," er sagt "ja"'),
        ("> one", "one"),
        (
            "Ann wrote:\n> one\n>\n> > two\n>>> three\n>   four",
            "Ann wrote:\none\n\ntwo\nthree\n  four",
        ),
        ("> one\n\n> two", "one\n\ntwo"),
        ("Ann wrote:\n > one\n >> two", "Ann wrote:\none\ntwo"),
        (f">>> {PROSE}\n>>>\n>>> Ann", f"{PROSE}\n\nAnn"),
        ("Ann,  It rains. We wait. Go.  Yours", "Ann,\n\nIt rains. We wait. Go.\n\nYours"),
        ("It rains.  We wait. Dr. Lee is  late.", "It rains. We wait. Dr. Lee is late."),
        ("It rains.  We wait.  Dr. Lee is late.", "It rains. We wait. Dr. Lee is late."),
        ("We saw the\u200bfog on the sea", "We saw the fog on the sea"),
        ("We saw the\u200bir fog \u200bon the sea", "We saw their fog on the sea"),
        ("\u200bthe fog on the s\u200bea", "the fog on the sea"),
        ("Ждали\u200bна\u200bреке\u200bна\u200bзаре", "Ждали на реке на заре"),
        ("> ```\n> a  b\n> ```", "```\na  b\n```"),
        ("І mаdе а сору оf іt, and “thеn” left", 'I made a copy of it, and "then" left'),
        ("Τhe mοοn and the river", "The moon and the river"),
        ("Mы ждали пaрoм", "Мы ждали паром"),
        ("Τo πλoίo έφυγε", "Το πλοίο έφυγε"),
        ("Мы\xa0ждали\xa0паром\u200b\xa0у\xa0реки", "Мы ждали паром у реки"),
        ("渡船\u200b到七点\r\n才开", "渡船到七点\n才开"),
    ],
)
def test_damage_is_undone(damaged, repaired):
    assert repair(damaged) == repaired
    assert repair(damaged.encode()) == repaired


@pytest.mark.parametrize(
    "text",
    [
        "",
        LETTER,
        RUSSIAN,
        GREEK,
        PERSIAN,
        CHINESE,
        "床前明月光，疑是地上霜，\n举头望明月，低头思故乡。\n" * 3,
        "เรือ\u200bข้ามฟาก\u200bออกช้า क्\u200dष",
        "A family 👨\u200d👩\u200d👧, a heart ❤\ufe0f\u200d🔥",
        "A key 1\ufe0f\u20e3 and 🏴\U000e0067\U000e007f",
        "The word сор is Russian, and α, ρ and ν are rates; x² ≤ π…  \nnext – line",
        "As she said:\n\n> Less is more.\n\nSo it is.",
        ">>> print(1)\n1\n>>> print(2)\n2",
        ">>> import os\n>>> names = sorted(os.listdir(folder), reverse=True)\n>>> names",
        "| a  | b    |\n|----|------|\n|  1 | 2    |\n\n*   item\n    indented",
        "x  = 1  # one\ny += 2  // two",
        f"```text\n{wrap(PROSE, 40)}\n> a  b\n> c\n```",
        "the fog comes in over the water\nand the ferry waits for it to lift again\n"
        "we drink our tea\nthe pilot says nothing at all\n"
        "and the morning goes by as mornings do in this town\nslowly",
        "# Make a folder for the copies of all of these files\nmkdir copies",
        f'def f(x):\n    """{wrap(PROSE, 72)}"""\n    y = g(x)\n    z = h(y)\n    return y + z',
    ],
)
def test_what_is_no_damage_stays(text):
    assert repair(text) == text


@pytest.mark.parametrize("width", [30, 40, 56, 72, 100])
def test_a_wrap_is_undone_at_any_margin(width):
    assert repair(wrap(LETTER, width)) == LETTER
    assert repair(wrap(LETTER, width, subsequent_indent="  ")) == LETTER
    assert repair(reply(wrap(LETTER, width)).replace("\n", "\r\n")) == LETTER


@pytest.mark.parametrize("width", [40, 64, 80])
def test_lines_that_a_terminal_cut_within_words_are_joined(width):
    assert repair(cut(LETTER, width)) == LETTER


def test_whole_words_that_fill_every_line_are_not_taken_for_cut_ones():
    text = " ".join(["ferry"] * 60)
    assert repair(wrap(text, 59)) == repair(wrap(text, 60, drop_whitespace=False)) == text


@pytest.mark.parametrize(
    ("paragraph", "width"),
    [
        *((" ".join([text] * 4), 60) for text in (RUSSIAN, GREEK, PERSIAN)),
        ("他说：“因为江上起了大雾，渡船到七点才开。”我们一边喝茶一边等。" * 5, 36),
    ],
    ids=["Russian", "Greek", "Persian", "Chinese"],
)
def test_other_scripts_are_unwrapped_too(paragraph, width):
    assert repair(reply(wrap(paragraph, width))) == paragraph


def test_a_wrap_that_keeps_its_spaces_and_uneven_type_are_undone():
    words = PROSE.split(" ")
    lines = [" ".join(words[start : start + 13]) for start in range(0, len(words), 13)]
    assert repair("\n".join(lines)) == repair(" \n".join(lines)) == PROSE


def test_bytes_must_be_utf8():
    with pytest.raises(InputError, match="UTF-8 at byte 1"):
        repair(b"a\xff")


@pytest.fixture(scope="module")
def detectors(letters):
    """Without repair, and with it."""
    return [Detector(Config(key=42, tokenizer=letters, repair_text=on)) for on in (False, True)]


@pytest.fixture(scope="module")
def marked_text(marked, config):
    """Letters and signs with no space, of which each is a token."""
    return "".join(chr(ord("!") + token) for token in marked(config, 200, vocab_size=94))


def test_the_second_look_doubles_the_smaller_p(detectors, marked_text):
    plain, repairing = detectors
    for text in (marked_text[:12], marked_text, PROSE, PROSE[::-1]):
        damaged = "\u200b".join(text)
        given, repaired = plain.detect(damaged), plain.detect(text)
        best = min(given, repaired, key=lambda result: result.log10_p)
        found = repairing.detect(damaged)
        assert found.log10_p == pytest.approx(min(best.log10_p + math.log10(2), 0))
        assert found.repaired == (best is repaired)
        assert (found.score, found.num_tokens) == (best.score, best.num_tokens)


def test_the_text_as_given_may_win(detectors, letters):
    config = Config(key=42, opening_nats=0, tokenizer=letters)
    sampler = Sampler(config, 256, max_batch=1)
    sampler.start(0, seed=1)
    logits = np.full((1, 256), -np.inf, np.float32)
    logits[0, Tokenizer(letters).encode("abcdef\r")] = 0
    text = Tokenizer(letters).decode([int(sampler.step(logits)[0]) for _ in range(100)])
    plain, repairing = (detector.detect(text) for detector in detectors)
    assert repairing.is_watermarked and not repairing.repaired
    assert repairing.log10_p == pytest.approx(plain.log10_p + math.log10(2))


def test_sound_text_ids_and_weighted_text_pay_nothing(detectors, marked_text, golden):
    plain, repairing = detectors
    for answer in (marked_text, golden, RUSSIAN, GREEK, PERSIAN, CHINESE):
        assert repairing.detect(answer) == plain.detect(answer)
    damaged, weights = f"> {marked_text}", [1, 2] * 101
    assert repairing.detect(damaged, weights=weights) == plain.detect(damaged, weights=weights)


def test_spans_index_the_text_as_given(detectors, marked_text):
    plain, repairing = detectors
    before, passage, after = (
        reply(wrap(LETTER, 40)) + "\r\n",
        "\u200b".join(marked_text),
        f"\n{PROSE}",
    )
    text = before + passage + after
    found, clean = repairing.detect(text, spans=True), plain.detect(repair(text), spans=True)
    (span,), (clean_span,) = found.spans, clean.spans
    assert found.repaired
    assert span.log10_p == pytest.approx(clean_span.log10_p + math.log10(2))
    assert (span.token_start, span.token_end) == (clean_span.token_start, clean_span.token_end)
    assert span.byte_start == pytest.approx(len(before), abs=20)
    covered = text.encode()[span.byte_start : span.byte_end].decode()
    assert repair(covered) == repair(text)[clean_span.byte_start : clean_span.byte_end]


def test_a_ring_pays_for_each_profile_and_form(letters, root, marked_text):
    other = {"name": "other", "key": 7, "tokenizer": root / "examples/ngram/tokenizer.json"}
    own = {"name": "own", "key": 42, "tokenizer": letters}
    alone = Detector(Config(key=42, tokenizer=letters)).detect(marked_text)
    for profiles in ([other, own], [own, other]):
        ring = Detector(Config(profiles=profiles, repair_text=True))
        found = ring.detect("\xad".join(marked_text))
        assert (found.profile, found.repaired) == ("own", True)
        assert found.log10_p == pytest.approx(alone.log10_p + math.log10(4))
        found = ring.detect(marked_text + "\r")
        assert found.profile == "own" and found.log10_p < alone.log10_p + 3


def test_the_setting_is_the_whole_rings_and_counts_in_the_fingerprint():
    prints = [
        Config(key=1, **more).fingerprint()
        for more in ({}, {"repair_text": False}, {"repair_text": True})
    ]
    assert prints[0] == prints[1] != prints[2]
    with pytest.raises(InputError, match="repair_text"):
        Config(profiles=[{"key": 1, "repair_text": True}])


def test_a_result_pickled_without_the_field_opens():
    result = Result("watermarked", True, 0.001, -3.0, 9.0, 4, 5, "default")
    assert pickle.loads(pickle.dumps(result)) == result
    old = Result.__new__(Result)
    old.__setstate__(result.__getstate__()[:-1])
    assert old == result


@pytest.fixture(scope="module")
def evidence(root):
    """Sums -log10 p over the prose and mail that SmolLM2-360M-Instruct wrote, once changed."""
    from huggingface_hub import hf_hub_download

    try:
        tokenizer = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    except OSError as error:
        pytest.skip(f"SmolLM2's tokenizer could not be downloaded: {error}")
    records = map(json.loads, (root / "tests/python/chat-answers.jsonl").read_text().splitlines())
    texts = [record["text"] for record in records if record["id"].startswith(("prose", "email"))]
    assert len(texts) == 16
    detectors = [
        Detector(Config(key=20261225, tokenizer=tokenizer, repair_text=on)) for on in (False, True)
    ]
    return lambda change, repairs: (
        -sum(detectors[repairs].detect(change(text)).log10_p for text in texts)
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", CHANGES)
def test_nine_tenths_of_the_evidence_survive_copying(evidence, name):
    whole = evidence(str, False)
    without, kept = (evidence(CHANGES[name], repairs) / whole for repairs in (False, True))
    print(f"{name}: {without:.0%} without repair, {kept:.0%} with it")
    assert without < kept and kept >= 0.9
