"""Observers for the KV cache: how full it is, and what each request takes and gives back."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from ... import _native
from .. import points
from ..declaration import Switch, Watch
from . import batches
from .replica import Replica

# Other allocators have several pools, or free outside the hooked calls.
_MEASURABLE = {"TokenToKVPoolAllocator", "PagedTokenToKVPoolAllocator"}
_PENDING_PAGES = ("free_page_reps_group", "free_page_ids_group")


def _round_up(tokens: int, page: int) -> int:
    return -(-tokens // page) * page


def _free_tokens(allocator: Any) -> int:
    """With those that it has been given back, and holds until the end of the step."""
    page = allocator.page_size
    tokens: int = allocator.available_size()
    if not getattr(allocator, "is_not_in_free_group", False):
        tokens += sum(_round_up(len(indices), page) for indices in allocator.free_group or ())
        for name in _PENDING_PAGES:
            tokens += page * sum(map(len, getattr(allocator, name, ())))
    return tokens


def _cached_tokens(cache: Any) -> int:
    return int(cache.evictable_size() + cache.protected_size())


def _token_bytes(allocator: Any) -> int | None:
    try:
        pool = allocator.get_kvcache()
        sizes = pool.get_kv_size_bytes()
        total = sum(sizes) if isinstance(sizes, tuple) else sizes
        return int(total // (pool.size + pool.page_size))
    except (AttributeError, NotImplementedError):
        return None


class KvLevels:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._layout: dict[str, Any] = {}

    def after_scheduling(self, this: Any) -> Watch:
        batch = (yield).batch_to_run
        if batch is not None and batch.reqs:
            self._write("allocate", this)

    def after_results(self, this: Any, batch: Any) -> Watch:
        yield
        if batch.reqs:
            self._write("free", this)

    def _write(self, name: str, scheduler: Any) -> None:
        if not self._replica.leads:
            return
        if not self._layout:
            allocator = scheduler.token_to_kv_pool_allocator
            self._layout = {"tokenBytes": _token_bytes(allocator), "pageSize": allocator.page_size}
        pool = scheduler.pool_stats_observer.get_pool_stats()
        free, evictable = pool.full_available_size, pool.full_evictable_size
        details = {
            "totalBlocks": pool.full_num_used + free + evictable,
            "FreeBlocks": free,
            "fullEvictableSize": evictable,
        }
        _native.instant("KVCache", name, None, details | self._layout)


class _Account:
    __slots__ = ("held", "length")

    def __init__(self, length: int) -> None:
        self.length = length
        """Of the request's row of slots, in whole pages, shared prefix included."""
        self.held = 0


class KvLedger:
    """What a request gives back is measured at the pool and the cache, so a leak shows."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._accounts: WeakKeyDictionary[Any, _Account] = WeakKeyDictionary()
        self._page = 0
        self._layout: dict[str, Any] = {}
        self.switch = Switch(before_off=self._forgive)

    def allocate(self, this: Any) -> Watch:
        batch = (yield).batch_to_run
        if batch is None or not self._replica.leads or not (self._page or self._open(this)):
            return
        has_prefixes = batches.type_of(batch) != "decode"
        ids, tokens = [], []
        for index, request in enumerate(batch.reqs):
            account = self._accounts.get(request)
            if account is None and has_prefixes:
                prefix = _round_up(batch.prefix_lens[index], self._page)
                account = self._accounts[request] = _Account(prefix)
            if account is not None and (taken := self._catch_up(request, account)):
                ids.append(request.rid)
                tokens.append(taken)
        if ids:
            _native.instant("KVCache", "kvAllocate", ids, {"tokens": tokens} | self._layout)

    def share(self, req: Any, tree_cache: Any) -> Watch:
        """A running request passes its prompt to the prefix cache."""
        return self._measure(req, tree_cache, last=False)

    def release(self, req: Any, tree_cache: Any) -> Watch:
        return self._measure(req, tree_cache, last=True)

    def _open(self, scheduler: Any) -> bool:
        allocator = scheduler.token_to_kv_pool_allocator
        kind = type(allocator).__name__
        if kind not in _MEASURABLE:
            _native.note(f"KV leaks are not looked for: the hooks cannot measure a {kind}")
            self.switch.turn_off()
            return False
        self._page = allocator.page_size
        self._layout = {"totalBlocks": allocator.size, "tokenBytes": _token_bytes(allocator)}
        _native.pool_open("kv-cache", getattr(scheduler.tp_worker, "gpu_id", 0))
        return True

    def _catch_up(self, request: Any, account: _Account) -> int:
        if request.kv is None:
            return 0
        taken = max(0, _round_up(request.kv.kv_allocated_len, self._page) - account.length)
        account.length += taken
        account.held += taken
        return taken

    def _measure(self, request: Any, cache: Any, last: bool) -> Watch:
        account = self._accounts.get(request)
        if account is None:
            return
        # Speculative decoding also allocates while a batch runs.
        if taken := self._catch_up(request, account):
            _native.instant(
                "KVCache", "kvAllocate", request.rid, {"tokens": [taken]} | self._layout
            )
        allocator = cache.token_to_kv_pool_allocator
        has_session = getattr(request, "session", None) is not None
        free_before, cached_before = _free_tokens(allocator), _cached_tokens(cache)
        yield
        cached = _cached_tokens(cache) - cached_before
        # What the cache evicts meanwhile was not this request's.
        freed = max(0, _free_tokens(allocator) - free_before + min(0, cached))
        cached = max(0, cached)
        if last and has_session:
            cached = max(cached, account.held - freed)  # It stays for the session's next turn.
        account.held -= freed + cached
        if last:
            del self._accounts[request]
        if last or freed or cached:
            points.release_kv(request.rid, freed, cached, last)

    def _forgive(self) -> None:
        """Releases will go unseen from now on, which must not look like leaks."""
        for request, account in list(self._accounts.items()):
            points.release_kv(request.rid, 0, max(0, account.held), last=True)
        self._accounts.clear()
