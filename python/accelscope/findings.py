"""The findings of the JSON report, as types. docs/report.md says what each field means."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Frame:
    file: str | None
    line: int | None
    function: str | None
    source: str | None
    language: Literal["python", "native"]
    module: str | None
    offset: int | None


@dataclass(frozen=True)
class Related:
    """An earlier event that explains a finding."""

    role: str
    where: Frame | None
    stack: tuple[Frame, ...] = field(repr=False)


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Literal["error", "warning", "note"]
    message: str
    help: str
    count: int
    bytes: int | None
    pid: int
    pool: str | None
    device: int | None
    kernel: str | None
    operator: str | None
    holder: str | None
    where: Frame | None
    """The innermost frame of the user's own code."""
    stack: tuple[Frame, ...] = field(repr=False)
    related: tuple[Related, ...]
    details: tuple[str, ...]
    evidence: dict[str, int | float | str]
    window_ms: tuple[float, float] | None
    requests: tuple[str, ...]
    ranks: tuple[int, ...]


def _frame(entry: dict[str, Any]) -> Frame:
    return Frame(**{name: entry[name] for name in Frame.__dataclass_fields__})


def _origin(entry: dict[str, Any]) -> dict[str, Any]:
    return {
        "where": entry["where"] and _frame(entry["where"]),
        "stack": tuple(map(_frame, entry["stack"])),
    }


def parse_finding(entry: dict[str, Any]) -> Finding:
    window = entry["window"]
    converted = {
        **entry,
        **_origin(entry),
        **{name: tuple(entry[name]) for name in ("details", "requests", "ranks")},
        "related": tuple(Related(each["role"], **_origin(each)) for each in entry["related"]),
        "evidence": entry["evidence"] or {},
        "window_ms": window and (window["begin_ms"], window["end_ms"]),
    }
    return Finding(**{name: converted[name] for name in Finding.__dataclass_fields__})
