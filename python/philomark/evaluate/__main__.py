"""Measures how well the mark works on a model: how often it is found, and what it changes.

Prints tables as Markdown, and saves them with their plots.
"""

import argparse
import math
import sys
from collections.abc import Callable
from pathlib import Path

from .._errors import Error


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
    parser = argparse.ArgumentParser(prog="python -m philomark.evaluate", description=__doc__)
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
        "then 0.7, 0.2 and 1)",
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


def main() -> None:
    arguments = parse_arguments()
    try:
        from .report import write_report  # It takes seconds, which --help should not.
    except ModuleNotFoundError as error:
        sys.exit(f"philomark.evaluate needs {error.name}: pip install 'philomark[evaluate]'")
    try:
        write_report(arguments)
    except (Error, OSError, ValueError) as error:
        sys.exit(f"philomark.evaluate: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    print(f"The report and its plots are in {arguments.out}", file=sys.stderr)


if __name__ == "__main__":
    main()
