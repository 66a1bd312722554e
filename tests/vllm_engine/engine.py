"""Runs in vLLM's process: one engine at a time, on a tiny model with random weights."""

import gc
import logging
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil
import torch
import vllm
from transformers import LlamaConfig, LlamaForCausalLM
from vllm.model_executor.models import registry
from vllm.v1.worker.gpu.sample import logits_processor

import philomark

VOCAB_SIZE, MAX_LENGTH = 64, 48
OURS = "philomark.vllm:Processor"
OPTIONS = {
    "model": "tiny",
    "worker_cls": "tests.vllm_engine.cpu_worker.Worker",
    "logits_processors": [OURS],
    "skip_tokenizer_init": True,
    "dtype": "float32",
    "enforce_eager": True,
    "compilation_config": {"custom_ops": ["none"]},
    "max_model_len": MAX_LENGTH,
    "max_num_seqs": 4,
    "max_num_batched_tokens": 24,
    "kv_cache_memory_bytes": 1 << 22,
    "gpu_memory_utilization": 0.05,
}

# The active profile leaves its opening unset. "patient" has an opening of many steps.
Path("philomark.secret").write_text("5e" * 32)
Path("philomark.yaml").write_text("""
active: house
profiles:
  - {name: tenant, key: 7, algorithm: dual_key_gumbel, alpha: 0.5, context_width: 2,
     opening_nats: 0}
  - {name: house, key: 42, context_width: 1}
  - {name: patient, key: 9, opening_nats: 12}
  - {name: version-2, prf: blake2s-philox-v2, secret_file: philomark.secret, context_width: 1}
""")
torch.manual_seed(0)
model = LlamaForCausalLM(
    LlamaConfig(
        vocab_size=VOCAB_SIZE,
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=MAX_LENGTH,
        initializer_range=0.3,
    )
)
model.save_pretrained("tiny")
registry._run_in_subprocess = lambda function: function()  # Saves importing vLLM a second time.
gc.collect = lambda *_: 0  # vLLM's many collections are most of an engine's start.

llm = None
engines = []  # Kept, as an engine's end takes the shared process groups with it.
lines = []


def note(record):
    """A filter, since vLLM replaces every handler when an engine starts."""
    lines.append(f"{record.levelname} {record.getMessage()}")
    return True


logging.getLogger("vllm.philomark").addFilter(note)


class Ban(logits_processor.LogitsProcessor):
    """Another party's processor, which forbids the token that a request names."""

    def __init__(self, vllm_config, req_states):
        self.bias = torch.zeros(req_states.max_num_reqs, VOCAB_SIZE)

    def add_request(self, req_idx, sampling_params):
        banned = (sampling_params.extra_args or {}).get("ban", [])
        self.bias[req_idx] = 0
        self.bias[req_idx, banned] = -torch.inf
        return bool(banned)

    def apply(self, logits, ctx):
        return logits + self.bias[ctx.expanded_idx_mapping]


def log():
    """Our lines since the last call."""
    text = "\n".join(lines)
    lines.clear()
    return text


def set_up(**variables):
    """Set the PHILOMARK_ variables, and forget what was logged."""
    for name, value in {"CONFIG": "philomark.yaml", "VLLM_ROUTE": "", "VLLM_REFUSE": ""}.items():
        os.environ[f"PHILOMARK_{name}"] = variables.get(name, value)
    if "philomark.vllm._log" in sys.modules:
        sys.modules["philomark.vllm._log"].warn_once.cache_clear()
    lines.clear()


def posing_as(version):
    version = version or vllm.__version__
    numbers = tuple(map(int, version.partition("+")[0].split(".")))
    return mock.patch.multiple(vllm, __version__=version, __version_tuple__=numbers)


def start(route="", version=None, **options):
    """Returns the class of the engine's sampler, and what we logged."""
    global llm
    set_up(VLLM_ROUTE=route)
    with posing_as(version):
        llm = vllm.LLM(**OPTIONS | options)
    engines.append(llm)
    return type(runner().sampler).__name__, log()


def runner():
    return llm.llm_engine.model_executor.driver_worker.worker.model_runner


def load(version=None, standalone=False, rust=False, **variables):
    """Load the processor as vLLM does, before any model. Returns what we logged."""
    set_up(**variables)
    platform = vllm.platforms.current_platform
    with (
        posing_as(version),
        mock.patch.object(platform, "uses_standalone_cpu_model_runner", lambda: standalone),
        mock.patch.dict(os.environ, VLLM_USE_RUST_FRONTEND=str(int(rust))),
    ):
        sys.modules.pop("philomark.vllm", None)
        try:
            logits_processor.loader._load_v2_logitsprocs([OURS])
        except RuntimeError as error:
            raise error.__cause__ from None
    return log()


def build(route="", device="cpu", **options):
    """Build the processor as a worker does, for an engine with these options."""
    set_up(VLLM_ROUTE=route)
    from philomark.vllm import Processor

    config = vllm.EngineArgs(**OPTIONS | options).create_engine_config()
    states = logits_processor.LogitsProcRequestState.from_request_state(runner().req_states)
    Processor(config, SimpleNamespace(**vars(states) | {"device": torch.device(device)}))


def generate(requests, preempt_at=()):
    """Run (prompt, settings) pairs together. Returns the answers, and what the steps were."""
    engine, answers = llm.llm_engine, {}
    for number, (prompt, settings) in enumerate(requests):
        settings = {"ignore_eos": True, "detokenize": False} | settings
        params = vllm.SamplingParams(**settings)
        params.output_kind = vllm.sampling_params.RequestOutputKind.FINAL_ONLY
        engine.add_request(str(number), {"prompt_token_ids": prompt}, params)

    seen = []
    with mock.patch.object(runner(), "sample", spy(runner().sample, seen)):
        while engine.has_unfinished_requests():
            if len(seen) in preempt_at:
                assert llm.reset_prefix_cache(reset_running_requests=True)
            answers |= {int(done.request_id): done.outputs for done in engine.step()}
    return SimpleNamespace(
        tokens=[list(output.token_ids) for n in sorted(answers) for output in answers[n]],
        logprob=[output.cumulative_logprob for n in sorted(answers) for output in answers[n]],
        rows=[row for step in seen for row in step],
    )


def spy(sample, seen):
    """Notes (request, slot, tokens kept, drafts rejected) for each request of each step."""

    def watched(hidden_states, batch, *rest):
        output, kept, rejected = sample(hidden_states, batch, *rest)
        columns = batch.idx_mapping_np.tolist(), kept.tolist(), rejected.tolist()
        seen.append(list(zip(batch.req_ids, *columns, strict=True)))
        return output, kept, rejected

    return watched


def giving_nans():
    def nans(hidden_states):
        return torch.full((len(hidden_states), VOCAB_SIZE), torch.nan)

    return mock.patch.object(runner().model, "compute_logits", side_effect=nans)


def answer_on_nans():
    with giving_nans():
        return generate([([5, 6], {"max_tokens": 1})]).tokens, log()


@torch.inference_mode()
def warm_up_on_nans():
    """The end of a GPU worker's start, with a model that gives NaN on its made-up inputs."""
    from vllm.v1.worker.gpu.warmup import run_mixed_prefill_decode_warmup, warmup_kernels

    worker = llm.llm_engine.model_executor.driver_worker.worker
    with giving_nans() as calls:
        steps = runner(), worker.execute_model, worker.sample_tokens
        warmup_kernels(*steps)
        run_mixed_prefill_decode_warmup(*steps, num_tokens=8)
        runner()._dummy_sampler_run(torch.zeros(4, 64))
    return calls.call_count, log()


def beam_search():
    params = vllm.sampling_params.BeamSearchParams(beam_width=2, max_tokens=1, temperature=1.0)
    with mock.patch.object(llm.renderer, "get_tokenizer", lambda: mock.Mock(eos_token_id=2)):
        llm.beam_search([{"prompt_token_ids": [5, 6]}], params)


@torch.inference_mode()
def expected(prompt, settings):
    """What `Sampler` draws from transformers' own run of the model."""
    settings = dict(settings)
    extra, bias = settings.pop("extra_args", {}), torch.zeros(VOCAB_SIZE)
    for token, amount in settings.pop("logit_bias", {}).items():
        bias[token] = amount
    bias[extra.get("ban", [])] = -torch.inf
    settings.pop("logprobs", None)
    settings["top_k"] = min(settings.get("top_k", 0), VOCAB_SIZE)
    seed = settings.pop("seed") % 2**64

    config, profile = philomark.Config.load("philomark.yaml"), extra.get("philomark_profile")
    sampler = philomark.Sampler(config, VOCAB_SIZE, profile=profile, default_opening_nats=5)
    sampler.start(0, prompt, seed, watermark=bool(extra.get("philomark_mark", 1)), **settings)
    tokens, logprob = [], 0.0
    while not sampler.counts(0).finished:
        logits = model(torch.tensor([prompt + tokens])).logits[:, -1]
        tokens.append(int(sampler.step(logits + bias)[0]))
        logprob += float(logits[0].log_softmax(0)[tokens[-1]])
    return SimpleNamespace(tokens=tokens, logprob=logprob, counts=sampler.counts(0))


def addresses():
    """Every address at either end of this process's sockets."""
    sockets = psutil.Process().net_connections("inet")
    return {end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}
