"""Copies between host and device that never wait."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def staged(array: NDArray[Any], device: torch.device) -> Tensor:
    """The source for a copy with `non_blocking=True`, after which `array` may change at once.

    torch does not reuse pinned memory until the copy from it is done.
    """
    tensor = torch.from_numpy(array)
    return tensor if device.type == "cpu" else tensor.pin_memory()


class Table:
    """Columns with an entry for each slot, written on the host and read on the device."""

    def __init__(self, slots: int, device: torch.device, **columns: str) -> None:
        """Give the widest types first, so that each column is aligned."""
        layout = np.dtype([(name, kind, (slots,)) for name, kind in columns.items()])
        self._bytes = np.zeros(layout.itemsize, np.uint8)
        self._device_bytes = torch.zeros(layout.itemsize, dtype=torch.uint8, device=device)
        parts = self._device_bytes.split([layout[name].itemsize for name in columns])
        self.host = {name: self._bytes.view(layout)[name][0] for name in columns}
        self.device = {
            name: part.view(getattr(torch, kind))
            for (name, kind), part in zip(columns.items(), parts, strict=True)
        }

    def upload(self) -> None:
        """The copy takes its turn on the stream, so the steps before it see the old entries."""
        source = staged(self._bytes, self._device_bytes.device)
        self._device_bytes.copy_(source, non_blocking=True)


class Downloads:
    """Tensors on their way to the host."""

    def __init__(self) -> None:
        self._queue: deque[tuple[Tensor, Any]] = deque()

    def start(self, tensor: Tensor) -> None:
        done = None
        if not tensor.is_cpu:
            tensor = tensor.to("cpu", non_blocking=True)
            done = torch.cuda.Event()
            done.record()
        self._queue.append((tensor, done))

    def arrived(self) -> Iterator[NDArray[Any]]:
        while self._queue:
            tensor, done = self._queue[0]
            if done is not None and not done.query():
                return
            self._queue.popleft()
            yield tensor.numpy()
