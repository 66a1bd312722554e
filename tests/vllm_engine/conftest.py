"""vLLM needs packages of its own and patches torch, so it runs in a second process."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from tests.vllm_engine import isolation

PACKAGES = Path(os.environ.get("PHILOMARK_VLLM_PACKAGES", Path(__file__).parents[2] / "build-vllm"))


class Remote:
    """Calls the functions of a module in that process."""

    def __init__(self, process, module):
        self.process, self.module = process, module

    def __getattr__(self, name):
        def call(*arguments, **keywords):
            work = isolation.call, self.module, name, arguments, keywords
            return self.process.submit(*work).result()

        return call


@pytest.fixture(scope="session")
def vllm_process(tmp_path_factory):
    if not (PACKAGES / "vllm").is_dir():
        pytest.skip("needs vLLM, which `tools/run test` installs")
    setup = str(PACKAGES.resolve()), str(tmp_path_factory.mktemp("vllm"))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), isolation.enter, setup) as it:
        yield it


@pytest.fixture(scope="session")
def engine(vllm_process):
    return Remote(vllm_process, "tests.vllm_engine.engine")


@pytest.fixture(scope="session")
def steps(vllm_process, engine):
    return Remote(vllm_process, "tests.vllm_engine.steps")
