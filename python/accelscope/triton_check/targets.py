"""The memory that one launch reaches, and the pointers that carry where they came from."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .engine import TARGET_SHIFT, Buffer, Checker, Engine, Layout
from .storages import Record, Storages, layout_of

Pointers = NDArray[np.uint64]

_SHIFT = np.uint64(TARGET_SHIFT)
_HALF = np.uint64(1 << (TARGET_SHIFT - 1))


def _tags_of(pointers: Pointers) -> Pointers:
    return (pointers + _HALF) >> _SHIFT


@dataclass
class _Memory:
    record: Record
    buffer: Buffer
    storage: Any
    """None if it has been freed."""
    host: Any
    """What the kernel works on: the storage itself, or a copy."""


class Targets:
    def __init__(self, engine: Engine, storages: Storages, checker: Checker, is_trial: bool):
        self._engine = engine
        self._storages = storages
        self._checker = checker
        self._is_trial = is_trial
        self._memories: dict[Buffer, _Memory] = {}
        self._by_tag: list[_Memory | None] = [None]
        self._found: dict[Buffer, int] = {}
        self.largest = 0

    def add_argument(self, name: str, tensor: Any) -> int:
        """Returns the pointer that the kernel is to get."""
        storage, view = tensor.untyped_storage(), layout_of(tensor)
        buffer, record = self._storages.buffer(storage), self._storages.record(storage)
        if storage.device.type == "meta":
            raise ValueError(f"`{name}` is a meta tensor, which has no memory")
        if buffer.size == 0 and tensor.numel() != 0:
            # Its storage was resized to nothing, which is how sharded training frees a parameter.
            size = (
                view[0]
                + view[1]
                + sum((n - 1) * s for n, s in zip(view[2::2], view[3::2], strict=True))
            )
            buffer, storage = Buffer(self._engine, 0, size), None
        return self._add(buffer, record, storage, f"`{name}`", view) + buffer.base + view[0]

    def _add(self, buffer: Buffer, record: Record, storage: Any, name: str, view: Layout) -> int:
        if buffer not in self._memories:
            memory = self._memories[buffer] = _Memory(record, buffer, storage, storage)
            if storage is not None and (self._is_trial or storage.device.type != "cpu"):
                with sys.modules["torch"]._C._DisableTorchDispatch():
                    memory.host = storage.clone() if storage.device.type == "cpu" else storage.cpu()
            if self._is_trial:
                memory.buffer = Buffer(self._engine, buffer.base, buffer.size, like=buffer)
        memory = self._memories[buffer]
        record.is_untouched = False
        self.largest = max(self.largest, buffer.size)
        contents = 0 if storage is None else memory.host.data_ptr()
        tag = self._checker.add_target(
            memory.buffer, contents, name, view, writable=record.writable, freed=storage is None
        )
        self._by_tag.append(memory)
        return tag

    def record_of(self, target: int) -> Record | None:
        memory = self._by_tag[target]
        return memory.record if memory else None

    def to_addresses(self, pointers: Pointers) -> Pointers:
        """The kernel could store these, or cast them back, so their storages become findable."""
        tags = _tags_of(pointers)
        tags[tags >= len(self._by_tag)] = 0
        for tag in np.unique(tags).tolist():
            if (memory := self._by_tag[tag]) and memory.storage is not None:
                self._storages.expose(memory.storage)
        return pointers - (tags << _SHIFT)

    def to_pointers(self, addresses: Pointers) -> Pointers:
        """Gives a target to each address that has none and lies in a known storage."""
        distinct, where = np.unique(addresses, return_inverse=True)
        index = 0
        while index < len(distinct):
            found = self._storages.exposed_at(int(distinct[index]))
            end = index + 1
            if found is not None:
                buffer = found[0]
                end += int(np.count_nonzero(distinct[end:] < np.uint64(buffer.base + buffer.size)))
                distinct[index:end] += np.uint64(self._tag_of_exposed(*found))
            index = end
        return distinct[where].reshape(addresses.shape)

    def _tag_of_exposed(self, buffer: Buffer, record: Record) -> int:
        if buffer not in self._found:
            storage = record.storage() if self._storages.is_live(buffer, record) else None
            name = "a tensor reached by its address"
            self._found[buffer] = self._add(buffer, record, storage, name, ())
        return self._found[buffer]

    def finish(self, is_whole: bool) -> None:
        """What a launch that was cut short would have written is unknown, so all of it counts."""
        for memory in self._memories.values() if not self._is_trial else ():
            if not is_whole:
                memory.buffer.mark()
            if memory.host is not memory.storage:
                with sys.modules["torch"]._C._DisableTorchDispatch():
                    memory.storage.copy_(memory.host)
