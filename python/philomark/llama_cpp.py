"""Marks what a `Llama` of llama-cpp-python generates.

    llama = philomark.llama_cpp.mark(Llama("model.gguf"), config)

A logits processor would run before the grammar and the filters, so none is used. The `Llama` builds
its chain of samplers as ever, and only the last link, which draws, is replaced.
"""

import ctypes
import functools
import inspect
import warnings
from typing import Any, NoReturn, TypeVar

import llama_cpp

from . import _native
from ._config import Config, require_config
from ._errors import StateError

__all__ = ["mark", "unmark"]

_L = TypeVar("_L", bound=llama_cpp.Llama)

# By the name of the sampler that it replaces, each `pm_llama_kind`.
_KINDS = {b"dist": 0, b"mirostat": 1, b"mirostat-v2": 2}
_MIROSTAT_M = 100  # As llama-cpp-python has it.
_SETTINGS = {"temp", "top_k", "top_p", "min_p", "mirostat_tau", "mirostat_eta"}


def _unknown_version() -> StateError:
    return StateError(
        f"philomark cannot mark llama-cpp-python {llama_cpp.__version__}, which builds its "
        "samplers in a way that it does not know"
    )


def _warn_if_weak(draws_with: bytes, settings: dict[str, Any]) -> None:
    # Mirostat, and a temperature below 0, draw with no filter and no temperature.
    is_filtered = draws_with == b"dist" and settings["temp"] > 0
    leaves_one = (
        settings["temp"] < 1e-5
        or settings["top_k"] == 1
        or settings["top_p"] <= 0
        or settings["min_p"] >= 1
    )
    if draws_with == b"greedy" or (is_filtered and leaves_one):
        message = (
            "a request is greedy (temperature 0, top_k 1, top_p 0 or min_p 1), so its text is "
            "unmarked: the mark needs a choice between tokens"
        )
    elif is_filtered and settings["temp"] < _native.LOW_TEMPERATURE:
        message = (
            f"a request has a temperature below {_native.LOW_TEMPERATURE}, so its mark may be too "
            "weak to find"
        )
    else:
        return
    warnings.warn(message, stacklevel=1)  # Always this line, so that each is shown once.


class _Marked(llama_cpp.Llama):  # type: ignore[misc]
    """Goes in front of the class of a marked `Llama`."""

    _philomark_config: Config
    _unmarked_class: type

    def _init_sampler(self, *arguments: Any, **keywords: Any) -> Any:
        chain = super()._init_sampler(*arguments, **keywords)
        call = inspect.signature(llama_cpp.Llama._init_sampler).bind(self, *arguments, **keywords)
        call.apply_defaults()

        last = llama_cpp.llama_sampler_chain_n(chain.sampler) - 1
        name = llama_cpp.llama_sampler_name(llama_cpp.llama_sampler_chain_get(chain.sampler, last))
        if name not in _KINDS and name != b"greedy":
            raise _unknown_version()
        _warn_if_weak(name, call.arguments)
        if name in _KINDS:
            tau, eta = call.arguments["mirostat_tau"], call.arguments["mirostat_eta"]
            marker = self._make_marker(self._philomark_config, _KINDS[name], tau, eta)
            llama_cpp.llama_sampler_free(llama_cpp.llama_sampler_chain_remove(chain.sampler, last))
            llama_cpp.llama_sampler_chain_add(chain.sampler, marker)
        return chain

    def _make_marker(self, config: Config, kind: int, tau: float, eta: float) -> Any:
        library = llama_cpp.llama_cpp._lib._handle
        address = _native.llama_marker_create(
            config._handle, library, kind, self._seed, tau, eta, self.n_vocab(), _MIROSTAT_M
        )
        return ctypes.cast(address, llama_cpp.llama_sampler_p_ctypes)

    def sample(self, *arguments: Any, **keywords: Any) -> Any:
        if self._sampler is None:
            raise StateError(
                "on its own, Llama.sample starts a new text at every token, which leaves no mark; "
                "take the tokens from Llama.generate"
            )
        return super().sample(*arguments, **keywords)

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError("a marked Llama cannot be pickled or copied; make another, and mark that")


@functools.cache
def _marked_class(unmarked: type) -> type:
    bases = (_Marked,) if unmarked is llama_cpp.Llama else (_Marked, unmarked)
    return type(unmarked.__name__, bases, {"_unmarked_class": unmarked})


def _check_version(llama: Any) -> None:
    """These names are private, so a release could drop one, and then draw past us in silence."""
    method = getattr(llama_cpp.Llama, "_init_sampler", None)
    if not (
        method
        and inspect.signature(method).parameters.keys() >= _SETTINGS
        and "_init_sampler" in llama_cpp.Llama.generate.__code__.co_names
        and vars(llama).keys() >= {"_sampler", "_seed"}
    ):
        raise _unknown_version()


def mark(llama: _L, config: Config) -> _L:
    """Mark all that `llama` generates from now on, with the active profile, and return it.

    Its own settings apply, grammars and JSON mode among them, and the config's `sampling` does not.
    An unset `opening_nats` counts as 5. Marking it again replaces the config.
    """
    if not isinstance(llama, llama_cpp.Llama):
        raise TypeError(f"llama must be a llama_cpp.Llama, not {type(llama).__name__}")
    require_config(config)
    _check_version(llama)
    # What would fail at the first request fails now.
    llama_cpp.llama_sampler_free(_Marked._make_marker(llama, config, _KINDS[b"dist"], 0, 0))

    unmarked: type = type(unmark(llama))
    llama.__class__ = _marked_class(unmarked)
    llama._philomark_config = config
    llama._sampler = None  # The last answer's chain is unmarked, and `sample` would use it again.
    return llama


def unmark(llama: _L) -> _L:
    """Undo `mark`, if it was done, and return `llama`."""
    if isinstance(llama, _Marked):
        llama.__class__ = llama._unmarked_class
        del llama._philomark_config
        llama._sampler = None
    return llama
