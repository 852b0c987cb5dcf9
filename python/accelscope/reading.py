"""Reads traces from a script or a notebook. The command does all the work."""

from __future__ import annotations

import html
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ._cells import cells_on_disk
from .findings import Finding, parse_finding
from .tables import Table, Value, tables_in

StrPath = str | os.PathLike[str]

_TRACE_VARIABLE = "ACCELSCOPE_TRACE"


class Error(Exception):
    """A trace cannot be read. The message says why."""


def _find_command() -> str:
    # That of this very installation: in a build tree, an environment, or a `pip --target`.
    folders = Path(__file__).resolve().parents
    beside = [str(folders[up] / "bin") for up in (2, 4, 1) if up < len(folders)]
    command = shutil.which("accelscope", path=os.pathsep.join(beside)) or shutil.which("accelscope")
    if command is None:
        raise Error("the accelscope command is neither beside this package nor on PATH")
    return command


def _run(arguments: Sequence[StrPath], output: Path) -> str:
    """Returns what the command printed. It has failed only if it did not write `output`."""
    # The command would otherwise be recorded into the trace that it reads.
    environment = {name: value for name, value in os.environ.items() if name != _TRACE_VARIABLE}
    result = subprocess.run(
        [_find_command(), *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
    )
    if not output.exists():
        reason = result.stderr.strip().removeprefix("accelscope: ")
        raise Error(reason or f"the accelscope command ended with status {result.returncode}")
    return result.stdout


def _remove(scratch: Path, owner: int) -> None:
    # A forked child, such as a data loader's worker, has a copy of each report.
    if os.getpid() == owner:
        shutil.rmtree(scratch, ignore_errors=True)


class Report:
    """What `open` returns. Printing it gives the text report, and a notebook shows the page."""

    def __init__(self, inputs: Sequence[StrPath], options: Sequence[str], snapshot: bool) -> None:
        # Absolute, since the page and the tables are made later.
        self._inputs = [os.path.abspath(each) for each in inputs]
        self._options = options
        self._scratch = Path(tempfile.mkdtemp(prefix="accelscope-"))
        self._finalizer = weakref.finalize(self, _remove, self._scratch, os.getpid())
        output = self._scratch / "report.json"
        command: list[StrPath] = ["report", *self._inputs]
        if snapshot:
            command = ["ctl", *self._inputs, "snapshot", "--html", self._scratch / "page.html"]
        self._text = _run([*command, *options, "--json", output], output)
        self.json: dict[str, Any] = json.loads(output.read_bytes())
        self.complete: bool = self.json["complete"]
        self.notes: list[str] = self.json["notes"]
        self.findings: list[Finding] = [parse_finding(each) for each in self.json["findings"]]

    def _made(self, name: str, *command: str) -> Path:
        """The file `name`. Unless it exists, `command` is run with it as the last argument."""
        if not self._finalizer.alive:
            raise ValueError("the report is closed")
        path = self._scratch / name
        if not path.exists():
            _run([*command, path], path)
        return path

    def _connect(self) -> sqlite3.Connection:
        path = self._made("tables.db", "export", *self._inputs, "--to", "sqlite", "-o")
        return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """By name. They are exported, to a temporary file, when they are first used."""
        return tables_in(self._connect)

    def query(self, sql: str, *parameters: Value) -> Table:
        """The result of one SELECT on the tables, with a parameter for each `?`."""
        return Table(self._connect, sql, parameters)

    def html(self) -> str:
        """The page, as `--html` writes it."""
        path = self._made("page.html", "report", *self._inputs, *self._options, "--html")
        return path.read_text(encoding="utf-8")

    def close(self) -> None:
        """Removes the temporary files now, and not when the report is collected."""
        self._finalizer()

    def __enter__(self) -> Report:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and script apart from the notebook's.
        return (
            '<iframe sandbox="allow-scripts" title="accelscope report" '
            f'style="width:100%;height:720px;border:0" srcdoc="{html.escape(self.html())}">'
            "</iframe>"
        )


def open(*paths: StrPath, own: Sequence[StrPath] = (), steps: str | int | None = None) -> Report:
    """Reports on whatever `accelscope report` reads. `own` and `steps` are its options.

    With no path, it reports on the trace that this process is recorded in, as of now, with the
    holder of each live line.
    """
    own_paths = [own] if isinstance(own, str | os.PathLike) else own
    options = [f"--own={os.path.abspath(path)}" for path in own_paths]
    if steps is not None:
        options.append(f"--steps={steps}")
    if paths:
        return Report(paths, options, snapshot=False)
    if not os.environ.get(_TRACE_VARIABLE):
        raise Error(
            "this process is not being recorded: name a trace, or start it under accelscope, "
            "as in `accelscope run -- jupyter lab`"
        )
    with cells_on_disk():
        return Report([os.environ[_TRACE_VARIABLE]], options, snapshot=True)
