import copy
import pickle
import subprocess
import sys
import traceback
import warnings

import numpy as np
import pytest

import philomark
from philomark import Config, Detector

KEY = 0x1BADC0FFEE123457


def assert_no_key(text):
    assert str(KEY) not in text
    assert f"{KEY:x}" not in text.lower()


def test_keywords_and_a_file_give_the_same_config(tmp_path):
    (tmp_path / "c.yaml").write_text("key: 42\ncontext_width: 2\nsampling: {top_p: 0.5}\n")
    loaded = Config.load(tmp_path / "c.yaml")
    built = Config(key=np.uint64(42), context_width=np.int64(2), sampling={"top_p": 0.5})
    assert loaded.settings == built.settings
    assert built.profile["context_width"] == 2
    assert built.profile["sampling"]["top_p"] == 0.5


def test_overrides_replace_the_files_settings(tmp_path, golden):
    (tmp_path / "c.yaml").write_text("key: 44\nmin_scored_tokens: 5\n")
    config = Config.load(tmp_path / "c.yaml", key=42, deduplicate_contexts_max_history=None)
    assert config.settings["min_scored_tokens"] == 5
    assert config.profile["deduplicate_contexts_max_history"] is None
    assert Detector(config).detect(golden).is_watermarked


def test_the_active_profile_is_the_one_that_marks(marked, golden):
    config = Config(profiles=[{"name": "old", "key": 44}, {"name": "né", "key": 42}], active="né")
    assert config.profile["name"] == "né"
    assert marked(config, 20, vocab_size=16) == golden


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "key"),
        ({"key": KEY, "context_widht": 4}, "context_width"),
        ({"key": KEY, "context_width": 65}, "context_width"),
        ({"key": KEY, "alpha": float("nan")}, "alpha"),
        ({"key": KEY, "sampling": {"top_p": 2}}, "top_p"),
        ({"key": KEY, "profiles": [{"name": "a"}, {"name": "a"}]}, "name"),
        ({"key": -KEY}, "key"),
        ({"key": f"{KEY}x"}, "key"),
        ({"key": 2**64}, "key"),
        ({"key": 1, "algorithm": KEY}, "algorithm"),
        ({"key": f"{KEY}\0"}, "null"),
    ],
)
def test_a_bad_setting_is_named_and_the_key_is_not(settings, words):
    with pytest.raises(ValueError, match=words) as caught:
        Config(**settings)
    assert_no_key("".join(traceback.format_exception_only(caught.value)))


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(OSError, match=r"absent\.yaml") as caught:
        Config.load(tmp_path / "absent.yaml")
    assert isinstance(caught.value, philomark.Error)


def test_an_unwise_setting_warns():
    with pytest.warns(UserWarning, match="deduplicate_scores"):
        Config(key=42, deduplicate_scores=False)


def test_nothing_shows_the_key():
    config = Config(key=KEY)
    for holder in (config, philomark.Sampler(config, 16), Detector(config)):
        assert_no_key(repr(holder))
        assert_no_key(repr({name: getattr(holder, name) for name in dir(holder)}))
    with pytest.raises(TypeError, match="inline key"):
        pickle.dumps(config)
    assert copy.deepcopy(config) is config


def test_a_pickle_names_the_key_file_and_holds_no_key(tmp_path, marked):
    (tmp_path / "key").write_text(str(KEY))
    config = Config(key_file=tmp_path / "key", context_width=3)
    data = pickle.dumps(config)
    assert_no_key(data.decode("latin-1"))
    assert marked(pickle.loads(data), 20) == marked(Config(key=KEY, context_width=3), 20)


@pytest.fixture(params=["file", "env"])
def key_source(request, tmp_path, monkeypatch):
    """A function that stores a key or a secret, and returns the setting that names the place."""

    def store(kind, value):
        if request.param == "env":
            monkeypatch.setenv("PHILOMARK_TEST_KEY", str(value))
            return {f"{kind}_env": "PHILOMARK_TEST_KEY"}
        (tmp_path / "stored").write_text(str(value))
        return {f"{kind}_file": str(tmp_path / "stored")}

    return store


def elsewhere(code, data=b""):
    """Runs code in another process, with `data` on its standard input."""
    line = [sys.executable, "-c", f"import pickle, sys, philomark; {code}"]
    return subprocess.run(line, input=data, capture_output=True)


UNPICKLE = "pickle.load(sys.stdin.buffer)"


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [("secret", "5e" * 32, "5f" * 32), ("key", KEY, KEY + 1), ("key", 42, 43), ("key", 42, KEY)],
)
def test_a_pickle_refuses_a_key_that_has_changed(key_source, kind, old, new):
    config = Config(**key_source(kind, old))
    data = pickle.dumps(config)
    key_source(kind, f"{old}\r\n")
    assert pickle.loads(data).fingerprint() == config.fingerprint()
    key_source(kind, new)
    for stale in data, pickle.dumps(config), pickle.dumps(Detector(config)):
        with pytest.raises(philomark.InputError, match="a key has changed"):
            pickle.loads(stale)


@pytest.mark.parametrize(
    ("kind", "old", "new", "rest"),
    [
        ("keys", "654, 400", "400, 654", {"algorithm": "synthid_hashed"}),
        ("key_b", "0x7", "0x8", {"algorithm": "sglang_gumbel", "key_env": "PHILOMARK_KEY_A"}),
    ],
)
def test_a_pickle_guards_other_engines_keys_too(key_source, monkeypatch, kind, old, new, rest):
    monkeypatch.setenv("PHILOMARK_KEY_A", hex(KEY))
    config = Config(**key_source(kind, old), **rest)
    data = pickle.dumps(config)
    assert pickle.loads(data).fingerprint() == config.fingerprint()
    key_source(kind, new)
    with pytest.raises(philomark.InputError, match="a key has changed"):
        pickle.loads(data)

    inline = Config(**{kind: np.array([654, 400]) if kind == "keys" else 7}, **rest)
    assert inline.fingerprint() == config.fingerprint() and inline.profile[kind] == "(hidden)"
    with pytest.raises(TypeError, match="inline key"):
        pickle.dumps(inline)


def test_a_tiny_synthid_table_draws_a_warning():
    settings = {"algorithm": "synthid_table", "keys": [1, 2], "sampling_table": "cpu"}
    with pytest.warns(UserWarning, match="sampling_table_size below 256"):
        Config(**settings, sampling_table_size=255)
    with warnings.catch_warnings(action="error"):
        Config(**settings, sampling_table_size=256)


def test_an_sglang_key_is_an_int_or_starts_with_0x():
    as_int, as_text = (Config(algorithm="sglang_gumbel", key=key) for key in (0x1234, "0x1234"))
    assert as_int.fingerprint() == as_text.fingerprint()
    with pytest.raises(philomark.InputError, match="must start with 0x"):
        Config(algorithm="sglang_gumbel", key="1234")


def test_another_process_checks_a_long_key(key_source):
    data = pickle.dumps(Config(**key_source("key", KEY)))
    assert elsewhere(UNPICKLE, data).stderr == b""
    key_source("key", KEY + 1)
    assert b"a key has changed" in elsewhere(UNPICKLE, data).stderr


def test_a_pickle_cannot_be_used_to_guess_a_short_key(key_source):
    settings = key_source("key", 42)
    data = pickle.dumps(Config(**settings))
    right = elsewhere(UNPICKLE, data)
    assert right.returncode == 0 and b"cannot check" in right.stderr
    guess = elsewhere(f"pickle.dump(philomark.Config(**{settings}), sys.stdout.buffer)").stdout
    assert len(guess) == len(data) and guess != data
    key_source("key", 43)
    assert elsewhere(UNPICKLE, data).stderr == right.stderr


def test_a_pickle_notices_two_keys_of_a_ring_that_changed_places(monkeypatch):
    monkeypatch.setenv("OLD", "1")
    monkeypatch.setenv("NEW", "2")
    ring = Config(profiles=[{"name": "a", "key_env": "OLD"}, {"name": "b", "key_env": "NEW"}])
    monkeypatch.setenv("OLD", "2")
    monkeypatch.setenv("NEW", "1")
    with pytest.raises(philomark.InputError, match="a key has changed"):
        pickle.loads(pickle.dumps(ring))


@pytest.mark.parametrize(
    "lines",
    [
        "key_label:",
        "key_label: ~",
        "key_label:\nprofiles: [{name: a}]",
        "profiles: [{name: a, key_label: }]",
    ],
)
def test_an_empty_key_label_is_the_default_with_a_warning(tmp_path, monkeypatch, lines):
    monkeypatch.setenv("PHILOMARK_TEST_KEY", "5e" * 32)
    (tmp_path / "c.yaml").write_text(f"secret_env: PHILOMARK_TEST_KEY\n{lines}\n")
    with pytest.warns(UserWarning, match="leaves key_label empty"):
        assert Config.load(tmp_path / "c.yaml").profile["key_label"] == "default"


def test_a_key_label_that_is_given_or_absent_does_not_warn(monkeypatch):
    monkeypatch.setenv("PHILOMARK_TEST_KEY", "5e" * 32)
    with warnings.catch_warnings(action="error"):
        absent = Config(secret_env="PHILOMARK_TEST_KEY")
        given = Config(secret_env="PHILOMARK_TEST_KEY", key_label="default")
    assert absent.fingerprint() == given.fingerprint()
