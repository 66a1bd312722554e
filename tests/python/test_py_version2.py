"""Configs of version 2 of the keyed function."""

import pickle

import pytest

from philomark import Config, Detector, InputError

RAW_KEY = 0x1BADC0FFEE123457


@pytest.mark.parametrize("source", ["key", "key_file", "key_env"])
def test_a_raw_key_is_refused_and_not_shown(version_2, tmp_path, monkeypatch, source):
    (tmp_path / "raw").write_text(str(RAW_KEY))
    monkeypatch.setenv("RAW", str(RAW_KEY))
    value = {"key": RAW_KEY, "key_file": tmp_path / "raw", "key_env": "RAW"}[source]
    with pytest.raises(InputError, match="a raw key has 64 bits") as caught:
        Config(prf=version_2["prf"], **{source: value})
    assert str(RAW_KEY) not in str(caught.value)


def test_the_dual_key_is_refused(version_2):
    with pytest.raises(InputError, match="has no dual key, since"):
        Config(**version_2, algorithm="dual_key_gumbel")


def test_a_pickled_ring_marks_and_detects_under_both_versions(version_2, marked):
    secret = {"secret_file": version_2["secret_file"], "opening_nats": 0}
    profiles = [{"name": "old"}, {"name": "new", "prf": version_2["prf"]}]
    ring = Config(**secret, profiles=profiles, active="new")
    data = pickle.dumps(ring)
    assert data == pickle.dumps(pickle.loads(data)) and b"5e5e5e5e" not in data
    copy = pickle.loads(data)
    assert copy.fingerprint() == ring.fingerprint()

    old, new = marked(Config(**secret), 40), marked(copy, 40)
    assert new == marked(Config(**version_2, opening_nats=0), 40)
    results = [Detector(copy).detect(ids) for ids in (old, new)]
    assert [(r.profile, r.log10_p < -40) for r in results] == [("old", True), ("new", True)]
    assert not Detector(Config(**secret)).detect(new).is_watermarked
