"""Fails if a file includes a header from a layer above its own."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "accelscope",  # The public headers, in include/.
    "base",
    "trace",
    "record",
    "check",
    "backends",
    "kernel",
    "symbols",
    "memory",
    "serving",
    "formats",
    "report",
    "cli",
]
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)', re.MULTILINE)


def violations(root: Path) -> Iterator[str]:
    for top in (root / "include", root / "src"):
        for file in sorted(path for path in top.rglob("*") if path.is_file()):
            name = file.relative_to(root)
            layer = name.parts[1]
            if layer not in LAYERS:
                yield f"{name}: is in no layer"
                continue
            for quote, header in INCLUDE.findall(file.read_text()):
                parts = header.split("/")
                if len(parts) > 1 and parts[0] in LAYERS[LAYERS.index(layer) + 1 :]:
                    yield f"{name}: includes {header}, but {parts[0]} is above {layer}"
                elif quote == '"' and (parts[0] not in LAYERS or ".." in parts):
                    yield f"{name}: includes {header} without naming its layer"


if __name__ == "__main__":
    found = list(violations(Path(sys.argv[1]) if len(sys.argv) > 1 else Path.cwd()))
    sys.exit("\n".join(found) or 0)
