"""The examples of faulty Triton kernels, and what must be said of each."""

import sys

from harness import ROOT, Source

FOLDER = ROOT / "examples/triton_kernels"

# Each one's kind, kernel and count. The comment `@KIND` marks its line.
EXPECTED = {
    "block_pointer": ("out-of-bounds", "row_sums", 72),
    "descriptor": ("out-of-bounds", "clear", 128),
    "empty_accumulator": ("uninitialized-read", "add_up", 1),
    "ignored_stride": ("undeclared-access", "sum_rows", 16),
    "lost_update": ("race", "accumulate", 6),
    "misaligned": ("misaligned", "read_words", 4),
    "missing_mask": ("out-of-bounds", "double", 24),
    "offset_overflow": ("out-of-bounds", "number_rows", 1),
    "one_bad_config": ("out-of-bounds", "negate", 256),
    "read_only": ("permission", "to_upper", 4),
    "stale_address": ("use-after-free", "sum_each", 64),
}


def source(name):
    path = FOLDER / f"{name}.py"
    return Source(path, path)


def names_for(version):
    release = tuple(int(part) for part in version.split(".")[:2])
    lacks = {"block_pointer": release >= (3, 8), "descriptor": release < (3, 4)}
    return [name for name in EXPECTED if not lacks.get(name)]


def command(names, faulty, python=sys.executable):
    """One process for all, since PyTorch is slow to load."""
    paths = [str(source(name)) for name in names]
    return [python, "-c", f"import runpy; [*map(runpy.run_path, {paths})]"] + (
        [] if faulty else ["--fixed"]
    )


def assert_each_is_found(report, names):
    found = {
        (each["where"]["file"], each["where"]["line"], each["kind"], each["kernel"], each["count"])
        for each in report["findings"]
    }
    assert found == {
        (str(source(name)), source(name).line(EXPECTED[name][0]), *EXPECTED[name]) for name in names
    }
