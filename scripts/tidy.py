"""Runs clang-tidy on every C and C++ file, except those that passed exactly as they are now."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
TIDY = "clang-tidy-22"


def flags_by_file(build: Path) -> dict[Path, list[str]]:
    """The build's flags that change what a file means. The others are for GCC alone."""
    flags = {
        file: ["-I", str(ROOT / "include")]
        for folder in ("bench", "examples")
        for file in (ROOT / folder).rglob("*.c")
    }
    for file in (ROOT / "bench").rglob("*.cpp"):
        flags[file] = ["-std=c++20", f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}"]
    nvidia = Path(sysconfig.get_path("purelib")) / "nvidia/cu13/include"
    for file in (ROOT / "tests/fakes").rglob("*.cpp"):
        flags[file] = ["-std=c++20", f"-isystem{nvidia}"]
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        kept = [word for word in words if word.startswith(("-I", "-isystem", "-D", "-std"))]
        flags.setdefault(Path(entry["file"]), kept)
    return flags


def fingerprint(file: Path, flags: list[str], settings: bytes) -> str:
    # With the includes expanded and nothing else, comments and macros still count. If that fails,
    # so will clang-tidy, which says why.
    expand = ["clang-19", "-E", "-frewrite-includes", *flags, str(file)]
    text = subprocess.run(expand, capture_output=True).stdout + " ".join(flags).encode()
    return hashlib.sha256(settings + text.replace(bytes(ROOT), b"")).hexdigest()


def main(build: Path) -> int:
    passed = Path(os.environ.get("ACCELSCOPE_CACHE", build)) / "tidy"
    passed.mkdir(parents=True, exist_ok=True)
    settings = subprocess.check_output([TIDY, "--version"])
    for folder in (".", "tests", "tests/fakes"):
        settings += (ROOT / folder / ".clang-tidy").read_bytes()

    def check(file: Path, flags: list[str]) -> bool:
        stamp = passed / fingerprint(file, flags, settings)
        if stamp.exists():
            return True
        result = subprocess.run([TIDY, "--quiet", file, "--", *flags], capture_output=True)
        if result.returncode != 0:
            print((result.stdout or result.stderr).decode(), flush=True)
            return False
        stamp.touch()
        return True

    files = flags_by_file(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, files, files.values()))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
