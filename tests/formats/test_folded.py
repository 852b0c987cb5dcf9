"""`export --to folded`, as flamegraph.pl draws it."""

from consumers import export, flame_graph
from dumps import refusal


def test_the_peak_and_the_end(served):
    def line(mark):
        return f"work ({served.source.path}:{served.source.line(mark)})"

    peak = flame_graph(export("folded", served.trace))
    assert (peak["cache:1"], peak[line("kept")], peak[line("brief")]) == (7000, 1000, 6000)
    end = flame_graph(export("folded", served.trace, options=("--at", "end")))
    assert (end["cache:1"], end[line("kept")], end[line("brief")]) == (1000, 1000, 0)


def test_frames_go_from_the_outermost(served):
    for line in export("folded", served.trace).read_text().splitlines():
        process, pool, outer, inner, *_ = line.split(";")
        assert process.startswith("python")
        assert (pool, outer.split()[0], inner.split()[0]) == ("cache:1", "<module>", "work")


def test_names_stay_text(hostile):
    boxes = flame_graph(export("folded", hostile.trace))
    # The tool itself turns angle brackets into round ones.
    assert boxes['(b a="1")\'&{0}[x](y)\\x3b\\\\xff\\x0a\\x09é\\x2012'] == 77
    assert boxes[r'"le(a)k\x3b\xfe" (/so urce/(i)"%41#?\xfd.c:7)'] == 1000
    assert boxes["all"] == sum(pool["peak_bytes"] for pool in hostile["pools"])


def test_only_folded_takes_an_instant(served, tmp_path):
    arguments = ("--to", "sqlite", "--at", "end", "-o", tmp_path / "out")
    assert "takes no --at" in refusal("export", served.trace, *arguments)
