"""One stateless call: where it runs, and its arrays in the forms that the extension takes."""

import functools
import numbers
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import Array, integers, is_tensor
from ._errors import InputError, RowError
from ._memory import CudaArrays, HostMemory, view


@functools.cache
def _torch_type(dtype: str) -> Any:
    return getattr(sys.modules["torch"], dtype)


def _is_on_gpu(array: object) -> bool:
    return is_tensor(array) and array.is_cuda  # type: ignore[attr-defined]


def _to_host_array(values: Any, name: str, dtype: str) -> Array:
    """Changes the type, but never a whole number's value."""
    array = np.asarray(values.detach() if is_tensor(values) else values)
    if dtype == "int32":
        return integers(array, name, max(array.ndim, 1))
    kinds = {"bool": "biu", "int64": "iu", "float32": "fiu"}[dtype]
    if array.size and array.dtype.kind not in kinds:
        raise TypeError(f"{name} must hold {dtype}, not {array.dtype}")
    return np.ascontiguousarray(array, dtype)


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

    def in_place(self, array: Array, name: str, *, written: bool = False) -> Any:
        """An array that is too large to convert, or that the call writes, or None."""
        if array is None:
            return None
        if is_tensor(array):
            is_here = array.is_cuda if self._on_gpu else array.is_cpu
        elif isinstance(array, np.ndarray):
            is_here = not self._on_gpu
            if written and not array.flags.writeable:
                raise InputError(f"{name} is read-only")
        else:
            raise TypeError(f"{name} must be an array or a tensor, not {type(array).__name__}")
        if not is_here:
            here = self._place(self._main) if self._on_gpu else "cpu"
            raise InputError(f"{name} is on {self._place(array)}, but this call runs on {here}")
        self._kept.append(array)
        return view(array)

    def read(self, values: Any, name: str, dtype: str, count: int) -> Any:
        """A small input, or None. It is converted if need be, and one number is for all `count`."""
        if values is None:
            return None
        if isinstance(values, numbers.Number | np.bool_):
            values = np.full(count, values)
        elif is_tensor(values) and values.is_cuda == self._on_gpu:
            if values.dtype == _torch_type(dtype):
                return self.in_place(values.contiguous(), name)
            if self._on_gpu:
                return self.in_place(self._convert_on_gpu(values, name, dtype), name)
        elif _is_on_gpu(values):
            return self.in_place(values, name)  # Refuses it: a copy would wait for the GPU.
        array = _to_host_array(values, name, dtype)
        if isinstance(self._memory, CudaArrays):
            array = self._memory.upload(array, name)
        return self.in_place(array, name)

    def _convert_on_gpu(self, values: Array, name: str, dtype: str) -> Array:
        if dtype == "int32":
            return self._memory.integers(values, name, ndim=values.ndim)
        if values.is_floating_point() and dtype != "float32":
            raise TypeError(f"{name} must hold {dtype}, not {values.dtype}")
        return values.to(_torch_type(dtype)).contiguous()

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
