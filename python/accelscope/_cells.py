"""A notebook's cells name files that do not exist, so a report would have no source lines."""

from __future__ import annotations

import linecache
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def _write(cell: Path, cleanup: ExitStack) -> None:
    if not cell.parent.exists():
        cell.parent.mkdir(mode=0o700)
        cleanup.callback(cell.parent.rmdir)
    if cell.parent.lstat().st_uid != os.getuid():
        return
    with cell.open("x", encoding="utf-8", errors="replace") as file:
        cleanup.callback(cell.unlink)
        file.writelines(linecache.getlines(str(cell)))
    # A source that is newer than the process is taken to have changed since it ran.
    os.utime(cell, (0, 0))


@contextmanager
def cells_on_disk() -> Iterator[None]:
    """Writes this kernel's cells where their code says they are, as its debugger would."""
    cleanup = ExitStack()
    try:
        for name in list(linecache.cache):
            if Path(name).parent.name == f"ipykernel_{os.getpid()}":
                with suppress(OSError):
                    _write(Path(name), cleanup)
        yield
    finally:
        with suppress(OSError):
            cleanup.close()
