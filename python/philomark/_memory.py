"""Where a sampler's arrays live: on the host, or on one GPU under torch's current stream."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Array, describe, integers, is_tensor, saturated
from ._errors import InputError, StateError


class HostMemory:
    """Arrays are NumPy's. A tensor's results become tensors on the way out, without a copy."""

    def session(self, handle: "_native.SamplerHandle | None") -> AbstractContextManager[None]:
        """The context of every call on the sampler."""
        return nullcontext()

    def check_logits(self, logits: Array) -> None:
        if is_tensor(logits):
            if not logits.is_cpu:
                advice = "use backend='cuda'" if logits.is_cuda else "move them with .cpu()"
                raise InputError(
                    f"the logits are on {logits.device}, but the sampler is on the CPU: {advice}"
                )
        elif not isinstance(logits, np.ndarray):
            raise TypeError(
                f"logits must be a NumPy array or a torch tensor, not {type(logits).__name__}"
            )

    def integers(self, values: Any, name: str, dtype: str = "int32", ndim: int = 1) -> Array:
        if values is None:
            return None
        return integers(values, name, ndim).astype(dtype, copy=False)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return np.empty(shape, dtype)

    def like(self, model: object, result: Array) -> Array:
        """`result`, as the same kind of array as `model`."""
        return sys.modules["torch"].from_numpy(result) if is_tensor(model) else result


class CudaArrays:
    """Arrays are torch tensors on one device. Nothing here waits for the GPU.

    Temporary tensors may be freed while their kernel is still queued: they were allocated on its
    stream, so torch hands their memory only to later work on that stream.
    """

    def __init__(self, device: Any) -> None:
        self._torch = sys.modules["torch"]
        self.device = device

    def upload(self, values: NDArray[Any], name: str) -> Array:
        """From pinned memory, the copy is queued and the host goes on."""
        torch = self._torch
        if torch.cuda.is_current_stream_capturing():
            raise StateError(f"in a graph capture, {name} must be a tensor on {self.device}")
        return torch.tensor(values, device="cpu").pin_memory().to(self.device, non_blocking=True)

    def integers(self, values: Any, name: str, dtype: str = "int32", ndim: int = 1) -> Array:
        if values is None:
            return None
        torch = self._torch
        if not (is_tensor(values) and values.is_cuda):
            values = self.upload(integers(values, name, ndim), name)
        if values.dtype not in (torch.int32, torch.int64):
            raise TypeError(f"{name} must be int32 or int64, not {values.dtype}")
        if values.device != self.device or values.ndim != ndim:
            raise InputError(f"{name} must be {ndim}-D and on {self.device}")
        if values.dtype == torch.int64 and dtype == "int32":
            values = saturated(values)
        return values.to(getattr(torch, dtype)).contiguous()

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=self.device)

    def like(self, model: object, result: Array) -> Array:
        return result


class CudaMemory(CudaArrays):
    """A sampler's GPU, with its calls kept in order across streams. Only setting it up waits."""

    def __init__(self, device: Any) -> None:
        try:
            import torch
        except ModuleNotFoundError:
            _native.backend_check("cuda")
            raise
        if not torch.cuda.is_available():
            _native.backend_check("cuda")
            raise StateError("backend='cuda' needs a build of torch that can use the GPU")
        device = torch.device("cuda" if device is None else device)
        if device.type != "cuda":
            raise InputError(f"backend='cuda' needs a CUDA device, not {device}")
        if device.index is None:
            device = torch.device("cuda", torch.cuda.current_device())
        super().__init__(device)
        self._lock = threading.RLock()  # Keeps a call together with the choice of its stream.
        self._process = os.getpid()
        self._stream = torch.cuda.current_stream(self.device)
        # torch makes a device's context on first use, and the library must find it current.
        self._stream.synchronize()

    @contextmanager
    def session(self, handle: "_native.SamplerHandle | None") -> Iterator[None]:
        """Selects the device and torch's current stream, ordered after the previous call's."""
        if os.getpid() != self._process:  # Checked first, as the lock may be held for ever.
            raise StateError("a CUDA sampler does not work after a fork; use the spawn method")
        cuda = self._torch.cuda
        with self._lock, cuda.device(self.device):
            stream = cuda.current_stream()
            # A capture cannot depend on work outside it; torch.cuda.graph waits for that first.
            if stream != self._stream and not cuda.is_current_stream_capturing():
                stream.wait_stream(self._stream)
                self._stream = stream
            if handle is not None:
                _native.sampler_set_stream(handle, stream.cuda_stream)
            yield

    def check_logits(self, logits: Array) -> None:
        if not is_tensor(logits) or logits.device != self.device:
            place = logits.device if is_tensor(logits) else "the host"
            raise InputError(f"the logits are on {place}, but the sampler is on {self.device}")


def view(array: Array) -> Any:
    """An array, a tensor or None, as the extension takes it."""
    return describe(array) if is_tensor(array) else array


def contiguous_copy(array: Array) -> Array:
    if is_tensor(array):
        return array.clone(memory_format=sys.modules["torch"].contiguous_format)
    return np.array(array, order="C")
