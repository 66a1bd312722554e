"""What the operator has set, and what a request may ask for under it."""

import functools
import os
from dataclasses import dataclass
from typing import Any

from .. import _native
from .._config import Config
from .._errors import InputError
from .._sampler import require_markable
from ._log import warn_once

ROUTES = ("auto", "fast", "hook")
REFUSABLE = ("opt-out", "greedy", "beam-search", "profile")

_LOW_TEMPERATURE = _native.LOW_TEMPERATURE
_TIGHT_FILTER = 0.5  # Of top_p and min_p.
_UNMARKED = {
    "opt-out": "a request with philomark_mark=0",
    "greedy": "greedy decoding (temperature 0, top_k 1 or min_p 1)",
    "beam-search": "beam search",
}


@dataclass(frozen=True, slots=True)
class Choice:
    """What one request has asked of us. `profile` is a place in `Policy.profiles`."""

    profile: int = 0
    opted_out: bool = False


@dataclass(frozen=True, slots=True)
class Policy:
    config: Config
    profiles: tuple[str, ...]  # Those that can mark, the active one first.
    route: str
    refused: frozenset[str]

    def choice(self, params: Any) -> Choice:
        """Read our part of vLLM's `SamplingParams`. Errors go to the client."""
        ours = {k: v for k, v in (params.extra_args or {}).items() if k.startswith("philomark")}
        mark, profile = ours.pop("philomark_mark", 1), ours.pop("philomark_profile", None)
        if ours:
            raise InputError(
                f"unknown argument {min(ours)!r}; there are philomark_mark and philomark_profile"
            )
        if mark not in (0, 1):
            raise InputError("philomark_mark must be 0 or 1")
        if not mark:
            self._refuse_if_told("opt-out")
        if profile is None:
            return Choice(opted_out=not mark)
        if "profile" in self.refused:
            raise InputError("this server does not let a request set philomark_profile")
        if profile not in self.profiles:
            raise InputError("philomark_profile names no profile that this server can mark with")
        return Choice(self.profiles.index(profile), not mark)

    def admit(self, params: Any) -> None:
        """Refuse a request that breaks the policy, and log one that gets little or no mark."""
        if self.choice(params).opted_out:
            self._allow_unmarked("opt-out")
        elif _is_beam_step(params):
            self._allow_unmarked("beam-search")
        elif params.temperature == 0 or params.top_k == 1 or params.min_p == 1:
            self._allow_unmarked("greedy")
        else:
            if params.temperature < _LOW_TEMPERATURE:
                warn_once(f"below temperature {_LOW_TEMPERATURE}, the mark may be too weak to find")
            if params.top_p < _TIGHT_FILTER or params.min_p > _TIGHT_FILTER:
                warn_once(
                    f"with top_p below {_TIGHT_FILTER} or min_p above it, the mark may be too weak "
                    "to find"
                )
            if params.watermarking is False:
                warn_once("watermarking=false is for vLLM's own mark; ours takes philomark_mark=0")

    def _refuse_if_told(self, kind: str) -> None:
        if kind in self.refused:
            raise InputError(f"this server marks its text, so it refuses {_UNMARKED[kind]}")

    def _allow_unmarked(self, kind: str) -> None:
        self._refuse_if_told(kind)
        warn_once(f"{_UNMARKED[kind]} is not marked; PHILOMARK_VLLM_REFUSE={kind} refuses it")


def _is_beam_step(params: Any) -> bool:
    """vLLM runs beam search above the engine, as one-token requests of this shape."""
    return params.watermarking is False and params.max_tokens == 1 and not params.detokenize


def current_policy() -> Policy:
    """The policy that the environment names. A process reads each config once."""
    return _load(
        os.environ.get("PHILOMARK_CONFIG", ""),
        os.environ.get("PHILOMARK_VLLM_ROUTE") or "auto",
        os.environ.get("PHILOMARK_VLLM_REFUSE", ""),
    )


@functools.cache
def _load(path: str, route: str, refuse: str) -> Policy:
    if not path:
        raise InputError(
            "set PHILOMARK_CONFIG to the config to mark with; `philomark init` writes one"
        )
    if route not in ROUTES:
        raise InputError(f"PHILOMARK_VLLM_ROUTE must be one of {', '.join(ROUTES)}, not {route!r}")
    refused = frozenset(refuse.replace(",", " ").split())
    if unknown := refused.difference(REFUSABLE):
        raise InputError(
            f"PHILOMARK_VLLM_REFUSE takes any of {', '.join(REFUSABLE)}, not {min(unknown)!r}"
        )
    config = Config.load(path)
    return Policy(config, _marking_profiles(config), route, refused)


def _marking_profiles(config: Config) -> tuple[str, ...]:
    settings = config.settings
    names = [settings["active"]]
    for name in (profile["name"] for profile in settings["profiles"]):
        try:
            require_markable(config, name)
        except InputError:
            if name == names[0]:
                raise
        else:
            names.append(name)
    return tuple(dict.fromkeys(names))
