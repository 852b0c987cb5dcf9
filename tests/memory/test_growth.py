"""Where steps come from, and what counts as growth across them."""

import pytest

from fakes.toolkits import NVIDIA
from harness import Report, accelscope, pick

MIB = 1 << 20


def test_what_is_growth_and_what_is_not(lab):
    script = lab.script("""
        import accelscope, collections, random
        random.seed(1)
        steady, rare, late, joined, warm, epoch, cache = [], [], [], b"", [], [], {}
        recent = collections.deque(maxlen=20)
        for step in range(1, 61):
            steady.append(bytearray(1 << 20)) # @steady
            if step % 10 == 0:
                rare.append(bytes(1 << 20)) # @rare
            if step > 45:
                late.append(bytes(1 << 20)) # @late
            joined += b"x" * 100_000 # @joined
            if step <= 8:
                warm.append(bytes(1 << 20))
            if step % 12 == 1:
                epoch.clear()
            epoch.append(bytes(1 << 20))
            recent.append(bytes(1 << 20))
            cache[random.randrange(12)] = bytes(1 << 20)
            ever_longer = bytes(step * 100_000)
            varying = [bytes(100_000) for _ in range(random.randrange(1, 9))]
            accelscope.step()
    """)
    report = lab.trace_python(script)
    rates = {mark: rate for mark, _, rate in report.accused(script, "bytes")}
    expected = {"steady": MIB, "rare": MIB / 10, "late": MIB, "joined": 100_000}
    assert rates == pytest.approx(expected, rel=0.02)
    assert pick(report.process, "steps", "step_source") == (60, "api")
    assert report.result.stderr.lstrip().startswith("growth: 1.0 MiB per step for 58 steps")


def test_a_line_that_also_makes_small_objects_keeps_its_own_rate(lab):
    script = lab.script("""
        import accelscope
        kept, small = [], []
        for _ in range(40):
            kept.append(bytes(100_000)); small.append([*map(str, range(1000))]) # @kept
            accelscope.step()
    """)
    report = lab.trace_python(script)
    assert report.accused(script, "holder") == [("kept", "growth", "__main__.kept[*]")]
    assert report["findings"][0]["bytes"] == pytest.approx(100_000, rel=0.01)
    assert report.pool("host")["labels"] == []


def test_a_buffer_that_grows_by_realloc(lab):
    script = lab.script("""
        import accelscope
        log = bytearray()
        for step in range(60):
            log.extend(bytes(200_000)) # @log
            batch = bytearray()
            for _ in range(step % 7 + 1):
                batch.extend(bytes(200_000))
            accelscope.step()
    """)
    report = lab.trace_python(script)
    assert report.accused(script, "holder") == [("log", "growth", "__main__.log")]
    assert report["findings"][0]["bytes"] == pytest.approx(200_000, rel=0.15)


POOL = """
    int main(int count, char** words) {
      accelscope_pool pool = accelscope_pool_open("arena", 3);
      uint64_t next = 1 << 20;
      for (int step = 1; step <= atoi(words[1]); ++step) {
        accelscope_pool_allocate(pool, 4096, step % 7 * 1000 + 1000); // @scratch
        accelscope_pool_free(pool, 4096);
        if (step > atoi(words[2])) accelscope_pool_allocate(pool, next += 4096, 4096); // @kept
        accelscope_step();
      }
    }
"""


def test_a_pool_of_the_programs_own_with_its_figures_for_each_step(lab):
    program = lab.compile(POOL)
    report = lab.trace(program, "12", "0", options=("--fail-on", "growth"), status=1)
    assert report.accused(program, "pool", "device", "bytes", "severity") == [
        ("kept", "growth", "arena", 3, 4096, "error")
    ]
    assert report["findings"][0]["growth"]["steps_left"] is None
    pool = report.pool("arena")
    expected = []
    for step in range(1, 13):
        before, swing = (step - 1) * 4096, max(step % 7 * 1000 + 1000, 4096)
        expected.append((step, before, before + swing, before + 4096, swing / (before + swing)))
    keys = ("step", "min_bytes", "max_bytes", "end_bytes", "fluctuation")
    assert [pick(row, *keys) for row in pool["steps"]] == expected
    assert (pool["steadiest_step"]["step"], pool["widest_step"]["step"]) == (10, 2)


@pytest.mark.parametrize("steps", [5, 127, 128, 129, 1000, 30_000])
def test_the_rate_is_exact_however_long_the_run(lab, steps):
    (finding,) = lab.trace(lab.compile(POOL), steps, 0)["findings"]
    assert finding["bytes"] == 4096
    # The first step warms up, and only a later step can show that the last one's block stayed.
    assert steps * 0.95 - 2 <= finding["count"] <= steps


def test_too_few_steps(lab):
    report = lab.trace(lab.compile(POOL), 4, 0)
    assert report["findings"] == []
    assert "too few steps to judge growth: 4 of the 5" in report.notes


def test_selected_steps(lab):
    trace = lab.trace(lab.compile(POOL), 40, 20).trace
    early, late, few, none = (
        Report.of(trace, "--steps", steps) for steps in ("1-20", "25-", "3,30", "41-")
    )
    assert (early["findings"], early.pool("arena")["peak_bytes"]) == ([], 7000)
    assert [pick(each, "kind", "bytes") for each in late["findings"]] == [("growth", 4096)]
    assert [row["step"] for row in late.pool("arena")["steps"]] == list(range(25, 41))
    assert [row["step"] for row in few.pool("arena")["steps"]] == [3, 30]
    assert "none of the selected steps exists: there are 40 steps" in none.notes
    for wrong in ("0", "5-2", "x", "1,,2", "-3"):
        result = accelscope("report", trace, f"--steps={wrong}")
        assert (result.returncode, "selects no steps" in result.stderr) == (2, True)


def test_a_loop_without_steps_is_judged_by_windows(lab):
    script = lab.script("""
        import sys
        kept = []
        for _ in range(int(sys.argv[1])):
            scratch = [bytes(70_000) for _ in range(3)]
            kept.append(bytes(400_000)) # @kept
    """)
    for count in (20, 500):
        report = lab.trace_python(script, count)
        assert report.accused(script, "severity") == [("kept", "growth", "warning")]
        (finding,) = report["findings"]
        assert finding["bytes"] == pytest.approx(400_000, rel=0.01)
        assert finding["growth"]["judged_by"] == "windows"
        assert pick(report.process, "steps", "step_source") == (0, None)


def test_the_steps_left_on_a_device_come_true(lab, cuda):
    text = """
        #include <nvtx3/nvToolsExt.h>
        int main(int count, char** words) {
          void *kept, *scratch;
          int step = 0;
          for (char name[32]; step < atoi(words[1]); ++step) {
            size_t free, total;
            sprintf(name, "iteration %d", step);
            nvtxRangePushA(name);
            nvtxRangePushA("forward");
            if (cudaMalloc(&kept, 2 << 20) || cudaMalloc(&scratch, 20 << 20)) break; // @kept
            OK(cudaMemGetInfo(&free, &total));
            OK(cudaFree(scratch));
            nvtxRangePop();
            nvtxRangePop();
          }
          printf("%d", step);
        }
    """
    program = cuda.compile(lab, text, "-isystem", NVIDIA / "include")
    env = {"FAKE_DEVICE_BYTES": str(201 * MIB)}
    most = int(cuda.trace(lab, program, 1000, env=env).result.stdout)
    report = cuda.trace(lab, program, 30, env=env)
    (finding,) = (each for each in report["findings"] if each["kind"] == "growth")
    assert pick(finding, "pool", "bytes") == ("cuda", 2 * MIB)
    assert finding["growth"]["steps_left"] == most - 30
    assert pick(report.process, "steps", "step_source") == (30, "range")


def test_mstx_ranges_are_steps(lab, ascend):
    text = """
        #include "mstx.h"
        int main() {
          void* kept;
          OK(aclrtSetDevice(0));
          for (int step = 0; step < 10; ++step) {
            uint64_t range = mstxRangeStartA("step start", 0);
            OK(aclrtMalloc(&kept, 2 << 20, NORMAL_ONLY)); // @kept
            mstxRangeEnd(range);
          }
        }
    """
    program = ascend.compile(lab, text)
    report = ascend.trace(lab, program)
    (finding,) = (each for each in report["findings"] if each["kind"] == "growth")
    assert (program.mark_at(finding["where"]), finding["bytes"]) == ("kept", 2 * MIB)
    assert pick(report.process, "steps", "step_source") == (10, "range")


def test_a_cached_device_pool_grows_once_and_not_again_in_its_segments(lab, cuda):
    script = lab.script("""
        import accelscope, ctypes
        ctypes.CDLL("libcudart.so.13", ctypes.RTLD_GLOBAL)
        import torch
        kept = []
        for _ in range(20):
            kept.append(torch.empty(12 << 20, dtype=torch.uint8, device="cuda")) # @kept
            accelscope.step()
    """)
    report = lab.trace_python(script, env=cuda.env)
    assert report.accused(script, "pool", "bytes", "holder") == [
        ("kept", "growth", "torch.cuda", 12 * MIB, "__main__.kept[*]")
    ]
    left = report["findings"][0]["growth"]["steps_left"]
    assert left == pytest.approx(1024 // 12 - 20, abs=2)


def test_optimizers_give_steps_unless_the_program_does(lab):
    # Forked, since each case needs a process and importing PyTorch is slow.
    script = lab.script("""
        import accelscope, os, torch
        torch.set_num_threads(1)
        def optimizer():
            return torch.optim.SGD([torch.nn.Parameter(torch.ones(1))], lr=1)
        first, second, kept = optimizer(), optimizer(), []
        def two():
            for _ in range(11):
                first.step()
                kept.append(torch.ones(1000))
                second.step()
        def two_from_one_line():
            for _ in range(12):
                kept.append(torch.ones(1000))
                for each in (first, second):
                    each.step()
        def one_loop_after_another():
            for _ in range(3):
                first.step()
            for _ in range(10):
                kept.append(torch.ones(1000))
                second.step()
        def marked():
            for _ in range(14):
                kept.append(torch.ones(1000))
                for _ in range(3):
                    first.step()
                accelscope.step()
        for case in (two, two_from_one_line, one_loop_after_another, marked):
            if os.fork() == 0:
                print(os.getpid(), case.__name__, flush=True)
                case()
                break
            os.wait()
    """)
    report = lab.trace_python(script)
    cases = {int(pid): name for pid, name in map(str.split, report.result.stdout.splitlines())}
    steps = {
        cases[each["pid"]]: pick(each, "steps", "step_source")
        for each in report["processes"]
        if each["pid"] in cases
    }
    assert steps == {
        "two": (11, "optimizer"),
        "two_from_one_line": (12, "optimizer"),
        "one_loop_after_another": (13, "optimizer"),
        "marked": (14, "api"),
    }
    rates = {cases[each["pid"]]: each["bytes"] for each in report["findings"]}
    assert rates == dict.fromkeys(steps, 4000)


def test_freed_by(lab):
    script = lab.script("""
        import accelscope
        kept, outside = [], []
        for _ in range(3):
            outside.append(bytes(100_000))
            accelscope.mark("begin")
            kept.append(bytes(200_000)) # @kept
            in_time = bytes(300_000)
            late = bytes(400_000) # @late
            accelscope.mark("end")
            outside.append(bytes(100_000))
            del in_time
            accelscope.mark("clean")
            del late
    """)
    report = lab.trace_python(script, options=("--freed-by", "begin,end,clean"))
    assert report.accused(script, "count") == [("kept", "leak", 3), ("late", "leak", 3)]
    assert sorted(each["bytes"] // 1000 for each in report["findings"]) == [600, 1200]

    a_round_later = Report.of(report.trace, "--freed-by", "begin,end,begin")
    assert a_round_later.accused(script, "count") == [("kept", "leak", 2)]
    never = Report.of(report.trace, "--freed-by", "begin,end,missing")
    assert (never["findings"], "nothing was checked" in never.notes) == ([], True)
    assert accelscope("report", report.trace, "--freed-by", "begin,end").returncode == 2
