"""The real llama.cpp: the one in $PHILOMARK_LLAMA, or else the one that the build was given."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("PHILOMARK_BUILD", "build")).resolve()


@pytest.fixture(scope="session")
def llama_prefix(request):
    return Path(os.environ.get("PHILOMARK_LLAMA") or request.getfixturevalue("llama_bin").parent)


@pytest.fixture(scope="session")
def llama_server(llama_prefix):
    return llama_prefix / "bin/llama-server"


@pytest.fixture(scope="session")
def command():
    return BUILD / "bin/philomark"


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from tests.support.gguf_files import write_tiny_model

    return write_tiny_model(tmp_path_factory.mktemp("models") / "tiny.gguf")


@pytest.fixture(scope="session")
def config_file(tmp_path_factory):
    """It leaves `opening_nats` unset, which must count as 5."""
    folder = tmp_path_factory.mktemp("config")
    (folder / "philomark.secret").write_text("5e" * 32)
    (folder / "philomark.yaml").write_text("secret_file: philomark.secret\n")
    return folder / "philomark.yaml"


@pytest.fixture(scope="session")
def version_2_file(config_file):
    """The same secret, under the other keyed function."""
    path = config_file.with_name("version-2.yaml")
    path.write_text(config_file.read_text() + "prf: blake2s-philox-v2\n")
    return path


@pytest.fixture(scope="session")
def log10_p(command, config_file):
    """Scores a text or a list of ids with `philomark detect`."""

    def score(answer, *options, config=config_file):
        record = {"text" if isinstance(answer, str) else "token_ids": answer}
        words = [command, "detect", "-c", config, "--format", "jsonl", *options]
        output = subprocess.check_output(words, input=json.dumps(record), text=True)
        return json.loads(output)["log10_p"]

    return score
