"""The interpreter's one builder, which does each operation of a kernel."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping
from typing import Any

from triton.runtime import interpreter

Handle = interpreter.TensorHandle


@contextlib.contextmanager
def overriding(methods: Mapping[str, Any]) -> Iterator[None]:
    """Hides those of its methods that this release has."""
    builder = interpreter.interpreter_builder
    added = {name: method for name, method in methods.items() if hasattr(builder, name)}
    hidden = {name: vars(builder)[name] for name in added if name in vars(builder)}
    vars(builder).update(added)
    try:
        yield
    finally:
        for name in added:
            delattr(builder, name)
        vars(builder).update(hidden)


def original(name: str) -> Any:
    builder = interpreter.interpreter_builder
    return functools.partial(getattr(type(builder), name), builder)
