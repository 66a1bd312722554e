"""The Python side of philomark-bench's detection suite: its corpora, and its peers.

    prepare FOLDER SHRINK   writes the corpora and GPT-2's tokenizer, at 1/SHRINK of their size
    encode TOKENIZER TEXTS  times the `tokenizers` package on texts that end in NUL
    start TOKENIZER TEXTS   the same, with the time that it takes to load the tokenizer
    score ALGORITHM IDS     times that mark's own code on int32 texts of 300 tokens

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
from collections.abc import Callable
from pathlib import Path
from typing import Any

RECORD_LENGTH = 1500
TEXT_TOKENS = 300
FORTUNES = "usr/share/games/fortunes"

WIDTH = 4
LAYER_KEYS = list(range(100, 1000, 30))  # SynthID's usual 30 layers.
CONFIGS = {
    "gumbel": "key: 42",
    "sglang_gumbel": "key: 0x2a",
    "synthid_table": f"keys: {LAYER_KEYS}\nsampling_table: cpu",
    "synthid_hashed": f"keys: {LAYER_KEYS}",
}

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
    for algorithm, settings in CONFIGS.items():
        (folder / f"{algorithm}.yaml").write_text(f"algorithm: {algorithm}\n{settings}\n")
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


def time_detector(
    score: Callable[[list[int]], float], texts: list[list[int]]
) -> tuple[float, float]:
    score(texts[0])
    start = time.process_time()
    total = sum(map(score, texts))
    return time.process_time() - start, total


def time_vllm(texts: list[list[int]]) -> tuple[float, float]:
    from tools.vllm_check.release import VERSION, fetch, load

    detector = load(fetch(VERSION)).watermarking.GumbelWatermarkDetector(key=42)
    return time_detector(lambda text: detector.detect(text).score, texts)


def time_sglang(texts: list[list[int]]) -> tuple[float, float]:
    from tools.peers.sglang import watermarking

    detector = watermarking("gumbel.detector").WatermarkDetector("2a")
    return time_detector(lambda text: detector.detect_tokens(text).combined.score, texts)


def time_g_values(
    g_values: Callable[[Any], Any], texts: list[list[int]], batch_size: int
) -> tuple[float, float]:
    """Only the g-values are timed, in batches of the size at which that peer is fastest."""
    import torch

    batches = torch.tensor(texts).split(batch_size)
    weights = torch.arange(len(LAYER_KEYS), 0, -1)
    g_values(batches[0])
    seconds, scores = 0.0, []
    for batch in batches:
        start = time.process_time()
        bits = g_values(batch)
        seconds += time.process_time() - start
        scores += (bits * weights).sum(-1).reshape(len(batch), -1).tolist()
    total = 0
    for text, own in zip(texts, scores, strict=True):
        firsts = {tuple(text[at : at + WIDTH]): own[at] for at in reversed(range(len(own)))}
        total += sum(firsts.values())
    return seconds, total


def time_synthid_table(texts: list[list[int]]) -> tuple[float, float]:
    import transformers

    config = transformers.SynthIDTextWatermarkingConfig(ngram_len=WIDTH + 1, keys=LAYER_KEYS)
    return time_g_values(config.construct_processor(None, "cpu").compute_g_values, texts, 128)


def time_synthid_hashed(texts: list[list[int]]) -> tuple[float, float]:
    import torch
    from tools.peers.sglang import watermarking

    theirs = watermarking("synthid.algorithm")
    start, keys = theirs.compute_hash_iv(LAYER_KEYS), torch.tensor(LAYER_KEYS)

    def g_values(batch: Any) -> Any:
        ngrams = batch.unfold(1, WIDTH + 1, 1).reshape(-1, WIDTH + 1)
        contexts = theirs.hash_contexts(ngrams[:, :WIDTH], start)
        return theirs.compute_g_values_torch(contexts, ngrams[:, WIDTH:], keys)

    return time_g_values(g_values, texts, 32)


def time_scoring(algorithm: str, path: Path) -> tuple[float, float]:
    peers = {
        "gumbel": time_vllm,
        "sglang_gumbel": time_sglang,
        "synthid_table": time_synthid_table,
        "synthid_hashed": time_synthid_hashed,
    }
    ids = array.array("i", path.read_bytes()).tolist()
    return peers[algorithm]([ids[at : at + TEXT_TOKENS] for at in range(0, len(ids), TEXT_TOKENS)])


def main() -> None:
    os.environ.update(TOKENIZERS_PARALLELISM="false", OMP_NUM_THREADS="1")
    match sys.argv[1:]:
        case ["prepare", folder, shrink]:
            prepare(Path(folder), int(shrink))
        case ["encode" | "start" as verb, tokenizer, texts]:
            print(*time_tokenizers(tokenizer, Path(texts), with_loading=verb == "start"))
        case ["score", algorithm, ids]:
            print(*time_scoring(algorithm, Path(ids)))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
