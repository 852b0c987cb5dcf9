"""Follows PyTorch: which tensors are uninitialised, who writes them, and whose address is known."""

from __future__ import annotations

import atexit
import ctypes
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .stacks import capture, is_internal
from .storages import Storages, layout_of, storage_of

# An uninitialised tensor is filled, so that a write that no operator made can be told, such as
# NumPy's or an extension's. As a number it is huge and negative, and unlikely to be meant.
FILL = 0xFB
MOST_FILLED = 256 << 20

# These write only some of their argument. The fill tells which elements.
_SCATTERS = ("index_", "_index_put", "scatter", "masked_fill", "masked_scatter", "put_")
_COPIES = ("_to_copy", "clone")
_PLAIN = (torch.Tensor, torch.nn.Parameter)


def replace(owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
    original = getattr(owner, name, None)
    if original is None:
        return
    wrapper = functools.wraps(original)(wrap(original))
    if isinstance(owner, ModuleType):
        wrapper.__module__, wrapper.__qualname__ = owner.__name__, name  # Where pickle looks.
    setattr(owner, name, wrapper)
    # TorchScript knows its built-in functions by their identity.
    builtins = sys.modules.get("torch.jit._builtins")
    if builtins is not None and (operator := builtins._find_builtin(original)):
        builtins._register_builtin(wrapper, operator)


def _tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors_in(item)


@dataclass(frozen=True)
class _Operator:
    written: tuple[tuple[int, str], ...]
    is_scatter: bool
    is_custom: bool
    is_copy: bool = False


@functools.cache
def _describe(operator: Any) -> _Operator:
    if not hasattr(operator, "_schema"):
        return _Operator((), is_scatter=False, is_custom=False)
    name = operator._schema.name.partition("::")[2]
    keeps_contents = torch.Tag.inplace_view in operator.tags or name == "record_stream"
    written = tuple(
        (index, argument.name)
        for index, argument in enumerate(operator._schema.arguments)
        if operator.namespace == "c10d" or (argument.alias_info and argument.alias_info.is_write)
        if not keeps_contents
    )
    is_custom = operator.namespace not in ("aten", "prims", "c10d")
    return _Operator(
        written, name.startswith(_SCATTERS), is_custom, name in _COPIES and not is_custom
    )


class Watcher(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, storages: Storages) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._storages = storages

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Or the first operator would import all of Dynamo."""
        return False

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        operator = _describe(func)
        inputs = list(_tensors_in([args, *kwargs.values()]))
        storages = [storage_of(tensor) for tensor in inputs]
        records = (self._storages.find(storage) for storage in storages)
        device = next((record.device for record in records if record and record.device), None)

        launches = self._storages.launches
        if operator.is_custom and inputs and all(type(tensor) in _PLAIN for tensor in inputs):
            on_device = device is not None or any(tensor.is_cuda for tensor in inputs)
            result = self._enter_custom(func, on_device, args, kwargs)
        else:
            result = func(*args, **kwargs)

        # If it ran kernels, they have said what it wrote.
        for index, name in operator.written if launches == self._storages.launches else ():
            for tensor in _tensors_in(args[index] if index < len(args) else kwargs.get(name)):
                self._mark(tensor, operator.is_scatter)
        for tensor in _tensors_in(result):
            storage = storage_of(tensor)
            if storage is not None and not any(storage is each for each in storages):
                record = self._storages.record(storage)
                record.allocated = record.allocated or capture()
                if device is not None and tensor.is_cpu and not operator.is_custom:
                    record.device = device
        if operator.is_copy and self._is_empty(storages[0]):
            _make_empty(self._storages, result)
        return result

    def _is_empty(self, storage: Any) -> bool:
        """Whether none of it has been written, even by those whom we do not see."""
        record = self._storages.find(storage)
        if record is None or not (record.is_untouched and record.is_filled):
            return False
        contents = torch.tensor([], dtype=torch.uint8, device=storage.device).set_(storage)
        return bool(contents.eq(FILL).all())

    def _enter_custom(self, func: Any, on_device: bool, args: Any, kwargs: Any) -> Any:
        """A mode is off inside an operator, but a custom one is where kernels are launched."""
        keys = torch._C.DispatchKey
        for key in (keys.CUDA if on_device else keys.CPU, keys.CompositeExplicitAutograd):
            if func.has_kernel_for_dispatch_key(key):
                backend = torch._C.DispatchKeySet(keys.CUDA if on_device else keys.CPU)
                with self:
                    return func.redispatch(backend, *args, **kwargs)
        return func(*args, **kwargs)

    def _mark(self, tensor: torch.Tensor, is_scatter: bool) -> None:
        storage = storage_of(tensor)
        record = self._storages.find(storage)
        if record is None or record.buffer is None:
            return
        record.is_untouched = False
        if not (is_scatter and record.is_filled and tensor.element_size() > 1):
            self._storages.buffer(storage).mark(None if tensor.is_nested else layout_of(tensor))


def _fill(storage: Any) -> bool:
    if storage.nbytes() > MOST_FILLED:
        return False
    if storage.device.type == "cpu":
        ctypes.memset(storage.data_ptr(), FILL, storage.nbytes())
    else:
        with torch._C._DisableTorchDispatch():
            storage.fill_(FILL)
    return True


def _make_empty(storages: Storages, tensor: Any) -> None:
    storage = storage_of(tensor) if type(tensor) is torch.Tensor and not tensor.is_meta else None
    if storage is not None:
        buffer, record = storages.buffer(storage), storages.record(storage)
        record.is_filled, record.is_untouched = _fill(storage), True
        buffer.forget(FILL if record.is_filled else None)


def _follow_empty(storages: Storages, make: Any) -> Any:
    def empty(*args: Any, **kwargs: Any) -> Any:
        tensor = make(*args, **kwargs)
        # PyTorch's own code may go on to write it in ways that we do not see.
        if not _is_internal_call() and kwargs.get("out") is None:
            _make_empty(storages, tensor)
        return tensor

    return empty


def _is_internal_call() -> bool:
    """Whether PyTorch or Triton called the wrapper that asks, through any others of ours."""
    frame = sys._getframe(2)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return is_internal(frame)


def _follow_address(storages: Storages, data_ptr: Any) -> Any:
    def exposing(owner: Any) -> Any:
        address = data_ptr(owner)
        if not is_internal(sys._getframe(1)) and address != 0:
            storage = storage_of(owner) if isinstance(owner, torch.Tensor) else owner
            if storage is not None:
                storages.expose(storage)
        return address

    return exposing


def _follow_sharing(storages: Storages, share: Any) -> Any:
    def sharing(*args: Any, **kwargs: Any) -> Any:
        tensor = share(*args, **kwargs)
        source = args[0] if args else kwargs["buffer"]
        is_array = hasattr(source, "__array_interface__")
        if not source.flags.writeable if is_array else memoryview(source).readonly:
            record = storages.record(tensor.untyped_storage())
            record.writable, record.allocated = False, capture()
        return tensor

    return sharing


def _pop_modes() -> list[Any]:
    """They are held first, since PyTorch lets go of a mode before it returns it."""
    count = torch._C._len_torch_dispatch_stack()
    modes = [torch._C._get_dispatch_stack_at(index) for index in range(count)]
    for _ in modes:
        torch._C._pop_torch_dispatch_stack(None)
    return modes


def _watch_this_thread(storages: Storages) -> None:
    """Below any mode that is open, whose end would pop ours."""
    modes = _pop_modes()
    Watcher(storages).__enter__()  # type: ignore[no-untyped-call]
    for mode in modes:
        torch._C._push_on_torch_dispatch_stack(mode)


def _follow_thread(storages: Storages, bootstrap: Any) -> Any:
    def watched(thread: threading.Thread) -> None:
        _watch_this_thread(storages)
        try:
            bootstrap(thread)
        finally:
            # A thread that ended with a mode would need the GIL to release it.
            _pop_modes()

    return watched


def keep_eager(dynamo: Any) -> None:
    """Compiled code would write tensors unseen, and cannot follow our wrappers."""
    if hasattr(torch.compiler, "set_stance"):
        torch.compiler.set_stance("force_eager")
    else:
        dynamo.config.disable = True


def install(storages: Storages) -> None:
    # The default device applies to the functions that this finds when first called.
    __import__("torch.utils._device").utils._device._device_constructors()

    for name in ("empty", "empty_like", "empty_strided", "empty_permuted"):
        replace(torch, name, functools.partial(_follow_empty, storages))
    for name in ("new_empty", "new_empty_strided"):
        replace(torch.Tensor, name, functools.partial(_follow_empty, storages))
    for owner in (torch.Tensor, torch.UntypedStorage):
        replace(owner, "data_ptr", functools.partial(_follow_address, storages))
    for name in ("from_numpy", "frombuffer"):
        replace(torch, name, functools.partial(_follow_sharing, storages))
    replace(threading.Thread, "_bootstrap_inner", functools.partial(_follow_thread, storages))
    _watch_this_thread(storages)
    atexit.register(_pop_modes)
