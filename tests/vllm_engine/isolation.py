"""Prepares a process to run vLLM's wheel on the CPU, out of reach of any network."""

import ctypes
import fcntl
import importlib
import os
import socket
import struct
import sys

ENVIRONMENT = {
    "VLLM_TARGET_DEVICE": "cpu",
    "VLLM_CPU_CI_ENV": "1",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "TRITON_INTERPRET": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    # No telemetry and no downloads.
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    # Without these, vLLM looks for a route to a public address, and Gloo listens on the host's.
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
}


def leave_the_network():
    """Take a network namespace with only a loopback device, where that is allowed."""
    clone_newnet, set_flags, up = 0x40000000, 0x8914, 1
    if ctypes.CDLL(None).unshare(clone_newnet) == 0:
        with socket.socket() as handle:
            fcntl.ioctl(handle, set_flags, struct.pack("16sh22x", b"lo", up))


def keep_to_loopback(event, arguments):
    """An audit hook, for where there is no namespace."""
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        address = arguments[1]
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1"):
            raise PermissionError(f"the tests may not use the address {address}")


def enter(packages, folder):
    os.environ.update(ENVIRONMENT, VLLM_CACHE_ROOT=folder, VLLM_CONFIG_ROOT=folder)
    os.chdir(folder)
    sys.path.insert(0, packages)
    leave_the_network()
    sys.addaudithook(keep_to_loopback)


def call(module, name, arguments, keywords):
    """Errors return as built-in types, since the caller cannot import vLLM's."""
    try:
        return getattr(importlib.import_module(module), name)(*arguments, **keywords)
    except Exception as error:
        raise RuntimeError(f"{type(error).__name__}: {error}") from error
