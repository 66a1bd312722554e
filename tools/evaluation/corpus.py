"""Human text: the prompts, the negatives, and the hosts that marked passages are pasted into."""

import gzip
import random
import re
import subprocess
import tempfile
from pathlib import Path

from transformers import PreTrainedTokenizerBase

# The Jargon File 4.4.7, edited by Eric S. Raymond, is in the public domain. It dates from 2003,
# so no language model had a hand in it.
PACKAGE = "jargon-text"
PACKAGE_FILE = "usr/share/doc/jargon-text/jargon.txt.gz"


def fetch(cache: Path) -> Path:
    """The Debian package's text, unpacked into `cache`. Nothing is installed."""
    path = cache / "jargon.txt"
    if not path.exists():
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["apt-get", "download", "-qq", PACKAGE], cwd=scratch, check=True)
            (archive,) = Path(scratch).glob("*.deb")
            subprocess.run(["dpkg-deb", "-x", archive, scratch], check=True)
            path.write_bytes(gzip.decompress(Path(scratch, PACKAGE_FILE).read_bytes()))
    return path


def is_prose(paragraph: str) -> bool:
    """False for headings, tables, diagrams and code."""
    letters = sum(character.isalpha() or character == " " for character in paragraph)
    return len(paragraph) >= 120 and letters >= 0.9 * len(paragraph)


class Corpus:
    """The distinct prose paragraphs of a text file, unwrapped and tokenized."""

    def __init__(self, path: Path, tokenizer: PreTrainedTokenizerBase) -> None:
        text = re.sub("[{}]", "", path.read_text(encoding="utf-8"))  # cross-reference marks
        blocks = (" ".join(block.split()) for block in re.split(r"\n\s*\n", text))
        prose = [block for block in dict.fromkeys(blocks) if is_prose(block)]
        if not prose:
            raise ValueError(f"{path} has no paragraphs of prose")
        lines = [paragraph + "\n" for paragraph in prose]
        self.paragraphs: list[list[int]] = tokenizer(
            lines, add_special_tokens=False, verbose=False
        )["input_ids"]
        self.tokens = [token for paragraph in self.paragraphs for token in paragraph]

    def prompts(self, count: int, length: int) -> list[list[int]]:
        """The openings of `count` paragraphs, always the same ones."""
        openings = [tokens[:length] for tokens in self.paragraphs if len(tokens) > length]
        if len(openings) < count:
            raise ValueError(f"the text gives {len(openings)} prompts, and {count} are needed")
        return random.Random(0).sample(openings, count)

    def passages(self, length: int) -> list[list[int]]:
        """The whole text, cut into passages that do not overlap."""
        if len(self.tokens) < length:
            raise ValueError(f"the text has {len(self.tokens)} tokens, and {length} are needed")
        starts = range(0, len(self.tokens) - length + 1, length)
        return [self.tokens[start : start + length] for start in starts]
