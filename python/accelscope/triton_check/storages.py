"""What is known about each of PyTorch's storages between launches."""

from __future__ import annotations

import bisect
import weakref
from dataclasses import dataclass
from typing import Any

from .engine import Buffer, Engine, Layout
from .stacks import Stack, capture


@dataclass(eq=False, slots=True)
class Record:
    reference: weakref.ref[Any]
    allocated: Stack = ()
    freed: Stack = ()
    buffer: Buffer | None = None
    is_filled: bool = False
    is_untouched: bool = False
    """It was made empty, and no operator or launch has had the chance to write it."""
    writable: bool = True
    device: Any = None
    """Where the program believes it to be, if that is the stand-in device."""

    def storage(self) -> Any:
        """None if it has been freed."""
        storage = self.reference()
        # Older releases must be told that Python owns the object again.
        if hasattr(storage, "_fix_weakref"):
            storage._fix_weakref()  # type: ignore[union-attr]
        return storage


def layout_of(tensor: Any) -> Layout:
    size = tensor.element_size()
    layout = [tensor.storage_offset() * size, size]
    for count, stride in zip(tensor.shape, tensor.stride(), strict=True):
        layout += count, stride * size
    return layout


def storage_of(tensor: Any) -> Any:
    """None for a tensor that has none of its own, such as a sparse one."""
    try:
        return tensor.untyped_storage()
    except RuntimeError:
        return None


class Storages:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.launches = 0
        # PyTorch keeps a storage's Python object for as long as the storage lives.
        self._records: dict[int, Record] = {}
        # Those whose address the program has taken, which a kernel may reach through an integer.
        # They are kept when freed, until another's address is taken there, and never overlap.
        self._starts: list[int] = []
        self._exposed: list[tuple[Buffer, Record]] = []

    def find(self, storage: Any) -> Record | None:
        return self._records.get(id(storage))

    def record(self, storage: Any) -> Record:
        key = id(storage)
        if key not in self._records:
            records, capture_stack = self._records, capture

            def freed(reference: object) -> None:
                record = records.pop(key)
                if record.buffer is not None:
                    record.freed = capture_stack()

            records[key] = Record(weakref.ref(storage, freed))
        return self._records[key]

    def buffer(self, storage: Any) -> Buffer:
        """A storage that has been resized starts afresh, as all written."""
        record = self.record(storage)
        span = storage.data_ptr(), storage.nbytes()
        if record.buffer is None or (record.buffer.base, record.buffer.size) != span:
            record.buffer = Buffer(self._engine, *span)
            record.is_filled = record.is_untouched = False
        return record.buffer

    def expose(self, storage: Any) -> None:
        buffer = self.buffer(storage)
        if buffer.size == 0 or buffer.base == 0:
            return
        first = bisect.bisect_right(self._starts, buffer.base)
        end = bisect.bisect_left(self._starts, buffer.base + buffer.size)
        if first > 0:
            before, record = self._exposed[first - 1]
            reach = before.base + before.size - buffer.base
            # Two storages can share an array's memory. The one that has all of it stays.
            if reach >= buffer.size and self.is_live(before, record):
                return
            first -= reach > 0
        self._starts[first:end] = [buffer.base]
        self._exposed[first:end] = [(buffer, self.record(storage))]

    def exposed_at(self, address: int) -> tuple[Buffer, Record] | None:
        index = bisect.bisect_right(self._starts, address) - 1
        if index < 0 or address >= self._starts[index] + self._exposed[index][0].size:
            return None
        return self._exposed[index]

    def is_live(self, buffer: Buffer, record: Record) -> bool:
        storage = record.storage()
        return storage is not None and self.buffer(storage) is buffer
