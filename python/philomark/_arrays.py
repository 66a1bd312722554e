"""Getting arrays and ids into the forms that the extension module takes. torch is optional."""

import functools
import sys
from array import array
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError

#: A NumPy array or a torch tensor.
Array: TypeAlias = Any
TokenIds: TypeAlias = Sequence[int] | NDArray[np.integer[Any]] | Any

_INT32 = np.iinfo(np.int32)


def is_tensor(value: object) -> bool:
    # A program that has not imported torch has no tensors.
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


@functools.cache
def _tensor_formats() -> dict[Any, str]:
    torch = sys.modules["torch"]
    return {
        torch.float32: "f",
        torch.float16: "e",
        torch.bfloat16: "E",
        torch.bool: "?",
        torch.int16: "h",
        torch.int32: "i",
        torch.int64: "q",
    }


def describe(tensor: Any) -> tuple[str, int, tuple[int, ...], tuple[int, ...]]:
    """A tensor as the extension reads it. The caller keeps the tensor alive meanwhile."""
    format = _tensor_formats().get(tensor.dtype, "\0")
    return format, tensor.data_ptr(), tensor.shape, tensor.stride()


def integers(values: Any, name: str, ndim: int = 1) -> NDArray[np.int32]:
    """`values` as contiguous int32 on the host, copied only if need be and never truncated."""
    if ndim == 1 and isinstance(values, list | tuple | range):
        try:
            return np.frombuffer(array("i", values), np.int32)
        except OverflowError:
            raise InputError(f"{name} holds a number that does not fit 32 bits") from None
        except TypeError as error:
            raise TypeError(f"{name} must be a flat sequence of integers: {error}") from None
    result = np.asarray(values.detach().cpu() if is_tensor(values) else values)
    if result.size and result.dtype.kind not in "iu":
        found = result.dtype if result.ndim else type(values).__name__
        raise TypeError(f"{name} must hold integers, not {found}")
    if result.ndim != ndim:
        raise InputError(f"{name} must be {ndim}-D, but has the shape {list(result.shape)}")
    is_wide = result.size and not np.can_cast(result.dtype, np.int32)
    if is_wide and (result.min() < _INT32.min or result.max() > _INT32.max):
        raise InputError(f"{name} holds a number that does not fit 32 bits")
    return np.require(result, np.int32, ("C", "A"))


def positive(name: str, value: int | None) -> int:
    """`value` for a C field in which 0 stands for None."""
    if value is not None and value < 1:
        raise InputError(f"{name} must be at least 1, not {value}")
    if value is not None and value >= 2**31:
        raise InputError(f"{name} is {value}, which does not fit 32 bits")
    return value or 0


def saturated(tensor: Any) -> Any:
    """An integer tensor within int32's range. A wild number stays wild, and fails its row."""
    return tensor.long().clamp(int(_INT32.min), int(_INT32.max))


def check_max_draft(max_draft: int) -> None:
    """It is the width of an array that is made before the library can refuse it."""
    if not 0 <= max_draft <= _native.MAX_DRAFT:
        raise InputError(f"max_draft must be from 0 to {_native.MAX_DRAFT}, not {max_draft}")
