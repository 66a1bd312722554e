"""The free opening, under the config that `philomark init` writes."""

import math
import pickle
import subprocess

import numpy as np
import pytest

from philomark import Config, InputError, Sampler

KEYS, ROWS, LEVEL = 20, 1000, 0.01


@pytest.fixture
def config_path(command, tmp_path):
    subprocess.run([command, "init"], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path / "philomark.yaml"


def p_value_of_first_tokens(config, seed):
    """Each row is a question of its own, with its own chance of Yes."""
    rng = np.random.default_rng(seed)
    yes = rng.uniform(0.05, 0.95, ROWS)
    sampler = Sampler(config, 2, max_batch=ROWS, max_length=4)
    for slot in range(ROWS):
        sampler.start(slot, seed=int(rng.integers(2**63)))
    tokens = sampler.step(np.log(np.stack([1 - yes, yes], axis=1), dtype=np.float32))
    z = (tokens.sum() - yes.sum()) / math.sqrt(np.sum(yes * (1 - yes)))
    return math.erfc(abs(z) / math.sqrt(2))


@pytest.mark.parametrize("changes", [{}, {"opening_nats": 0}], ids=["as written", "no opening"])
def test_no_key_tilts_the_first_token(config_path, changes):
    configs = (Config.load(config_path, key_label=f"key {n}", **changes) for n in range(KEYS))
    config_path.with_name("philomark.secret").write_text("5e" * 32)
    tilted = sum(p_value_of_first_tokens(c, seed) < LEVEL / KEYS for seed, c in enumerate(configs))
    assert tilted > KEYS / 2 if changes else tilted == 0


def test_every_example_config_has_an_opening(root):
    paths = list((root / "configs").glob("*.yaml"))
    assert paths and all("\nopening_nats: 5" in path.read_text() for path in paths)


def test_it_changes_no_fingerprint_and_survives_a_pickle(config_path):
    config = Config.load(config_path)
    assert config.fingerprint() == Config.load(config_path, opening_nats=None).fingerprint()
    assert pickle.loads(pickle.dumps(config)).profile["opening_nats"] == 5


@pytest.mark.parametrize("nats", [-1, float("nan"), float("inf"), 32.5, "five"])
def test_a_value_out_of_range_is_refused(nats):
    with pytest.raises(InputError, match="opening_nats must be a number from 0 to 32"):
        Config(key=42, opening_nats=nats)


def test_an_unset_opening_draws_the_released_tokens_with_one_warning(marked, golden):
    with pytest.warns(UserWarning, match="opening_nats: 5") as warned:
        assert marked(Config(key=42), 20, 16) == golden
    assert len(warned) == 1
