"""`accelscope diff`, and peak budgets."""

import json
import shutil
import sys

import pytest

from dumps import Dump, refusal, sample
from harness import Report, accelscope, pick

MIB = 1 << 20


def diff(first, second, *options, status=0):
    result = accelscope("diff", first, second, "--json", "-", *options)
    assert result.returncode == status, result.stderr
    return Report(json.loads(result.stdout), result, second)


def blamed(report, *keys):
    return sorted(pick(each, "kind", "pool", "bytes", *keys) for each in report["findings"])


def changes(report, name):
    (pool,) = (each for each in report["diff"]["pools"] if each["pool"] == name)
    return pool


def rise(sides):
    return sides["b"] - sides["a"]


def edits(pool):
    return [
        (*pick(each, "kind", "operator", "count"), rise(each["bytes"]))
        for each in pool["sequence"]["edits"]
    ]


def write_dump(lab, name, *processes):
    """Each process is a list of blocks that stay: a size, a Python stack, and maybe an operator."""
    dumps = [Dump(pid=100 * len(name) + rank) for rank in range(len(processes))]
    for dump, blocks in zip(dumps, processes, strict=True):
        for index, (size, stack, *operator) in enumerate(blocks, 1):
            for each in operator:
                dump.add("OP_LAUNCH", "ATEN_START", each)
            dump.malloc("PTA", index << 32, size, python=stack)
            for each in operator:
                dump.add("OP_LAUNCH", "ATEN_END", each)
        dump.exit()
    dumps[0].rows = [row for dump in dumps for row in dump.rows]
    return dumps[0].write(lab.directory / name)


def at(line, file="/srv/train.py", function="step"):
    return f"{file}({line}): {function}\n"


def test_the_published_pair_blames_exactly_its_two_extra_blocks():
    report = diff(sample("baseline.csv"), sample("leaks.csv"), "--fail-on", "regression", status=1)
    copy = "torch._ops.aten._to_copy.default"
    assert blamed(report, "count", "operator") == [
        ("regression", "torch.npu", 2 * 4_000_256, 2, copy)
    ]
    pool = changes(report, "torch.npu")
    assert pool["peak_bytes"] == {"a": 16781824, "b": 20782080}
    assert edits(pool) == [("added", copy, 2, 2 * 4_000_256)]
    (segments,) = changes(report, "ascend")["sites"]
    assert (segments["kind"], rise(segments["live_bytes"])) == ("segments", 18 * MIB)

    back = diff(sample("leaks.csv"), sample("baseline.csv"), "--fail-on", "regression")
    assert blamed(back) == [("improvement", "torch.npu", 2 * 4_000_256)]


TRAINING = """
    import sys, torch
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(64, 256), torch.nn.Linear(256, 8))
    optimizer = torch.optim.{optimizer}(model.parameters(), lr=0.01)
    kept = []
    for step in range(6):
        batch = torch.randn(32, 64)
        {extra}
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()
"""


def test_pytorch_training(lab):
    def train(name, optimizer="SGD", extra="pass", shift=0):
        text = "\n" * shift + TRAINING.format(optimizer=optimizer, extra=extra)
        script = lab.script(text, name)
        return script, lab.trace_python(script).trace

    _, baseline = train("old/train.py")
    _, moved = train("new/train.py", shift=3)
    same = diff(baseline, moved, "--fail-on", "note", "--peak-budget", "torch.cpu=+0")
    pool = changes(same, "torch.cpu")
    assert pick(pool, "sites", "roles", "operators") == ([], [], [])
    assert pool["sequence"]["matched"] == pool["sequence"]["a"] == pool["sequence"]["b"] > 0

    script, leaky = train("leaky/train.py", extra="kept.append(batch.exp())  # @leak", shift=1)
    size = 32 * 64 * 4
    report = diff(baseline, leaky)
    assert report.accused(script, "pool", "bytes", "count", "operator") == [
        ("leak", "regression", "torch.cpu", 6 * size, 6, "aten::exp")
    ]
    pool = changes(report, "torch.cpu")
    assert edits(pool) == [("added", "aten::exp", 6, 6 * size)]
    assert pool["sequence"]["edits"][0]["follows"] == "aten::randn"

    steps = diff(f"{leaky}@2", f"{leaky}@5")
    assert steps.accused(script, "bytes") == [("leak", "regression", 3 * size)]
    pool = changes(steps, "torch.cpu")
    assert (edits(pool), rise(pool["peak_bytes"])) == ([], 3 * size)
    assert diff(f"{baseline}@2", f"{baseline}@5")["findings"] == []

    _, adam = train("adam/train.py", optimizer="Adam")
    roles = changes(diff(baseline, adam), "torch.cpu")["roles"]
    (state,) = (each for each in roles if each["name"] == "optimizer state")
    weights = (65 * 256 + 257 * 8) * 4
    assert rise(state["live_bytes"]) == 2 * weights + 4 * 4  # And a step counter for each tensor.


def test_a_pools_segments_are_not_blamed_but_a_direct_block_is(lab, cuda):
    text = """
        import ctypes, sys
        runtime = ctypes.CDLL("libcudart.so.13", ctypes.RTLD_GLOBAL)
        import torch
        size = int(sys.argv[1])
        kept = torch.empty(size, dtype=torch.uint8, device="cuda")  # @tensor
        runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(size))  # @direct
    """
    script = lab.script(text)
    traces = [lab.trace_python(script, size * MIB, env=cuda.env).trace for size in (32, 64)]
    assert diff(*traces).accused(script, "pool", "bytes") == [
        ("direct", "regression", "cuda", 32 * MIB),
        ("tensor", "regression", "torch.cuda", 32 * MIB),
    ]


def test_a_moved_shifted_and_edited_script(lab, faulty):
    def record(name, top, size):
        text = f"""{top}
            kept = []
            kept.append(bytearray(3 << 20))
            kept.append(bytearray(3 << 20))
            table = bytearray({size} << 20)  # @table
        """
        script = lab.script(text, name)
        return script, lab.trace_python(script).trace

    old, first = record("a/first.py", "", 1)
    new, second = record("b/second.py", "\n", 5 if faulty else 1)
    report = diff(first, second, "--fail-on", "warning", status=int(faulty))
    assert report.accused(new, "bytes") == ([("table", "regression", 4 * MIB)] if faulty else [])
    assert "unrelated" not in report.notes
    if faulty:
        assert report.related(old, "regression") == {"baseline": "table"}


def test_small_objects_count_together_whichever_line_maps_their_arena(lab, faulty):
    text = """
        import sys
        head = tail = None
        for _ in range(int(sys.argv[1])):
            head = (head, None)
        for _ in range(int(sys.argv[2])):
            tail = (tail, None)
    """
    script = lab.script(text)
    first = lab.trace_python(script, 300_000, 100_000).trace
    second = lab.trace_python(script, 100_000, 900_000 if faulty else 300_000).trace
    report = diff(first, second)
    assert report.kinds == ["regression"] * faulty
    assert all("small objects" in each["message"] for each in report["findings"])


def test_native_lines(lab, faulty):
    text = "void *a, *b;\nint main() {{\n  a = malloc(100);\n  b = malloc({}); // @b\n}}"
    old = lab.compile(text.format(10), name="old/program.c")
    new = lab.compile("\n" + text.format(11 if faulty else 10), name="new/program.c")
    report = diff(lab.trace_all(old).trace, lab.trace_all(new).trace)
    assert report.accused(new, "bytes") == [("b", "regression", 1)] * faulty


def test_notes_on_findings_go_with_the_findings(lab):
    program = lab.compile("""
        void* kept;
        int main() {
          kept = malloc(9), accelscope_step(), accelscope_step();
          syscall(SYS_exit_group, 0);
        }
    """)
    alone = lab.trace_all(program)
    assert "too few steps" in alone.notes
    assert "leaks were not searched for" in alone.notes
    assert diff(alone.trace, alone.trace)["notes"] == []


def test_lines_without_source_match_after_a_shift(lab, faulty):
    first = write_dump(lab, "a.csv", [(100, at(10)), (200, at(11)), (300, at(12))])
    blocks = [(100, at(11, "/b/train.py")), (200, at(12, "/b/train.py"))]
    blocks += [(300, at(14, "/b/train.py"))] + [(50, at(13, "/b/train.py"))] * faulty
    report = diff(first, write_dump(lab, "bb.csv", blocks))
    assert blamed(report) == [("regression", "torch.npu", 50)] * faulty
    assert [each["where"]["line"] for each in report["findings"]] == [13] * faulty


def test_ranks_match_in_order_whatever_their_pids(lab, faulty):
    ranks = [[(size, at(5))] for size in (100, 200, 300)]
    first = write_dump(lab, "a.csv", *ranks)
    ranks[1] += [(64, at(5))] * faulty
    report = diff(first, write_dump(lab, "bb.csv", *ranks))
    assert blamed(report, "pid") == [("regression", "torch.npu", 64, 601)] * faulty
    assert report["diff"]["processes"] == {"a": 3, "b": 3, "matched": 3}


def test_a_process_with_no_counterpart_counts_in_full(lab):
    one = write_dump(lab, "a.csv", [(100, at(5))])
    two = write_dump(lab, "bb.csv", [(100, at(5))], [(70, at(5))])
    assert blamed(diff(one, two), "pid") == [("regression", "torch.npu", 70, 601)]
    fewer = diff(two, one)
    assert blamed(fewer, "pid") == [("improvement", "torch.npu", 70, 601)]
    assert "1 process with blocks, against 2" in fewer.notes


def test_sequences_show_what_was_added_removed_and_resized(lab):
    def sequence(name, **sizes):
        return write_dump(lab, name, [(size, "", operator) for operator, size in sizes.items()])

    first = sequence("a.csv", mm=512, relu=300, add=100, sum=8)
    report = diff(first, sequence("bb.csv", mm=512, add=300, clone=1000, sum=8))
    pool = changes(report, "torch.npu")
    assert edits(pool) == [
        ("added", "clone", 1, 1000),
        ("removed", "relu", 1, -300),
        ("resized", "add", 1, 200),
    ]
    assert pick(pool["sequence"]["edits"][0], "position", "follows") == ({"a": 3, "b": 2}, "add")
    by_operator = {each["name"]: rise(each["live_bytes"]) for each in pool["operators"]}
    assert by_operator == {"clone": 1000, "relu": -300, "add": 200}


def test_unrelated_traces_say_how_little_matched(lab):
    dump = write_dump(lab, "a.csv", [(100, at(5)), (100, at(6))])
    script = lab.script("kept = bytearray(1 << 20)")
    report = diff(dump, lab.trace_python(script).trace)
    assert report["diff"]["sites"] == {"a": 2, "b": 1, "matched": 0}
    assert "may be unrelated: 0 of its 1 site, and of 2 in" in report.notes
    assert "unrelated" not in diff(dump, dump).notes


def test_a_file_with_an_at_sign_is_no_step(lab):
    plain = write_dump(lab, "a.csv", [(100, at(5))])
    assert "has no step 2: it has 0 steps" in refusal("diff", plain, f"{plain}@2")
    assert "selects no steps" in refusal("diff", f"{plain}@0", plain)
    odd = shutil.copy(plain, f"{plain}@2")
    assert diff(plain, odd)["diff"]["sites"] == {"a": 1, "b": 1, "matched": 1}


def test_bad_calls(lab):
    dump = write_dump(lab, "a.csv", [(100, at(5))])
    assert "B is required" in refusal("diff", dump)
    assert "missing@3" in refusal("diff", dump, lab.directory / "missing@3")
    assert "never overwritten" in refusal("diff", dump, dump, "--json", dump)
    for budget in ("lots", "5%", "1X", "=1G", "host=", "nan", "+-1"):
        assert "is no budget" in refusal("diff", dump, dump, f"--peak-budget={budget}")
    assert "only diff" in refusal("report", dump, "--peak-budget", "+5%")
    result = accelscope("report", dump, "--peak-budget", "torch.gpu=1G")
    assert result.returncode == 2
    assert "names the pool torch.gpu, but the trace has only torch.npu" in result.stderr


@pytest.mark.parametrize(
    ("budget", "excess"),
    [
        ("3K", 0),
        ("3071", 1),
        ("torch.npu=2.5KiB", 512),
        ("1,torch.npu=1M", 0),
        ("+50%", 0),
        ("+25%", 512),
        ("+1K", 0),
        ("+1023,1G", 1),
    ],
)
def test_peak_budgets_judge_the_second_trace(lab, budget, excess):
    first = write_dump(lab, "a.csv", [(2048, at(5))])
    second = write_dump(lab, "bb.csv", [(3072, at(5))])
    report = diff(first, second, "--peak-budget", budget, status=int(excess > 0))
    over = [each["bytes"] for each in report["findings"] if each["kind"] == "over-budget"]
    assert over == ([excess] if excess else [])
    assert diff(second, first, "--peak-budget", "2K").kinds == ["improvement"]


def test_a_peak_budget_on_run(lab, faulty):
    script = lab.script(f"bytearray({64 if faulty else 8} << 20)  # @spike")
    options = ("--peak-budget", "host=48M")
    report = lab.trace(sys.executable, script, options=options, status=int(faulty))
    assert report.accused(script, "severity") == [("spike", "over-budget", "error")] * faulty
    assert report["diff"] is None


def test_the_text_fits_a_screen_and_is_safe(lab):
    def many(name, size):
        blocks = [(size * n, at(n, function=f"f{n}"), f"op\x1b[2J{n}") for n in range(1, 60)]
        return write_dump(lab, name, blocks, blocks)

    traces = many("a.csv", 512), many("bb.csv", 1024)
    text = accelscope("diff", *traces).stdout
    assert len(text.splitlines()) < 40
    assert text.startswith("/srv/train.py:59: warning: 29.5 KiB more stays live")
    assert "likewise in 1 other process" in text
    assert "118 findings; 118 sites matched" in text
    everything = accelscope("diff", *traces, "--all").stdout
    assert everything.count("[regression]") == 118
    assert "\x1b" not in everything
