"""Calls back when a module has been imported."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Loader:
    """Stands in for a module's loader until the module runs, so that it leaves no trace there."""

    def __init__(self, spec: ModuleSpec, imported: Callable[[ModuleType], None]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._imported = imported

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        if self._spec.loader is self:  # type: ignore[comparison-overlap]
            self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._imported(module)


class ImportListener:
    """A finder for the front of `sys.meta_path`. The finders behind it do the finding."""

    def __init__(
        self, is_wanted: Callable[[str], bool], imported: Callable[[ModuleType], None]
    ) -> None:
        self._is_wanted = is_wanted
        self._imported = imported
        # Another finder may ask the whole list again.
        self._finding: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._finding or not self._is_wanted(name):
            return None
        self._finding.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            specs = (finder.find_spec(name, path, target) for finder in finders)
            spec = next((spec for spec in specs if spec is not None), None)
        finally:
            self._finding.remove(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec, self._imported)  # type: ignore[assignment]
        return spec
