"""The malloc family, new and mmap, on three allocators."""

import signal

import pytest


def test_every_function_is_recorded_once_with_the_size_asked_for(lab, allocator):
    program = lab.compile(
        """
        #include <new>
        struct alignas(256) Wide { char bytes[512]; };
        void* kept[20];
        int main() {
          kept[0] = malloc(1001); // @malloc
          kept[1] = calloc(2, 501); // @calloc
          kept[2] = malloc(1); // @moved
          kept[2] = realloc(kept[2], 1003); // @realloc
          kept[3] = reallocarray(NULL, 4, 251); // @reallocarray
          posix_memalign(&kept[4], 64, 1005); // @posix_memalign
          kept[5] = aligned_alloc(64, 1024); // @aligned_alloc
          kept[6] = memalign(64, 1007); // @memalign
          kept[7] = valloc(1008); // @valloc
          kept[8] = new long; // @new
          kept[9] = new char[1010]; // @array
          kept[10] = new (std::nothrow) char[1011]; // @nothrow
          kept[11] = new Wide; // @aligned
          kept[12] = mmap(0, 5000, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); // @mmap
          delete new long; delete[] new char[9]; delete new Wide; delete[] new Wide[2]; // @gone
          kept[13] = malloc(SIZE_MAX / 2); assert(!kept[13] && errno == ENOMEM); // @failed
          assert(!realloc(kept[0], SIZE_MAX / 2));
        }
        """,
        name="program.cpp",
    )
    report = lab.trace_all(program, env=allocator)
    expected = {
        **{"malloc": 1001, "calloc": 1002, "realloc": 1003, "reallocarray": 1004},
        **{"posix_memalign": 1005, "aligned_alloc": 1024, "memalign": 1007, "valloc": 1008},
        **{"new": 8, "array": 1010, "nothrow": 1011, "aligned": 512, "mmap": 5000},
        **{"moved": 0, "gone": 0, "failed": 0},
    }
    assert {mark: report.bytes_at("host", program, mark) for mark in expected} == expected
    assert report["findings"] == []
    assert (allocator["LD_PRELOAD"] or "libc.so") in report["processes"][0]["attached"][0]["path"]
    # The allocator's own mappings hold these blocks, and are not counted again.
    assert report.pool("host")["peak_bytes"] < 200_000


def test_a_linked_allocator_is_seen_too(lab):
    program = lab.compile(
        "char* kept; int main() { kept = new char[777]; } // @here",
        "-l:libjemalloc.so.2",
        name="program.cpp",
    )
    assert lab.trace_all(program).bytes_at("host", program, "here") == 777


def test_new_still_runs_the_handler_and_throws(lab, allocator):
    program = lab.compile(
        """
        #include <new>
        char* kept;
        int main() {
          std::set_new_handler([] { puts("handler"); std::set_new_handler(nullptr); });
          try { kept = new char[SIZE_MAX / 4]; } catch (const std::bad_alloc&) { puts("thrown"); }
          kept = new char[321]; // @after
        }
        """,
        name="program.cpp",
    )
    report = lab.trace_all(program, env=allocator)
    assert report.result.stdout == "handler\nthrown\n"
    assert report.bytes_at("host", program, "after") == 321


def test_a_librarys_own_operator_new_stays_in_charge(lab):
    library = lab.compile(
        """
        void* operator new(size_t size) { puts("mine"); return malloc(size); }
        void operator delete(void* block) noexcept { puts("mine too"); free(block); }
        """,
        *("-shared", "-fPIC"),
        name="mine.cpp",
    )
    program = lab.compile("int main() { delete new int; }", library, name="program.cpp")
    assert lab.trace_all(program).result.stdout == "mine\nmine too\n"


def test_a_plugins_own_operator_new_stays_in_charge_in_a_c_program(lab):
    plugin = lab.compile(
        """
        void* operator new(size_t size) { puts("mine"); return (char*)malloc(size + 16) + 16; }
        extern "C" void use() { int* volatile block = new int; free((char*)block - 16); }
        """,
        *("-shared", "-fPIC"),
        name="plugin.cpp",
    )
    program = lab.compile("""
        int main(int count, char** words) { ((void (*)())dlsym(dlopen(words[1], 1), "use"))(); }
    """)
    report = lab.trace_all(program, plugin)
    assert (report.result.stdout, report["findings"]) == ("mine\n", [])


@pytest.mark.parametrize(("mode", "expected"), [("off", 0), ("large", 65536), ("all", 131071)])
def test_the_mode_chooses_the_blocks(lab, mode, expected):
    program = lab.compile("""
        void* kept[2];
        int main() {
          for (int round = 0; round < 100; ++round) { free(malloc(70000)); free(malloc(60000)); }
          kept[0] = malloc(65535); kept[1] = malloc(65536); // @here
        }
    """)
    report = lab.trace(program, options=("--host", mode))
    assert report.bytes_at("host", program, "here") == expected
    assert report["findings"] == []


def test_mappings_follow_partial_unmaps_and_remaps(lab):
    program = lab.compile("""
        #define MAP(at, pages, protection, flags) \\
          mmap(at, pages * page, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0)
        char *cut, *grown, *reserved, *file;
        int main(int count, char** words) {
          const long page = getpagesize();
          printf("%ld", page);
          cut = MAP(0, 10, 3, 0); // @cut
          munmap(cut + page, 2 * page);
          MAP(cut + 9 * page, 1, PROT_NONE, MAP_FIXED);
          grown = MAP(0, 2, 3, 0); // @small
          grown = mremap(grown, 2 * page, 100 * page, MREMAP_MAYMOVE); // @grown
          reserved = MAP(0, 10000, PROT_NONE, 0); // @reserved
          file = mmap(0, page, PROT_READ, MAP_PRIVATE, open(words[0], O_RDONLY), 0); // @file
          file = mremap(file, page, 2 * page, MREMAP_MAYMOVE); // @still_file
        }
    """)
    report = lab.trace_all(program)
    page = int(report.result.stdout)
    expected = {"cut": 7 * page, "grown": 100 * page, "small": 0, "reserved": 0, "file": 0}
    assert {mark: report.bytes_at("host", program, mark) for mark in expected} == expected
    assert report.at("host", program, "still_file") == []


@pytest.mark.parametrize(("mode", "size"), [("all", 64), ("large", 100_000)])
@pytest.mark.parametrize("faulty", [True, False])
def test_double_free(lab, mode, size, faulty):
    program = lab.compile(f"""
        int main() {{
          char* block = malloc({size}); // @allocated
          char* guard = malloc({size});
          free(block); // @freed
          if (!{int(faulty)}) block = malloc({size});
          free(block); // @again
          free(guard);
        }}
    """)
    status = 128 + signal.SIGABRT if faulty else 0
    report = lab.trace(program, options=("--host", mode), status=status)
    assert report.kinds == ["double-free"] * faulty
    for finding in report["findings"]:
        assert (finding["severity"], finding["bytes"]) == ("error", size)
        assert finding["where"]["line"] == program.line("again")
        related = {each["role"]: each["stack"][0]["line"] for each in finding["related"]}
        assert related == {role: program.line(role) for role in ("allocated", "freed")}
        assert report["processes"][0]["signal"] == signal.SIGABRT


@pytest.mark.parametrize(
    ("pointer", "message"),
    [("block + 16", "16 bytes inside"), ("global + 16", "not a live block"), ("block", None)],
)
def test_invalid_free(lab, pointer, message):
    program = lab.compile(f"""
        _Alignas(16) char global[64];
        int main() {{
          char* block = calloc(1, 64);
          free({pointer}); // @here
        }}
    """)
    report = lab.trace_all(program, status=128 + signal.SIGABRT if message else 0)
    assert report.kinds == ["invalid-free"] * bool(message)
    for finding in report["findings"]:
        assert message in finding["message"]
        assert finding["where"]["line"] == program.line("here")


def test_calls_that_go_around_the_hooks_are_named_and_not_accused(lab):
    library = lab.compile(
        "void* make(void) { return malloc(40); }", "-shared", "-fPIC", name="deep.c"
    )
    deep = lab.compile("""
        int main(int count, char** words) {
          void* (*make)(void) = dlsym(dlopen(words[1], RTLD_NOW | RTLD_DEEPBIND), "make");
          free(make());
        }
    """)
    direct = lab.compile(
        "void* mallocx(size_t, int); int main() { free(mallocx(40, 0)); }",
        "-l:libjemalloc.so.2",
        name="direct.c",
    )
    inner = lab.compile(
        "void* __libc_malloc(size_t); int main() { free(__libc_malloc(9)); }", name="inner.c"
    )
    for command, cause in (
        ([deep, library], "RTLD_DEEPBIND"),
        ([direct], "mallocx"),
        ([inner], "__libc_malloc"),
    ):
        report = lab.trace_all(*command)
        assert report["findings"] == []
        assert cause in report.notes


def test_a_program_with_its_own_malloc_is_named(lab):
    program = lab.compile("""
        static char heap[1 << 20]; static size_t used;
        void* malloc(size_t size) { return heap + (used += size + 64) - size - 64; }
        void free(void* block) {}
        int main() { puts("hello"); }
    """)
    assert "has its own malloc" in lab.trace_all(program).notes


def test_resident_memory_that_no_block_explains_is_shown(lab):
    program = lab.compile("""
        char* kept;
        int main() {
          memset(kept = malloc(20 << 20), 1, 20 << 20);
          void* hidden = (void*)syscall(SYS_mmap, 0, 50 << 20, 3, MAP_PRIVATE | MAP_ANON, -1, 0);
          memset(hidden, 1, 50 << 20);
        }
    """)
    resident = lab.trace(program)["processes"][0]["resident_peak"]
    assert resident["recorded_bytes"] == 20 << 20
    assert resident["unexplained_bytes"] == pytest.approx(50 << 20, abs=3 << 20)
