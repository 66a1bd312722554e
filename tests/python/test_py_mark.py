"""`mark`, the scores and Whisper, on tiny random models."""

import copy
import inspect
import io
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tokenizers
import torch
import transformers
from test_py_transformers import FIXED, PROMPT, assert_marked, by_hand, tiny_gpt2
from transformers import GenerationConfig

from philomark import Config, Detector, Sampler, StateError, Tokenizer  # noqa: F401
from philomark.transformers import WeakMarkWarning, generate, mark, unmark

pytestmark = pytest.mark.slow

KEY = 123456789123
EVERY_STEP = {"deduplicate_contexts": "none", "opening_nats": 0}  # No token depends on the seed.
SCORES = {"output_scores": True, "output_logits": True, "return_dict_in_generate": True}


@pytest.fixture
def config():
    return Config(key=KEY, **EVERY_STEP)


@pytest.fixture
def model():
    return tiny_gpt2()


@pytest.fixture
def tokenizer(letters):
    template = "{% for message in messages %}[{{ message.content }}]{% endfor %}"
    return transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(letters), pad_token="!", padding_side="left", chat_template=template
    )


@pytest.fixture
def pipeline(tokenizer):
    model = tiny_gpt2(vocab_size=94)
    return transformers.pipeline("text-generation", model, tokenizer=tokenizer, device="cpu")


def ids(model, **settings):
    return model.generate(PROMPT, **FIXED, **settings).tolist()


def test_a_marked_model_keeps_its_own_and_the_calls_settings(model, config):
    greedy = ids(model)
    assert mark(model, config) is model
    assert ids(model) == by_hand(model, config, top_k=50)
    model.generation_config.update(do_sample=True, top_k=30, temperature=0.8)
    assert ids(model, top_k=90) == by_hand(model, config, top_k=90, temperature=0.8)
    by_position = model.generate(PROMPT, GenerationConfig(do_sample=True, top_k=9, **FIXED))
    assert by_position.tolist() == by_hand(model, config, top_k=9, temperature=0.8)
    assert "streamer" in inspect.signature(model.generate).parameters
    assert ids(unmark(model), do_sample=False) == greedy


def test_marking_again_replaces_the_config_and_one_unmark_undoes_both(model, config):
    before, other = dict(vars(model)), Config(key=7, **EVERY_STEP)
    mark(mark(model, other), config)
    assert ids(model) == by_hand(model, config, top_k=50)
    assert generate(model, other, PROMPT, **FIXED).tolist() == by_hand(model, other, top_k=50)
    assert vars(unmark(unmark(model))) == before


def test_a_mark_that_is_only_detected_is_refused_at_once(model):
    with pytest.raises(ValueError, match="detects synthid_hashed, but cannot mark"):
        mark(model, Config(algorithm="synthid_hashed", keys=[1, 2]))
    assert "generate" not in vars(model)


def test_an_earlier_replacement_of_generate_stays_in_use(model, config):
    calls, plain = [], model.generate
    model.generate = replacement = lambda *args, **kwargs: calls.append(1) or plain(*args, **kwargs)
    output = mark(model, config).generate(PROMPT, GenerationConfig(**FIXED))
    assert output.tolist() == by_hand(model, config, top_k=50) and calls == [1]
    assert unmark(model).generate is replacement


def test_a_later_replacement_of_generate_cannot_be_unmarked(model, config):
    marked = mark(model, config).generate
    model.generate = lambda *args, **kwargs: marked(*args, **kwargs)
    with pytest.raises(RuntimeError, match="replaced after"):
        unmark(model)


def test_a_compiled_model_and_a_marked_assistant(model, config):
    compiled = mark(torch.compile(model, backend="eager"), config)
    assistant = mark(tiny_gpt2(1), Config(key=7))
    assert ids(compiled, assistant_model=assistant) == by_hand(model, config, top_k=50)
    unmark(compiled)
    assert "generate" not in vars(model)


class Adapted(torch.nn.Module):
    """Wraps a model as PEFT does."""

    def __init__(self, model):
        super().__init__()
        self.inner = model

    def __getattr__(self, name):
        inner = super().__getattr__("inner")
        return inner if name == "inner" else getattr(inner, name)

    def get_base_model(self):
        return self.inner

    def generate(self, *args, **kwargs):
        return self.inner.generate(*args, **kwargs)


@pytest.mark.parametrize("compiled", ["neither", "inside", "outside"])
def test_the_mark_goes_on_the_model_inside_an_adapter(model, config, compiled):
    """That model is what PEFT's merge_and_unload returns."""
    adapted = Adapted(torch.compile(model, backend="eager") if compiled == "inside" else model)
    adapted = torch.compile(adapted, backend="eager") if compiled == "outside" else adapted
    greedy = ids(model)
    assert ids(mark(adapted, config)) == ids(model) == by_hand(model, config, top_k=50)
    with pytest.raises(ValueError, match="continuous batching"):
        adapted.generate_batch(PROMPT.tolist())
    mark(model, config)
    assert ids(unmark(adapted)) == greedy


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("opening", "distinct"), [({}, 4), ({"opening_nats": 0}, 1)])
def test_an_unset_opening_counts_as_five(model, opening, distinct):
    def answers(config):
        torch.manual_seed(0)
        return mark(model, config).generate(PROMPT.repeat(4, 1), **FIXED).tolist()

    drawn = answers(Config(key=KEY, **opening))
    assert drawn == answers(Config(key=KEY, **{"opening_nats": 5} | opening))
    assert len(set(map(tuple, drawn))) == distinct


def test_a_weak_mark_is_warned_of_where_generate_was_called(model, config):
    mark(model, config)
    with pytest.warns(WeakMarkWarning) as caught:
        model.generate(PROMPT.repeat(10, 1), temperature=0.01, **FIXED)
    assert caught.pop(WeakMarkWarning).filename == __file__


def test_a_pipeline_marks_prompts_batches_and_chats(pipeline, tokenizer):
    config = Config(key=KEY, tokenizer=tokenizer)
    chat = [{"role": "user", "content": "Hello"}]
    settings = {"min_new_tokens": 80, "max_new_tokens": 80, "return_full_text": False}

    def found():
        torch.manual_seed(0)
        outputs = [pipeline("Once", **settings), pipeline(chat, **settings)]
        outputs += pipeline(["A", "Longer", "Third"], batch_size=2, **settings)
        texts = [output[0]["generated_text"] for output in outputs]
        return [result.p_value < 1e-6 for result in Detector(config).detect_batch(texts)]

    assert mark(pipeline, config) is pipeline
    assert found() == [True] * 5
    unmark(pipeline)
    assert found() == [False] * 5


def test_the_configs_temperature_comes_before_a_pipelines_default(pipeline, config):
    def text(**settings):
        torch.manual_seed(0)
        return pipeline("Once", **FIXED, **settings)

    plain = text()
    mark(pipeline, config)
    usual, hot = text(temperature=0.7), text(temperature=1.5)
    mark(pipeline, Config(key=KEY, sampling={"temperature": 1.5}, **EVERY_STEP))
    assert text() == hot != usual == text(temperature=0.7)
    mark(pipeline, config)
    assert text() == usual
    mark(pipeline, Config(key=KEY, sampling={"temperature": 1.5}))
    unmark(pipeline)
    assert text() == plain


def test_a_streamer_fed_by_a_thread_gets_marked_text(pipeline, tokenizer):
    config = Config(key=KEY, tokenizer=tokenizer)
    streamer = transformers.TextIteratorStreamer(tokenizer, skip_prompt=True, timeout=60)
    settings = {"min_new_tokens": 80, "max_new_tokens": 80, "streamer": streamer}
    thread = threading.Thread(target=mark(pipeline, config), args=["Once"], kwargs=settings)
    torch.manual_seed(0)
    thread.start()
    assert_marked(config, "".join(streamer))
    thread.join()


def test_threads_share_a_marked_model(model, config):
    mark(model, config)
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda k: ids(model, top_k=k), range(10, 18)))
    assert outputs == [by_hand(model, config, top_k=k) for k in range(10, 18)]


def test_a_copy_is_marked_and_uses_its_own_weights(model, config):
    twin = copy.deepcopy(mark(model, config))
    twin.load_state_dict(tiny_gpt2(1).state_dict())
    unmark(model)
    assert ids(twin) == by_hand(twin, config, top_k=50) != by_hand(model, config, top_k=50)


def test_a_pickle_is_marked_and_holds_no_key(model, config, monkeypatch):
    with pytest.raises(TypeError, match="inline key"):
        torch.save(mark(model, config), io.BytesIO())
    monkeypatch.setenv("PHILOMARK_TEST_KEY", str(KEY))
    stored = pickle.dumps(mark(model, Config(key_env="PHILOMARK_TEST_KEY", **EVERY_STEP)))
    assert str(KEY).encode() not in stored and KEY.to_bytes(5, "little") not in stored
    assert ids(pickle.loads(stored)) == by_hand(model, config, top_k=50)


def test_save_pretrained_writes_the_plain_model(model, config, tmp_path):
    def saved(name):
        model.save_pretrained(tmp_path / name)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    plain = saved("plain")
    ids(mark(model, config))
    assert saved("marked") == plain


def test_a_marked_model_writes_no_unmarked_text(model, config):
    mark(model, config)
    with pytest.raises(ValueError, match="greedy"):
        ids(model, do_sample=False)
    with pytest.raises(ValueError, match="continuous batching"):
        model.generate_batch(PROMPT.tolist())


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("generate(pipeline, config, 'Once')", "mark(pipeline, config)"),
        ("generate(model, config, 'Once')", "**tokenizer(text"),
        ("generate(model, config, pipeline.tokenizer('A', return_tensors='pt'))", "**tokenizer("),
        ("Config(key=KEY, tokenizer=model)", "a tokenizer of transformers"),
        ("generate('gpt2', config, PROMPT)", "from_pretrained"),
        ("generate(model, config, PROMPT, watermarking_config=config)", "mark(model, config)"),
        ("generate(model, config, PROMPT, generation_config=config)", "mark(model, config)"),
        ("ids(model, watermarking_config=config)", "mark(model, config)"),
        ("ids(model, generation_config=config)", "mark(model, config)"),
        ("model.generate(PROMPT, config)", "mark(model, config)"),
        ("ids(model, logits_processor=[config])", "mark(model, config)"),
        ("ids(model, logits_processor=[Sampler(config, 200)])", "mark(model, config)"),
        ("GenerationConfig(watermarking_config=config)", "mark(model, config)"),
        ("pipeline('Once', watermarking_config=config)", "mark(model, config)"),
        ("pipeline('Once', generation_config=config)", "mark(model, config)"),
        ("mark(model, 'philomark.yaml')", "Config.load(path)"),
        ("mark(config, model)", "from_pretrained(name), config)"),
        ("mark(model.transformer, config)", "AutoModelForCausalLM"),
        ("mark(type(model), config)", "from_pretrained"),
    ],
)
def test_each_wrong_way_in_shows_the_right_one(call, advice, model, config, pipeline):
    with pytest.raises(TypeError) as caught:
        eval(call)
    assert advice in str(caught.value)


@pytest.mark.parametrize(
    "drafter", [None, "assistant_model", "prompt_lookup_num_tokens"], ids=lambda name: str(name)
)
@pytest.mark.parametrize(
    "filters",
    [
        {"temperature": 0.7, "top_k": 20, "top_p": 0.9},
        {"top_k": 0, "min_p": 0.1, "repetition_penalty": 1.3, "renormalize_logits": True},
        {"temperature": 0.7, "typical_p": 0.9},
    ],
    ids=["usual", "renormalized", "rare"],
)
def test_the_scores_are_those_of_the_filtered_distribution(model, config, filters, drafter):
    drafters = {"assistant_model": tiny_gpt2(1), "prompt_lookup_num_tokens": 3}
    drafts = {drafter: drafters[drafter]} if drafter else {}
    prompt = PROMPT.repeat(1, 2) if drafter else torch.tensor([[5, 6, 7, 8], [9, 10, 11, 12]])
    output = generate(model, config, prompt, **FIXED, **SCORES, **filters, **drafts)
    assert output.sequences.equal(generate(model, config, prompt, **FIXED, **filters))

    for step, scores in enumerate(output.scores):
        prefix = output.sequences[:, : prompt.shape[1] + step]
        one_step = {"min_new_tokens": 1, "max_new_tokens": 1, "do_sample": True}
        mask = torch.ones_like(prefix)
        plain = model.generate(prefix, attention_mask=mask, **one_step, **SCORES, **filters)
        torch.testing.assert_close(scores, plain.scores[0], atol=1e-4, rtol=1e-4)
    chosen = model.compute_transition_scores(output.sequences, output.scores, normalize_logits=True)
    assert chosen.shape[1] == 30 and chosen.isfinite().all() and chosen.mean() < -0.5


def test_the_scores_leave_out_padding_and_keep_the_calls_stopping_criteria(model, config):
    mark(model, config, num_valid_tokens=100)
    stop = [transformers.MaxLengthCriteria(9)]
    output = model.generate(PROMPT, top_k=0, stopping_criteria=stop, **FIXED, **SCORES)
    scores = torch.cat(output.scores)
    assert len(scores) == 5 and scores[:, 2:100].isfinite().all()
    assert scores[:, 100:].isneginf().all()


@pytest.fixture
def whisper():
    torch.manual_seed(0)
    shape = {"vocab_size": 200, "num_mel_bins": 8, "d_model": 16, "max_source_positions": 10}
    for part in ("encoder", "decoder"):
        shape |= {f"{part}_layers": 1, f"{part}_attention_heads": 2, f"{part}_ffn_dim": 16}
    tokens = {"pad_token_id": 1, "bos_token_id": 1, "eos_token_id": 1, "decoder_start_token_id": 2}
    settings = transformers.WhisperConfig(
        **shape, **tokens, begin_suppress_tokens=None, init_std=0.3
    )
    return transformers.WhisperForConditionalGeneration(settings).eval()


def test_whisper_marks_at_each_of_its_temperatures(whisper, config):
    sound = torch.randn(1, 8, 20)

    def transcript(temperature, **settings):
        return generate(whisper, config, sound, temperature=temperature, **FIXED, **settings)[0]

    cool, warm = transcript(0.6), transcript(1.0)
    assert not cool.equal(warm)
    assert_marked(config, warm)
    assert transcript((0.6, 1.0)).equal(cool)
    # Whisper judges by the scores, so it falls back only if they are the real ones.
    assert transcript((0.6, 1.0), logprob_threshold=-100.0).equal(cool)
    assert transcript([0.6, 1.0], logprob_threshold=-0.5).equal(warm)
    with pytest.raises(ValueError, match=r"temperature=\(0\.0, 0\.6\): greedy"):
        transcript((0.0, 0.6))


@pytest.mark.filterwarnings("ignore:At least one mel filter")
def test_a_speech_pipeline_drops_its_default_beams_but_not_the_callers(whisper, config, tokenizer):
    features = transformers.WhisperFeatureExtractor(8, 2000, hop_length=100, chunk_length=1)
    parts = {"tokenizer": tokenizer, "feature_extractor": features, "device": "cpu"}
    listen = mark(transformers.pipeline("automatic-speech-recognition", whisper, **parts), config)
    listen.type = "seq2seq"  # Whisper's own way to decode needs Whisper's tokenizer.
    whisper.generation_config.suppress_tokens = list(range(94, 200))
    sound = torch.randn(2000).numpy()
    assert_marked(config, tokenizer.encode(listen(sound, generate_kwargs=dict(FIXED))["text"]))
    with pytest.raises(ValueError, match="Pass num_beams=1"):
        listen(sound, generate_kwargs={"num_beams": 5})


def test_a_config_copies_a_tokenizer_and_carries_it_in_a_pickle(tokenizer, marked, monkeypatch):
    monkeypatch.setenv("PHILOMARK_TEST_KEY", str(KEY))
    config = Config(key_env="PHILOMARK_TEST_KEY", opening_nats=0, tokenizer=tokenizer)
    answer = marked(config, 60, vocab_size=94)
    text, expected = tokenizer.decode(answer), Detector(config).detect(answer)
    assert Detector(config).detect(text) == expected and expected.is_watermarked
    assert Tokenizer(tokenizer).encode(text) == answer

    tokenizer(["a", "bc"], padding=True, truncation=True, max_length=5)
    again = Config(key_env="PHILOMARK_TEST_KEY", opening_nats=0, tokenizer=tokenizer)
    assert (again.fingerprint(), repr(again)) == (config.fingerprint(), repr(config))

    tokenizer.add_tokens([text[:5]])
    stored, fingerprint = pickle.dumps(config), config.fingerprint()
    del config, again
    restored = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert restored.fingerprint() == fingerprint
    assert Detector(restored).detect(text) == expected


def test_each_profile_may_have_a_tokenizer_object(tokenizer, pipeline, monkeypatch):
    monkeypatch.setenv("PHILOMARK_TEST_KEY", str(KEY))
    wider = copy.deepcopy(tokenizer.backend_tokenizer)
    wider.add_tokens(["word"])

    def ring(first, second):
        profiles = [{"name": "a", "tokenizer": first}, {"name": "b", "tokenizer": second}]
        return Config(key_env="PHILOMARK_TEST_KEY", active="a", profiles=profiles)

    restored = pickle.loads(pickle.dumps(ring(pipeline, wider)))
    assert restored.fingerprint() == ring(tokenizer, wider).fingerprint()
    assert restored.fingerprint() != ring(wider, tokenizer).fingerprint()


def test_a_tokenizer_object_leaves_no_file_open(tokenizer):
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        Detector(Config(key=KEY, tokenizer=tokenizer))
    assert len(os.listdir("/proc/self/fd")) <= before


def test_a_tokenizer_written_in_python_is_refused():
    with pytest.raises(TypeError, match=r"ByT5Tokenizer .* tokenizer\.json"):
        Config(key=KEY, tokenizer=transformers.ByT5Tokenizer())


def test_a_tokenizer_object_that_is_not_supported_is_named_as_one():
    pieces = tokenizers.Tokenizer(tokenizers.models.WordPiece({"[UNK]": 0}))
    with pytest.raises(StateError, match=r'^<tokenizer object 1>: .*"WordPiece"'):
        Tokenizer(pieces)
    with pytest.raises(StateError, match=r'^<tokenizer object 1>: .*"WordPiece"'):
        Detector(Config(key=KEY, tokenizer=pieces))
