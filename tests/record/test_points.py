"""Spans, instants, counters and links, through the API in C, C++ and Python."""

import json
import os
import sys

import pytest

from harness import COMMAND, Report, accelscope, check, pick

C_PROGRAM = """
    static accelscope_span handed_over;
    static void* end_it(void* unused) {
      usleep(20000);
      accelscope_span_end(handed_over, NULL, 0);
      return NULL;
    }
    int main(void) {
      pthread_t thread;
      accelscope_detail details[3];
      uint64_t start = accelscope_now();
      details[0] = accelscope_request("a");
      details[1] = accelscope_integer("recvTokenSize", 7);
      details[2] = accelscope_text("finishReason", "stop");
      accelscope_instant("Request", "httpReq", details, 1);
      accelscope_link("a", "b");
      details[0] = accelscope_request("b");
      handed_over = accelscope_span_begin("mine", "load", details, 1);
      pthread_create(&thread, NULL, end_it, NULL);
      pthread_join(thread, NULL);
      accelscope_counter("mine", "depth", 2.5);
      accelscope_counter("mine", "depth", 1);
      accelscope_instant("Request", "httpRes", details, 3);
      accelscope_span_since(start, "mine", "all", NULL, 0);
      return 0;
    }
"""

CPP_PROGRAM = """
    #include "accelscope/accelscope.hpp"
    #include <thread>
    using accelscope::attribute;
    using accelscope::request;
    int main() {
      const accelscope::Span all("mine", "all");
      accelscope::instant("Request", "httpReq", {request("a")});
      accelscope::link("a", "b");
      accelscope::Span load("mine", "load");
      std::thread([&] { usleep(20000); load.end({request("b")}); }).join();
      accelscope::counter("mine", "depth", 2.5);
      accelscope::counter("mine", "depth", 1);
      accelscope::instant("Request", "httpRes",
          {request("b"), attribute("recvTokenSize", 7), attribute("finishReason", "stop")});
    }
"""

PYTHON_PROGRAM = """
    import time, accelscope
    @accelscope.span("all", domain="mine")
    def main():
        accelscope.instant("httpReq", domain="Request", request="a")
        accelscope.link("a", "b")
        with accelscope.span("load", domain="mine") as load:
            time.sleep(0.02)
            load.set(request=["b"])
        accelscope.counter("depth", 2.5, domain="mine")
        accelscope.counter("depth", 1, domain="mine")
        accelscope.instant("httpRes", request="b", recvTokenSize=7, finishReason="stop")
    main()
"""


def stages_of(report):
    return {stage["name"]: stage for stage in report["serving"]["servers"][0]["stages"]}


@pytest.mark.parametrize("language", ["c", "c++", "python"])
def test_each_kind_of_point_reaches_the_report(lab, language):
    command = {
        "c": lambda: [lab.compile(C_PROGRAM, "-std=gnu99")],
        "c++": lambda: [lab.compile(CPP_PROGRAM, "-std=c++11", name="program.cpp")],
        "python": lambda: [sys.executable, lab.script(PYTHON_PROGRAM)],
    }[language]()
    check(*command)
    report = lab.trace(*command)
    points = {"all": 1, "depth": 2, "httpReq": 1, "httpRes": 1, "load": 1}
    assert report["serving"]["points"] == points
    assert (report.trace / "points.txt").read_text().split() == list(points)
    (request,) = report["serving"]["requests"]
    keys = ("id", "parent_id", "finish_reason", "input_tokens", "output_tokens", "ttft_ms")
    assert pick(request, *keys) == ("b", "a", "stop", 7, None, None)
    stages = stages_of(report)
    assert 20 <= request["spans_ms"]["load"] <= request["e2e_ms"]
    assert request["e2e_ms"] <= stages["all"]["duration_ms"]["max"]
    assert stages["depth"]["value"] == {"last": 1, "min": 1, "max": 2.5}
    assert stages["load"]["domain"] == "mine"


def test_a_name_is_not_taken_for_an_earlier_one_at_its_address(lab):
    library = 'const char* point(void) { accelscope_instant("mine", "%s", NULL, 0); return "%s"; }'
    libraries = [
        lab.compile(library % (name, name), "-shared", "-fPIC", name=f"{name}.c")
        for name in ("one", "two")
    ]
    program = lab.compile("""
        static char buffer[] = "a";
        int main(int count, char** paths) {
          const char* names[3];
          for (; buffer[0] < 'c'; ++buffer[0]) accelscope_instant("mine", buffer, NULL, 0);
          for (int index = 1; index < count; ++index) {
            void* library = dlopen(paths[index], RTLD_NOW);
            const char* (*point)(void) = dlsym(library, "point");
            point();
            names[index] = point();
            dlclose(library);
          }
          assert(names[1] == names[2]);
        }
    """)
    points = lab.trace(program, *libraries)["serving"]["points"]
    assert points == {"a": 1, "b": 1, "one": 2, "two": 2}


def test_spans_of_tasks_and_threads_keep_their_own_times(lab):
    script = lab.script(
        """
        import asyncio, json, threading, time, accelscope
        times = {}
        async def serve(id, seconds):
            outer = time.perf_counter()
            with accelscope.span("wait", request=id):
                inner = time.perf_counter()
                await asyncio.sleep(seconds)
                inner = time.perf_counter() - inner
            times[id] = inner * 1e3, (time.perf_counter() - outer) * 1e3
        async def serve_many(name):
            await asyncio.gather(*(serve(f"{name}{n}", n * 7 % 20 / 100) for n in range(20)))
        threads = [threading.Thread(target=asyncio.run, args=[serve_many(n)]) for n in "xyz"]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        print(json.dumps(times))
        """
    )
    report = lab.trace_python(script)
    times = json.loads(report.result.stdout)
    ours = {each["id"]: each["spans_ms"]["wait"] for each in report["serving"]["requests"]}
    assert sorted(ours) == sorted(times)
    assert [
        id for id, (low, high) in times.items() if not low * 0.99 <= ours[id] <= high * 1.01
    ] == []


def test_no_value_is_refused_and_every_id_stays_text(lab):
    odd = ['a"b\\', "<i>\x1b[31m\n", "\udcff", "\u00e9"]
    script = lab.script(
        f"""
        import uuid, numpy, accelscope
        class Hostile:
            def __str__(self): raise KeyError
            __index__ = __float__ = __str__
        for id in [*{odd!r}, 12, uuid.UUID(int=1)]:
            accelscope.instant("httpRes", request=id, recvTokenSize=numpy.int32(5), big=10**400,
                               other=Hostile(), nested=[[1], None, {{}}], array=numpy.ones(3))
        accelscope.instant("odd", request=Hostile())
        accelscope.counter("nan", float("nan"))
        """
    )
    report = lab.trace_python(script)
    rows = [pick(each, "id", "input_tokens") for each in report["serving"]["requests"]]
    ids = [odd[0], odd[1], "\\udcff", odd[3], "12", "00000000-0000-0000-0000-000000000001"]
    assert rows[:6] == [(id, 5) for id in ids]
    assert stages_of(report)["nan"]["value"]["last"] is None
    assert "\x1b" not in check(COMMAND, "report", report.trace, "--request", "<i>").stdout


def test_misuse_fails_the_same_with_and_without_the_recorder(lab):
    script = lab.script(
        """
        import accelscope
        def twice():
            with accelscope.span("a") as span, span: pass
        for call in [lambda: accelscope.span(print), lambda: accelscope.span("a", "b"), twice,
                     lambda: accelscope.instant(3), lambda: accelscope.counter("a", "b")]:
            try:
                call()
            except Exception as error:
                print(type(error).__name__)
        """
    )
    errors = ["TypeError", "TypeError", "RuntimeError", "TypeError", "TypeError"]
    assert check(sys.executable, script).stdout.split() == errors
    assert lab.trace_python(script).result.stdout.split() == errors


def test_a_span_that_is_open_at_a_kill_counts_but_has_no_duration(lab):
    script = lab.script(
        """
        import os, accelscope
        with accelscope.span("parent", request="a"):
            if os.fork() != 0:
                os.wait()
                os.kill(os.getpid(), 9)
        """
    )
    report = lab.trace_python(script, status=137)
    assert pick(stages_of(report)["parent"], "count", "duration_ms") == (1, None)
    assert pick(report["serving"]["requests"][0], "status", "e2e_ms") == ("unfinished", None)


def test_required_points_and_unknown_requests(lab):
    trace = lab.trace_python(lab.script(PYTHON_PROGRAM)).trace
    assert accelscope("report", trace, "--require-points", "load,httpReq").returncode == 0
    result = accelscope("report", trace, "--require-points", "sglang,load,absent")
    missing = [line.split()[-1] for line in result.stderr.splitlines()]
    assert (result.returncode, len(missing), missing[0], missing[-1]) == (
        1,
        19,
        "tokenize",
        "absent",
    )
    assert "PrefillEnd" not in missing

    assert Report.of(trace, "--request", "a")["serving"]["requests"][0]["id"] == "b"
    result = accelscope("report", trace, "--request", "c")
    assert (result.returncode, "no request is called 'c'" in result.stderr) == (2, True)

    silent = lab.trace("true", options=["--require-points", "load"], status=1)
    assert (silent["serving"], (silent.trace / "points.txt").exists()) == (None, False)


def test_diff_names_the_span_that_got_slower(lab):
    script = lab.script(
        """
        import sys, time, accelscope
        for number in range(24):
            for name, seconds in [("steady", 0.02), ("changed", float(sys.argv[1]))]:
                with accelscope.span(name):
                    time.sleep(seconds)
        """
    )
    before, after = (lab.trace_python(script, seconds).trace for seconds in ("0.01", "0.1"))
    result = accelscope("diff", before, after, "--fail-on", "regression", "--json", "-")
    report = json.loads(result.stdout)
    verdicts = {stage["name"]: stage["verdict"] for stage in report["diff"]["stages"]}
    assert (result.returncode, verdicts["changed"]) == (1, "slower")
    assert report["findings"][0]["evidence"]["stage"] == "changed"
    assert "slower   changed" in check(COMMAND, "diff", before, after).stdout
    check(COMMAND, "diff", before, before, "--fail-on", "note")


def test_the_start_up_hook_leaves_the_interpreter_as_it_was(lab, python):
    theirs = lab.write("theirs/sitecustomize.py", "print('theirs ran')").path.parent
    probe = "import sys; print(sys.path, sorted(sys.modules), sys.modules.get('sitecustomize'))"
    for path in (str(theirs), ""):
        bare = check(python, "-c", probe, env={**os.environ, "PYTHONPATH": path})
        assert lab.trace(python, "-c", probe, env={"PYTHONPATH": path}).result.stdout == bare.stdout
