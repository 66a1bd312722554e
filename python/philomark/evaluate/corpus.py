"""Human text: the negatives, and the hosts that marked answers are pasted into."""

import re
from pathlib import Path

from .model import Model
from .prompts import read_text


def is_prose(paragraph: str) -> bool:
    """False for headings, tables, diagrams and code."""
    letters = sum(character.isalpha() or character == " " for character in paragraph)
    return len(paragraph) >= 120 and letters >= 0.9 * len(paragraph)


class Corpus:
    """The distinct prose paragraphs of a text file, unwrapped and tokenized."""

    def __init__(self, path: Path, model: Model, min_tokens: int) -> None:
        blocks = (" ".join(block.split()) for block in re.split(r"\n\s*\n", read_text(path)))
        prose = [block for block in dict.fromkeys(blocks) if is_prose(block)]
        self._tokens = [token for paragraph in prose for token in model.encode(paragraph + "\n")]
        if len(self._tokens) < min_tokens:
            raise ValueError(
                f"{path} has {len(self._tokens)} tokens in paragraphs of prose, "
                f"and {min_tokens} are needed"
            )

    def passages(self, length: int) -> list[list[int]]:
        """The whole text, cut into passages that do not overlap."""
        starts = range(0, len(self._tokens) - length + 1, length)
        return [self._tokens[start : start + length] for start in starts]
