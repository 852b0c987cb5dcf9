"""Attaches each declared hook as its module is imported, and names those that cannot be."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from importlib.machinery import all_suffixes
from types import ModuleType
from typing import Any

from .. import _native
from .declaration import Hook, Server
from .gc_pauses import record_gc_pauses
from .importing import ImportListener
from .versions import installed_version, order_of
from .wrapping import Unfit, wrap

_ABSENT = object()


def _folder_of(package: str) -> str:
    module = sys.modules.get(package)
    return next(iter(vars(module).get("__path__", ())), "") if module else ""


def _is_installed(module: str) -> bool:
    """Whether its package, which has been imported, has it."""
    package, *inner = module.split(".")
    if module in sys.modules or "*" in module:
        return True
    for folder in vars(sys.modules[package]).get("__path__", ()):
        stem = os.path.join(folder, *inner)
        if any(os.path.exists(stem + ending) for ending in ("", *all_suffixes())):
            return True
    return False


def _is_defined_in(member: Any, module: ModuleType) -> bool:
    if type(member) in (staticmethod, classmethod):
        member = member.__func__
    is_code = isinstance(member, type) or inspect.isfunction(member)
    return is_code and member.__module__ == module.__name__


def _places(module: ModuleType, owner: Any, path: Sequence[str]) -> Iterator[tuple[Any, str]]:
    """Each class or module that has the function, and its name there."""
    name, *rest = path
    if "*" in name:
        names = [
            each
            for each, member in vars(owner).items()
            if fnmatchcase(each, name)
            and _is_defined_in(member, module)
            and isinstance(member, type) == bool(rest)
        ]
    else:
        names = [] if inspect.getattr_static(owner, name, _ABSENT) is _ABSENT else [name]
    for each in names:
        if rest:
            yield from _places(module, inspect.getattr_static(owner, each), rest)
        else:
            yield owner, each


def _replace(owner: Any, name: str, hook: Hook) -> None:
    original = inspect.getattr_static(owner, name)
    hooked = wrap(original, hook)
    setattr(owner, name, hooked)
    if not isinstance(owner, ModuleType):
        return
    # In a circular import, another module of the package has taken the function already.
    for other_name, other in list(sys.modules.items()):
        is_kin = other_name.partition(".")[0] == hook.package and type(other) is ModuleType
        if is_kin and vars(other).get(name) is original:
            setattr(other, name, hooked)


class Attacher:
    def __init__(self, servers: Sequence[Server], custom: Sequence[Hook]) -> None:
        self._servers = {server.package: server for server in servers}
        self._hooks: dict[str, list[Hook]] = {}
        for hook in [*(hook for server in servers for hook in server.hooks), *custom]:
            self._hooks.setdefault(hook.package, []).append(hook)
        self._versions: dict[str, str] = {}
        """Of the packages that have been opened."""
        self._lacking: dict[str, dict[str, None]] = {}
        """The points without a hook, for each server that this process is a part of."""

    def start(self) -> None:
        sys.meta_path.insert(0, ImportListener(self._is_wanted, self._imported))
        os.register_at_fork(after_in_child=self._name_servers)
        for name, module in list(sys.modules.items()):
            if self._is_wanted(name) and isinstance(module, ModuleType):
                self._imported(module)

    def _hooks_of(self, module: str) -> list[Hook]:
        hooks = self._hooks.get(module.partition(".")[0], ())
        return [hook for hook in hooks if fnmatchcase(module, hook.module)]

    def _is_wanted(self, module: str) -> bool:
        # A package is wanted for itself too, in case every module named in it is misspelt.
        is_named_by_user = any(hook.origin for hook in self._hooks.get(module, ()))
        return is_named_by_user or bool(self._hooks_of(module))

    def _imported(self, module: ModuleType) -> None:
        name = module.__name__
        try:
            self._attach_to(module, name.partition(".")[0], self._hooks_of(name))
        except Exception as error:
            _native.note(f"the hooks of {name} did not attach: {error!r}")

    def _attach_to(self, module: ModuleType, package: str, hooks: Sequence[Hook]) -> None:
        if package not in self._versions:
            self._open(package)
        is_of_server = any(not hook.origin for hook in hooks)
        if is_of_server and package not in self._lacking:
            self._open_server(self._servers[package])
        for hook in hooks:
            if self._applies(hook):
                self._attach(hook, module)
        if is_of_server:
            self._name_servers()

    def _applies(self, hook: Hook) -> bool:
        return hook.versions.include(self._versions[hook.package])

    def _open(self, package: str) -> None:
        version = self._versions[package] = installed_version(package, _folder_of(package))
        for hook in self._hooks[package]:
            if hook.origin and not self._applies(hook):
                self._give_up(hook, f"it is not for {package} {version or 'of unknown version'}")
            elif hook.origin and not _is_installed(hook.module):
                self._give_up(hook, "there is no such module")

    def _open_server(self, server: Server) -> None:
        self._lacking[server.package] = {}
        record_gc_pauses()
        version = self._versions[server.package]
        if order_of(version) not in map(order_of, server.tested):
            _native.note(
                f"{server.title} {version or 'of unknown version'} is not one that the hooks were "
                f"tested with ({', '.join(server.tested)}); any that do not fit it are named"
            )
        for hook in server.hooks:
            if self._applies(hook) and not _is_installed(hook.module):
                self._give_up(hook, "there is no such module")

    def _attach(self, hook: Hook, module: ModuleType) -> None:
        try:
            places = list(_places(module, module, hook.path))
            if "*" in hook.symbol:
                # A subclass gets an inherited function's hook from its base.
                places = [(owner, name) for owner, name in places if name in vars(owner)]
            if not places and "*" not in hook.module:
                raise Unfit("there is no such function")
            for owner, name in places:
                _replace(owner, name, hook)
        except Unfit as unfit:
            self._give_up(hook, str(unfit))
        except (AttributeError, TypeError, ValueError) as error:
            self._give_up(hook, f"it cannot be replaced ({error})")
        else:
            if places and hook.remark:
                _native.note(f"{hook} {hook.remark}")

    def _give_up(self, hook: Hook, reason: str) -> None:
        _native.note(f"{hook} did not attach: {reason}")
        if hook.switch is not None:
            hook.switch.turn_off()
        if not hook.origin:
            self._lacking[hook.package].update(dict.fromkeys(hook.name.split()))

    def _name_servers(self) -> None:
        for package, points in self._lacking.items():
            version = self._versions[package]
            _native.component(package, version, _folder_of(package), " ".join(points))
