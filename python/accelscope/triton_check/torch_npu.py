"""A `torch_npu` for programs that import it on a machine without one."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from .stacks import is_library, module_of

_MODULES = ("torch_npu", "torch_npu.contrib", "torch_npu.contrib.transfer_to_npu")
_IMPORTERS = ("importlib", "_frozen_importlib", "sitecustomize")


class Finder:
    """The last on `sys.meta_path`. Libraries that merely look for an NPU must not find one."""

    def __init__(self, on_import: Callable[[], None]) -> None:
        self._on_import = on_import

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _MODULES:
            return None
        frame = sys._getframe(1)
        while frame.f_back is not None and module_of(frame).startswith(_IMPORTERS):
            frame = frame.f_back
        if is_library(frame):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        importlib.import_module("triton")
        self._on_import()
        vars(module)["npu"] = importlib.import_module("torch").npu
