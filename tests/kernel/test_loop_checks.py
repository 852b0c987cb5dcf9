"""Bounds are checked before a loop where its ends settle them. No fault may hide between those."""

from collections import Counter

from harness import COMMAND, check

# `p` has 200 cells and `few` has 4. Each runs for every `n` below.
LOOPS = [
    "for (int i = 0; i < n; ++i) p[i] = i;",
    "for (int i = n; i >= 0; i -= 3) p[199 - i] = i;",
    "for (int i = 0; i < n; ++i) p[(i - 100) * (i - 100) / 40] = i;",
    "for (int i = 0; i < 300; ++i) { if (i == n) break; p[i] = i; }",
    "for (int i = 0; i < 300; ++i) if (i < n) p[i] = i;",
    "for (long i = 0; i < n; ++i) p[i << 60] = 1;",
    "for (int i = 0; i < n; ++i) p[(signed char)i] = i;",
    "for (int r = 0; r < 3; ++r) for (int i = 0; i < n; ++i) p[r * n + i] = i;",
    "int i = 0; for (; i < n; ++i) p[i / 2] = i; for (int j = 0; j < 9; ++j) p[i + j] = j;",
    # A narrow counter that starts at 0 and steps over its greatest value.
    "unsigned char j = 0; for (long i = 0; i < n; ++i, j += 7) p[8 * i - j] = 1;",
    "long i = 0; for (unsigned char j = 0; j < n; j += 7) p[3 * i++] = 1;",
    "unsigned j = 0; for (long i = 0; i < n; ++i, j += 1 << 28) p[(i << 28) + i - j] = 1;",
    # The program's own test of a range looks like a check whose limit is nearly 2**64.
    "for (long i = 0; i < n; ++i) if (i < 5 || i > 7) p[0] = 1; else few[4] = 1;",
]
COUNTS = [0, 1, 6, 17, 37, 66, 67, 128, 129, 191, 192, 200, 201, 254, 255]

PROGRAM = """\
#include <cstdio>
// What the same loop does on the host, with every index looked at.
struct Counting {
  long cells, *faults;
  int cell;
  int& operator[](long i) { *faults += (unsigned long)i * 4 >= cells * 4UL; return cell; }
};
#define LOOP(name, ...) \\
  __global__ void name(int* p, int n) { int few[4]; __VA_ARGS__ } \\
  void try_##name(int* cells, int n) { \\
    long faults = 0; \\
    Counting p{200, &faults}, few{4, &faults}; \\
    __VA_ARGS__ \\
    name<<<1, 1>>>(cells, n); \\
    printf(#name " %ld\\n", faults); \\
  }
"""


def faults_of(lab, loops):
    """By loop: what the host counts, and what `check` does."""
    source = lab.write(
        "loops.cu",
        PROGRAM
        + "".join(f"LOOP(loop{i}, {loop}) // @loop{i}\n" for i, loop in enumerate(loops))
        + f"const int counts[] = {{{str(COUNTS)[1:-1]}}};\n"
        + "int main() { int* p; cudaMalloc(&p, 800); for (int n : counts) {\n"
        + "".join(f"try_loop{i}(p, n);\n" for i in range(len(loops)))
        + "} cudaFree(p); }\n",
    )
    check(COMMAND, "cc", source.path, "-o", lab.directory / "loops")
    report = lab.check(lab.directory / "loops", options=("--tool", "memcheck"), status=1)
    assert set(report.kinds) == {"out-of-bounds"}
    expected, found = Counter(), Counter()
    for name, count in map(str.split, report.result.stdout.splitlines()):
        expected[loops[int(name[4:])]] += int(count)
    for name, _, count in report.accused(source, "count"):
        found[loops[int(name[4:])]] += count
    return expected, found


def test_every_access_outside_is_counted_and_no_other(lab):
    expected, found = faults_of(lab, LOOPS)
    assert min(expected[loop] for loop in LOOPS) > 0
    assert dict(found) == dict(expected)
