"""Lets a pickled config notice that its keys have changed, without giving one away."""

import hashlib
import os
import warnings
from typing import TypeAlias

from . import _native
from ._errors import InputError

# The digest of the long keys, that of the short ones, and a name for the salt of the second.
KeyCheck: TypeAlias = tuple[bytes | None, bytes | None, bytes | None]

_PUBLIC_SALT = b"philomark-pickle-v1"
# Whoever could check a short key could also find it. So only this process and its forks can.
_PRIVATE_SALT = os.urandom(32)
_PRIVATE_SALT_NAME = hashlib.sha256(_PRIVATE_SALT).digest()[:8]


def key_check(config: "_native.ConfigHandle") -> KeyCheck:
    long_keys = _native.config_keys_digest(config, False, _PUBLIC_SALT)
    short_keys = _native.config_keys_digest(config, True, _PRIVATE_SALT)
    return long_keys, short_keys, short_keys and _PRIVATE_SALT_NAME


def require_same_keys(pickled: KeyCheck, present: KeyCheck) -> None:
    long_keys, short_keys, salt_name = pickled
    is_from_elsewhere = None not in (salt_name, present[2]) and salt_name != present[2]
    if long_keys != present[0] or (short_keys != present[1] and not is_from_elsewhere):
        raise InputError(
            "a key has changed since this config was pickled: one of the files or variables "
            "that it names now holds another"
        )
    if is_from_elsewhere:
        warnings.warn(
            "this config was pickled with a raw key below 2^48, so another process cannot check "
            "that the key is still the same; use a secret (`philomark keygen` makes one)",
            stacklevel=3,
        )
