"""The Python side of philomark-bench's detection suite: its corpora, and its peers.

    prepare FOLDER SHRINK   writes the corpora and GPT-2's tokenizer, at 1/SHRINK of their size
    encode TOKENIZER TEXTS  times the `tokenizers` package on texts that end in NUL
    start TOKENIZER TEXTS   the same, with the time that it takes to load the tokenizer
    score IDS               times vLLM's detector on int32 texts of 300 tokens

A peer prints its CPU seconds, and then the sum of its ids or scores for comparison with ours.
PHILOMARK_TOKENIZERS_1 may name a folder that holds `tokenizers` 1, which transformers cannot use.
"""

import array
import gzip
import importlib
import json
import os
import re
import shutil
import sys
import time
from pathlib import Path

RECORD_LENGTH = 1500
TEXT_TOKENS = 300
FORTUNES = "usr/share/games/fortunes"

# For each language, a Debian package and its files.
SOURCES = {
    "English": ("dict-gcide", "usr/share/dictd/gcide.dict.dz"),
    "German": ("fortunes-de", f"{FORTUNES}/de/*"),
    "Russian": ("fortunes-ru", f"{FORTUNES}/ru/*"),
    "Chinese": ("fortunes-zh", f"{FORTUNES}/chinese"),
}


def read_language(language: str) -> str:
    """Its text, without the indents and colors that would make it easier or stranger than prose."""
    package, pattern = SOURCES[language]
    files = [
        path
        for path in sorted(Path("/").glob(pattern))
        if path.is_file() and not path.is_symlink() and path.suffix != ".dat"
    ]
    if not files:
        sys.exit(f"the {language} text is missing. On Debian or Ubuntu: apt install {package}")
    data = b"".join(
        gzip.decompress(path.read_bytes()) if path.suffix == ".dz" else path.read_bytes()
        for path in files
    )
    text = re.sub(r"\x1b\[[\d;]*m|\x00", "", data.decode(errors="ignore"))
    return " ".join(text.split())


def records_of(text: str) -> list[str]:
    return [text[start : start + RECORD_LENGTH] for start in range(0, len(text), RECORD_LENGTH)]


def write_json_lines(path: Path, records: list[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"text": record}) + "\n" for record in records)


def write_texts(path: Path, records: list[str]) -> None:
    """Writes them for the peer, and beside that for the command."""
    path.write_text("".join(f"{record}\0" for record in records), "utf-8")
    write_json_lines(path.with_suffix(".jsonl"), records)


def prepare(folder: Path, shrink: int) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copy(hf_hub_download("openai-community/gpt2", "tokenizer.json"), folder / "gpt2.json")
    (folder / "philomark.yaml").write_text("key: 42\n")
    (folder / "version2.yaml").write_text("prf: blake2s-philox-v2\nsecret_file: version2.secret\n")
    (folder / "version2.secret").write_text("42" * 32)

    texts = {language: read_language(language) for language in SOURCES}
    for language, text in texts.items():
        write_texts(folder / language, records_of(text[: len(text) // shrink]))

    english = texts["English"]
    records = records_of(english[: len(english) // shrink])
    write_texts(folder / "one text", records[-1:])
    write_json_lines(folder / "tenth-English.jsonl", records[::10])
    wrapped = (re.sub(r"(.{1,70})(?: |$)", r"> \1\r\n", record) for record in records)
    write_json_lines(folder / "replies.jsonl", list(wrapped))
    cyrillic = [record.replace("o", "\u043e") for record in records]
    write_json_lines(folder / "look-alikes.jsonl", cyrillic)

    # The dictionary fills a third of the long record; the rest is its words in other orders.
    words = english.split()
    record = " ".join(words + words[::-1] + words[::2] + words[1::2])[: 100_000_000 // shrink]
    word = re.sub("[^a-z]+", "", english)[: 10_000_000 // shrink]
    for name, text in [("record", record), ("word", word)]:
        write_json_lines(folder / f"{name}.jsonl", [text])
        write_json_lines(folder / f"tenth-{name}.jsonl", [text[: len(text) // 10]])


def time_tokenizers(path: str, texts: Path, *, with_loading: bool) -> tuple[float, float]:
    """On one thread, a call for each text is faster than the package's batches."""
    if folder := os.environ.get("PHILOMARK_TOKENIZERS_1"):
        sys.path.insert(0, folder)
    tokenizers = importlib.import_module("tokenizers")
    if tokenizers.__version__.startswith("0."):
        sys.exit(f"the peer is tokenizers 1, not {tokenizers.__version__}: use tools/run bench")

    records = texts.read_bytes().decode().split("\0")[:-1]
    start = time.process_time()
    tokenizer = tokenizers.Tokenizer.from_file(path)
    tokenizer.truncation = tokenizer.padding = None
    encode = tokenizer.compile().encode
    seconds, total = time.process_time() - start if with_loading else 0.0, 0
    for first in range(0, len(records), 64):
        start = time.process_time()
        batch = [encode(text, add_special_tokens=False) for text in records[first : first + 64]]
        seconds += time.process_time() - start
        total += sum(sum(encoding.ids) for encoding in batch)
    return seconds, total


def time_vllm(path: Path) -> tuple[float, float]:
    from tools.vllm_check.release import VERSION, fetch, load

    detector = load(fetch(VERSION)).watermarking.GumbelWatermarkDetector(key=42)
    ids = array.array("i", path.read_bytes()).tolist()
    texts = [ids[start : start + TEXT_TOKENS] for start in range(0, len(ids), TEXT_TOKENS)]
    detector.detect(texts[0])
    start = time.process_time()
    total = sum(detector.detect(text).score for text in texts)
    return time.process_time() - start, total


def main() -> None:
    os.environ.update(TOKENIZERS_PARALLELISM="false", OMP_NUM_THREADS="1")
    match sys.argv[1:]:
        case ["prepare", folder, shrink]:
            prepare(Path(folder), int(shrink))
        case ["encode" | "start" as verb, tokenizer, texts]:
            print(*time_tokenizers(tokenizer, Path(texts), with_loading=verb == "start"))
        case ["score", ids]:
            print(*time_vllm(Path(ids)))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
