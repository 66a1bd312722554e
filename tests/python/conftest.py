import os
import shutil
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import philomark

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def command():
    """The philomark command: the one in the build folder, or else the installed one."""
    build = Path(os.environ.get("PHILOMARK_BUILD", ROOT / "build")).resolve()
    found = shutil.which("philomark", path=f"{build / 'bin'}:{sysconfig.get_path('scripts')}")
    assert found, "build the philomark command first"
    return found


@pytest.fixture(scope="session")
def config():
    return philomark.Config(key=42, opening_nats=0)


@pytest.fixture(scope="session")
def version_2(tmp_path_factory):
    """The settings that choose version 2, with a secret."""
    secret = tmp_path_factory.mktemp("version-2") / "philomark.secret"
    secret.write_text("5e" * 32)
    return {"prf": "blake2s-philox-v2", "secret_file": str(secret)}


@pytest.fixture(params=["version-1", "version-2"])
def each_version(request, version_2):
    """The settings that choose a keyed function and its key."""
    return version_2 if request.param == "version-2" else {"key": 42}


@pytest.fixture
def golden():
    """The first 20 tokens that key 42 draws from 16 equal logits."""
    return [0, 4, 0, 3, 12, 6, 2, 13, 12, 15, 1, 15, 3, 10, 6, 5, 5, 4, 0, 0]


@pytest.fixture(scope="session")
def marked():
    """A function that draws marked ids from equal logits, after the ids in `start`."""

    def draw(config, length, vocab_size=1000, start=()):
        sampler = philomark.Sampler(config, vocab_size, max_batch=1)
        sampler.start(0, seed=1)
        sampler.append(0, start)
        logits = np.zeros((1, vocab_size), np.float32)
        return [*start, *(int(sampler.step(logits)[0]) for _ in range(length))]

    return draw


@pytest.fixture(scope="session")
def letters(tmp_path_factory):
    """A byte-level tokenizer.json without merges, in which ids 0 to 93 are '!' to '~'."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    path = tmp_path_factory.mktemp("letters") / "tokenizer.json"
    tokenizer.save(str(path))
    return path
