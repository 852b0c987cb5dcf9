"""Follows values that were loaded from unwritten memory, to tell whether they are ever used.

Kernels often load a whole tile, of which only a triangle was written, and select that triangle.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from triton.runtime import interpreter

from .builder import Handle

# Each lane of their result depends on the same lane of their operands.
_LANEWISE = ("binary_op", "unary_op", "cast_impl", "create_fp_to_fp")
_RESHAPING = ("create_trans", "create_broadcast", "create_expand_dims", "create_reshape")


class Suspect(Handle):  # type: ignore[misc]
    """Whatever looks at its `data` uses it, so only what is known to be harmless is let off.

    `lanes` has 0 for each sound lane, and for any other the number of its load's violation.
    """

    def __init__(self, plain: Any, lanes: Any, on_use: Callable[[Any], None]) -> None:
        self.plain, self.lanes, self.on_use = plain, lanes, on_use
        self.dtype, self.attr = plain.dtype, plain.attr

    @property
    def data(self) -> Any:
        self.on_use(self.lanes)
        return self.plain.data


def _plain(value: Any) -> Any:
    return value.plain if isinstance(value, Suspect) else value


def _lanewise(compute: Any, *args: Any) -> Any:
    suspects = [each for each in args if isinstance(each, Suspect)]
    if len(suspects) != 1:
        return compute(*args)
    result = compute(*map(_plain, args))
    lanes = np.broadcast_to(suspects[0].lanes, result.data.shape)
    return Suspect(result, lanes, suspects[0].on_use)


def _reshape(compute: Any, value: Any, *args: Any) -> Any:
    if not isinstance(value, Suspect):
        return compute(value, *args)
    lanes = compute(Handle(value.lanes, interpreter.tl.uint32), *args).data
    return Suspect(compute(value.plain, *args), lanes, value.on_use)


def _select(compute: Any, condition: Any, *choices: Any) -> Any:
    result = compute(condition, *map(_plain, choices))
    suspect = next((each for each in choices if isinstance(each, Suspect)), None)
    if suspect is None:
        return result
    lanes = np.where(condition.data, *(getattr(each, "lanes", np.uint32(0)) for each in choices))
    return Suspect(result, lanes, suspect.on_use) if lanes.any() else result


def stored(value: Any, mask: Any) -> Any:
    """Uses only the lanes that a store does not mask."""
    if isinstance(value, Suspect):
        value.on_use(value.lanes * np.asarray(mask.data, bool))
    return _plain(value)


def methods() -> dict[str, Any]:
    ways: dict[str, Any] = {
        **dict.fromkeys(_LANEWISE, _lanewise),
        **dict.fromkeys(_RESHAPING, _reshape),
        "create_select": _select,
    }
    builder = interpreter.interpreter_builder
    return {name: functools.partial(way, getattr(builder, name)) for name, way in ways.items()}
