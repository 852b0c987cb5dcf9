"""The whole recorder under ThreadSanitizer. CMakeLists.txt says how the two share a process."""

import shutil
import sys
from pathlib import Path

import pytest

from harness import COMMAND, Lab
from races.sanitized import FIXED_ADDRESSES, build, races_in, runtime

pytestmark = pytest.mark.full

RECORDER = "lib/accelscope/libaccelscope-recorder.so"
HOOKS = ["malloc", "calloc", "realloc", "posix_memalign", "free", "mmap", "munmap", "dlclose"]

THREADS = """
    #include <stdatomic.h>
    enum { threads = 6 };
    void* work(void* number);
    void run_threads(void) {
      pthread_t all[threads];
      for (long i = 0; i < threads; ++i) pthread_create(&all[i], 0, work, (void*)i);
      for (long i = 0; i < threads; ++i) pthread_join(all[i], 0);
    }
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The command preloads the recorder that is beside it."""
    prefix = tmp_path_factory.mktemp("races")
    shutil.copytree(build("races_recorder"), prefix / "lib/accelscope")
    marker = "lib/accelscope/libascend_kernel_hook.so"
    shutil.copy(COMMAND.replace("bin/accelscope", marker), prefix / marker)
    (prefix / "bin").mkdir()
    shutil.copy(COMMAND, prefix / "bin")
    return prefix


@pytest.fixture
def lab(lab: Lab, prefix, monkeypatch):
    # The tests look at its reports, and not at the status. Nobody joins the searcher at exit.
    intended = Path(__file__).parent / "intended.txt"
    monkeypatch.setenv("TSAN_OPTIONS", f"exitcode=0 report_thread_leaks=0 suppressions={intended}")
    lab.command = (*FIXED_ADDRESSES, prefix / "bin/accelscope")
    lab.compiler_flags = (
        "-fsanitize=thread",
        *(f"-D{hook}=recorded_{hook}" for hook in HOOKS),
        *("-Wl,--no-as-needed", prefix / RECORDER),
    )
    return lab


def expect_no_race(report):
    assert not races_in(report.result.stderr), report.result.stderr
    assert report["complete"], report.notes
    return report


@pytest.mark.parametrize(
    "options",
    [("--host", "all"), ("--host", "large"), ("--host", "all", "--max-size", "2M")],
    ids=["all", "large", "bounded"],
)
def test_blocks_from_ever_new_stacks_and_threads(lab, options):
    program = lab.compile(
        THREADS
        + """
        void *_Atomic passed[8], *kept[5][threads];
        int wave;
        void allocate(unsigned path) {
          void* block = path % 2 ? malloc(path % 64 ? 24 : 90000) : realloc(calloc(1, 8), 300);
          if (path % 32 == 0) munmap(mmap(0, 1 << 17, 3, MAP_PRIVATE | MAP_ANON, -1, 0), 1 << 17);
          free(atomic_exchange(&passed[path % 8], block));
        }
        void descend(unsigned path, int depth) {
          if (depth == 0) allocate(path);
          else if (path >> depth & 1) descend(path, depth - 1);
          else descend(path, depth - 1);
        }
        void* work(void* number) {
          unsigned seed = wave * threads + (long)number;
          for (int i = 0; i < 1500; ++i) descend(rand_r(&seed), 12);
          posix_memalign(&kept[wave][(long)number], 64, 70000); // @kept
        }
        int main() {
          for (wave = 0; wave < 5; ++wave) run_threads();
        }
        """
    )
    report = expect_no_race(lab.trace(program, options=options))
    assert report.bytes_at("host", program, "kept") == 5 * 6 * 70_000
    assert set(report.kinds) <= {"growth"}


def test_the_api_while_recording_stops_and_starts(lab):
    program = lab.compile(
        THREADS
        + """
        char watched[threads][64];
        void* work(void* number) {
          for (long i = 0; i < 3000; ++i) {
            char name[32];
            sprintf(name, "name %ld", i % 700);
            const uint64_t address = (long)number << 32 | i << 8;
            accelscope_pool pool = accelscope_pool_open("pool", i % 5);
            accelscope_detail details[] = {accelscope_request(name), accelscope_integer(name, i)};
            accelscope_span span = accelscope_span_begin("any", i % 2 ? name : "fixed", details, 2);
            accelscope_range range = accelscope_range_begin(name);
            accelscope_owner owner = accelscope_owner_begin(name);
            accelscope_pool_allocate(pool, address, 16);
            accelscope_set_owner(address, name);
            accelscope_pool_free(pool, address);
            accelscope_owner_end(owner);
            accelscope_range_end(range);
            accelscope_span_end(span, details, 1);
            accelscope_counter("domain", name, i);
            accelscope_mark(name);
            if (i % 100 != 0) continue;
            accelscope_watch watch =
                accelscope_watch_begin((uintptr_t)watched[(long)number], 64, name, 0);
            accelscope_step();
            accelscope_watch_end(watch);
            if (number == 0) accelscope_stop(), accelscope_mark("unseen"), accelscope_start();
          }
        }
        int main() { run_threads(); }
        """
    )
    report = expect_no_race(lab.trace(program))
    assert sum(pool["allocations"] for pool in report.pools("pool")) >= 3000
    assert report.process["steps"] >= 30


def test_libraries_that_come_and_go(lab):
    """Each thread has its own, since the sanitizer cannot see the loader's lock."""
    libraries = [
        lab.compile(
            f"void* make(void) {{ return malloc({100 + number}); }} // @here",
            *("-shared", "-fPIC"),
            name=f"plugin{number}.c",
        )
        for number in range(6)
    ]
    program = lab.compile(
        THREADS
        + """
        char** paths;
        void* kept[threads][100];
        void* work(void* number) {
          for (int i = 0; i < 100; ++i) {
            void* library = dlopen(paths[(long)number], RTLD_NOW);
            kept[(long)number][i] = ((void* (*)(void))dlsym(library, "make"))();
            dlclose(library);
          }
        }
        int main(int count, char** words) { paths = words + 1; run_threads(); }
        """
    )
    report = expect_no_race(lab.trace_all(program, *libraries))
    found = [report.bytes_at("host", library, "here") for library in libraries]
    assert found == [100 * size for size in range(100, 106)]


def test_python_frames_and_the_watch_on_sites(lab, prefix):
    script = lab.script("""
        import ctypes, threading
        hooks = ctypes.CDLL(None)  # Its calls let go of the GIL.
        hooks.recorded_malloc.restype = ctypes.c_void_p
        hooks.recorded_free.argtypes = [ctypes.c_void_p]
        kept = []
        def work():
            for number in range(300):
                kept.append(hooks.recorded_malloc(70000)) # @kept
                eval(f"hooks.recorded_free(hooks.recorded_malloc(70000 + {number}))")
        threads = [threading.Thread(target=work) for _ in range(6)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
    """)
    preload = f"LD_PRELOAD={prefix / RECORDER}:{runtime()}"
    report = expect_no_race(lab.trace("env", preload, sys.executable, script))
    assert report.bytes_at("host", script, "kept") == 6 * 300 * 70_000


ASCEND = (
    THREADS
    + """
    void* work(void* number) {
      void* stream;
      OK(aclrtSetDevice(0));
      OK(aclrtCreateStream(&stream));
      for (int i = 0; i < 500; ++i) {
        void* own;
        OK(aclrtMalloc(&own, 4096, 0));
        OK(aclrtMemsetAsync(own, 4096, 0, 4096, stream));
        OK(aclrtSynchronizeStream(stream));
        OK(aclrtFree(own));
      }
      OK(aclrtDestroyStream(stream));
    }
    int main() { run_threads(); }
    """
)


def test_a_vendors_calls(lab, ascend):
    report = expect_no_race(ascend.trace(lab, ascend.compile(lab, ASCEND)))
    # Each stream has a block too.
    assert (report.pool("ascend")["frees"], report.kinds) == (6 * 501, [])


def test_a_race_in_the_recorders_code_would_be_seen(lab, faulty):
    # The recorder reads the number, and nothing else in the program does.
    program = lab.compile(
        THREADS
        + f"""
        accelscope_detail details[threads];
        void* work(void* number) {{
          accelscope_detail* detail = &details[{int(faulty)} ? 0 : (long)number];
          for (int i = 0; i < 1000; ++i) {{
            if (number == 0) detail->value.integer = i;
            else accelscope_instant("domain", "name", detail, 1);
          }}
        }}
        int main() {{
          for (int i = 0; i < threads; ++i) details[i] = accelscope_integer("key", 0);
          run_threads();
        }}
        """
    )
    stderr = lab.trace(program).result.stderr
    assert (bool(races_in(stderr)), "src/record/points.cpp" in stderr) == (faulty, faulty)
