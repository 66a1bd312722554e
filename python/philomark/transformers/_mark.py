"""`mark` and `unmark`: put the marked call in the place of a model's own `generate`."""

import inspect
from collections.abc import Callable, Collection
from typing import Any, NoReturn, TypeVar

from transformers import GenerationMixin

from .. import _native
from .._config import Config, require_config
from .._sampler import require_markable
from ._generate import is_marked_call, is_pipeline, run_marked, set_in

_Target = TypeVar("_Target")

# Every way into continuous batching, `generate_batch` among them, passes through this method.
_BATCHING = "init_continuous_batching"


def _refuse_batching(*_: Any, **__: Any) -> NoReturn:
    raise ValueError(
        "cannot mark with continuous batching: that decoding loop skips the watermark. "
        "Call generate, or for unmarked text philomark.transformers.unmark(model)"
    )


def _positional_names(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]


class _MarkedGenerate:
    """A marked model's `generate`. As an object, it follows the model into copies and pickles."""

    def __init__(self, model: Any, config: Config, num_valid_tokens: int | None) -> None:
        self._model = model
        self._config = config
        self._num_valid_tokens = num_valid_tokens
        self.replaced = vars(model).get("generate")  # None, unless it too hid the class's method.

    @property
    def __wrapped__(self) -> Any:
        """The unmarked `generate`, whose signature `inspect` shows for this one."""
        return self.replaced or type(self._model).generate.__get__(self._model)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) > 1:
            args, kwargs = args[:1], dict(**self._by_name(args), **kwargs)
        if is_marked_call(kwargs):
            return self.__wrapped__(*args, **kwargs)
        return run_marked(
            self._model,
            self._config,
            lambda **settings: self.__wrapped__(*args, **settings),
            kwargs,
            num_valid_tokens=self._num_valid_tokens,
            default_opening_nats=_native.ADVISED_OPENING_NATS,
        )

    def _by_name(self, args: tuple[Any, ...]) -> dict[str, Any]:
        """All but the first of `args`. A wrapper that takes `*args` hands them to transformers."""
        names = _positional_names(self.__wrapped__)
        names = names or _positional_names(GenerationMixin.generate)[1:]
        if len(args) > len(names):
            raise TypeError(f"generate takes at most {len(names)} positional arguments")
        return dict(zip(names[1:], args[1:], strict=False))


def _model_of(target: Any) -> Any:
    model = target.model if is_pipeline(target) else target
    # PEFT and torch.compile leave generating to the model inside, which outlives a merge.
    if hasattr(model, "get_base_model"):
        model = model.get_base_model()
    model = getattr(model, "_orig_mod", model)
    if not (hasattr(type(model), "generate") or "generate" in getattr(model, "__dict__", ())):
        raise TypeError(
            f"expected a model that has generate, or its pipeline, not {type(model).__name__}: "
            "call mark(AutoModelForCausalLM.from_pretrained(name), config)"
        )
    return model


def _withhold_defaults(target: Any, names: Collection[str]) -> None:
    """Keep a pipeline from adding these defaults, which `generate` would take for the caller's."""
    if is_pipeline(target) and hasattr(target, "_generation_defaults"):
        defaults = vars(target).setdefault("_unmarked_defaults", target._generation_defaults)
        target._generation_defaults = {k: v for k, v in defaults.items() if k not in names}


def mark(
    model_or_pipeline: _Target, config: Config, *, num_valid_tokens: int | None = None
) -> _Target:
    """Mark all that a model generates from now on, and return what was given.

    Marking a pipeline marks its model. Marking again replaces the config. Each call of the model's
    `generate` then behaves as `philomark.transformers.generate`, except that an unset
    `opening_nats` counts as 5.
    """
    model = _model_of(model_or_pipeline)
    require_config(config)
    require_markable(config)
    # Other threads may be generating, so the model is never without a mark in between.
    marked = _MarkedGenerate(model, config, num_valid_tokens)
    if isinstance(marked.replaced, _MarkedGenerate):
        marked.replaced = marked.replaced.replaced
    model.generate = marked
    if hasattr(model, _BATCHING):
        setattr(model, _BATCHING, _refuse_batching)
    _withhold_defaults(model_or_pipeline, {"num_beams", *set_in(config.profile["sampling"])})
    return model_or_pipeline


def unmark(model_or_pipeline: _Target) -> _Target:
    """Undo `mark`, if it was done, and return what was given."""
    model = _model_of(model_or_pipeline)
    marked = vars(model).get("generate")
    if isinstance(marked, _MarkedGenerate):
        if marked.replaced is None:
            del model.generate
        else:
            model.generate = marked.replaced
        vars(model).pop(_BATCHING, None)
    elif vars(model).get(_BATCHING) is _refuse_batching:
        raise RuntimeError("cannot unmark: this model's generate was replaced after it was marked")
    _withhold_defaults(model_or_pipeline, ())
    return model_or_pipeline
