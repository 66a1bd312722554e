"""philomark.llama_cpp on the real llama-cpp-python. test_llama_cpp_python.py runs these."""

import copy
import itertools
import json
import pickle
import warnings

import llama_cpp
import pytest
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding

import philomark
from philomark.llama_cpp import mark, unmark

pytestmark = pytest.mark.filterwarnings("error:a request ")
MARKED, UNMARKED = -12, -4


def load(path, kind=llama_cpp.Llama, **options):
    return kind(str(path), n_ctx=512, n_threads=1, n_threads_batch=1, verbose=False, **options)


@pytest.fixture
def config(config_file):
    return philomark.Config.load(config_file)


@pytest.fixture
def llama(tiny_model, config):
    return mark(load(tiny_model), config)


def complete(llama, **settings):
    """The tiny model's ids are the bytes of its text."""
    usual = {"max_tokens": 120, "seed": 1}
    return list(llama("Once", **usual | settings)["choices"][0]["text"].encode())


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"temperature": -1},
        {"top_k": 0, "top_p": 1, "min_p": 0, "repeat_penalty": 1.2},
        {"mirostat_mode": 1},
        {"mirostat_mode": 2, "mirostat_tau": 6},
    ],
    ids=json.dumps,
)
def test_every_way_to_sample_is_marked(llama, version_2_file, log10_p, settings):
    assert log10_p(complete(llama, **settings)) < MARKED
    answer = complete(mark(llama, philomark.Config.load(version_2_file)), **settings)
    assert log10_p(answer, config=version_2_file) < MARKED < UNMARKED < log10_p(answer)


def test_mirostat_keeps_its_settings(llama):
    assert len(set(complete(llama, mirostat_mode=2, mirostat_tau=6, mirostat_eta=0))) > 25
    with pytest.warns(UserWarning, match="almost no choice"):
        narrow = [complete(llama, mirostat_mode=2, mirostat_tau=0, seed=seed) for seed in (1, 2)]
    assert narrow[0] == narrow[1]


def test_streams_and_generators_are_marked(llama, log10_p):
    text = "".join(part["choices"][0]["text"] for part in llama("A", max_tokens=120, stream=True))
    assert log10_p(list(text.encode())) < MARKED
    assert log10_p(list(itertools.islice(llama.generate([65]), 120))) < MARKED


def test_regenerated_answers_differ_unless_they_have_one_seed(llama):
    assert len({tuple(complete(llama, max_tokens=20, seed=None)) for _ in range(6)}) > 3
    assert complete(llama, seed=3) == complete(llama, seed=3)


def test_a_grammar_and_a_processor_still_apply(llama, log10_p):
    def without_a(_, logits):
        logits[ord("a")] = -1000
        return logits

    grammar = llama_cpp.LlamaGrammar.from_string("root ::= [a-m]+", verbose=False)
    answer = complete(llama, grammar=grammar, logits_processor=[without_a])
    assert set(answer) <= set(b"bcdefghijklm")
    assert log10_p(answer) < MARKED


def test_drafts_change_no_token(llama, tiny_model, config):
    drafting = load(tiny_model, draft_model=LlamaPromptLookupDecoding(num_pred_tokens=3))
    assert complete(mark(drafting, config), top_k=3) == complete(llama, top_k=3)


def test_json_mode(llama, log10_p):
    schema = {"properties": {"story": {"type": "string", "maxLength": 150}}, "required": ["story"]}
    reply = llama.create_chat_completion(
        [{"role": "user", "content": "A story"}],
        response_format={"type": "json_object", "schema": schema},
        temperature=1,
        seed=1,
    )
    answer = reply["choices"][0]["message"]["content"]
    assert json.loads(answer).keys() == {"story"}
    assert log10_p(list(answer.encode())) < MARKED


@pytest.mark.parametrize("settings", [{"temperature": 0}, {"top_k": 1}, {"top_p": 0}], ids=str)
def test_a_greedy_request_is_served_with_a_warning(llama, tiny_model, settings):
    with pytest.warns(UserWarning, match="greedy"):
        assert complete(llama, **settings) == complete(load(tiny_model), **settings)


def test_a_low_temperature_gets_one_warning(llama):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("default")
        complete(llama, max_tokens=5, temperature=0.5)
        complete(llama, max_tokens=5, temperature=1e-6, mirostat_mode=2)  # which ignores it
        assert not seen
        for temperature in 0.49, 0.4:
            complete(llama, max_tokens=5, temperature=temperature)
            assert ["temperature below 0.5," in str(each.message) for each in seen] == [True]


def test_only_that_llama_is_marked_and_only_until_unmark(llama, tiny_model, log10_p):
    plain = complete(load(tiny_model))
    assert log10_p(plain) > UNMARKED
    assert complete(unmark(unmark(llama))) == plain
    assert type(llama) is llama_cpp.Llama


def test_marking_again_replaces_the_config(tiny_model, config, log10_p):
    class Own(llama_cpp.Llama):
        pass

    llama = mark(load(tiny_model, Own), philomark.Config(key=2**63 + 12345))
    assert log10_p(complete(llama)) > UNMARKED
    assert log10_p(complete(mark(llama, config))) < MARKED
    assert isinstance(llama, Own)
    assert type(unmark(llama)) is Own


def test_ways_round_the_mark_are_refused(tiny_model, config):
    llama = load(tiny_model)
    complete(llama)  # This leaves an unmarked chain behind.
    with pytest.raises(philomark.StateError, match=r"Llama\.generate"):
        mark(llama, config).sample()
    for duplicate in pickle.dumps, copy.copy, copy.deepcopy:
        with pytest.raises(TypeError, match="marked Llama"):
            duplicate(llama)


def test_wrong_arguments_and_unknown_versions_are_refused(llama, config, monkeypatch):
    with pytest.raises(TypeError, match=r"must be a llama_cpp\.Llama"):
        mark("model.gguf", config)
    with pytest.raises(TypeError, match=r"must be a philomark\.Config"):
        mark(llama, "philomark.yaml")

    monkeypatch.setattr(llama_cpp._internals.LlamaSampler, "add_dist", lambda *_: None)
    with pytest.raises(philomark.StateError, match="does not know"):
        complete(llama)
    monkeypatch.delattr(llama_cpp.Llama, "_init_sampler")
    with pytest.raises(philomark.StateError, match="does not know"):
        mark(llama, config)
