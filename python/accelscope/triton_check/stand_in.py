"""A device for programs that ask for "cuda" or "npu" on a machine that has neither.

Its tensors are ordinary CPU tensors whose storages are marked. The program is told that they are on
the device; PyTorch's own code is told the truth, so that it takes its CPU paths.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch

from . import device_module
from .operators import replace
from .stacks import is_internal
from .storages import Storages, storage_of

_TYPES = ("cuda", "npu")
_LIKE = ("empty", "zeros", "ones", "full", "rand", "randn", "randint")
_NEW = ("empty", "empty_strided", "zeros", "ones", "full", "tensor")
_CONVERTERS = ("as_tensor", "asarray")


def _stand_in_for(device: Any) -> torch.device | None:
    """None unless `device` names one. There is only one of each type, whatever the index."""
    if isinstance(device, int) and not isinstance(device, bool):
        return torch.device("cuda", 0)
    kind = str(device).partition(":")[0] if isinstance(device, str | torch.device) else None
    return torch.device(kind, 0) if kind in _TYPES else None


class _StandIn:
    def __init__(self, storages: Storages, note: Callable[[str], None]) -> None:
        self._storages = storages
        self._note = note
        self._types_used: set[str] = set()

    def device_of(self, tensor: Any) -> torch.device | None:
        record = self._storages.find(storage_of(tensor))
        return record.device if record else None

    def place(self, tensor: Any, device: torch.device | None) -> Any:
        storage = storage_of(tensor)
        if storage is not None:
            self._storages.record(storage).device = device
        if device is not None and device.type not in self._types_used:
            self._types_used.add(device.type)
            self._note(f'there is no "{device.type}" device, so the CPU stood in for it')
        return tensor

    def factory(self, make: Any) -> Any:
        def made(*args: Any, **kwargs: Any) -> Any:
            if kwargs.get("pin_memory"):
                kwargs["pin_memory"] = False
            asked = kwargs.get("device")
            if asked is None:
                return make(*args, **kwargs)
            device = _stand_in_for(asked)
            tensor = make(*args, **{**kwargs, "device": "cpu" if device else asked})
            # A tensor on a device never shares the memory of an array or a tensor elsewhere.
            if make.__name__ in _CONVERTERS and self.device_of(tensor) != device:
                tensor = tensor.clone()
            return self.place(tensor, device)

        return made

    def defaulting(self, handle: Any) -> Any:
        """The default device is filled in below our factories, so it needs one of its own."""
        constructors = torch.utils._device._device_constructors()

        def handled(
            mode: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            kwargs = kwargs or {}
            if function in constructors and kwargs.get("device") is None:
                return self.factory(function)(*args, **{**kwargs, "device": mode.device})
            return handle(mode, function, types, args, kwargs)

        return handled

    def inheriting(self, make: Any) -> Any:
        return lambda like, *args, **kwargs: self.place(
            make(like, *args, **kwargs), self.device_of(like)
        )

    def mover(self, to: Any) -> Any:
        def moved(tensor: Any, *args: Any, **kwargs: Any) -> Any:
            target = args[0] if args else kwargs.get("device", kwargs.get("other"))
            if target is None or isinstance(target, torch.dtype):
                return to(tensor, *args, **kwargs)
            if isinstance(target, torch.Tensor):
                device = self.device_of(target)
            elif device := _stand_in_for(target):
                args, kwargs = ("cpu", *args[1:]), {**kwargs}
                kwargs.pop("device", None)
            result = to(tensor, *args, **kwargs)
            if result is tensor and self.device_of(tensor) != device:
                result = tensor.clone()
            return self.place(result, device)

        return moved

    def restore(self, storage: Any, location: str) -> Any:
        """For `torch.load`. None leaves it to another."""
        device = _stand_in_for(location)
        if device is None:
            return None
        self._storages.record(storage).device = device
        return storage

    def attribute(self, name: str, answer: Callable[[torch.device], Any]) -> Any:
        truth = getattr(torch.Tensor, name, None)

        def get(tensor: Any) -> Any:
            device = None if is_internal(sys._getframe(1)) else self.device_of(tensor)
            if device is not None:
                return answer(device)
            return truth.__get__(tensor) if truth is not None else False

        return property(get)


def _move_to(kind: str) -> Any:
    def move(
        tensor: Any,
        device: Any = None,
        non_blocking: bool = False,
        memory_format: Any = torch.preserve_format,
    ) -> Any:
        return tensor.to(kind, memory_format=memory_format)

    return move


def _generator_type(real: Any) -> Any:
    class Lenient(type(real)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

    class Generator(real, metaclass=Lenient):  # type: ignore[misc]
        def __new__(cls, device: Any = "cpu") -> Any:
            return real("cpu" if _stand_in_for(device) else device)

    return Generator


def install(storages: Storages, note: Callable[[str], None]) -> None:
    stand_in = _StandIn(storages, note)
    device_module.install()

    names = [function.__name__ for function in torch.utils._device._device_constructors()]
    for name in (*names, "normal", *(name + "_like" for name in _LIKE)):
        replace(torch, name, stand_in.factory)
    for name in ("fftfreq", "rfftfreq"):
        replace(torch.fft, name, stand_in.factory)
    for name in _NEW:
        replace(torch.Tensor, "new_" + name, stand_in.factory)
    replace(torch.utils._device.DeviceContext, "__torch_function__", stand_in.defaulting)
    replace(torch.Tensor, "new", stand_in.inheriting)
    replace(torch.Tensor, "to", stand_in.mover)
    torch.serialization.register_package(1, lambda storage: None, stand_in.restore)
    members = {
        **{kind: _move_to(kind) for kind in (*_TYPES, "cpu")},
        "type_as": lambda tensor, other: tensor.to(other),
        "pin_memory": lambda tensor, device=None: tensor.clone(),
        "record_stream": lambda tensor, stream: None,
        "get_device": lambda tensor: 0 if stand_in.device_of(tensor) else -1,
        "device": stand_in.attribute("device", lambda device: device),
        "is_cuda": stand_in.attribute("is_cuda", lambda device: device.type == "cuda"),
        "is_npu": stand_in.attribute("is_npu", lambda device: device.type == "npu"),
        "is_cpu": stand_in.attribute("is_cpu", lambda device: False),
    }
    for name, member in members.items():
        setattr(torch.Tensor, name, member)
    torch.nn.Module.npu = lambda module, device=None: module.to("npu")  # type: ignore[attr-defined]
    vars(torch)["Generator"] = _generator_type(torch.Generator)
