"""Turns findings into pytest's verdicts."""

from __future__ import annotations

import collections
import linecache
import warnings
from collections.abc import Generator
from typing import Any

import pytest

from .engine import Finding
from .session import Session

_CHECKED, _UNCHECKED = "checked", "unchecked"


class KernelWarning(UserWarning):
    """A finding that is only a warning."""


def _describe(finding: Finding) -> str:
    code, line = finding.places[""][0]
    lines = [
        f"{code.co_filename}:{line}: {finding.severity}: {finding.message} [{finding.kind}]",
        f"  {line} | {linecache.getline(code.co_filename, line).strip()}",
        f"  in kernel `{finding.kernel}`" + (f"; {finding.detail}" if finding.detail else ""),
    ]
    for role, stack in finding.places.items():
        if role and stack:
            own = (place for place in stack if "-packages/" not in place[0].co_filename)
            code, line = next(own, stack[0])
            lines.append(f"  {role} at {code.co_filename}:{line}")
    return "\n".join([*lines, f"help: {finding.help}"])


class Judge:
    """Verdicts and totals are put in the reports, which is all that reaches xdist's controller."""

    def __init__(self, session: Session) -> None:
        self._findings: dict[object, Finding] = {}
        self._news: list[str] = []
        self._totals: collections.Counter[str] = collections.Counter()
        session.on_finding = self._found
        session.on_launch = lambda why_not: self._news.append(_UNCHECKED if why_not else _CHECKED)
        session.on_note = self._news.append

    def _found(self, finding: Finding) -> None:
        self._findings.setdefault((finding.kind, finding.severity, finding.places[""][0]), finding)

    def _take(self, severity: str) -> list[Finding]:
        keys = [key for key, finding in self._findings.items() if finding.severity == severity]
        return [self._findings.pop(key) for key in keys]

    def _judge(self, report: Any) -> None:
        if text := "\n\n".join(map(_describe, self._take("error"))):
            if report.failed:
                report.sections.append(("accelscope", text))
            else:
                # A bad kernel is not the failure that an `xfail` expects.
                vars(report).pop("wasxfail", None)
                report.outcome, report.longrepr = "failed", text
        report.accelscope, self._news[:] = list(self._news), []

    def _warn_afterwards(self) -> Generator[None, Any, Any]:
        try:
            return (yield)
        finally:
            # Only now, since under `-W error` a warning would have stopped the kernel.
            for finding in self._take("warning"):
                code, line = finding.places[""][0]
                warnings.warn_explicit(_describe(finding), KernelWarning, code.co_filename, line)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, Any]:
        return (yield from self._warn_afterwards())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        return (yield from self._warn_afterwards())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, Any]:
        return (yield from self._warn_afterwards())

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        self._judge(report)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, Any]:
        report = yield
        if self._findings:
            self._judge(report)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._totals.update(getattr(report, "accelscope", ()))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        totals = self._totals + collections.Counter(self._news)
        checked, unchecked = totals.pop(_CHECKED, 0), totals.pop(_UNCHECKED, 0)
        for note in totals:
            terminalreporter.line(f"accelscope: note: {note}")
        terminalreporter.line(
            f"accelscope: every access was checked in {checked} of {checked + unchecked} "
            "Triton launches"
        )
