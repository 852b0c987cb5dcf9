"""Python stacks, against what the interpreter itself says."""

import json
import os
import sysconfig

import pytest

from harness import check, conda_python

HEAD = """\
import json, sys
kept, truth = [], {}
def take(size):
    frame, stack = sys._getframe(1), []
    while frame:
        stack.append([frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name])
        frame = frame.f_back
    truth[size] = stack
    exec(compile("kept.append(bytearray(size - 1))", f"/take{size}.py", "exec"))
"""

TANGLE = """
import asyncio, contextlib, functools, threading

def generator():
    yield take(100_001)
    try:
        yield
    except KeyError:
        yield take(100_002)

async def coroutine():
    await asyncio.sleep(0)
    take(
        100_003,
    )

class Thing:
    take(100_004)
    def __init__(self, size): take(size)
    def __del__(self): self.size and take(self.size)
    def __getitem__(self, size): take(size)
    @property
    def value(self): take(100_005)
    size = 0

@contextlib.contextmanager
def managed():
    yield
    take(100_006)

def 训练(depth):
    return 训练(depth - 1) if depth else take(100_007)

running = generator(); next(running); next(running); running.throw(KeyError)
asyncio.run(coroutine())
thing = Thing(100_008); thing.value; thing[100_009]; thing.size = 100_010; del thing
with managed():
    [take(size) for size in [100_011]]
训练(200)
sorted([100_012], key=lambda size: take(size))
thread = threading.Thread(target=functools.partial(Thing, 100_013)); thread.start(); thread.join()
for size in range(100_100, 100_200):  # Hot enough to be specialised.
    Thing(size)
sys.setprofile(lambda *event: None)
take(100_014)
print(json.dumps(truth))
"""


def python_frames(site):
    return [
        [frame["file"], frame["line"], frame["function"].split(".")[-1]]
        for frame in site["stack"]
        if frame["language"] == "python"
    ]


@pytest.mark.parametrize("options", [(), ("--stacks", "python,native"), ("--host", "all")])
def test_stacks_equal_the_interpreters_own(lab, python, options):
    report = lab.trace(python, lab.script(HEAD + TANGLE), options=options)
    truth = json.loads(report.result.stdout)
    # Each block is made by a code object of its own, and those reuse one address.
    sites = {site["where"]["file"]: site for site in report.sites("host") if site["where"]}
    assert len(truth) == 114
    for size, stack in truth.items():
        # In 3.10 each call takes native frames too, and the outermost of those become "...".
        frames = python_frames(sites[f"/take{size}.py"])
        assert [frame for frame in frames if frame[0]][2:] == stack
    assert report["findings"] == []


def test_native_frames_lie_between_the_python_ones(lab, python):
    library = lab.compile(
        "void call(void (*back)(void)) { back(); } void* take(void) { return malloc(200000); }",
        *("-shared", "-fPIC"),
    )
    script = lab.script("""
        import ctypes, sys
        library = ctypes.CDLL(sys.argv[1])
        def innermost(): library.take()
        def inner(): innermost()
        def outer(): library.call(ctypes.CFUNCTYPE(None)(inner))
        outer()
    """)
    ours = {"take", "innermost", "inner", "call", "outer", "<module>"}

    def functions(*options):
        report = lab.trace(python, script, library, options=options)
        (site,) = (site for site in report.sites("host") if site["bytes"] == 200_000)
        return [frame["function"] for frame in site["stack"] if frame["function"] in ours]

    both = ["take", "innermost", "inner", "call", "outer", "<module>"]
    assert functions("--stacks", "python,native") == both
    assert functions() == ["innermost", "inner", "outer", "<module>"]
    assert functions("--stacks", "native") == ["take", "call"]


def test_live_at_the_end_is_before_teardown_and_after_atexit(lab, python):
    script = lab.script("""
        import atexit
        kept = bytearray(300_000) # @kept
        cleaned = bytearray(400_000) # @cleaned
        atexit.register(cleaned.clear)
    """)
    report = lab.trace(python, "-I", script)
    assert report.bytes_at("host", script, "kept") == 300_001
    assert report.bytes_at("host", script, "cleaned") == 0
    assert report.bytes_at("host", script, "cleaned", "peak") == 400_001


@pytest.mark.parametrize("faulty", [True, False])
def test_the_users_leak_is_accused_and_the_interpreters_are_not(lab, python, faulty):
    script = lab.script(f"""
        import ctypes, decimal, json, sqlite3, ssl
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        libc.free.argtypes = [ctypes.c_void_p]
        kept = [str(number) * 500 for number in range(1000)]
        for _ in range(500):
            block = libc.malloc(4321) # @here
            if not {faulty}: libc.free(block)
        held_as_integers = [libc.malloc(99) for _ in range(50)]
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(held_as_integers))
    """)
    report = lab.trace_all(python, script)
    assert [f["where"]["line"] for f in report["findings"]] == [script.line("here")] * faulty
    # A stale copy of an address may hide a few.
    assert all(480 <= finding["count"] <= 500 for finding in report["findings"])


def test_a_very_deep_stack_keeps_its_innermost_frames(lab, python):
    script = lab.script("""
        def down(depth): return down(depth - 1) if depth else bytearray(500_000) # @here
        kept = down(900)
    """)
    (site,) = lab.trace(python, script).at("host", script, "here")
    assert [frame["function"] for frame in site["stack"]] == ["down"] * 512 + ["..."]


def test_threads_that_outlive_the_interpreter_do_no_harm(lab, python):
    script = lab.script("""
        import threading, time, zlib
        def churn():
            while True: zlib.compress(bytes(300_000))
        for _ in range(4): threading.Thread(target=churn, daemon=True).start()
        time.sleep(0.1)
    """)
    for _ in range(5):
        assert lab.trace_all(python, script)["findings"] == []


@pytest.mark.parametrize("host", ["large", "all"])
def test_greenlets(lab, host):
    script = lab.script("""
        import greenlet
        def below(depth, then):  # Through C, so that there is a C stack to swap.
            return list(map(lambda _: below(depth - 1, then), [0])) if depth else then()
        def take_turns():
            home.switch()
            for _ in range(20):
                kept.append(bytearray(99_999)) # @here
                ring.append(ring.pop(0))
                ring[0].switch()
        home, kept = greenlet.getcurrent(), []
        ring = [greenlet.greenlet(lambda n=n: below(n, take_turns)) for n in (200, 103, 1, 199, 0)]
        for each in ring: each.switch()
        ring[0].switch()
    """)
    report = lab.trace_python(script, options=("--host", host))
    assert report.bytes_at("host", script, "here") // 100_000 == 100


def test_an_interpreter_that_is_loaded_later_is_found(lab):
    program = lab.compile("""
        void* kept;
        int main(int count, char** words) {
          void* python = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
          ((void (*)(void))dlsym(python, "Py_Initialize"))();
          ((int (*)(char*))dlsym(python, "PyRun_SimpleString"))("\\n\\nblock = bytearray(9000000)");
          ((void (*)(void))dlsym(python, "Py_Finalize"))();
          dlclose(python);
          kept = malloc(70000); // @after
        }
    """)
    report = lab.trace(program, sysconfig.get_config_var("INSTSONAME"))
    assert python_frames(report.sites("host", "peak")[0]) == [["<string>", 3, "<module>"]]
    assert report.bytes_at("host", program, "after") == 70_000


def test_a_file_name_that_is_not_text_survives(lab):
    script = lab.script("kept = bytearray(9_000_000)", name=os.fsdecode(b'caf\xe9 \x1b[2J"<b>.py'))
    report = lab.trace_python(script)
    where = report.sites("host")[0]["where"]
    assert where["file"].endswith('caf\\xe9 \x1b[2J"<b>.py')
    assert where["source"] == "kept = bytearray(9_000_000)"
    assert "caf\\xe9 \\x1b[2J" in report.result.stderr


@pytest.mark.full
@pytest.mark.parametrize("spec", ["python=3.9", "python-freethreading=3.14"])
def test_other_interpreters_get_native_stacks_and_a_note(lab, spec):
    python = conda_python(spec)
    script = lab.script("import mmap; kept = mmap.mmap(-1, 9_000_000); print(len(kept))")
    report = lab.trace(python, script)
    assert report.result.stdout == check(python, script).stdout
    assert "has native stacks only" in report.notes
    (site,) = (site for site in report.sites("host") if site["bytes"] == 9_000_000)
    assert {frame["language"] for frame in site["stack"]} == {"native"}
