"""`torch.cuda` and `torch.npu` for the stand-in device, whose work is never queued."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Callable
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any

import torch

from .driver import CAPABILITY, PROCESSORS, SHARED_BYTES
from .stacks import is_internal, is_library

_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
_PROPERTIES = SimpleNamespace(
    name="accelscope stand-in",
    major=CAPABILITY[0],
    minor=CAPABILITY[1],
    multi_processor_count=PROCESSORS,
    total_memory=_MEMORY,
    warp_size=32,
    regs_per_multiprocessor=65536,
    max_threads_per_multi_processor=2048,
    shared_memory_per_block=48 << 10,
    shared_memory_per_block_optin=SHARED_BYTES,
    shared_memory_per_multiprocessor=SHARED_BYTES,
    L2_cache_size=50 << 20,
)


def _answer(value: Any) -> Any:
    """Dynamo refuses to load if two of PyTorch's functions are one object."""
    return lambda *args, **kwargs: value


class _Context(contextlib.nullcontext[Any]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(self)


class _Event(_Context):
    _time = 0.0
    synchronize = wait = _answer(None)
    query = _answer(True)

    def record(self, stream: Any = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end: _Event) -> float:
        return (end._time - self._time) * 1000


class _Stream(_Context):
    cuda_stream = npu_stream = 0
    synchronize = wait_event = wait_stream = _answer(None)
    query = _answer(True)

    def record_event(self, event: _Event | None = None) -> _Event:
        event = event or _Event()
        event.record()
        return event


_MEMBERS = {
    "Event": _Event,
    "Stream": _Stream,
    "current_device": _answer(0),
    "current_stream": _answer(_Stream()),
    "default_stream": _answer(_Stream()),
    "device": _Context,
    "device_of": _Context,
    "get_device_capability": _answer(CAPABILITY),
    "get_device_name": _answer(_PROPERTIES.name),
    "get_device_properties": _answer(_PROPERTIES),
    "get_rng_state": lambda device=None: torch.get_rng_state(),
    "set_rng_state": lambda state, device=None: torch.set_rng_state(state),
    "is_bf16_supported": _answer(True),
    "is_current_stream_capturing": _answer(False),
    "max_memory_allocated": _answer(0),
    "mem_get_info": _answer((_MEMORY, _MEMORY)),
    "memory_allocated": _answer(0),
    "stream": _Context,
    **{
        name: _answer(None)
        for name in ("empty_cache", "init", "reset_peak_memory_stats", "set_device", "synchronize")
    },
}


def _add_presence(module: Any, is_blind: Callable[[FrameType], bool]) -> None:
    module.is_available = lambda: not is_blind(sys._getframe(1))
    module.device_count = lambda: int(not is_blind(sys._getframe(1)))


def install() -> None:
    vars(torch.cuda).update(_MEMBERS)
    _add_presence(torch.cuda, is_internal)

    if not hasattr(torch, "npu"):
        npu = ModuleType("torch.npu")
        vars(npu).update(manual_seed=_answer(None), manual_seed_all=_answer(None))
        vars(npu).update(_is_in_bad_fork=_answer(False), is_initialized=_answer(False))
        vars(torch)["npu"] = sys.modules["torch.npu"] = npu
        # So that `torch.device` takes the name. It fails if another plug-in has given its own.
        with contextlib.suppress(RuntimeError):
            torch.utils.rename_privateuse1_backend("npu")
    vars(vars(torch)["npu"]).update(_MEMBERS)
    _add_presence(vars(torch)["npu"], is_library)

    if accelerator := getattr(torch, "accelerator", None):
        _add_presence(accelerator, is_internal)
        real = accelerator.current_accelerator
        accelerator.synchronize = _answer(None)
        accelerator.current_accelerator = lambda *args, **kwargs: (
            real(*args, **kwargs) if is_internal(sys._getframe(1)) else torch.device("cuda")
        )
