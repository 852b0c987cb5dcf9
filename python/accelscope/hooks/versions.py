"""The version of an installed package, and ranges of versions."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)(?:[._-]?(dev|a|b|rc|post)[._-]?(\d*))?")
_STAGES = {"dev": 0, "a": 1, "b": 2, "rc": 3, None: 4, "post": 5}
_GENERATED = re.compile(r"""^__version__\b.*=\s*["']([^"']+)["']""", re.MULTILINE)

Order = tuple[tuple[int, ...], int, int]


def order_of(version: str) -> Order | None:
    """A key to compare versions by. None if the text does not say which release it is."""
    match = _VERSION.match(version)
    if match is None:
        return None
    release = [int(part) for part in match[1].split(".")]
    while release and release[-1] == 0:
        release.pop()
    # A checkout without tags builds as 0.0.0 or 0.1.devN.
    if not release or (release == [0, 1] and match[2] == "dev"):
        return None
    return tuple(release), _STAGES[match[2]], int(match[3] or 0)


@dataclass(frozen=True)
class Versions:
    first: str = ""
    last: str = ""
    before: str = ""

    def include(self, version: str) -> bool:
        """An unknown version counts as newer than any other."""
        order = order_of(version)
        first, last, before = map(order_of, (self.first, self.last, self.before))
        if order is None:
            return last is None and before is None
        return (
            (first is None or order >= first)
            and (last is None or order <= last)
            and (before is None or order < before)
        )


def installed_version(package: str, folder: str) -> str:
    """Empty if unknown. The package may be half imported, so nothing of it is run."""
    try:
        with open(os.path.join(folder or os.devnull, "_version.py"), encoding="utf-8") as file:
            if match := _GENERATED.search(file.read()):
                return match[1]
    except (OSError, ValueError):
        pass
    from importlib import metadata

    try:
        return metadata.version(package) or ""
    except (metadata.PackageNotFoundError, ValueError):
        return ""
