"""The command line."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

_DESCRIPTION = (
    "Measures how well the mark works on a model: how often it is found, and what it changes. "
    "Prints tables as Markdown, and saves them with their plots."
)
# The sampling settings that have a flag, each with its type.
FILTERS = {"top_k": int, "top_p": float, "min_p": float, "repetition_penalty": float}


def _from(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return integer


def temperatures(text: str) -> list[float]:
    values = [float(part) for part in text.split(",")]
    if not all(0.01 <= value < math.inf for value in values):
        raise argparse.ArgumentTypeError("each must be at least 0.01: greedy text has no mark")
    return list(dict.fromkeys(values))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m philomark.evaluate", description=_DESCRIPTION)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a chat model's name on Hugging Face, or its folder")
    add(
        "--prompts",
        type=Path,
        metavar="FILE",
        help='your own: a .txt file with one on each line, or .jsonl or .json with "prompt" or '
        '"messages", and perhaps "kind" (default: 48 of six kinds)',
    )
    add(
        "-c",
        "--config",
        type=Path,
        help="its settings are used, under throwaway keys (default: those of `philomark init`)",
    )
    add(
        "--temperatures",
        type=temperatures,
        metavar="T,...",
        help="the first serves where only one is tried (default: the config's or the model's, "
        "with 0.7 in place of 1; then 0.2, 0.7 and 1)",
    )
    for name, kind in FILTERS.items():
        add(
            "--" + name.replace("_", "-"),
            type=kind,
            metavar="N",
            help="default: the config's unless that is off, then the model's, then transformers'",
        )
    add("--length", type=_from(8), default=200, help="most tokens an answer (200)", metavar="N")
    add(
        "--answers",
        type=_from(1),
        default=1,
        help="for each prompt and temperature (1)",
        metavar="N",
    )
    add("--keys", type=_from(1), default=8, help="how many keys take turns (8)", metavar="N")
    add("--batch", type=_from(1), default=48, help="answers written at once (48)", metavar="N")
    add("--peers", action="store_true", help="also try other settings, a green list and SynthID")
    add("--human", type=Path, metavar="FILE", help="human prose, for false positives and passages")
    add("--weights", metavar="MODEL", help="also detect with weights from this model")
    add(
        "--out",
        type=Path,
        default=Path("philomark-evaluation"),
        metavar="FOLDER",
        help="receives report.md and the plots (philomark-evaluation)",
    )
    add("--cache", type=Path, metavar="FOLDER", help="keeps the answers, for a later run to reuse")
    return parser.parse_args()
