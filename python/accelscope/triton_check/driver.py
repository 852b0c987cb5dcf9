"""Triton's driver for the stand-in device."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.runtime import driver

from .stacks import is_pytorchs, outside_caller

CAPABILITY = (9, 0)
# More than one, so that persistent kernels both loop and share their work.
PROCESSORS = 4
SHARED_BYTES = 232448


class _Driver:
    def __init__(self, on_use: Callable[[], None]) -> None:
        self._on_use = on_use
        self.utils = self

    def _used(self) -> None:
        if not is_pytorchs(outside_caller()):
            self._on_use()

    def get_current_target(self) -> Any:
        self._used()
        return GPUTarget("cuda", CAPABILITY[0] * 10 + CAPABILITY[1], 32)

    def get_active_torch_device(self) -> Any:
        self._used()
        return importlib.import_module("torch").device("cuda", 0)

    def get_device_interface(self) -> Any:
        return importlib.import_module("torch").cuda

    def get_benchmarker(self) -> Any:
        return importlib.import_module("triton.testing").do_bench

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: object) -> None:
        pass

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return CAPABILITY

    def get_device_properties(self, device: object = None) -> dict[str, int]:
        return {
            "max_shared_mem": SHARED_BYTES,
            "max_num_regs": 65536,
            "warpSize": 32,
            **dict.fromkeys(("multiprocessor_count", "num_aicore", "num_vectorcore"), PROCESSORS),
        }


def install(on_use: Callable[[], None]) -> None:
    driver.set_active(_Driver(on_use))
