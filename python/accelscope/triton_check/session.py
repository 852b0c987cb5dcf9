"""Decides where kernels run, and attaches to Triton and PyTorch as they are imported."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .. import _native
from . import torch_npu
from .engine import Engine, Finding
from .imports import after_import
from .stacks import is_pytorchs, outside_caller
from .storages import Storages

OLDEST = (3, 1)
NEWEST = (3, 9)

# The files that show a usable driver, and the variable that hides its devices. A laptop's built-in
# graphics has /dev/kfd too, or under WSL /dev/dxg.
_DRIVERS = {
    ("/dev/nvidiactl",): "CUDA_VISIBLE_DEVICES",
    ("/dev/dxg", "/usr/lib/wsl/lib/libcuda.so.1"): "CUDA_VISIBLE_DEVICES",
    ("/dev/kfd", "/opt/rocm"): "CUDA_VISIBLE_DEVICES",
    ("/dev/davinci_manager",): "ASCEND_RT_VISIBLE_DEVICES",
}


def has_accelerator() -> bool:
    """Told without starting a driver, which a program that forks could not survive."""
    return any(
        all(map(os.path.exists, files)) and os.environ.get(variable) not in ("", "-1")
        for files, variable in _DRIVERS.items()
    )


class Session:
    def __init__(self, mode: str) -> None:
        self.engine = Engine()
        self.storages = Storages(self.engine)
        asked = os.environ.get("TRITON_INTERPRET") == "1"
        self.interprets = mode == "interpret" or (
            mode == "auto" and (asked or not has_accelerator())
        )
        self.on_finding: Callable[[Finding], None] = lambda finding: None
        self.on_launch: Callable[[str], None] = lambda why_not: None
        self.on_note: Callable[[str], None] = lambda text: None
        self._torch_wanted = False
        if self.interprets:
            os.environ["TRITON_INTERPRET"] = "1"
        if self.interprets and not has_accelerator():
            sys.meta_path.append(torch_npu.Finder(self._want_torch))
        after_import("triton", self._attach)

    def note(self, text: str) -> None:
        self.engine.note(text)
        self.on_note(text)

    def _attach(self, triton: ModuleType) -> None:
        version = str(getattr(triton, "__version__", "unknown"))
        release = tuple(int(part) for part in re.findall(r"\d+", version)[:2])
        _native.component("triton", version, str(triton.__file__), "")
        if self.interprets and release < OLDEST:
            del os.environ["TRITON_INTERPRET"]
            self.note(
                f"Triton {version} is not supported, so its kernels' accesses are not checked"
            )
            return
        try:
            self._note_compiled_launches(triton)
            if self.interprets:
                self._interpret(triton)
        except Exception as error:
            self.note(f"the checks did not attach to Triton {version}: {error!r}")
            return
        if self.interprets and release > NEWEST:
            self.note(f"Triton {version} is newer than any that the checks were tested with")

    def _note_compiled_launches(self, triton: ModuleType) -> None:
        run = triton.JITFunction.run

        @functools.wraps(run)
        def noted(function: Any, *args: Any, **kwargs: Any) -> Any:
            triton.JITFunction.run = run
            advice = "" if self.interprets else "; `--triton interpret` checks every access"
            self.note(
                "Triton kernels were compiled for the device, where guard zones see only writes "
                f"just outside an allocation{advice}"
            )
            return run(function, *args, **kwargs)

        triton.JITFunction.run = noted

    def _interpret(self, triton: ModuleType) -> None:
        from . import autotune, driver, language, launch, libdevice

        language.require_working_interpreter()
        launcher = launch.Launcher(self, self.storages)
        language.complete()
        libdevice.install()
        autotune.install(launcher)
        if not has_accelerator():
            driver.install(self._want_torch)

        # PyTorch imports Triton for itself, as when an optimizer is made. A program that has no
        # kernel should not see a device appear halfway through.
        if not is_pytorchs(outside_caller()):
            self._want_torch()
        function = sys.modules["triton.runtime.interpreter"].InterpretedFunction
        define = function.__init__

        def defined(kernel: Any, source: Any, *args: Any, **kwargs: Any) -> None:
            if not is_pytorchs(source.__module__):
                self._want_torch()
            define(kernel, source, *args, **kwargs)
            # Older releases give each kernel its own, which would hide the launcher's.
            vars(kernel).pop("run", None)

        function.__init__ = defined

    def _want_torch(self) -> None:
        if not self._torch_wanted:
            self._torch_wanted = True
            after_import("torch", self._attach_torch)

    def _attach_torch(self, torch: ModuleType) -> None:
        try:
            from . import operators

            operators.install(self.storages)
            after_import("torch._dynamo", operators.keep_eager)
            if not has_accelerator():
                from . import stand_in

                stand_in.install(self.storages, self.note)
        except Exception as error:
            self.note(
                f"the Triton checks did not attach to PyTorch {torch.__version__}, so "
                f"uninitialised tensors may be missed: {error!r}"
            )
