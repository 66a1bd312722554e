"""Checks, both ways, that philomark and a vLLM release draw and score alike.

Exit status: 0 if they agree, 1 if they differ, 2 if the check could not be made.
"""

import argparse
import sys
import traceback
from pathlib import Path
from typing import Any

import philomark

from . import release
from .comparison import Case, Comparison, exchange_config

DUAL = {"algorithm": "dual_key_gumbel"}
HISTORY = "deduplicate_contexts_max_history"
REPEAT_MODES: dict[str, dict[str, Any]] = {
    "none": {"deduplicate_contexts": "none"},
    "single_turn": {HISTORY: None},
    "all": {"deduplicate_contexts": "all"},
    "short history": {HISTORY: 10},
}

CASES = [
    Case("gumbel", {}),
    Case("dual key", DUAL),
    Case("dual key, A only", {**DUAL, "alpha": 0.0}),
    Case("dual key, B only", {**DUAL, "alpha": 1.0}),
    Case("dual key, alpha 0.5", {**DUAL, "alpha": 0.5}),
    *(Case(f"width {width}", {"context_width": width}, rows=4) for width in (1, 3, 5, 16)),
    Case("key 0", {}, key=0, rows=4),
    Case("temperature, top-k, top-p", {}, temperature=0.8, top_k=40, top_p=0.9),
    Case("top-p, dual key", DUAL, top_p=0.95),
    # A small vocabulary makes contexts repeat.
    *(
        Case(f"repeats: {name}", {"context_width": 2, **settings}, vocab_size=12, temperature=4.0)
        for name, settings in REPEAT_MODES.items()
    ),
    Case("vocabulary 151,936", {}, vocab_size=151_936, rows=1, steps=8),
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.vllm_check", description=__doc__)
    add = parser.add_argument
    add("--version", default=release.VERSION, help="the release to fetch (default: %(default)s)")
    add("--source", type=Path, help="a folder that holds vllm/, in place of a download")
    add("--philomark", default="philomark", help="the command, for export-vllm")
    add("--backend", default="auto", choices=["auto", *philomark.backends()])
    return parser.parse_args()


def check(arguments: argparse.Namespace) -> bool:
    vllm = release.load(arguments.source or release.fetch(arguments.version))
    print(f"vLLM {arguments.source or arguments.version}")
    print(f"{'case':28}{'draws':>7}{'repeats':>9}{'texts':>7}{'faults':>8}")
    agree = True
    for case in CASES:
        sides = exchange_config(vllm, case, arguments.philomark)
        tally = Comparison(case, *sides, arguments.backend).run()
        counts = f"{tally.draws:7}{tally.repeats:9}{tally.texts:7}{len(tally.faults):8}"
        print(f"{case.name:28}{counts}", *tally.faults[:3], sep="\n    ", flush=True)
        agree = agree and not tally.faults
    print("They agree." if agree else "They DIFFER.")
    return agree


def main() -> int:
    try:
        return 0 if check(parse_arguments()) else 1
    except (release.ReleaseError, RuntimeError, OSError) as error:
        print(f"vllm_check: {error}", file=sys.stderr)
    except Exception:  # Another release may be laid out otherwise, which is no disagreement.
        traceback.print_exc()
    return 2


if __name__ == "__main__":
    sys.exit(main())
