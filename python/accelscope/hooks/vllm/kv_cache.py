"""Observers for the KV cache: how full it is, and what each request takes and gives back."""

from __future__ import annotations

from typing import Any

from ... import _native
from .. import points
from ..declaration import Switch, Watch


def _layout_of(manager: Any) -> dict[str, Any]:
    groups = manager.kv_cache_config.kv_cache_groups
    tokens = min((group.kv_cache_spec.block_size for group in groups), default=1)
    sizes = [group.kv_cache_spec.page_size_bytes * len(group.layer_names) for group in groups]
    return {
        # One block is a placeholder, and never free.
        "totalBlocks": (manager.block_pool.num_gpu_blocks - 1) * tokens,
        "tokenBytes": max(sizes) // tokens if sizes else None,
        "pageSize": tokens,
    }


class KvLevels:
    def __init__(self) -> None:
        self._layout: dict[str, Any] = {}

    def after_scheduling(self, this: Any) -> Watch:
        if (yield).num_scheduled_tokens:
            self._write("allocate", this.kv_cache_manager)

    def after_results(self, this: Any, scheduler_output: Any) -> Watch:
        yield
        if scheduler_output.num_scheduled_tokens:
            self._write("free", this.kv_cache_manager)

    def after_aborts(self, this: Any) -> Watch:
        if (yield):
            self._write("free", this.kv_cache_manager)

    def _write(self, name: str, manager: Any) -> None:
        if not self._layout:
            self._layout = _layout_of(manager)
        free = manager.block_pool.get_num_free_blocks() * self._layout["pageSize"]
        _native.instant("KVCache", name, None, {"FreeBlocks": free} | self._layout)


class KvLedger:
    """A request answers for the blocks that were taken from the pool for it, not for a prefix hit.

    What it gives back is measured by the blocks' reference counts, so a leak shows.
    """

    def __init__(self) -> None:
        self._held: dict[str, int] = {}
        self._taken: dict[str, int] = {}
        """In this step, and not yet written."""
        self._layout: dict[str, Any] = {}
        self._block_tokens = 0
        self.switch = Switch(before_off=self._forgive)

    def schedule(self, this: Any) -> Watch:
        if not self._block_tokens:
            self._layout = _layout_of(this.kv_cache_manager)
            self._block_tokens = self._layout["pageSize"]
            _native.pool_open("kv-cache", 0)
        yield
        self._write_taken()

    def allocate(self, this: Any, request: Any) -> Watch:
        id, pool = request.request_id, this.block_pool
        free_before = pool.get_num_free_blocks()
        new = yield
        taken = 0 if new is None else sum(map(len, new.blocks))
        held = self._held.get(id, 0)
        # A sliding window gives back its oldest blocks in the same call.
        dropped = min(held, pool.get_num_free_blocks() - free_before + taken)
        if dropped > 0:
            held -= dropped
            points.release_kv(id, dropped * self._block_tokens, 0, last=False)
        if taken:
            self._taken[id] = self._taken.get(id, 0) + taken * self._block_tokens
        if taken or held:
            self._held[id] = held + taken

    def release(self, this: Any, request: Any) -> Watch:
        id = request.request_id
        if id not in self._held:
            return
        groups = this.get_blocks(id).blocks
        before = [(block, block.ref_cnt) for each in groups for block in each if not block.is_null]
        yield
        released = [block for block, count in before if block.ref_cnt < count]
        returned = max(0, self._held[id] - (len(before) - len(released)))
        unused = sum(block.ref_cnt == 0 and block.block_hash is None for block in released)
        self._close(id, min(returned, unused), max(0, returned - unused))

    def hand_over(self, request: Any) -> Watch:
        """The scheduler keeps the blocks until a step in flight is done with them."""
        yield
        if request.request_id in self._held:
            self._close(request.request_id, 0, self._held[request.request_id])

    def finish(self, this: Any, request: Any) -> Watch:
        """A KV connector keeps a finished request's blocks until it has sent them."""
        yield
        id = request.request_id
        if id in self._held and id in this.requests:
            self._close(id, 0, self._held[id])

    def _close(self, id: str, freed: int, cached: int) -> None:
        self._write_taken()
        del self._held[id]
        points.release_kv(id, freed * self._block_tokens, cached * self._block_tokens, last=True)

    def _write_taken(self) -> None:
        if self._taken:
            details = {"tokens": list(self._taken.values())} | self._layout
            _native.instant("KVCache", "kvAllocate", list(self._taken), details)
            self._taken.clear()

    def _forgive(self) -> None:
        """Releases will go unseen from now on, which must not look like leaks."""
        for id, blocks in list(self._held.items()):
            self._close(id, 0, blocks)
