"""What all Python tests share: llama.cpp, a model, and the rules for ids, imports and skips."""

import gzip
import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
THIRD_PARTY_DATA = ROOT.parent / "shared"


@pytest.fixture(scope="session")
def llama_bin():
    """The folder of the programs of the llama.cpp that the build uses."""
    cache = ROOT / os.environ.get("PHILOMARK_BUILD", "build") / "CMakeCache.txt"
    prefix = re.search(r"^PHILOMARK_LLAMA:\w+=(.+)", cache.read_text(), re.MULTILINE)
    if not prefix:
        pytest.skip("this build has no llama.cpp (PHILOMARK_LLAMA)")
    return Path(prefix[1]) / "bin"


@pytest.fixture(scope="session")
def smollm2_gguf():
    """The path of SmolLM2-135M-Instruct as a GGUF file."""
    from tests.support import gguf_files

    try:
        return gguf_files.smollm2()
    except OSError as error:
        pytest.skip(f"{gguf_files.SMOLLM2} could not be downloaded: {error}")


@pytest.fixture(scope="session")
def smollm2_tokenizer(tmp_path_factory):
    if not THIRD_PARTY_DATA.exists():
        pytest.skip("needs ../shared")
    path = tmp_path_factory.mktemp("smollm2") / "tokenizer.json"
    path.write_bytes(
        gzip.decompress((THIRD_PARTY_DATA / "tokenizers/smollm2.json.gz").read_bytes())
    )
    return path


def pytest_make_parametrize_id(val, argname):
    """Parallel workers must agree on each id, and bytes such as gzip's may hold the time."""
    return argname if isinstance(val, bytes) else None


def pytest_ignore_collect(collection_path, config):
    """A module that is slow as a whole is not even imported, as it may need torch or Ray."""
    if config.option.markexpr != "not slow" or not collection_path.match("test_*.py"):
        return None
    return "\npytestmark = pytest.mark.slow\n" in collection_path.read_text() or None


def is_excused(reason):
    """tests/support/skips.c has the same rule for C."""
    lacks_data = reason.startswith("needs ../shared") and not THIRD_PARTY_DATA.exists()
    return lacks_data or reason.startswith("needs a GPU")


def forbid_skip(report):
    if report.skipped and os.environ.get("PHILOMARK_NO_SKIPS") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not is_excused(reason):
            report.outcome = "failed"
            report.longrepr = f"PHILOMARK_NO_SKIPS forbids this skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return forbid_skip((yield))
