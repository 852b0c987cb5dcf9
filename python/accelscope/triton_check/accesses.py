"""Puts the checkers between the interpreter and memory."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np
from triton.runtime import interpreter

from . import unwritten
from .builder import Handle, original, overriding
from .engine import NEEDS_TARGETS, Checker, Finding, How, Tools
from .spins import Spinning, SpinWatch
from .stacks import Stack, capture
from .targets import Targets

_ORDERS = {
    "RELAXED": 0,
    "ACQUIRE": How.ACQUIRES,
    "RELEASE": How.RELEASES,
    "ACQUIRE_RELEASE": How.ACQUIRES + How.RELEASES,
}


class Sites:
    """Numbers each place in a kernel, with the calls that lead to it, from 1."""

    def __init__(self) -> None:
        self._numbers: dict[Stack, int] = {}
        self.stacks: list[Stack] = [()]

    def number(self, stack: Stack) -> int:
        number = self._numbers.setdefault(stack, len(self.stacks))
        if number == len(self.stacks):
            self.stacks.append(stack)
        return number


class Accesses:
    """Block pointers and tensor descriptors come through the masked load and store."""

    def __init__(
        self,
        checker: Checker,
        targets: Targets,
        sites: Sites,
        launcher: FrameType,
        detail: str,
        on_finding: Callable[[Finding], None],
    ) -> None:
        self._checker = checker
        self._targets = targets
        self._sites = sites
        self._launcher = launcher
        self._detail = detail
        self._on_finding = on_finding
        self._drops_silently = Tools.MEMCHECK not in checker.tools
        self.first_drop: Stack = ()
        """Of the accesses that were dropped with no finding."""
        self._known = 0
        self._unreported: dict[int, tuple[dict[str, Stack], str]] = {}
        self._following: contextlib.ExitStack | None = None
        self._spins = SpinWatch()
        self._load = original("create_masked_load")
        self._store = original("create_masked_store")

    def methods(self) -> dict[str, Any]:
        return {
            "create_masked_load": self.load,
            "create_masked_store": self.store,
            "create_atomic_load": self.atomic_load,
            "create_atomic_store": self.atomic_store,
            "create_atomic_poll": self.atomic_poll,
            "create_atomic_rmw": self.atomic_update,
            "create_atomic_cas": self.compare_and_swap,
            "create_ptr_to_int": self.to_integer,
            "create_int_to_ptr": self.to_pointer,
        }

    def close(self) -> None:
        """What is still unreported is unwritten memory whose value was never used."""
        if self._following is not None:
            self._following.close()
        for index in list(self._unreported):
            self._report(index, is_unused=True)

    def start_program(self, number: int) -> None:
        self._checker.start_program(number)
        self._spins = SpinWatch()

    def load(self, pointers: Any, mask: Any, other: Any, *rest: Any, **named: Any) -> Any:
        is_volatile = named.get("is_volatile", rest and rest[-1] is True)
        return self._access(
            How.READ,
            pointers,
            mask,
            None,
            lambda at: self._load(at, mask, other, *rest, **named),
            is_volatile,
        )

    def store(self, pointers: Any, value: Any, mask: Any, *rest: Any, **named: Any) -> None:
        value = _fit(unwritten.stored(value, mask), pointers)
        self._access(
            How.WRITE,
            pointers,
            mask,
            value,
            lambda at: self._store(at, value, mask, *rest, **named),
        )

    def atomic_load(self, pointers: Any, mask: Any, order: Any, scope: Any) -> Any:
        how = How.ATOMIC_READ + _ORDERS[order.name]
        return self._access(
            how, pointers, mask, None, lambda at: self._load(at, mask, None, None, True), True
        )

    def atomic_store(self, pointers: Any, value: Any, mask: Any, order: Any, scope: Any) -> None:
        how, value = How.ATOMIC_WRITE + _ORDERS[order.name], _fit(value, pointers)
        self._access(how, pointers, mask, value, lambda at: self._store(at, value, mask, None))

    def atomic_poll(
        self, pointers: Any, expected: Any, timeout: Any, order: Any, scope: Any
    ) -> Any:
        """Nothing can change while it waits, so one look is enough."""
        mask = Handle(np.ones(pointers.data.shape, bool), interpreter.tl.int1)
        matched = self.atomic_load(pointers, mask, order, scope).data == expected.data
        if timeout is None and not matched.all():
            raise Spinning(capture(self._launcher))
        return Handle(matched, interpreter.tl.int1)

    def atomic_update(
        self, operation: Any, pointers: Any, value: Any, mask: Any, order: Any, scope: Any
    ) -> Any:
        how = How.ATOMIC_EXCHANGE if operation.name == "XCHG" else How.ATOMIC_UPDATE
        update, value = original("create_atomic_rmw"), _fit(value, pointers)
        return self._access(
            how + _ORDERS[order.name],
            pointers,
            mask,
            None,
            lambda at: update(operation, at, value, mask, order, scope),
            True,
        )

    def compare_and_swap(self, pointers: Any, old: Any, new: Any, order: Any, scope: Any) -> Any:
        swap, old, new = original("create_atomic_cas"), _fit(old, pointers), _fit(new, pointers)
        how = How.ATOMIC_UPDATE + _ORDERS[order.name]
        return self._access(
            how, pointers, None, None, lambda at: swap(at, old, new, order, scope), True
        )

    def to_integer(self, pointers: Any, kind: Any) -> Any:
        addresses = Handle(self._targets.to_addresses(pointers.data), pointers.dtype)
        return original("create_ptr_to_int")(addresses, kind)

    def to_pointer(self, addresses: Any, kind: Any) -> Any:
        return Handle(self._targets.to_pointers(addresses.data.astype(np.uint64)), kind.scalar)

    def _access(
        self,
        how: int,
        pointers: Any,
        mask: Any,
        value: Any,
        perform: Callable[[Any], Any],
        may_poll: bool = False,
    ) -> Any:
        stack = capture(self._launcher)
        data = pointers.data
        element = pointers.dtype.scalar.element_ty
        lane_bytes = 8 if element.is_ptr() else max(1, element.primitive_bitwidth // 8)
        active = None if mask is None else _lanes(np.asarray(mask.data, bool), data.shape)
        values = None if value is None else _lanes(value.data, data.shape)
        places = np.empty(data.shape, np.uint64)
        addresses = data.astype(np.uint64, copy=False).tobytes()

        site, rest = self._sites.number(stack), (active, values, places.ctypes.data)
        outcome = self._checker.check(site, how, lane_bytes, data.size, addresses, *rest)
        if outcome == NEEDS_TARGETS:
            addresses, how = self._targets.to_pointers(data).tobytes(), how + How.IS_RESOLVED
            outcome = self._checker.check(site, how, lane_bytes, data.size, addresses, *rest)
        violations, read_unwritten = divmod(outcome, 2)
        new = range(self._known, violations)
        self._known = violations
        self._unreported.update((index, self._locate(index)) for index in new)

        lanes = np.zeros(data.shape if read_unwritten else 0, np.uint32)
        if read_unwritten:
            self._checker.copy_unwritten(lanes.ctypes.data)
        for index in new:
            if index + 1 not in lanes:
                self._report(index)
        if self._drops_silently and not self.first_drop and self._has_dropped(places, mask):
            self.first_drop = stack

        result = perform(Handle(places, pointers.dtype))
        self._spins.see(stack, addresses, (result if value is None else value).data, may_poll)
        return self._follow(result, lanes, may_poll) if read_unwritten else result

    def _has_dropped(self, places: Any, mask: Any) -> bool:
        is_active = True if mask is None else np.asarray(mask.data, bool)
        return bool(np.any((places == np.uint64(self._checker.spare_place())) & is_active))

    def _follow(self, result: Any, lanes: Any, is_used: bool) -> Any:
        if is_used:
            self._use(lanes)
            return result
        if self._following is None:
            self._following = contextlib.ExitStack()
            self._following.enter_context(overriding(unwritten.methods()))
        return unwritten.Suspect(result, lanes, self._use)

    def _use(self, lanes: Any) -> None:
        for index in [index for index in self._unreported if index + 1 in lanes]:
            self._report(index)

    def _locate(self, index: int) -> tuple[dict[str, Stack], str]:
        """A violation's places and pool."""
        target, site, earlier = self._checker.violation(index)
        host = capture()[len(capture(self._launcher)) :]
        places = {"": self._sites.stacks[site] + host}
        if earlier:
            places["other access"] = self._sites.stacks[earlier] + host
        record = self._targets.record_of(target)
        if record is None:
            return places, ""
        places.update(allocated=record.allocated, freed=record.freed)
        storage = record.storage()
        return places, "" if storage is None else f"torch.{storage.device.type}"

    def _report(self, index: int, is_unused: bool = False) -> None:
        places, pool = self._unreported.pop(index)
        if finding := self._checker.report(index, is_unused, places, pool, self._detail):
            self._on_finding(finding)


def _fit(value: Any, pointers: Any) -> Any:
    """Older interpreters let a value grow wider than its type, and would store all of it."""
    kind = interpreter._get_np_dtype(pointers.dtype.scalar.element_ty)
    is_right = value.data.itemsize == kind.itemsize
    return value if is_right else Handle(value.data.astype(kind), value.dtype)


def _lanes(array: Any, shape: tuple[int, ...]) -> bytes:
    return bytes((array if array.shape == shape else np.broadcast_to(array, shape)).tobytes())
