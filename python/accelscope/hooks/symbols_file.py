"""The hooks of `run --symbols`. The command has parsed and checked them: see cli/symbols_file.h."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from .declaration import Hook
from .expressions import Expression
from .timer import Timer
from .versions import Versions

VARIABLE = "ACCELSCOPE_SYMBOLS"

_REQUESTS = "rid"
_STOCK_HANDLERS = "ms_service_profiler."


def _hook_of(entry: dict[str, Any], name: str) -> Hook:
    attributes = {
        key: Expression(root, tuple(map(tuple, steps))) for key, root, steps in entry["attributes"]
    }
    requests = attributes.pop(_REQUESTS, None)
    handler = entry["handler"]
    return Hook(
        entry["symbol"],
        name,
        Timer(entry["domain"] or "Custom", name, requests, attributes),
        Versions(first=entry["min_version"], last=entry["max_version"]),
        origin=entry["origin"],
        remark=f"only times the call: its handler {handler} is not run" if handler else "",
    )


def declare(text: str, built_in: Sequence[Hook]) -> list[Hook]:
    """Leaves out what the built-in hooks record already, which would else be counted twice."""
    servers = {hook.package for hook in built_in}
    covered = {(hook.symbol, point) for hook in built_in for point in hook.name.split()}
    points = {point for _, point in covered}
    hooks = []
    for entry in json.loads(text):
        name, symbol = entry["name"], entry["symbol"]
        if entry["handler"] and (not name or name in points):
            is_stock = entry["handler"].startswith(_STOCK_HANDLERS)
            if is_stock and symbol.partition(".")[0] in servers:
                continue
            name = ""  # Without its handler it has none of what that point should say.
        if (symbol, name) not in covered:
            hooks.append(_hook_of(entry, name or symbol.partition(":")[2]))
    return hooks
