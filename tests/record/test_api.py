"""The public API in C, C++ and Python, and starting and stopping."""

import pytest

from harness import ROOT, Report, accelscope, check

C_PROGRAM = """
    #include "accelscope/accelscope.h"
    #include <stdio.h>
    int main(void) {
      accelscope_pool pool = accelscope_pool_open("arena", 2);
      accelscope_range range;
      accelscope_pool_allocate(pool, 0, 999);
      accelscope_start();
      printf("%d", accelscope_is_recording());
      range = accelscope_range_begin("load");
      accelscope_pool_allocate(pool, 1000, 10); /* @kept */
      accelscope_pool_allocate(pool, 2000, 20);
      accelscope_pool_free(pool, 2000);
      accelscope_pool_free(pool, 0);
      accelscope_range_end(range);
      accelscope_mark("ready");
      accelscope_step();
      accelscope_stop();
      printf("%d\\n", accelscope_is_recording());
      accelscope_pool_allocate(pool, 3000, 999);
      return 0;
    }
"""

CPP_PROGRAM = """
    #include "accelscope/accelscope.hpp"
    #include <cstdio>
    int main() {
      static char bytes[20];
      const accelscope::Pool pool("arena", 2);
      pool.allocate(0, 999);
      accelscope::start();
      std::printf("%d", accelscope::is_recording());
      {
        const accelscope::Range range("load");
        pool.allocate(1000, 10); // @kept
        pool.allocate(bytes, 20);
        pool.free(bytes);
        pool.free(0);
      }
      accelscope::mark("ready");
      accelscope::step();
      accelscope::stop();
      std::printf("%d\\n", accelscope::is_recording());
      pool.allocate(3000, 999);
    }
"""

PYTHON_PROGRAM = """
    import accelscope
    pool = accelscope.Pool("arena", device=2)
    pool.allocate(0, 999)
    accelscope.start()
    print(int(accelscope.is_recording()), end="")
    with accelscope.range("load"):
        pool.allocate(1000, 10) # @kept
        pool.allocate(address=2000, size=20)
        pool.free(2000)
        pool.free(0)
    accelscope.mark("ready")
    accelscope.step()
    accelscope.stop()
    print(int(accelscope.is_recording()))
    pool.allocate(3000, 999)
"""


def expect_api_works(lab, source, *command):
    assert check(*command).stdout == "00\n"
    report = lab.trace(*command, options=("--paused",))
    assert report.result.stdout == "10\n"
    pool, (process,) = report.pool("arena"), report["processes"]
    assert (pool["device"], pool["allocations"], pool["peak_bytes"]) == (2, 2, 30)
    assert (pool["live_bytes"], pool["unmatched_frees"], report["findings"]) == (10, 1, [])
    (site,) = report.at("arena", source, "kept")
    assert (site["bytes"], site["library"]) == (10, None)
    assert (process["steps"], process["paused"]) == (1, True)
    assert [(each["name"], each["count"]) for each in process["marks"] + process["ranges"]] == [
        ("ready", 1),
        ("load", 1),
    ]


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("api.c", C_PROGRAM, ["gcc", "-std=c99", "-no-pie"]),
        ("api.c", C_PROGRAM, ["clang-19", "-O2"]),
        ("api.cpp", CPP_PROGRAM, ["g++", "-std=c++11", "-O2"]),
    ],
    ids=["c99", "clang", "c++11"],
)
def test_native(lab, name, text, flags):
    source, program = lab.write(name, text), lab.directory / "api"
    strict = ["-g", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I", ROOT / "include"]
    check(*flags, *strict, source, "-o", program)
    expect_api_works(lab, source, program)


def test_python(lab, python):
    script = lab.script(PYTHON_PROGRAM)
    expect_api_works(lab, script, python, script)


def test_ranges_decorate_functions_and_coroutines(lab):
    script = lab.script("""
        import asyncio, accelscope
        kept = []
        @accelscope.range("task \\udc80")
        async def task(delay): await asyncio.sleep(delay)
        @accelscope.range("failing")
        def failing():
            kept.append(bytearray(999_999))
            raise KeyError
        async def both(): await asyncio.gather(task(0.1), task(0.2))
        asyncio.run(both())
        try: failing()
        except KeyError: print(failing.__name__)
    """)
    report = lab.trace_python(script)
    task, failing = report["processes"][0]["ranges"]
    assert (task["name"], task["count"], report.result.stdout) == ("task \\udc80", 2, "failing\n")
    assert 300 <= task["total_ms"] < 30_000
    assert (failing["count"], failing["unfinished"], failing["net_bytes"]) == (1, 0, 1_000_000)


def test_wrong_arguments_fail_the_same_way_without_the_recorder():
    import accelscope as api

    for call in (lambda: api.mark(1), lambda: api.range(len), lambda: api.Pool("p").free("x")):
        with pytest.raises(TypeError):
            call()
    with pytest.raises(OverflowError):
        api.Pool("p").allocate(0, -1)


@pytest.mark.parametrize(
    ("call", "kind", "related"),
    [
        ("pool.allocate(150, 100)", "overlapping-allocation", {"allocated": "live"}),
        ("pool.allocate(200, 100)", None, {}),
        ("pool.allocate(100, 0); pool.free(100); pool.free(100)", None, {}),
        ("other_device.allocate(150, 100)", None, {}),
        ("pool.free(500)", "double-free", {"allocated": "gone", "freed": "freed"}),
        ("pool.free(199)", "invalid-free", {"allocated": "live"}),
        ("pool.free(200)", "invalid-free", {}),
        ("pool.free(100)", None, {}),
    ],
)
def test_faults_in_a_custom_pool_have_both_stacks(lab, call, kind, related):
    script = lab.script(f"""
        import accelscope
        pool, other_device = accelscope.Pool("kv"), accelscope.Pool("kv", 1)
        pool.allocate(100, 100) # @live
        pool.allocate(500, 100) # @gone
        pool.free(500) # @freed
        {call} # @call
    """)
    report = lab.trace_python(script, options=("--fail-on", "warning"), status=int(bool(kind)))
    assert report.kinds == ([kind] if kind else [])
    for finding in report["findings"]:
        assert (finding["pool"], finding["where"]["line"]) == ("kv", script.line("call"))
        assert {each["role"]: each["where"]["line"] for each in finding["related"]} == {
            role: script.line(mark) for role, mark in related.items()
        }
        assert report.result.stderr.startswith(f"script.py:{script.line('call')}: error: ")


def test_ctl_starts_and_stops_a_running_program(lab):
    program = lab.compile("""
        void* kept;
        int main() {
          for (size_t size; scanf("%zu", &size) == 1; puts("done"), fflush(stdout)) {
            if (size == 0) accelscope_stop();
            free(kept);
            kept = malloc(size); // @here
          }
        }
    """)
    process, trace = lab.start(program, options=("--paused", "--host", "all"))

    def allocate(size, action=None):
        if action:
            assert accelscope("ctl", trace, action).returncode == 0
        print(size, file=process.stdin)
        assert process.stdout.readline() == "done\n"
        return Report.of(trace).bytes_at("host", program, "here")

    assert allocate(9000) == 0
    assert allocate(100, "start") == 100
    assert allocate(9001, "stop") == 100
    assert allocate(200, "start") == 200
    assert allocate(0) == 200
    assert allocate(300, "start") == 300
    process.communicate()
    report = Report.of(trace)
    assert (report.pool("host")["peak_bytes"], report["findings"]) == (300, [])
    assert "were live at a gap" in report.notes
    assert "leaks were not searched for" in report.notes
    late = accelscope("ctl", trace, "start")
    assert (late.returncode, "its program has ended" in late.stderr) == (2, True)
