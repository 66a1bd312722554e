"""What people do to a text before it reaches a detector."""

import random
import re
from collections.abc import Callable
from functools import partial

Edit = Callable[[str, random.Random], str]


def words_of(text: str) -> list[str]:
    """Each word with the white space before it, so that joining them restores the text."""
    return re.findall(r"\s*\S+|\s+", text)


def keep(text: str, rng: random.Random) -> str:
    return text


def delete_words(share: float, text: str, rng: random.Random) -> str:
    words = words_of(text)
    deleted = set(rng.sample(range(len(words)), round(share * len(words))))
    return "".join(word for index, word in enumerate(words) if index not in deleted)


def swap_words(share: float, text: str, rng: random.Random) -> str:
    """Exchanges pairs of words from anywhere in the text, so that `share` of them move."""
    words = words_of(text)
    moved = rng.sample(range(len(words)), 2 * int(share * len(words) / 2))
    for first, second in zip(moved[::2], moved[1::2], strict=True):
        words[first], words[second] = words[second], words[first]
    return "".join(words)


def keep_end(share: float, text: str, rng: random.Random) -> str:
    words = words_of(text)
    return "".join(words[len(words) - round(share * len(words)) :])


def paste_into(hosts: list[str], text: str, rng: random.Random) -> str:
    words = words_of(rng.choice(hosts))
    words.insert(rng.randrange(len(words)), " " + text.strip())
    return "".join(words)


WORD_EDITS: dict[str, Edit] = {
    "none": keep,
    "10% deleted": partial(delete_words, 0.1),
    "30% deleted": partial(delete_words, 0.3),
    "10% swapped": partial(swap_words, 0.1),
    "30% swapped": partial(swap_words, 0.3),
    "last quarter": partial(keep_end, 0.25),
}
