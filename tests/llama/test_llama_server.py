"""A stock llama-server under `philomark exec`, as its clients see it."""

import json
import math
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tools.bench.llama_server import serve

import philomark

pytestmark = pytest.mark.slow

LIGHT = ["--threads", "1", "--ctx-size", "2048", "--no-warmup"]
NO_FILTERS = {"top_k": 0, "top_p": 1, "min_p": 0, "temperature": 1}
ADAPTIVE_P = {"samplers": ["min_p", "adaptive_p"], "adaptive_target": 0.3}
MARKED = -12  # An unmarked answer's log10 p is never this low.


@pytest.fixture(scope="module")
def start(command, config_file, llama_server):
    def started(*arguments, config=config_file, **options):
        marking = [command, "exec", "-c", config, "--"]
        return serve(*marking, llama_server, *LIGHT, *arguments, **options)

    return started


@pytest.fixture(scope="module")
def server(start, tiny_model):
    with start("-m", tiny_model, "--parallel", "4") as running:
        yield running


@pytest.fixture(scope="module")
def chatting_server(start, smollm2_gguf):
    with start("-m", smollm2_gguf) as running:
        yield running


@pytest.fixture(scope="module")
def unmarked_server(llama_server, tiny_model):
    with serve(llama_server, *LIGHT, "-m", tiny_model) as running:
        yield running


def complete(server, **settings):
    usual = {"prompt": "Once", "n_predict": 120, "return_tokens": True, "cache_prompt": False}
    return server.post("/completion", **usual | settings)


def test_chat_is_detected_with_only_the_model_file(start, smollm2_gguf, log10_p):
    question = [{"role": "user", "content": "Write a long story about a lighthouse keeper."}]
    request = {"messages": question, "max_tokens": 120, "temperature": 1, "ignore_eos": True}
    with start("-m", smollm2_gguf) as server:
        whole = server.post("/v1/chat/completions", **request, seed=1)
        _, events = server.ask("/v1/chat/completions", request | {"stream": True, "seed": 2})
        again = [server.post("/v1/chat/completions", **request | {"max_tokens": 16}) for _ in "abc"]

    chunks = [json.loads(line[6:]) for line in events.split("\n") if line.startswith("data: {")]
    streamed = "".join(chunk["choices"][0]["delta"].get("content") or "" for chunk in chunks)
    for answer in whole["choices"][0]["message"]["content"], streamed:
        assert log10_p(answer, "--tokenizer", smollm2_gguf) < -6
    assert len({answer["choices"][0]["message"]["content"] for answer in again}) > 1


@pytest.mark.parametrize(
    ("route", "question"),
    [
        ("/completion", {"prompt": "Once", "stream": False}),
        ("/completion", {"prompt": "Once"}),
        ("/v1/completions", {"prompt": "Once"}),
        ("/v1/chat/completions", {"messages": [{"role": "user", "content": "A story?"}]}),
        ("/v1/messages", {"messages": [{"role": "user", "content": "A story?"}]}),
        ("/v1/responses", {"input": "A story?", "max_output_tokens": 80}),
    ],
)
def test_what_each_route_sends_is_found_as_it_is(
    chatting_server, command, config_file, smollm2_gguf, route, question
):
    settings = {"max_tokens": 80, "n_predict": 80, "temperature": 1, "ignore_eos": True, "seed": 1}
    status, body = chatting_server.ask(route, {"stream": True} | settings | question)
    scan = [command, "detect", "-c", config_file, "--tokenizer", smollm2_gguf]
    found = subprocess.run(scan, input=body, capture_output=True, text=True, check=True).stdout
    (result,) = map(json.loads, found.splitlines())
    assert status == 200 and result["log10_p"] < -3 and result["num_tokens"] > 60


def test_without_philomark_there_is_no_mark(unmarked_server, log10_p):
    assert log10_p(complete(unmarked_server, seed=1)["tokens"]) > -4


@pytest.mark.parametrize(
    "settings",
    [
        {},
        NO_FILTERS,
        {"samplers": []},
        {"backend_sampling": True},
        {"mirostat": 1},
        {"mirostat": 2, "mirostat_tau": 6},
        ADAPTIVE_P,
        ADAPTIVE_P | {"adaptive_target": -1},
        {"dynatemp_range": 0.5, "temperature": 0},
        {"xtc_probability": 0.5, "dry_multiplier": 1, "repeat_penalty": 1.2, "typical_p": 0.9},
        {"n_probs": 3},
    ],
    ids=json.dumps,
)
def test_every_way_to_sample_is_marked(server, log10_p, settings):
    assert log10_p(complete(server, **settings, seed=1)["tokens"]) < MARKED
    assert "philomark: warning" not in server.log


@pytest.mark.parametrize("fixture", ["config_file", "version_2_file"])
@pytest.mark.parametrize("settings", [{}, NO_FILTERS], ids=json.dumps)
def test_the_tokens_are_those_of_a_sampler(start, tiny_model, log10_p, request, fixture, settings):
    path = request.getfixturevalue(fixture)
    with start("-m", tiny_model, config=path) as server:
        answer = complete(server, **settings, seed=7, n_probs=258, post_sampling_probs=True)
    assert log10_p(answer["tokens"], config=path) < MARKED
    config = philomark.Config.load(path, opening_nats=5)
    sampler = philomark.Sampler(config, 258, max_batch=1)
    sampler.start(0, seed=7)
    for step in answer["completion_probabilities"]:
        row = np.full((1, 258), -np.inf, np.float32)
        for offered in step["top_probs"]:
            row[0, offered["id"]] = math.log(offered["prob"])
        assert sampler.step(row)[0] == step["id"]


def test_regenerated_answers_differ_unless_they_have_one_seed(server):
    assert len({complete(server, n_predict=20)["content"] for _ in range(6)}) > 3
    assert len({complete(server, n_predict=20, seed=3)["content"] for _ in range(3)}) == 1


def test_parallel_slots_keep_their_own_texts(server, log10_p):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda slot: complete(server, id_slot=slot), range(4)))
    assert max(log10_p(answer["tokens"]) for answer in answers) < MARKED


def test_each_of_several_choices_is_marked(server, log10_p):
    choices = server.post("/v1/completions", prompt="Once", max_tokens=120, n=3, seed=1)["choices"]
    assert len({choice["text"] for choice in choices}) == 3
    assert max(log10_p(list(choice["text"].encode())) for choice in choices) < MARKED


@pytest.mark.parametrize("settings", [{}, {"mirostat": 2}, ADAPTIVE_P], ids=json.dumps)
def test_a_grammar_is_obeyed_and_marked(server, log10_p, settings):
    answer = complete(server, grammar="root ::= [a-m]+", ignore_eos=False, seed=1, **settings)
    assert set(answer["content"]) <= set("abcdefghijklm")
    assert log10_p(answer["tokens"]) < MARKED


@pytest.mark.parametrize("after_sampling", [False, True])
@pytest.mark.parametrize("settings", [{}, NO_FILTERS, {"mirostat": 2}, ADAPTIVE_P], ids=json.dumps)
def test_probabilities_are_the_servers_own(server, unmarked_server, settings, after_sampling):
    def first_step(of):
        answer = complete(
            of, n_predict=1, n_probs=10, post_sampling_probs=after_sampling, **settings
        )
        step = answer["completion_probabilities"][0]
        if after_sampling:
            return {offered["id"]: offered["prob"] for offered in step["top_probs"]}
        return {offered["id"]: offered["logprob"] for offered in step["top_logprobs"]}

    assert first_step(server) == pytest.approx(first_step(unmarked_server), rel=1e-3)


def test_drafts_change_no_token(start, server, tiny_model, log10_p):
    settings = {"top_k": 3, "seed": 5, "n_predict": 200}
    drafts = ["--spec-type", "draft-simple", "-md", tiny_model, "--spec-draft-p-min", "0"]
    with start("-m", tiny_model, *drafts, "--spec-draft-n-max", "3") as drafting:
        answer = complete(drafting, **settings)
        assert "philomark: warning" not in drafting.log
    assert 0 < answer["timings"]["draft_n_accepted"] < answer["timings"]["draft_n"]
    assert answer["tokens"] == complete(server, **settings)["tokens"]
    assert log10_p(answer["tokens"]) < -6


@pytest.mark.parametrize(
    "settings",
    [
        {"temperature": 0},
        {"top_k": 1},
        {"top_p": 0},
        {"min_p": 1},
        {"mirostat": 2, "temperature": 0},
    ],
    ids=json.dumps,
)
def test_greedy_requests_are_served_with_one_warning(start, unmarked_server, tiny_model, settings):
    with start("-m", tiny_model) as server:
        assert "greedy" not in server.log
        answers = [complete(server, n_predict=5, **settings)["tokens"] for _ in range(2)]
        assert server.log.count("philomark: warning: a request is greedy") == 1
        assert server.log.count("philomark: warning") == 1
    assert answers == 2 * [complete(unmarked_server, n_predict=5, **settings)["tokens"]]


@pytest.mark.parametrize("settings", [{}, {"mirostat": 2}], ids=json.dumps)
def test_a_low_temperature_gets_one_warning(start, tiny_model, settings):
    with start("-m", tiny_model) as server:
        complete(server, n_predict=5, temperature=0.5, **settings)
        assert "philomark: warning" not in server.log
        for temperature in 0.49, 0.4:
            complete(server, n_predict=5, temperature=temperature, **settings)
            assert server.log.count("warning: a request has a temperature below 0.5,") == 1


@pytest.mark.parametrize("settings", [{"typical_p": 0}, {"top_p": 1e-4}], ids=json.dumps)
def test_a_filter_that_leaves_no_choice_gets_one_warning(start, tiny_model, log10_p, settings):
    with start("-m", tiny_model) as server:
        for seed in 1, 2:
            assert log10_p(complete(server, seed=seed, **settings)["tokens"]) > MARKED
            assert server.log.count("warning: an answer has had almost no choice") == 1


def test_a_routers_children_are_marked(start, tiny_model, log10_p, tmp_path):
    environment = os.environ | {"LLAMA_CACHE": str(tmp_path)}
    with start("--models-dir", tiny_model.parent, env=environment) as router:
        assert log10_p(complete(router, model="tiny")["tokens"]) < MARKED


def test_a_launchers_children_are_marked(
    command, config_file, llama_server, tiny_model, log10_p, tmp_path
):
    script = tmp_path / "start.sh"
    script.write_text('#!/bin/sh\ncd /\n"$@" | cat\n')
    script.chmod(0o755)
    launch = [command, "exec", "--launcher", "--", script, llama_server, *LIGHT, "-m", tiny_model]
    with serve(*launch, cwd=config_file.parent) as server:
        assert log10_p(complete(server)["tokens"]) < MARKED
        assert server.log.count("philomark: marking llama-server") == 1
