"""The adapter, on tiny random models. test_py_real_model.py has the runs on a trained one."""

import copy
import pickle
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from transformers import GenerationConfig

from philomark import Config, Detector, Sampler
from philomark.transformers import WeakMarkWarning, entropy_weights, generate, surprise_weights

pytestmark = pytest.mark.slow

VOCAB, PAD, EOS = 200, 0, 1
PROMPT = torch.tensor([[5, 6, 7, 8]])
FIXED = {"min_new_tokens": 30, "max_new_tokens": 30}


def tiny_gpt2(seed=0, **changes):
    torch.manual_seed(seed)
    shape = {"vocab_size": VOCAB, "n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 256}
    tokens = {"pad_token_id": PAD, "bos_token_id": EOS, "eos_token_id": EOS}
    settings = shape | tokens | {"initializer_range": 0.3} | changes
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**settings)).eval()


@pytest.fixture
def config():
    """Every step is marked, so no token depends on the seed."""
    return Config(key=42, deduplicate_contexts="none", opening_nats=0)


@pytest.fixture
def model():
    return tiny_gpt2()


def assert_marked(config, ids):
    assert Detector(config).detect(ids).p_value < 1e-6


def by_hand(model, config, length=30, **settings):
    """What a plain loop over the sampler draws after PROMPT, with EOS banned."""
    sampler, ids = Sampler(config, VOCAB), PROMPT
    sampler.start(0, prompt=PROMPT[0], **settings)
    for _ in range(length):
        logits = model(ids).logits[:, -1].detach()
        logits[:, EOS] = -torch.inf
        ids = torch.cat([ids, sampler.step(logits)[None]], dim=1)
    return ids.tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"top_k": 0},
        {"top_k": 0, "top_p": 0.8, "temperature": 0.7},
        {"top_k": 20, "min_p": 0.2},
        {"top_k": 0, "repetition_penalty": 1.5},
    ],
)
def test_each_filter_is_applied_once(model, each_version, settings):
    config = Config(**each_version, deduplicate_contexts="none", opening_nats=0)
    expected = by_hand(model, config, **settings)
    assert generate(model, config, input_ids=PROMPT, **FIXED, **settings).tolist() == expected
    given = GenerationConfig(do_sample=True, **FIXED, **settings)
    before = copy.deepcopy(given)
    assert generate(model, config, PROMPT, generation_config=given).tolist() == expected
    assert given == before
    # A filter that only transformers has, set so that it drops nothing.
    output = generate(model, config, PROMPT, epsilon_cutoff=1e-30, **FIXED, **settings)
    assert output.tolist() == expected


def test_where_settings_come_from(model, config):
    def text(config, **kwargs):
        return generate(model, config, PROMPT, **FIXED, **kwargs).tolist()

    assert text(config) == by_hand(model, config, top_k=50) != by_hand(model, config)
    assert text(config, top_k=None) == by_hand(model, config)
    model.generation_config.update(do_sample=True, top_k=30, temperature=0.8)
    assert text(config) == by_hand(model, config, top_k=30, temperature=0.8)
    sampling = {"top_k": 10, "repetition_penalty": 1.3}
    ours = Config(key=42, deduplicate_contexts="none", sampling=sampling)
    assert text(ours) == by_hand(model, ours, temperature=0.8)
    assert text(ours, top_k=90) == by_hand(model, ours, top_k=90, temperature=0.8)
    assert model.generation_config.watermarking_config is None


@pytest.mark.parametrize("repeats", ["single_turn", "all"])
def test_left_padding_changes_no_row(model, each_version, repeats):
    config = Config(**each_version, deduplicate_contexts=repeats)
    ids = torch.tensor([[PAD, PAD, 5, 6, 7, 8], [9, 10, 11, 12, 13, 14]])
    torch.manual_seed(1)
    batch = generate(model, config, input_ids=ids, attention_mask=(ids != PAD).long(), **FIXED)
    torch.manual_seed(1)
    assert batch[0, 2:].tolist() == generate(model, config, PROMPT, **FIXED)[0].tolist()
    assert_marked(config, batch[1, 6:])


def test_rows_that_end_early_are_padded_and_the_rest_go_on(model, config):
    ids = torch.tensor([[5, 6, 7, 8], [90, 91, 92, 93]])
    first, second = generate(model, config, ids, eos_token_id=None, max_new_tokens=40)[
        :, 4:
    ].tolist()
    stop = next(token for token in first[10:] if token not in second + first[:10])
    end = first.index(stop) + 1
    output = generate(model, config, ids, eos_token_id=stop, max_new_tokens=40)[:, 4:]
    assert output.tolist() == [first[:end] + [PAD] * (40 - end), second]


def test_a_huge_length_runs_until_the_end_token(model, config):
    expected = generate(model, config, PROMPT, max_new_tokens=5)
    stop = expected[0, -1].item()
    output = generate(model, config, PROMPT, eos_token_id=stop, max_new_tokens=10**9)
    assert output.tolist() == expected.tolist()


def test_a_forgotten_config_is_explained(model):
    with pytest.raises(TypeError, match=r"philomark\.Config, not Tensor"):
        generate(model, PROMPT)


def test_several_answers_warn_or_differ(model, config, version_2):
    without_dual_key = Config(**version_2, opening_nats=0)
    for given, advice in (config, "dual_key_gumbel$"), (without_dual_key, "`opening_nats: 5`$"):
        with pytest.warns(UserWarning, match=advice):
            generate(model, given, PROMPT, num_return_sequences=2, max_new_tokens=2)
    dual = Config(key=42, algorithm="dual_key_gumbel", alpha=0.5)
    mask = torch.ones_like(PROMPT)
    answers = generate(model, dual, PROMPT, attention_mask=mask, num_return_sequences=4, **FIXED)
    assert len({tuple(answer) for answer in answers.tolist()}) == 4
    for answer in answers:
        assert_marked(dual, answer[4:])


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_opening_lets_several_answers_differ(model):
    config = Config(key=42, opening_nats=5)
    torch.manual_seed(0)
    mask = torch.ones_like(PROMPT)
    answers = generate(model, config, PROMPT, attention_mask=mask, num_return_sequences=4, **FIXED)
    assert len({tuple(answer) for answer in answers.tolist()}) == 4
    for answer in answers:
        assert_marked(config, answer[4:])


def test_a_streamer_and_a_dictionary_get_the_marked_tokens(model, config):
    pieces = []
    streamer = SimpleNamespace(put=lambda ids: pieces.append(ids.flatten()), end=lambda: None)
    output = generate(
        model, config, PROMPT, streamer=streamer, return_dict_in_generate=True, **FIXED
    )
    assert [torch.cat(pieces).tolist()] == output.sequences.tolist()
    assert_marked(config, output.sequences[0, 4:])


def test_an_encoder_decoder(config):
    torch.manual_seed(0)
    shape = {"vocab_size": VOCAB, "d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1}
    t5 = transformers.T5ForConditionalGeneration(
        transformers.T5Config(**shape, num_heads=2, decoder_start_token_id=PAD)
    ).eval()
    ids = torch.tensor([[5, 6, 7, PAD], [9, 10, 11, 12]])
    for answer in generate(t5, config, ids, attention_mask=(ids != PAD).long(), **FIXED):
        assert_marked(config, answer[1:])


def test_embeddings_for_a_prompt_and_the_default_length(model, config):
    embeddings = model.get_input_embeddings()(PROMPT)
    assert_marked(config, generate(model, config, inputs_embeds=embeddings, **FIXED)[0])
    with pytest.warns(UserWarning, match="max_length"):
        assert generate(model, config, PROMPT, eos_token_id=None).shape == (1, 24)


def test_a_padded_vocabulary(model, config):
    answer = generate(model, config, PROMPT, num_valid_tokens=100, **FIXED)[0, 4:]
    assert answer.max() < 100
    assert_marked(config, answer)


def count_calls(model):
    calls = []
    model.register_forward_hook(lambda *_: calls.append(1))
    return calls


@pytest.mark.parametrize("assistant_seed", [0, 1])
def test_an_assistant_changes_no_token(model, config, assistant_seed):
    expected = generate(model, config, PROMPT, **FIXED)
    calls = count_calls(model)
    output = generate(model, config, PROMPT, assistant_model=tiny_gpt2(assistant_seed), **FIXED)
    assert output.tolist() == expected.tolist()
    if assistant_seed == 0:  # The model's twin, whose drafts are all right.
        assert len(calls) < 5


@pytest.mark.parametrize("drafter", ["twin", "stranger", "lookup"])
@pytest.mark.parametrize("seed", range(4))
def test_drafts_change_no_token_of_an_opening(model, drafter, seed):
    config = Config(key=42, opening_nats=12)
    settings = {"min_new_tokens": 60, "max_new_tokens": 60, "num_valid_tokens": 4}
    drafts = {"assistant_model": tiny_gpt2(seed=int(drafter == "stranger"))}
    if drafter == "lookup":
        drafts = {"prompt_lookup_num_tokens": 4}
    torch.manual_seed(seed)
    expected = generate(model, config, PROMPT, **settings)
    torch.manual_seed(seed)
    assert generate(model, config, PROMPT, **drafts, **settings).tolist() == expected.tolist()


def test_prompt_lookup_changes_no_token_and_saves_calls(model, each_version):
    algorithm = "dual_key_gumbel" if "key" in each_version else "gumbel"
    config = Config(**each_version, algorithm=algorithm)
    settings = {"min_new_tokens": 120, "max_new_tokens": 120, "num_valid_tokens": 5}
    torch.manual_seed(1)
    expected = generate(model, config, PROMPT, **settings)
    calls = count_calls(model)
    torch.manual_seed(1)
    output = generate(model, config, PROMPT, prompt_lookup_num_tokens=4, **settings)
    assert output.tolist() == expected.tolist()
    assert len(calls) < 100


def test_prompt_lookup_may_draft_an_id_that_cannot_be_drawn(model, config):
    prompt, settings = torch.tensor([[5, 6, 150, 7, 5, 6]]), {"num_valid_tokens": 100, **FIXED}
    output = generate(model, config, prompt, prompt_lookup_num_tokens=3, **settings)
    assert output.tolist() == generate(model, config, prompt, **settings).tolist()


def test_prompt_lookup_under_a_constraint_that_begins_later(model, config):
    def allowed(_, ids):
        return list(range(2, VOCAB if len(ids) == 6 else VOCAB // 2))

    prompt = torch.tensor([[5, 6, 7, 8, 5, 6]])
    settings = {"prefix_allowed_tokens_fn": allowed, **FIXED}
    output = generate(model, config, prompt, prompt_lookup_num_tokens=3, **settings)
    assert output.tolist() == generate(model, config, prompt, **settings).tolist()


def test_a_second_pass_is_marked_or_refused(model, config):
    one_pass = model.generate
    model.generate = lambda ids, **kwargs: one_pass(one_pass(ids, **kwargs), **kwargs)
    assert_marked(config, generate(model, config, PROMPT, **FIXED)[0, 34:])
    with pytest.raises(ValueError, match="several passes"):
        generate(model, config, PROMPT, assistant_model=tiny_gpt2(), **FIXED)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"do_sample": False}, "greedy"),
        ({"generation_config": GenerationConfig(do_sample=False)}, "greedy"),
        ({"temperature": 0.0}, "greedy"),
        ({"top_k": 1}, "greedy"),
        ({"top_p": 0.0}, "greedy"),
        ({"min_p": 1.0}, "greedy"),
        ({"num_beams": 2}, "beam search"),
        ({"penalty_alpha": 0.6, "top_k": 4}, "contrastive"),
        ({"custom_generate": print}, "decoding loop"),
        ({"cache_implementation": "paged"}, "decoding loop"),
        ({"assistant_ensemble_weight": 0.5}, "drafts"),
        ({"assistant_tokenizer": object()}, "tokenizer"),
        ({"use_mtp": True}, "drafters"),
        ({"watermarking_config": transformers.WatermarkingConfig()}, "one watermark"),
    ],
)
def test_what_cannot_be_marked_is_refused(model, config, settings, words):
    with pytest.raises(ValueError, match=words):
        generate(model, config, PROMPT, **settings)


@pytest.mark.parametrize("settings", [{"num_beams": 2}, {"do_sample": True, "top_k": 1}])
def test_a_models_own_settings_are_refused_too(model, config, settings):
    model.generation_config.update(**settings)
    with pytest.raises(ValueError, match="cannot mark"):
        generate(model, config, PROMPT)


def test_a_model_that_ignores_the_hook_is_caught_and_shown_no_key(model):
    seen = []
    model.generate = lambda *_, watermarking_config, **__: seen.append(watermarking_config)
    with pytest.raises(RuntimeError, match="unmarked"):
        generate(model, Config(key=123456789123), PROMPT)
    assert "123456789123" not in repr(GenerationConfig(watermarking_config=seen[0]))


def weak_warnings(model, config, rows=2, length=200, **settings):
    prompts = torch.arange(10, 10 + 4 * rows).view(rows, 4)
    settings = {"min_new_tokens": length, "max_new_tokens": length} | settings
    torch.manual_seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        generate(model, config, prompts, **settings)
    weak = [warning for warning in caught if warning.category is WeakMarkWarning]
    assert all(warning.filename == __file__ for warning in weak)
    return [str(warning.message) for warning in weak]


def dictate(input_ids, scores):
    """Makes one token all but certain, and a different one at each step."""
    scores[:, 2 + input_ids.shape[1] % (VOCAB - 2)] += 30
    return scores


def loop(input_ids, scores):
    scores[:, 2 + input_ids.shape[1] % 3] += 30
    return scores


@pytest.mark.parametrize(
    ("settings", "nats", "cause"),
    [
        ({"temperature": 0.01}, 5, "temperature=0.01"),
        ({"top_p": 0.01}, 5, "top_p=0.01"),
        ({"min_p": 0.99, "typical_p": 0.999}, 5, "min_p=0.99"),
        ({"logits_processor": [loop]}, 5, "repeat"),
        ({"logits_processor": [dictate]}, 5, "opening"),
        ({"logits_processor": [dictate]}, 0, "predictable, as code"),
    ],
)
def test_a_weak_mark_is_warned_of_once_with_its_cause(model, settings, nats, cause):
    config = Config(key=987654321, opening_nats=nats)
    (message,) = weak_warnings(model, config, **settings)
    assert cause in message and "400 so far" in message and "987654321" not in message
    assert weak_warnings(model, config, **settings) == []


@pytest.mark.parametrize("algorithm", ["gumbel", "dual_key_gumbel"])
def test_a_strong_mark_draws_no_warning_and_hides_no_weak_one(model, algorithm):
    config = Config(key=42, opening_nats=5, algorithm=algorithm)
    assert weak_warnings(model, config, rows=8) == []
    assert len(weak_warnings(model, config, temperature=0.01)) == 1


def test_short_answers_add_up_to_a_warning_at_300_tokens(model, each_version):
    config = Config(**each_version, opening_nats=5)
    counts = [len(weak_warnings(model, config, 1, 75, temperature=0.01)) for _ in range(5)]
    assert counts == [0, 0, 0, 1, 0]


def test_short_answers_with_a_strong_mark_after_their_opening_draw_no_warning(model, each_version):
    def coin_tosses_after_a_slow_start(input_ids, scores):
        step = input_ids.shape[1] - 4
        if step < 20:
            return dictate(input_ids, scores)
        pair = 2 + (input_ids[:, -4:] * torch.tensor([1, 3, 7, 31])).sum(1, True) % (VOCAB - 3)
        return torch.full_like(scores, -torch.inf).scatter(1, pair + torch.arange(2), 0.0)

    config = Config(**each_version, opening_nats=5, p_value_threshold=1e-4)
    settings = {"logits_processor": [coin_tosses_after_a_slow_start]}
    assert weak_warnings(model, config, rows=40, length=34, **settings) == []


def test_a_model_in_a_plain_wrapper_is_watched_too(model):
    names = ("config", "generation_config", "generate")
    wrapper = SimpleNamespace(**{name: getattr(model, name) for name in names})
    config = Config(key=42, opening_nats=5)
    counts = [len(weak_warnings(wrapper, config, 1, temperature=0.01)) for _ in range(3)]
    assert counts == [0, 1, 0]


@pytest.mark.parametrize(("pad", "last_end"), [(PAD, 4), (EOS, 1000)])
def test_the_tokens_after_a_rows_end_are_not_judged(model, pad, last_end):
    def end_all_but_the_first(input_ids, scores):
        scores[1:, EOS] += 100 if input_ids.shape[1] <= last_end else 0
        scores[1:] = dictate(input_ids, scores[1:])
        scores[0, EOS] = -torch.inf
        return scores

    config = Config(key=42, opening_nats=5)
    settings = {
        "min_new_tokens": 0,
        "pad_token_id": pad,
        "logits_processor": [end_all_but_the_first],
    }
    for _ in range(2):
        assert weak_warnings(model, config, rows=40, **settings) == []


def test_the_warning_holds_answers_to_the_configs_threshold_and_reads_no_file(model, tmp_path):
    (tmp_path / "key").write_text("42")
    settings = {"opening_nats": 5, "key_file": tmp_path / "key", "tokenizer": tmp_path / "absent"}
    config = pickle.loads(pickle.dumps(Config(p_value_threshold=1e-300, **settings)))
    (tmp_path / "key").unlink()
    (message,) = weak_warnings(model, config)
    assert "p <= 1e-300 takes about" in message


def test_surprise_is_one_less_the_probability_of_each_token(model):
    ids = [5, 6, 7, 8, 9]
    probabilities = model(torch.tensor([ids[:-1]])).logits[0].detach().softmax(1)
    expected = 1 - probabilities[range(4), ids[1:]].numpy()
    np.testing.assert_allclose(surprise_weights(model, ids), [1, *expected], rtol=1e-5)
    weights = surprise_weights(model, torch.tensor(ids[2:]), prompt=np.array(ids[:2]))
    np.testing.assert_allclose(weights, expected[1:], rtol=1e-5)


def test_a_prompt_as_text_needs_a_tokenizer(model):
    with pytest.raises(ValueError, match="tokenizer="):
        surprise_weights(model, [5, 6], prompt="Hello")


def test_a_model_saved_without_its_tokenizer_still_weighs(model, tmp_path):
    model.save_pretrained(tmp_path)
    saved = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    with pytest.warns(UserWarning, match="no tokenizer is saved"):
        weights = surprise_weights(saved, [5, 6])
    np.testing.assert_allclose(weights, surprise_weights(model, [5, 6]))
    with pytest.raises(ValueError, match="tokenizer="):
        surprise_weights(saved, [5, 6], prompt="Hello")


@pytest.mark.parametrize("weigh", [entropy_weights, surprise_weights])
@pytest.mark.parametrize("ids", ["2024", b"abc", torch.tensor([[5, 6]]), [{"role": "user"}]])
def test_weights_refuse_what_is_not_a_row_of_ids(model, weigh, ids):
    with pytest.raises(TypeError, match="token_ids must be"):
        weigh(model, ids)


def test_weights_follow_the_entropy_before_each_token(model):
    ids = [5, 6, 7, 8, 9]
    logits = model(torch.tensor([ids[:-1]])).logits[0].detach()
    entropy = torch.distributions.Categorical(logits=logits / 0.5).entropy().numpy()
    weights = entropy_weights(model, ids[2:], prompt=ids[:2], temperature=0.5)
    np.testing.assert_allclose(weights, (entropy / (1 + entropy))[1:], rtol=1e-5)


@pytest.mark.parametrize("length", [0, 1, 2, 16, 17, 18, 100])
def test_weights_cover_a_text_of_any_length(length):
    model = tiny_gpt2(n_positions=16)
    by_entropy, by_surprise = (
        entropy_weights(model, range(length)),
        surprise_weights(model, range(length)),
    )
    assert by_entropy.shape == by_surprise.shape == (length,)
    assert ((by_entropy > 0) & (by_entropy < 1)).all()
    assert ((by_surprise[1:] > 0) & (by_surprise[1:] < 1)).all()


@pytest.mark.parametrize("weigh", [entropy_weights, surprise_weights])
def test_weights_refuse_another_tokenizers_ids(model, weigh):
    with pytest.raises(ValueError, match="token 200"):
        weigh(model, [1, VOCAB])
