"""`generate`: decides what a call means, refuses what cannot be marked, and installs the hook."""

import copy
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import torch
from transformers import GenerationConfig, StoppingCriteriaList

from .._config import HOW_TO_MARK, VERSION_1, Config, require_config
from ._processor import Hook, Plan
from ._scores import ScoreKeeper
from ._strength import Filters, Watch

# The filters that the sampler can apply, each with the value that turns it off.
_FILTERS: dict[str, Any] = {"temperature": 1.0, "top_k": 0, "top_p": 1.0, "min_p": 0.0}
_GREEDY_TEMPERATURE = 1e-5
# The sampler reserves memory for every token, and callers pass huge lengths to mean "until EOS".
_MAX_NEW_TOKENS = 1 << 20

_BEAMS = "beam search picks the likeliest text, which leaves no choice to carry the mark"
_OWN_LOOP = "that decoding loop may skip the watermark"
_DRAFTER = "the drafters that work are assistant_model and prompt_lookup_num_tokens"
_REFUSED = {
    "constraints": _BEAMS,
    "force_words_ids": _BEAMS,
    "custom_generate": _OWN_LOOP,
    "dola_layers": _OWN_LOOP,
    "assistant_early_exit": _DRAFTER,
    "speculation_type": _DRAFTER,
    "use_mtp": _DRAFTER,
    "assistant_tokenizer": "the assistant must share the model's tokenizer",
    "assistant_ensemble_weight": "it accepts drafts that the watermark did not choose",
    "watermarking_config": "a text can carry only one watermark",
}


class _Settings:
    """The arguments of one `model.generate` call, read in transformers' order of precedence."""

    def __init__(self, model: Any, kwargs: dict[str, Any]) -> None:
        self.kwargs = dict(kwargs)
        self._given = copy.deepcopy(kwargs.get("generation_config"))
        if isinstance(self._given, Config):
            raise TypeError(f"a philomark.Config is not a generation_config: {HOW_TO_MARK}")
        self._model = model.generation_config
        if self._given is not None:
            self.kwargs["generation_config"] = self._given

    def __getitem__(self, name: str) -> Any:
        if name in self.kwargs:
            return self.kwargs[name]
        for source in (self._given, self._model):
            if getattr(source, name, None) is not None:
                return getattr(source, name)
        return GenerationConfig._get_default_generation_params().get(name)

    def __setitem__(self, name: str, value: Any) -> None:
        # transformers deprecates keywords beside a generation_config, so add none.
        if self._given is None or name in self.kwargs:
            self.kwargs[name] = value
        else:
            setattr(self._given, name, value)

    def set_default(self, name: str, value: Any) -> None:
        """Override the model's own setting, but not the caller's."""
        if name not in self.kwargs and getattr(self._given, name, None) is None:
            self[name] = value


def _has_fallback(settings: _Settings) -> bool:
    """Whisper takes several temperatures, and tries the next when it doubts a transcript."""
    return isinstance(settings["temperature"], tuple | list)


def _greedy_setting(settings: _Settings) -> str | None:
    temperatures = settings["temperature"] if _has_fallback(settings) else [settings["temperature"]]
    greedy = {
        "do_sample": not settings["do_sample"],
        "temperature": any(t is not None and 0 <= t < _GREEDY_TEMPERATURE for t in temperatures),
        "top_k": settings["top_k"] == 1,
        "top_p": settings["top_p"] == 0,
        "min_p": settings["min_p"] == 1,
    }
    return next((name for name, is_greedy in greedy.items() if is_greedy), None)


def _refuse_unmarkable(settings: _Settings) -> None:
    if name := _greedy_setting(settings):
        raise ValueError(
            f"cannot mark with {name}={settings[name]}: greedy decoding leaves no choice to carry "
            f"the mark. Pass another {name}, or for unmarked text call the generate of a model "
            "that is not marked"
        )
    if isinstance(settings["watermarking_config"], Config):
        raise TypeError(f"a philomark.Config is not a watermarking_config: {HOW_TO_MARK}")
    if (settings["num_beams"] or 1) > 1:
        raise ValueError(
            f"cannot mark with num_beams={settings['num_beams']}: {_BEAMS}. Pass num_beams=1, "
            "which overrides the default of a model or a pipeline"
        )
    if settings["penalty_alpha"]:
        raise ValueError("cannot mark with penalty_alpha: contrastive search does not sample")
    if settings["cache_implementation"] == "paged":
        raise ValueError(f"cannot mark with cache_implementation='paged': {_OWN_LOOP}")
    for name, reason in _REFUSED.items():
        if settings[name] is not None and settings[name] is not False:
            raise ValueError(f"cannot mark with {name}: {reason}")


def _filters_of(settings: _Settings) -> dict[str, Any]:
    filters = {
        name: off if settings[name] is None else settings[name] for name, off in _FILTERS.items()
    }
    if _has_fallback(settings):
        filters["temperature"] = next(iter(filters["temperature"]), None) or 1.0
    return filters


def _rare_filter(settings: _Settings) -> str | None:
    """The name of a filter that is on, and that the sampler does not have."""
    is_on = {
        "top_h": settings["top_h"] is not None,
        "typical_p": settings["typical_p"] not in (None, 1),
        "epsilon_cutoff": settings["epsilon_cutoff"],
        "eta_cutoff": settings["eta_cutoff"],
    }
    return next((name for name, on in is_on.items() if on), None)


def _end_tokens(settings: _Settings) -> frozenset[int]:
    ends = settings["eos_token_id"]
    return frozenset(() if ends is None else torch.as_tensor(ends).flatten().tolist())


def _take_over_filters(settings: _Settings) -> dict[str, Any]:
    """Move the filters from transformers, which sorts each row, to the sampler, which does not.

    transformers runs its rarer filters after or between ours. When one is on, all of them stay
    with transformers, so that the order holds. So does a temperature that changes between passes.
    """
    if _rare_filter(settings):
        return dict(_FILTERS)
    taken = _filters_of(settings)
    for name, off in _FILTERS.items():
        if name == "temperature" and _has_fallback(settings):
            taken[name] = off
        elif settings[name] is not None:
            settings[name] = off
    return taken


def set_in(sampling: dict[str, Any]) -> dict[str, Any]:
    """Those of a profile's `sampling` settings that transformers has, and that are not neutral."""
    neutral = _FILTERS | {"repetition_penalty": 1.0}
    return {name: sampling[name] for name, off in neutral.items() if sampling[name] != off}


def _markable_settings(model: Any, sampling: dict[str, Any], kwargs: dict[str, Any]) -> _Settings:
    settings = _Settings(model, kwargs)
    settings.set_default("do_sample", True)
    for name, value in set_in(sampling).items():
        settings.set_default(name, value)
    _refuse_unmarkable(settings)
    return settings


def sampling_for(model: Any, config: Config, given: dict[str, Any]) -> dict[str, Any]:
    """The values under `sampling` that `generate` would use, if its call named those `given`."""
    sampling: dict[str, Any] = config.profile["sampling"]
    settings = _markable_settings(model, sampling, given)
    if name := _rare_filter(settings):
        warnings.warn(f"the model's {name} is left out: the sampler has none", stacklevel=2)
    penalty = settings["repetition_penalty"] or 1.0
    return sampling | _filters_of(settings) | {"repetition_penalty": penalty}


def _keep_scores(
    settings: _Settings, filters: dict[str, Any], num_valid_tokens: int | None
) -> ScoreKeeper | None:
    # Whisper asks for the scores by itself, to hold them to its threshold.
    if not settings["output_scores"] and settings["logprob_threshold"] is None:
        return None
    keeper = ScoreKeeper(filters, num_valid_tokens, normalize=bool(settings["renormalize_logits"]))
    others = settings.kwargs.get("stopping_criteria") or ()
    settings.kwargs["stopping_criteria"] = StoppingCriteriaList([keeper, *others])
    return keeper


def is_pipeline(target: Any) -> bool:
    """Tells without importing the pipelines, which is slow."""
    return hasattr(target, "model") and hasattr(target, "task") and not hasattr(target, "generate")


def is_marked_call(kwargs: dict[str, Any]) -> bool:
    """Whether these arguments of `model.generate` come from `run_marked`, further out."""
    inside = getattr(kwargs.get("generation_config"), "watermarking_config", None)
    return isinstance(kwargs.get("watermarking_config", inside), Hook)


def run_marked(
    model: Any,
    config: Config,
    plain_generate: Callable[..., Any],
    kwargs: dict[str, Any],
    *,
    num_valid_tokens: int | None,
    default_opening_nats: int,
) -> Any:
    """Call `plain_generate` with `kwargs` and the hook. Warnings point at the caller's caller."""
    profile = config.profile
    settings = _markable_settings(model, profile["sampling"], kwargs)
    has_opening = profile.get("opening_nats", default_opening_nats) > 0
    is_varied = has_opening or profile["algorithm"] != "gumbel"
    if (settings["num_return_sequences"] or 1) > 1 and not is_varied:
        or_dual_key = ", or use dual_key_gumbel" if profile["prf"] == VERSION_1 else ""
        warnings.warn(
            "with no opening, the sequences for one prompt are identical until a context repeats; "
            f"for variety set `opening_nats: 5`{or_dual_key}",
            stacklevel=3,
        )

    filters = Filters(**_filters_of(settings))
    taken = _take_over_filters(settings)
    mask = "decoder_attention_mask" if model.config.is_encoder_decoder else "attention_mask"
    length = settings["max_new_tokens"] or settings["max_length"] or _MAX_NEW_TOKENS
    hook = Hook(
        Plan(
            config=config,
            filters=taken,
            prompt_mask=kwargs.get(mask),
            max_new_tokens=min(length, _MAX_NEW_TOKENS),
            end_tokens=_end_tokens(settings),
            num_valid_tokens=num_valid_tokens,
            lookup_tokens=settings["prompt_lookup_num_tokens"] or 0,
            has_assistant=kwargs.get("assistant_model") is not None,
            default_opening_nats=default_opening_nats,
            score_keeper=_keep_scores(settings, taken, num_valid_tokens),
        )
    )
    settings["watermarking_config"] = hook
    output = plain_generate(**settings.kwargs)
    hook.check()
    Watch.of(config, model).see(hook.outputs(), filters, stacklevel=3)
    return output


def _plain_generate(model: Any, inputs: Any, settings: dict[str, Any]) -> Any:
    try:
        return model.generate(*(() if inputs is None else (inputs,)), **settings)
    except AttributeError as error:
        # Only now, since a model with a generate of its own may take these.
        if isinstance(inputs, str | list | Mapping):
            raise TypeError(
                f"inputs must be a tensor, not {type(inputs).__name__}: "
                "call generate(model, config, **tokenizer(text, return_tensors='pt'))"
            ) from error
        raise


def generate(
    model: Any,
    config: Config,
    inputs: Any = None,
    *,
    num_valid_tokens: int | None = None,
    **kwargs: Any,
) -> Any:
    """Run `model.generate(inputs, **kwargs)` with the watermark, and return what it returns.

    Sampling is on unless the call turns it off. A setting comes from the call, then from those
    under `sampling` in `config` that are not neutral, then from the model's `generation_config`,
    then from transformers' defaults. `num_valid_tokens` keeps the padding columns of a vocabulary
    from being drawn. `torch.manual_seed` makes a call repeatable.

    Raises ValueError, with the reason, for a way of decoding that cannot carry the mark. Gives one
    `WeakMarkWarning` for a model and a config if their answers carry too little of it to be found.
    """
    if is_pipeline(model):
        raise TypeError(
            "generate takes a model, not a pipeline: call "
            "philomark.transformers.mark(pipeline, config), and then the pipeline as usual"
        )
    if not hasattr(model, "generate"):
        raise TypeError(
            f"expected a model that has generate, not {type(model).__name__}: "
            "call generate(AutoModelForCausalLM.from_pretrained(name), config, **inputs)"
        )
    require_config(config)
    return run_marked(
        model,
        config,
        lambda **settings: _plain_generate(model, inputs, settings),
        kwargs,
        num_valid_tokens=num_valid_tokens,
        default_opening_nats=0,
    )
