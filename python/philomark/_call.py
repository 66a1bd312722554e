"""One stateless call: where it runs, and its arrays in the forms that the extension takes."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import Array, integers, is_tensor, saturated
from ._errors import InputError, RowError
from ._memory import CudaArrays, HostMemory, view


@functools.cache
def _torch_type(dtype: str) -> Any:
    return getattr(sys.modules["torch"], dtype)


def _is_on_gpu(array: object) -> bool:
    return is_tensor(array) and array.is_cuda  # type: ignore[attr-defined]


def _to_host_array(values: Any, name: str, dtype: str) -> Array:
    """Refuses a fraction for a whole number, and an int32 that does not fit."""
    array = np.asarray(values)
    if dtype == "int32":
        return integers(array, name, array.ndim)
    kinds = {"bool": "biu", "int64": "iu", "float32": "fiu"}[dtype]
    if array.size and array.dtype.kind not in kinds:
        raise TypeError(f"{name} must hold {dtype}, not {array.dtype}")
    return np.asarray(array, dtype, order="C")


def _convert_tensor(values: Array, name: str, dtype: str) -> Array:
    """Looks at no value, since that would wait for a GPU."""
    if values.is_floating_point() and dtype != "float32":
        raise TypeError(f"{name} must hold {dtype}, not {values.dtype}")
    if dtype == "int32":
        values = saturated(values)
    return values.to(_torch_type(dtype)).contiguous()


def _check_shape(array: Array, name: str, length: int, ndim: int) -> None:
    """The extension counts the entries, which settles a second dimension."""
    if array.ndim != ndim or len(array) != length:
        shape = f"[{length}]" if ndim == 1 else f"[{length}, ...]"
        raise InputError(f"{name} must have the shape {shape}, not {list(array.shape)}")


class Call:
    """The call runs where `main` lives, and its results are arrays of the same kind."""

    def __init__(self, main: Array, name: str, backend: str) -> None:
        if not (is_tensor(main) or isinstance(main, np.ndarray)):
            found = type(main).__name__
            raise TypeError(f"{name} must be a NumPy array or a torch tensor, not {found}")
        if main.ndim != 2:
            raise InputError(f"{name} must be 2-D, not of the shape {list(main.shape)}")
        self._main, self._on_gpu = main, _is_on_gpu(main)
        if backend != "auto" and (backend == "cuda") != self._on_gpu:
            raise InputError(f"the {backend} back end cannot read {name} on {self._place(main)}")
        self._backend = "cuda" if self._on_gpu else backend
        self._memory = CudaArrays(main.device) if self._on_gpu else HostMemory()
        self._kept: list[Array] = []  # The extension sees only a tensor's address.

    @staticmethod
    def _place(array: Array) -> str:
        return str(array.device) if is_tensor(array) else "cpu"

    def in_place(self, array: Array, name: str) -> Any:
        """An array that is too large to convert, or None."""
        if array is None:
            return None
        if is_tensor(array):
            is_here = array.is_cuda if self._on_gpu else array.is_cpu
        elif isinstance(array, np.ndarray):
            is_here = not self._on_gpu
        else:
            raise TypeError(f"{name} must be an array or a tensor, not {type(array).__name__}")
        if not is_here:
            here = self._place(self._main) if self._on_gpu else "cpu"
            raise InputError(f"{name} is on {self._place(array)}, but this call runs on {here}")
        self._kept.append(array)
        return view(array)

    def write(self, array: Array, name: str, length: int, ndim: int = 1) -> Any:
        """An array that the call writes, or None."""
        viewed = self.in_place(array, name)
        if array is not None:
            _check_shape(array, name, length, ndim)
        if isinstance(array, np.ndarray) and not array.flags.writeable:
            raise InputError(f"{name} is read-only")
        return viewed

    def read(self, values: Any, name: str, dtype: str, length: int, ndim: int = 1) -> Any:
        """A small input, or None. It is converted if need be, and one number stands for all."""
        if values is None:
            return None
        if not is_tensor(values) or (self._on_gpu and values.is_cpu):
            values = _to_host_array(values, name, dtype)
            if values.ndim == 0:
                number, values = values.item(), self._memory.empty((length,), dtype)
                values[...] = number
            elif isinstance(self._memory, CudaArrays):
                values = self._memory.upload(values, name)
        elif (
            values.dtype != _torch_type(dtype) or values.ndim != ndim or not values.is_contiguous()
        ):
            values = _convert_tensor(values, name, dtype)
            values = values.expand(length).contiguous() if values.ndim == 0 else values
        _check_shape(values, name, length, ndim)
        return self.in_place(values, name)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self._memory.like(self._main, self._memory.empty(shape, dtype))

    def run(self, function: Callable[..., None], *arguments: Any, result: Any) -> Any:
        """Calls the extension, on a GPU under torch's current stream, and returns `result`."""
        if self._on_gpu:
            cuda = sys.modules["torch"].cuda
            with cuda.device(self._main.device):
                function(("cuda", cuda.current_stream().cuda_stream, self._reserve), *arguments)
            return result
        try:
            function((self._backend, 0, None), *arguments)
        except RowError as error:
            error.result = result
            raise
        return result

    def _reserve(self, size: int) -> Array:
        return self._memory.empty((size,), "uint8")
