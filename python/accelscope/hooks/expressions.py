"""Reads a value out of a call. An expression is data: nothing in it is run as code."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

RESULT = "return"

Step = tuple[str, Any]


def _is_array(value: object) -> bool:
    """Reading a tensor's elements, even to print them, would wait for its device."""
    is_numpy_scalar = type(value).__module__ == "numpy" and getattr(value, "shape", None) == ()
    return hasattr(type(value), "shape") and not is_numpy_scalar


def _text_of(value: Any) -> str:
    kind: Any = type(value)
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_text_of, value)) + "]"
    if _is_array(value):
        return f"{kind.__name__}{_text_of(tuple(value.shape))}"
    # The fallback, `repr`, prints an object's members, and with them its tensors and prompts.
    has_text = kind.__str__ is not object.__str__ or isinstance(value, int | float)
    is_plain = has_text or value is None or kind.__name__ == "dtype"
    return str(value) if is_plain else f"<{kind.__name__}>"


def _number(convert: Callable[[Any], Any]) -> Callable[[Any, None], Any]:
    def step(value: Any, _: None) -> Any:
        if _is_array(value):
            raise TypeError
        return convert(value)

    return step


def _item(value: Any, key: Any) -> Any:
    # `get` also keeps a defaultdict from growing.
    return value.get(key) if isinstance(value, dict) else operator.getitem(value, key)


def _each(values: Any, name: str) -> list[Any]:
    if iter(values) is values:
        raise TypeError  # The program's iterator would be used up.
    return [getattr(value, name) for value in values]


_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "attr": getattr,
    "item": _item,
    "each": _each,
    "len": lambda value, _: len(value),
    "str": lambda value, _: _text_of(value),
    "int": _number(int),
    "float": _number(float),
    "bool": _number(bool),
}


@dataclass(frozen=True)
class Expression:
    root: str
    """A parameter's name, or RESULT."""
    steps: tuple[Step, ...] = ()

    def read(self, value: Any) -> Any:
        """`value` is the root's. None at any step gives None."""
        for operation, operand in self.steps:
            if value is None:
                break
            value = _OPERATIONS[operation](value, operand)
        return value


def member(root: str, name: str) -> Expression:
    return Expression(root, (("attr", name),))


def each(root: str, name: str) -> Expression:
    return Expression(root, (("each", name),))
