"""Today's build gives the Python clients of each release what that release gave them.

docs/developing.md says how a release is pinned. The C clients run under ctest.
"""

import json
import math
import os
from pathlib import Path

import pytest
from tests.released.pin import expectation_of, observe

HERE = Path(__file__).resolve().parent
BUILD = (HERE.parents[1] / os.environ.get("PHILOMARK_BUILD", "build")).resolve()


def differences(expected, got, path=""):
    """An object may have gained members, and another libm may round a real differently."""
    if isinstance(expected, dict) and isinstance(got, dict):
        for name, value in expected.items():
            yield from differences(value, got.get(name, "(absent)"), f"{path}/{name}")
    elif isinstance(expected, list) and isinstance(got, list) and len(expected) == len(got):
        for index, pair in enumerate(zip(expected, got, strict=True)):
            yield from differences(*pair, f"{path}/{index}")
    elif isinstance(expected, float) and type(got) in (int, float):
        if not math.isclose(expected, got, rel_tol=1e-12):
            yield f"{path} was {expected}, and is {got}"
    elif expected != got or isinstance(expected, bool) != isinstance(got, bool):
        yield f"{path} was {expected!r}, and is {got!r}"


def clients():
    for path in sorted(HERE.glob("*/client_*.py")):
        marks = [pytest.mark.slow] if path.stem == "client_adapters" else []
        yield pytest.param(path, id=f"{path.parent.name}-{path.stem}", marks=marks)


@pytest.mark.parametrize("client", list(clients()))
def test_a_client_gets_what_it_got(client):
    expected = json.loads(expectation_of(client).read_text())
    found = list(differences(expected, observe(client, BUILD)))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("path", sorted(HERE.glob("*/expected/client_command.json")))
def test_a_stored_scan_is_held_to_the_results_of_a_whole_one(path):
    scans = json.loads(path.read_text())["checkpoints"].values()
    assert scans and all(scan["resumed"] == scan["whole"] for scan in scans)


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ({"new": 1}, 0),
        ({"p": 1e-30 * (1 + 1e-15)}, 0),
        ({"p": 1.000001e-30}, 1),
        ({"p": None}, 1),
        ({"ids": [1, 3]}, 1),
        ({"ids": [1, 2, 3]}, 1),
        ({"result": {"flagged": 1}}, 1),
        ({"result": {}}, 1),
    ],
)
def test_the_comparison_allows_additions_and_nothing_else(change, count):
    expected = {"p": 1e-30, "ids": [1, 2], "result": {"flagged": True}}
    assert len(list(differences(expected, expected | change))) == count
