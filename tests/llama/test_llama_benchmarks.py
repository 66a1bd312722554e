"""The two benchmarks run and report. Their times are not judged."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def test_the_server_is_timed_with_and_without_the_mark(
    command, llama_server, tiny_model, pytestconfig
):
    words = [llama_server, tiny_model, "--philomark", command, "--starts=1", "--rounds=2"]
    tool = [sys.executable, "-m", "tools.bench.llama_server", *words]
    table = subprocess.check_output(tool, cwd=pytestconfig.rootpath, text=True)
    ratios = [float(row.split("|")[4]) for row in table.splitlines()[2:]]
    assert len(ratios) == 3
    assert min(ratios) > 0


@pytest.mark.usefixtures("llama_prefix")
def test_the_last_link_is_timed_beside_dist(command):
    bench = [command.with_name("philomark-bench"), "--quick", "--json", "llama"]
    lines = map(json.loads, subprocess.check_output(bench).splitlines())
    assert [line["peer"] for line in lines] == 10 * ["dist"]
