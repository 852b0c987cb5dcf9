"""What must hold on Ascend and CUDA alike, through each layer that a program can call."""

import signal
from dataclasses import dataclass

import pytest

from fakes.routes import ROUTES
from fakes.toolkits import Toolkit, with_static_runtime
from harness import pick

SAME_ADDRESSES = {"FAKE_SAME_ADDRESSES": "1"}
# A HAL free names no device, and no real HAL call selects one.
WITH_CURRENT_DEVICE = [route for route in ROUTES if "hal" not in route]


@dataclass
class Api:
    toolkit: Toolkit
    pool: str
    prelude: str
    library: str

    def trace(self, lab, text, faulty=False, **keywords):
        flags = [f"-DFAULTY={int(faulty)}", f'-DLIBRARY="{self.library}"']
        program = self.toolkit.compile(lab, self.prelude + text, *flags, linked=not self.library)
        return program, self.toolkit.trace(lab, program, **keywords)


@pytest.fixture(params=ROUTES)
def api(request):
    release, access, calls, library = ROUTES[request.param]
    pool = request.param.split("-")[0]
    if pool == "ascend":
        toolkit = request.getfixturevalue("ascend_releases")[release]
    else:
        toolkit = request.getfixturevalue("cuda")
        toolkit = with_static_runtime(toolkit) if release == "static" else toolkit
    return Api(toolkit, pool, f"{access}\n{calls}", library)


def test_leaks(lab, api, faulty):
    text = """
        int main() {
          void *looped[3], *other, *pinned, *freed;
          USE(1);
          for (int n = 0; n < 3; ++n) OK(ALLOC(&looped[n], 1000)); // @loop
          USE(2);
          OK(ALLOC(&other, 77)); // @other
          OK(ALLOC_PINNED(&pinned, 301)); // @pinned
          OK(ALLOC(&freed, 5)); // @freed
          OK(FREE(freed));
          if (FAULTY) return 0;
          for (int n = 0; n < 3; ++n) OK(FREE(looped[n]));  // While another device is current.
          OK(FREE(other));
          OK(FREE_PINNED(pinned));
        }
    """
    options = ("--fail-on", "leak")
    program, report = api.trace(lab, text, faulty, options=options, status=int(faulty))
    assert report.accused(program, "severity", "pool", "device", "count", "bytes") == faulty * [
        ("loop", "leak", "warning", api.pool, 1, 3, 3000),
        ("other", "leak", "warning", api.pool, 2, 1, 77),
        ("pinned", "leak", "warning", f"{api.pool}.pinned", 0, 1, 301),
    ]
    assert report.bytes_at(api.pool, program, "loop", "peak") == 3000
    assert report.bytes_at(api.pool, program, "freed", "peak") == 5
    assert report["complete"]


def test_bad_frees(lab, api, faulty):
    text = """
        int main() {
          void *twice, *whole, *pinned;
          USE(1);
          OK(ALLOC(&twice, 100)); // @allocated
          OK(ALLOC(&whole, 200));
          OK(ALLOC_PINNED(&pinned, 300));
          OK(FREE(twice)); // @freed
          OK(FREE_PINNED(pinned));
          if (FAULTY) {
            GIVES(REFUSED, FREE(twice)); // @again
            GIVES(REFUSED, FREE_PINNED(pinned)); // @again-pinned
            GIVES(REFUSED, FREE((char*)whole + 16)); // @inside
            GIVES(REFUSED, FREE(&whole)); // @stack
          }
          void* reused;
          OK(ALLOC(&reused, 100));
          assert(reused == twice);
          OK(FREE(twice));
          OK(FREE(whole));
          FREE(0);
        }
    """
    program, report = api.trace(lab, text, faulty)
    assert report.accused(program, "severity", "pool", "count", "bytes") == faulty * [
        ("again", "double-free", "error", api.pool, 1, 100),
        ("again-pinned", "double-free", "error", f"{api.pool}.pinned", 1, 300),
        ("inside", "invalid-free", "error", api.pool, 1, 200),
        ("stack", "invalid-free", "error", api.pool, 1, None),
    ]
    if faulty:
        (again,) = (each for each in report["findings"] if each["bytes"] == 100)
        related = {each["role"]: program.mark_at(each["where"]) for each in again["related"]}
        assert (again["device"], related) == (1, {"allocated": "allocated", "freed": "freed"})


@pytest.mark.parametrize("api", WITH_CURRENT_DEVICE, indirect=True)
def test_the_wrong_free_function_frees_nothing(lab, api):
    text = """
        int main() {
          void *block, *pinned;
          USE(1);
          OK(ALLOC(&block, 100)); // @block
          OK(ALLOC_PINNED(&pinned, 300));
          GIVES(REFUSED, FREE_PINNED(block)); // @as-pinned
          GIVES(REFUSED, FREE(pinned)); // @as-device
          OK(FREE_PINNED(pinned));
        }
    """
    program, report = api.trace(lab, text)
    assert report.accused(program, "pool", "device", "bytes") == [
        ("as-device", "invalid-free", f"{api.pool}.pinned", 0, 300),
        ("as-pinned", "invalid-free", api.pool, 1, 100),
        ("block", "leak", api.pool, 1, 100),
    ]


def test_failed_allocations(lab, api, faulty):
    text = """
        int main() {
          void *first, *second = &first;
          USE(3);
          OK(ALLOC(&first, 10000000));
          if (FAULTY) GIVES(FULL, ALLOC(&second, 9000001)); // @retried
          OK(FREE(first));
          OK(ALLOC(&second, 9000001));
          // A failed call leaves the pointer alone, so it still holds a live block's address.
          void* stale = second;
          if (FAULTY) GIVES(FULL, ALLOC(&stale, 12000003)); // @fatal
          GIVES(EMPTY, ALLOC(&stale, 0));
          GIVES(1, ALLOC(0, 64) != 0);
          OK(FREE(second));
        }
    """
    program, report = api.trace(lab, text, faulty, env={"FAKE_DEVICE_BYTES": str(16 << 20)})
    assert report.accused(program, "severity", "pool", "device", "count", "bytes") == faulty * [
        ("fatal", "out-of-memory", "error", api.pool, 3, 1, 12000003),
        ("retried", "out-of-memory", "note", api.pool, 3, 1, 9000001),
    ]
    pool = report.pool(api.pool, device=3)
    assert pool["allocations"] - pool["left_by_libraries"]["blocks"] == pool["frees"] == 2


@pytest.mark.parametrize("api", WITH_CURRENT_DEVICE, indirect=True)
def test_two_devices_with_one_address(lab, api, faulty):
    text = """
        int main() {
          void *first, *second;
          USE(1);
          OK(ALLOC(&first, 100)); // @first
          USE(2);
          OK(ALLOC(&second, 200));
          assert(first == second);
          OK(FREE(second));
          if (FAULTY) {
            GIVES(REFUSED, FREE(second)); // @again
          } else {
            USE(1);
            OK(FREE(first));
          }
        }
    """
    program, report = api.trace(lab, text, faulty, env=SAME_ADDRESSES)
    assert report.accused(program, "device", "bytes") == faulty * [
        ("again", "double-free", 2, 200),
        ("first", "leak", 1, 100),
    ]


@pytest.mark.parametrize("start", ["fork", "exec"])
def test_two_processes_with_one_address(lab, api, start):
    text = """
        int child(void) {
          void* block;
          OK(ALLOC(&block, 200)); // @child
          printf("%d %p\\n", getpid(), block);
          return 0;
        }
        int main(int count, char** words) {
          void *inherited, *block;
          USE(0);
          OK(ALLOC(&inherited, 50));
          if (count > 1) return child(), FREE(inherited);
          if (fork() == 0) exit(getenv("exec") ? execl(*words, *words, "again", NULL) : child());
          wait(0);
          OK(ALLOC(&block, 300));
          printf("%d %p\\n", getpid(), block);
          OK(FREE(block));
          GIVES(REFUSED, FREE(block)); // @parent
          OK(FREE(inherited));
        }
    """
    program, report = api.trace(lab, text, env={start: "1"})
    child, address, parent, same_address = report.result.stdout.split()
    assert address == same_address
    assert report.accused(program, "pid", "bytes") == [
        ("child", "leak", int(child), 200),
        ("parent", "double-free", int(parent), 300),
    ]


def test_threads_that_pass_blocks_and_reuse_addresses(lab, api):
    text = """
        void* shelf[8];
        void* work(void* number) {
          USE((long)number % 2);
          for (int round = 0; round < 2000; ++round) {
            void* block;
            OK(ALLOC(&block, 100 + round % 7 * 300));
            block = __atomic_exchange_n(&shelf[round % 8], block, __ATOMIC_ACQ_REL);
            if (block) OK(FREE(block));
          }
          void* last;
          OK(ALLOC(&last, 10 + (long)number)); // @last
          return 0;
        }
        int main() {
          pthread_t threads[4];
          for (long n = 0; n < 4; ++n) pthread_create(&threads[n], 0, work, (void*)n);
          for (long n = 0; n < 4; ++n) pthread_join(threads[n], 0);
          USE(0);
          for (int n = 0; n < 8; ++n) OK(FREE(shelf[n]));
        }
    """
    program, report = api.trace(lab, text)
    assert report.accused(program, "device", "count", "bytes") == [
        ("last", "leak", 0, 2, 10 + 12),
        ("last", "leak", 1, 2, 11 + 13),
    ]
    assert [pick(pool, "frees", "unmatched_frees") for pool in report.pools(api.pool)] == 2 * [
        (4000, 0)
    ]


@pytest.mark.parametrize("api", ["ascend-acl", "cuda-runtime"], indirect=True)
@pytest.mark.parametrize(
    ("end", "status", "live"),
    [("raise(SIGKILL)", 128 + signal.SIGKILL, 100), ("atexit(clean_up)", 0, 0), ("late = 1", 0, 0)],
)
def test_endings_that_leave_no_leak(lab, api, end, status, live):
    text = """
        void* block;
        int late;
        void clean_up(void) { OK(FREE(block)); }
        __attribute__((destructor)) void destroy(void) { if (late) clean_up(); }
        int main() {
          USE(0);
          OK(ALLOC(&block, 100)); // @block
          END;
        }
    """
    program, report = api.trace(lab, text.replace("END", end), status=status)
    assert report["findings"] == []
    assert report.bytes_at(api.pool, program, "block", "peak") == 100
    assert report.bytes_at(api.pool, program, "block") == live


@pytest.mark.parametrize("api", ["ascend-acl", "cuda-runtime-static"], indirect=True)
@pytest.mark.parametrize(
    "options", [("--host", "off"), ("--host", "all"), ("--stacks", "none")], ids=" ".join
)
def test_other_settings_find_the_same_faults(lab, api, options):
    text = """
        int main() {
          void *leaked, *twice;
          USE(0);
          OK(ALLOC(&leaked, 100));
          OK(ALLOC(&twice, 200));
          OK(FREE(twice));
          FREE(twice);
        }
    """
    report = api.trace(lab, text, options=options)[1]
    found = sorted(pick(each, "kind", "pool", "bytes") for each in report["findings"])
    assert found == [("double-free", api.pool, 200), ("leak", api.pool, 100)]
