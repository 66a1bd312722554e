"""philomark.vllm inside the official vLLM wheel, run on the CPU."""

import pytest

pytestmark = pytest.mark.slow

OURS, BAN = "philomark.vllm:Processor", "tests.vllm_engine.engine:Ban"
DRAFTS = {"method": "draft_model", "model": "tiny", "num_speculative_tokens": 3}

SHORT, LONG = [5, 6, 7], list(range(3, 40))  # A step takes 24 tokens, and a request 48.
TENANT, PATIENT = {"philomark_profile": "tenant"}, {"philomark_profile": "patient"}
VERSION_2 = {"philomark_profile": "version-2"}
PENALTIES = {"repetition_penalty": 1.3, "frequency_penalty": 0.4, "presence_penalty": 0.2}

# More requests than slots.
MIXED = [
    (SHORT, {"seed": 1, "max_tokens": 20, "logprobs": 0}),
    (LONG, {"seed": 2, "max_tokens": 11, "temperature": 0.8, "top_k": 20, "top_p": 0.9}),
    (SHORT, {"seed": 3, "max_tokens": 12, "top_k": 2**40, "extra_args": TENANT}),
    (SHORT, {"seed": 4, "max_tokens": 6, "top_p": 0.8, "extra_args": {"philomark_mark": 0}}),
    (SHORT, {"seed": 5, "max_tokens": 4, "temperature": 0}),
    ([9], {"seed": -6, "max_tokens": 12, "temperature": 1.4, "min_p": 0.1, "top_k": -1}),
    (SHORT, {"seed": 7, "max_tokens": 12, "logit_bias": {11: 4.0}, **PENALTIES}),
    (SHORT, {"seed": 8, "max_tokens": 12, "extra_args": {"ban": list(range(5, 64)), **TENANT}}),
    (SHORT, {"seed": 9, "max_tokens": 16, "top_p": 0.9, "extra_args": VERSION_2}),
]

# One seed and one length of prompt, so that only their tokens tell these apart.
OPENING = [
    ([first, 6, 7], {"seed": 1, "max_tokens": 13, "extra_args": PATIENT}) for first in (3, 4, 5, 8)
]

ENGINES = {
    "fast": {"logits_processors": [OURS, BAN]},
    "hook": {"logits_processors": [BAN, OURS], "route": "hook"},
    "fast-drafts": {"logits_processors": [OURS, BAN], "speculative_config": DRAFTS},
    "untested-drafts": {
        "logits_processors": [BAN, OURS],
        "speculative_config": DRAFTS | {"draft_sample_method": "probabilistic"},
        "version": "0.99.0",
    },
}


@pytest.fixture(scope="class", params=ENGINES)
def started(request, engine):
    return request.param, *engine.start(**ENGINES[request.param])


class TestRoutes:
    def test_vllm_says_which_route_is_in_use(self, started):
        name, sampler, log = started
        fast = name.startswith("fast")
        assert sampler == ("FastSampler" if fast else "Sampler")
        assert f"INFO philomark: marking by the {'fast route' if fast else 'hook'}" in log
        assert ("WARNING philomark: vLLM 0.99.0 is untested" in log) == name.startswith("untested")

    def test_vllm_gives_the_samplers_tokens(self, started, engine):
        run = engine.generate(MIXED)
        wanted = [engine.expected(*request) for request in MIXED]
        assert run.tokens == [answer.tokens for answer in wanted]
        assert run.logprob[0] == pytest.approx(wanted[0].logprob, abs=1e-3)
        assert "ERROR" not in engine.log()

        # The run must have met what it is meant to test.
        for kind in ("marked", "repeated", "unmarked"):
            assert sum(getattr(answer.counts, kind) for answer in wanted) >= 5
        assert wanted[-1].counts.marked and wanted[-1].counts.repeated  # Under version 2.
        requests, slots, kept, rejected = zip(*run.rows, strict=True)
        assert len(set(slots)) < len(set(requests))
        assert 0 in kept  # A chunk of a prompt, whose sample was thrown away.
        assert (max(kept) > 2 and max(rejected) > 0) == started[0].endswith("drafts")

    def test_vllm_resumes_a_preempted_request_in_its_opening(self, started, engine):
        run = engine.generate(OPENING, preempt_at=(2, 4))
        wanted = [engine.expected(*request) for request in OPENING]
        assert run.tokens == [answer.tokens for answer in wanted]
        assert all(answer.counts.unmarked > 4 and answer.counts.marked for answer in wanted)
        assert len({row[:2] for row in run.rows}) > len(OPENING)  # Some changed slots.


@pytest.fixture(scope="class")
def running(engine):
    engine.start()


def ask(engine, **settings):
    return engine.generate([(SHORT, {"max_tokens": 1} | settings)])


@pytest.mark.usefixtures("running")
class TestRequests:
    def test_vllm_varies_unseeded_answers_even_across_restarts(self, engine):
        settings = {"n": 4, "max_tokens": 5, "temperature": 2, "extra_args": PATIENT}
        first = ask(engine, **settings).tokens
        engine.start()
        second = ask(engine, **settings).tokens
        assert len({tuple(tokens) for tokens in first + second}) >= 7

    @pytest.mark.parametrize(
        ("extra", "refuse", "message"),
        [
            ({"philomark_profile": "nobody"}, "", "names no profile"),
            ({"philomark_profile": ["tenant"]}, "", "names no profile"),
            ({"philomark_mark": "no"}, "", "must be 0 or 1"),
            ({"philomark_marks": 0}, "", "unknown argument 'philomark_marks'"),
            ({"philomark_mark": 0}, "opt-out", "refuses a request with philomark_mark=0"),
            (TENANT, "greedy,profile", "does not let a request set philomark_profile"),
        ],
    )
    def test_vllm_rejects_one_request_and_goes_on(self, engine, extra, refuse, message):
        engine.set_up(VLLM_REFUSE=refuse)
        with pytest.raises(RuntimeError, match=f"VLLMValidationError: .*{message}"):
            ask(engine, extra_args=extra)
        assert ask(engine).tokens

    @pytest.mark.parametrize(
        ("kind", "settings"),
        [
            ("greedy", {"temperature": 0}),
            ("greedy", {"top_k": 1}),
            ("opt-out", {"extra_args": {"philomark_mark": False}}),
            ("beam-search", None),
        ],
    )
    def test_vllm_logs_or_refuses_what_goes_unmarked(self, engine, kind, settings):
        def send():
            return ask(engine, **settings) if settings else engine.beam_search()

        engine.set_up()
        send()
        assert f"is not marked; PHILOMARK_VLLM_REFUSE={kind} refuses it" in engine.log()
        engine.set_up(VLLM_REFUSE=kind)
        with pytest.raises(RuntimeError, match="this server marks its text, so it refuses"):
            send()

    @pytest.mark.parametrize(
        ("name", "weak", "usual"),
        [("temperature", 0.2, 0.7), ("top_p", 1e-9, 0.8), ("min_p", 0.99, 0.1)],
    )
    def test_vllm_warns_of_a_weak_mark(self, engine, name, weak, usual):
        engine.set_up()
        ask(engine, **{name: usual})
        assert not engine.log()
        ask(engine, **{name: weak})
        assert "too weak to find" in engine.log()

    def test_vllm_own_opt_out_is_not_ours(self, engine):
        engine.set_up(VLLM_REFUSE="opt-out,beam-search")
        settings = {"seed": 1, "max_tokens": 3, "extra_args": TENANT}
        run = ask(engine, watermarking=False, **settings)
        assert run.tokens == [engine.expected(SHORT, settings).tokens]
        assert "ours takes philomark_mark=0" in engine.log()

    def test_vllm_logs_failed_rows_only_once_it_has_warmed_up(self, engine):
        engine.start()
        steps, log = engine.warm_up_on_nans()
        assert steps > 4
        assert not log
        tokens, log = engine.answer_on_nans()
        assert tokens == [[0]]
        assert "Such steps so far: 1." in log

    def test_vllm_stays_on_loopback(self, engine):
        assert engine.addresses() == {"127.0.0.1"}

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"watermark_config": {"key": 42}}, "takes the place of --watermark-config"),
            ({"logprobs_mode": "processed_logprobs"}, "use raw_logprobs"),
            ({"enable_trace_replay": True}, "--enable-trace-replay"),
            ({"device": "xpu"}, "not on xpu"),
            (
                {"tensor_parallel_size": 2, "enable_batch_sharded_sampling": True},
                "cannot follow an answer's opening",
            ),
            (
                {
                    "speculative_config": DRAFTS | {"num_speculative_tokens": 65},
                    "max_num_batched_tokens": 512,
                },
                "is at most 64",
            ),
            ({"route": "hook", "logits_processors": [OURS, BAN]}, "must be the last processor"),
            (
                {
                    "speculative_config": DRAFTS
                    | {"rejection_sample_method": "synthetic", "synthetic_acceptance_length": 2.0}
                },
                "accepts drafts that philomark did not draw",
            ),
        ],
    )
    def test_vllm_refuses_an_engine_that_would_lose_the_mark(self, engine, options, message):
        with pytest.raises(RuntimeError, match=message):
            engine.build(**options)

    @pytest.mark.parametrize("group", ["get_tp_group", "get_pcp_group"])
    def test_vllm_ranks_take_their_entropy_from_the_first(self, steps, group):
        assert steps.entropy_when_a_group_sends(group, b"first") == b"first"

    def test_vllm_is_untouched_unless_it_asks(self, engine):
        engine.build()  # As if an engine had failed between its processors and its sampler.
        assert engine.start(logits_processors=[]) == ("Sampler", "")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"CONFIG": ""}, "set PHILOMARK_CONFIG"),
        ({"CONFIG": "absent.yaml"}, "absent.yaml"),
        ({"VLLM_ROUTE": "quick"}, "one of auto, fast, hook"),
        ({"VLLM_REFUSE": "greedy,beams"}, "not 'beams'"),
        ({"VLLM_ROUTE": "fast", "version": "0.99.0+cu130"}, "was tested with .* not 0.99.0;"),
        ({"version": "0.34.0"}, "needs vLLM 0.35.0 or later"),
        ({"standalone": True}, "takes no processors"),
        ({"rust": True, "VLLM_REFUSE": "greedy"}, "PHILOMARK_VLLM_REFUSE cannot work"),
    ],
)
def test_vllm_stops_before_loading_a_model(engine, setting, message):
    with pytest.raises(RuntimeError, match=message):
        engine.load(**setting)


def test_vllm_warns_that_the_rust_front_end_skips_our_checks(engine):
    assert "go unmarked and unlogged" in engine.load(rust=True)
    assert not engine.load()


def test_vllm_stops_without_the_key(engine, tmp_path):
    (tmp_path / "keyless.yaml").write_text("secret_file: absent.secret\n")
    with pytest.raises(RuntimeError, match=r"absent\.secret"):
        engine.load(CONFIG=str(tmp_path / "keyless.yaml"))


def test_vllm_ranks_with_one_entropy_agree(steps):
    tokens, _ = steps.first_tokens(b"one")
    assert len(set(tokens)) == len(tokens)
    assert tokens == steps.first_tokens(b"one")[0] != steps.first_tokens(b"other")[0]


def test_vllm_logs_a_failed_row_and_serves_the_others(steps):
    good, quiet = steps.first_tokens()
    tokens, log = steps.first_tokens(logits=float("nan"), steps=5)
    assert tokens == [good[0], 0, *good[2:]]
    assert not quiet
    assert log.count("ERROR philomark: no token could be drawn for a row (nothing to draw)") == 3


def test_vllm_worker_marks_a_request_that_skipped_the_front_end(steps):
    tokens, log = steps.first_tokens(extra_args={"philomark_profile": "nobody"})
    assert tokens == steps.first_tokens()[0]
    assert "is marked with the active profile" in log


@pytest.mark.usefixtures("running")
class TestVerification:
    @pytest.mark.parametrize("settings", [{}, {"logit_bias": {11: 1.0}}], ids=["plain", "biased"])
    def test_vllm_verifies_in_one_copy_of_the_logits(self, steps, settings):
        assert steps.copies_to_verify(**settings) == 1

    @pytest.mark.parametrize("route", ["fast", "hook"])
    def test_vllm_thinking_budget_outranks_our_draw(self, steps, route):
        settings = {"temperature": 0.01, "top_p": 0.9, "min_p": 0.1}
        free = steps.verified_tokens(route, **settings)
        assert 8 not in free
        assert steps.verified_tokens(route, thinking_token_budget=2, **settings) == [*free[:2], 8]


def test_vllm_benchmark_runs(steps):
    assert steps.benchmark() == ["hook", "fast"]


def test_vllm_step_never_waits_for_the_device(steps):
    assert steps.run_on_a_device_that_never_answers() == 6


@pytest.mark.parametrize(
    "wait",
    ["item", "truth", "cpu", "nonzero", "masked read", "masked write", "upload", "host index"],
)
def test_vllm_step_with_a_planted_wait_is_caught(steps, wait):
    with pytest.raises(RuntimeError, match=r"waits for the device|meta tensors|data-independent"):
        steps.run_on_a_device_that_never_answers(wait)
