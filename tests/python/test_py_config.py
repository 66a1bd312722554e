import copy
import pickle
import traceback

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
