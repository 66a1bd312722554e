"""tekken.json and tiktoken's rank files, held to mistral-common and tiktoken."""

import base64
import json
import random
import subprocess
from pathlib import Path

import pytest
from test_tokenizer_ids import BUILD, LLAMA3, O200K, PROSE, Native, random_texts
from tokenizers.normalizers import NFC

import philomark

tiktoken = pytest.importorskip("tiktoken")
tekken = pytest.importorskip("mistral_common.tokens.tokenizers.tekken")

PUBLISHED = Path(tekken.__file__).parents[2] / "data"
LINES = PROSE.splitlines()
LONG_WORDS = ["a" * 999, " " * 999 + "=" * 999, "".join(filter(str.isalpha, PROSE.lower()))]
HAN = [
    r"[\p{Han}]+",
    r"[^\r\n\p{L}\p{N}]?[\p{L}\p{M}&&[^\p{Han}]]+(?i:'s|'t|'re)?",
    r"\p{N}{1,3}",
    r" ?[^\s\p{L}\p{N}]+[\r\n]*",
    r"\s+(?!\S)",
    r"\s+",
]
POSSESSIVE = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+|"
    r" ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)


def random_ranks(seed, count=1500):
    """Runs of the prose in any order, so that some have no merges and some have several."""
    dice, prose = random.Random(seed), PROSE.encode()
    tokens = dict.fromkeys(bytes([byte]) for byte in range(256))
    while len(tokens) < count:
        start = dice.randrange(len(prose))
        tokens[prose[start : start + dice.choice([2, 2, 2, 3, 3, 4, 6, 9])]] = None
    return {token: rank for rank, token in enumerate(tokens)}


RANKS = random_ranks(0)
END = len(RANKS)


def rank_lines(ranks):
    return "".join(f"{base64.b64encode(token).decode()} {rank}\n" for token, rank in ranks.items())


def tekken_file(special=None, **config):
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for token, rank in RANKS.items()
    ]
    config = {
        "pattern": O200K,
        "num_vocab_tokens": END,
        "default_vocab_size": END - 100,
        "default_num_special_tokens": 30,
        "version": "v13" if special else "v3",
    } | config
    names = [{"rank": i, "token_str": n, "is_control": True} for i, n in enumerate(special or [])]
    return {"config": config, "vocab": vocab} | ({"special_tokens": names} if special else {})


def config_with(special, **members):
    tokens = {str(id_): {"content": name, "special": True} for name, id_ in special.items()}
    return json.dumps({"added_tokens_decoder": tokens} | members)


def fill(folder, files):
    for name, text in files.items():
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def run(*arguments, texts=("a",)):
    records = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    command = [BUILD / "bin/philomark", *arguments]
    return subprocess.run(command, input=records, capture_output=True, text=True, timeout=60)


def ids_of(path, texts):
    done = run("tokenize", "--tokenizer", path, texts=texts)
    assert done.returncode == 0, done.stderr
    return [json.loads(line)["token_ids"] for line in done.stdout.split("\n")[:-1]]


def refusal(path):
    done = run("tokenize", "--tokenizer", path)
    assert done.returncode > 0 and not done.stdout
    return done.stderr


def check_folder(folder, pattern, special=None, ranks=RANKS, prepare=str):
    special = special or {}
    theirs = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)
    names = [*list(special)[:4], *list(special)[-2:]]
    texts = [
        *LINES,
        *LONG_WORDS,
        " e\u0301".join(names) + ".",
        *random_texts(3, 200, names or ["<s>"]),
    ]
    for text, ids in zip(texts, ids_of(folder, texts), strict=True):
        assert ids == theirs.encode(prepare(text), allowed_special="all"), ascii(text)


def check_tekken(path):
    ours, theirs = Native(path.read_bytes()), tekken.Tekkenizer.from_file(path)
    for text in [PROSE, *LONG_WORDS, "<s>[INST] a", *random_texts(4, 400, ["<s>", "[INST]"])]:
        ids = theirs.encode(text, bos=False, eos=False)
        assert ours.encode(text) == ids, ascii(text)
        assert ours.decode(ids) == text
    for id_ in range(theirs.num_special_tokens):
        assert ours.decode([id_]) == theirs.id_to_piece(id_)


def test_the_published_tekken_file():
    check_tekken(PUBLISHED / "tekken_240911.json")


@pytest.mark.parametrize("special", [None, ["<unk>", "<s>", "</s>", "a"]])
def test_a_folder_with_a_tekken_file(tmp_path, special):
    fill(tmp_path, {"tekken.json": json.dumps(tekken_file(special))})
    check_tekken(tmp_path / "tekken.json")
    assert ids_of(tmp_path, LINES) == ids_of(tmp_path / "tekken.json", LINES)


def with_token(**members):
    file = tekken_file()
    file["vocab"][300] |= members
    return file


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (tekken_file(version="v99"), 'version "v99" of tekken.json'),
        (tekken_file(version="v13"), '"special_tokens" is missing'),
        (tekken_file(lowercase=True), 'the member "lowercase" is not known'),
        (tekken_file(pattern=None), '"pattern" is missing'),
        (tekken_file(pattern="(?s:.)"), "fancy-regex pattern is not supported"),
        (tekken_file(default_vocab_size=1 << 23), f"vocab has {END} tokens"),
        (tekken_file(default_vocab_size=100), "some bytes have no token"),
        (tekken_file(default_vocab_size=10), "more than default_vocab_size"),
        (tekken_file(["a", "b"], default_num_special_tokens=1), "special tokens are more than"),
        (with_token(rank=301), "expected the rank 300"),
        (with_token(token_bytes="YQ=="), 'the token "a" is listed twice'),
        (with_token(token_bytes="Y=Q="), "not Base64"),
        (with_token(token_bytes="YWFh" * 400), "limit of 1,023 bytes"),
        (with_token(score=1), 'the member "score" is not known'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_tekken_file(file, words):
    with pytest.raises(ValueError, match=words):
        Native(json.dumps(file))


@pytest.mark.parametrize("seed", range(4))
def test_a_pattern_from_the_config(tmp_path, seed):
    pattern, ranks = [LLAMA3, O200K, POSSESSIVE, r"\p{L}+|\d"][seed], random_ranks(seed)
    special = {"<|end|>": END + 1, "<s>": END + 5}
    config = config_with(special, pat_str=pattern)
    fill(tmp_path, {"a[1].tiktoken": rank_lines(ranks), "tokenizer_config.json": config})
    check_folder(tmp_path, pattern, special, ranks)


JOINED = "".join(f'            r"""{part}""",  # a part\n' for part in HAN)
RESERVING = f"""
class Tokenizer:
    num_reserved_special_tokens = 8
    # pat_str = r"\\w+"
    pat_str = "|".join(
        [
{JOINED}        ]
    )

    def __init__(self, named, first):
        ids = range(first, first + self.num_reserved_special_tokens + MORE)
        self.special_tokens = {{named.get(i, f"<|reserved_token_{{i}}|>"): i for i in ids}}
        self.model = Encoding(pat_str=self.pat_str, special_tokens=self.special_tokens)
"""
NUMBERING = f"""
PAT_STR = r'''{LLAMA3}'''
EXTRAS = tuple(f"<|extra_{{i}}|>" for i in range(5))
SPECIAL_START_ID = {END}
model = Encoding(
    pat_str=PAT_STR,
    special_tokens=special_tokens,
)
text = unicodedata.normalize("NFC", text)
"""


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(("more", "count"), [("", 8), (" + 2", 10)])
def test_a_folder_like_that_of_kimi(tmp_path, start, newline, more, count):
    named = {"[BOS]": END, "<|im_end|>": END + 2}
    reserved = {f"<|reserved_token_{END + i}|>": END + i for i in (1, *range(3, count))}
    files = {
        "tiktoken.model": rank_lines(RANKS) + "\n",
        "tokenizer_config.json": config_with(named),
        "tokenization_kimi.py": RESERVING.replace(" + MORE", more),
        "tokenization_other.py": "special_tokens = []",
    }
    fill(tmp_path, {name: start + text.replace("\n", newline) for name, text in files.items()})
    check_folder(tmp_path, "|".join(HAN), named | reserved)


def test_a_folder_like_that_of_the_first_qwen(tmp_path):
    names = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *(f"<|extra_{i}|>" for i in range(5))]
    fill(tmp_path, {"qwen.tiktoken": rank_lines(RANKS), "tokenization_qwen.py": NUMBERING})
    special = {name: END + i for i, name in enumerate(names)}
    path = tmp_path / "qwen.tiktoken"
    check_folder(path, LLAMA3, special, prepare=NFC().normalize_str)


NOT_PLAIN = "line 2: the pattern is not one plain raw string"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("", "does not hold its pattern"),
        ("\npat_str = make_pattern()", NOT_PLAIN),
        ('\npat_str = "\\\\w+"', NOT_PLAIN),
        ('\npat_str = r"a" + more', NOT_PLAIN),
        ('\npat_str = r"a" \\\n r"b"', NOT_PLAIN),
        ('\npat_str = r"a" if short else r"b"', NOT_PLAIN),
        ('\nEncoding(pat_str=r"a"\n r"b")', NOT_PLAIN),
        ('\npat_str = "|".join([r"a" r"b"])', NOT_PLAIN),
        ('\npat_str = "|".join([r"a", more])', NOT_PLAIN),
        ('\npat_str = r"""a', NOT_PLAIN),
        ('pat_str = r"a"\npat_str += r"b"', NOT_PLAIN),
        ('pat_str = r"a"\nself.pat_str = r"b"', NOT_PLAIN),
        ('PAT_STR = r"a"\nEncoding(pat_str=OTHER)', NOT_PLAIN),
        ('pat_str = r"("', "tokenization_x.py beside it"),
        ('pat_str = r"a"\nunicodedata.normalize(form, text)', "other than NFC"),
        ('pat_str = r"a"\nspecial_tokens = find()', "its special tokens are not known"),
        (b"\xff", "not UTF-8"),
    ],
)
def test_a_script_that_is_unclear(tmp_path, script, words):
    fill(tmp_path, {"tiktoken.model": rank_lines(RANKS), "tokenization_x.py": script})
    assert words in refusal(tmp_path)


WHOLE = rank_lines(RANKS)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("tiktoken.model", WHOLE[:-6], f"line {END}: expected a token in Base64 and its rank"),
        ("tiktoken.model", WHOLE[:-2], f"line {END}: two tokens have the id"),
        ("tiktoken.model", "".join(WHOLE.splitlines(True)[:999]), "may be cut short"),
        ("tiktoken.model", "".join(WHOLE.splitlines(True)[:99]), "some bytes have no token"),
        ("tiktoken.model", WHOLE + "YQ== 9000\n", 'the token "a" is listed twice'),
        ("tiktoken.model", WHOLE + "Y*Fh 9000\n", "not Base64"),
        ("tiktoken.model", WHOLE + "/////w== 99999999999\n", "limit of 2^24"),
        ("tiktoken.model", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("tiktoken.model", b"\n\x0e\n\x05<unk>\x15\0\0\0\0\x18\x02", "a SentencePiece model"),
        (
            "tokenizer_config.json",
            '{"pat_str": "a',
            "beside it: line 1, column 15: the JSON is cut",
        ),
        ("tokenizer_config.json", config_with({"<s>": 5}), "two tokens have the id 5"),
        ("tokenization_x.py", 'pat_str = r"b"', "differs from that of tokenizer_config.json"),
    ],
    ids=range(12),
)
def test_a_damaged_folder(tmp_path, name, text, words):
    config = config_with({"<s>": END}, pat_str="a")
    fill(tmp_path, {"tiktoken.model": WHOLE, "tokenizer_config.json": config} | {name: text})
    assert words in refusal(tmp_path)


def test_a_folder_with_two_rank_files_is_refused(tmp_path):
    fill(tmp_path, {"a.tiktoken": WHOLE, "b.tiktoken": WHOLE})
    assert "a single tiktoken file" in refusal(tmp_path)


def test_the_files_beside_the_ranks_are_guarded_and_fingerprinted(tmp_path):
    config, script = tmp_path / "philomark.yaml", tmp_path / "tokenization_x.py"
    fill(tmp_path, {"tiktoken.model": WHOLE, config.name: "key: 1\ntokenizer: .\n"})
    fingerprints = set()
    for pattern in ("a", "b"):
        script.write_text(f'pat_str = r"{pattern}"')
        fingerprints.add(philomark.Config.load(config).fingerprint())
    assert len(fingerprints) == 2
    assert run("detect", "-c", config, "--output", script).returncode > 0
    assert script.read_text() == 'pat_str = r"b"'
