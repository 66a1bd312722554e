"""The exceptions. Each is also the built-in exception that a caller would expect."""

from enum import IntEnum
from typing import Any


class Error(Exception):
    """Any failure that the library reports. A message never holds a key."""


class InputError(Error, ValueError):
    """A bad config, key, setting, token or file format, or a limit that was passed."""


class FileError(Error, OSError):
    """A file could not be read."""


class StateError(Error, RuntimeError):
    """The call cannot be served now or here: a slot not started, a missing or failed GPU."""


class RowStatus(IntEnum):
    """What became of one row of a batch; the values of `pm_row_status`."""

    OK = 0
    PADDING = 1
    NOTHING_TO_DRAW = 2
    BAD_SETTING = 3
    BAD_TOKEN = 4
    NOT_STARTED = 5
    DUPLICATE_SLOT = 6
    FULL = 7
    FINISHED = 8


class RowError(InputError):
    """Some rows of a batch failed and committed nothing. The others were served.

    `statuses` has an entry for each row, and `result` is what the call would have returned, with
    zeros for the failed rows. Both are None when the error comes from `Sampler.check`.
    """

    statuses: list[RowStatus] | None = None
    result: Any = None


# By `pm_status`, whose values are permanent.
_CLASSES: dict[int, type[Exception]] = {
    2: MemoryError,
    3: FileError,
    8: StateError,
    10: StateError,
    11: RowError,
    12: StateError,
}


def from_status(status: int, message: str, row_statuses: bytes | None) -> Exception:
    """The exception for a failed C call. The extension module calls this."""
    error = _CLASSES.get(status, InputError)(message)
    if isinstance(error, RowError) and row_statuses is not None:
        error.statuses = [RowStatus(value) for value in memoryview(row_statuses).cast("i")]
    return error
