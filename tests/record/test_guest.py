"""The recorder stays out of the program's way, and its native stacks are true."""

import re

import pytest

from harness import RECORDER, Report, check, run

LIBC_HOOKS = """
    _Exit _exit aligned_alloc calloc dlclose dlopen execl execle execlp execv execve execvp execvpe
    exit fexecve free free_aligned_sized free_sized malloc memalign mmap mmap64 mremap munmap popen
    posix_memalign posix_spawn posix_spawnp pthread_exit pvalloc quick_exit realloc reallocarray
    sbrk system valloc dlsym setenv setns unshare
"""
VENDOR_HOOK = re.compile(
    r"((aclrt|aclmdl|acldvpp|rt|hal|cu|cuda|__cuda|cl|Adump)[A-Z]|hi_mpi_)[\w@.]+"
)


def test_it_needs_only_libc_and_exports_only_its_hooks():
    needed = re.findall(r"NEEDED.*\[(.*)\]", check("readelf", "-d", RECORDER).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    exported = check("nm", "-DC", "--defined-only", "--format=just-symbols", RECORDER).stdout
    names = {line.split("(")[0] for line in exported.splitlines()}
    assert {name for name in names if not VENDOR_HOOK.fullmatch(name)} == {
        *LIBC_HOOKS.split(),
        *("operator new", "operator new[]", "operator delete", "operator delete[]"),
        *("c10::alloc_cpu", "c10::free_cpu", "c10::reportMemoryUsageToProfiler"),
        *("at::getStepCallbacksUnlessEmpty", "accelscope_api_table"),
        "at::sequence_number::get_and_increment",
        *("c10::reportOutOfMemoryToProfiler", "InitInjectionMstx", "InitializeInjectionNvtx2"),
        *("ANY", "libcudart.so.11.0", "libcudart.so.12", "libcudart.so.13"),
        *("__sanitizer_report_malloc", "__sanitizer_report_free", "accelscope_check_journal"),
    }


@pytest.mark.parametrize("variable", [{}, {"ACCELSCOPE_TRACE": "/no/such/trace"}])
def test_it_is_harmless_without_a_trace(python, variable):
    code = "import subprocess; print(subprocess.check_output(['/bin/echo', 'fine'], text=True))"
    result = check(python, "-c", code, env={"LD_PRELOAD": str(RECORDER), **variable})
    assert (result.stdout, result.stderr) == ("fine\n\n", "")


def test_dlopen_still_searches_its_callers_path(lab):
    lab.compile("int plugin;", "-shared", name="private/plugin.c")
    program = lab.compile(
        'int main() { return !dlopen("plugin.so", RTLD_NOW); }', "-Wl,-rpath,$ORIGIN/private"
    )
    assert lab.trace(program)["processes"][0]["exit_status"] == 0


def test_dlsym_still_searches_from_its_caller(lab):
    text = "int depth(void) { int (*next)(void) = dlsym(RTLD_NEXT, __func__); return BODY; }"
    outer, inner = (
        lab.compile(text, "-shared", "-fPIC", f"-DBODY={body}", name=f"{name}.c")
        for name, body in (("outer", "10+next()"), ("inner", "next?100:1"))
    )
    program = lab.compile("int main() { return depth(); }", "-Wl,--no-as-needed", outer, inner)
    assert lab.trace(program, status=11)["processes"][0]["exit_status"] == 11


def test_a_library_loaded_where_another_was_has_its_own_frames(lab):
    first, second = (
        lab.compile(
            "\n" * lines + "void* make(void) { return malloc(100); } // @here",
            *("-shared", "-fPIC"),
            name=f"plugin{lines}.c",
        )
        for lines in (1, 2)
    )
    program = lab.compile("""
        void* kept[3];
        int main(int count, char** words) {
          for (int i = 1; i < count; ++i) {
            void* library = dlopen(words[i], RTLD_NOW);
            kept[i] = ((void* (*)(void))dlsym(library, "make"))();
            dlclose(library);
          }
        }
    """)
    report = lab.trace_all(program, first, second)
    assert [report.bytes_at("host", library, "here") for library in (first, second)] == [100, 100]


@pytest.mark.parametrize(
    "build",
    ["g++ -O0", "g++ -O2", "g++ -O2 -no-pie", "g++ -O2 -gdwarf-4 -gz", "clang++-19 -O2"],
)
def test_stacks_have_lines_and_inlined_calls(lab, build):
    compiler, *flags = build.split()
    program = lab.compile(
        """
        #include <vector>
        std::vector<int>* kept = new std::vector<int>;
        namespace shop {
        inline __attribute__((always_inline)) void fill() {
          kept->resize(50000); // @fill
          asm volatile("");
        }
        __attribute__((noinline)) void stock() {
          fill(); // @stock
          asm volatile("");
        }
        }
        int main() {
          shop::stock(); // @main
          asm volatile("");
        }
        """,
        *flags,
        name="program.cpp",
        compiler=compiler,
    )
    (site,) = lab.trace(program).at("host", program, "fill")
    own = [frame for frame in site["stack"] if frame["file"] == str(program.path)]
    assert [(frame["function"], frame["line"]) for frame in own] == [
        ("shop::fill()", program.line("fill")),
        ("shop::stock()", program.line("stock")),
        ("main", program.line("main")),
    ]
    assert site["library"]["function"].startswith("operator new")


def test_programs_without_lines_or_with_separate_ones(lab):
    program = lab.compile("void* kept; int main() { kept = malloc(70000); } // @here")
    check("objcopy", "--only-keep-debug", program, lab.directory / "program.debug")
    check("objcopy", "--strip-debug", program)
    where = lab.trace(program).sites("host")[0]["where"]
    assert (where["function"], where["line"], where["module"]) == ("main", None, str(program))
    check("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program, cwd=lab.directory)
    assert lab.trace(program).bytes_at("host", program, "here") == 70_000


def test_fibers_and_small_stacks(lab):
    program = lab.compile("""
        #include <limits.h>
        #include <ucontext.h>
        ucontext_t home, fiber;
        void* kept[2];
        void on_fiber(void) { kept[0] = malloc(10); } // @fiber
        void* on_thread(void* unused) { kept[1] = malloc(20); } // @thread
        int main() {
          char* stack = mmap(0, 5 * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          mprotect(stack + 4096, 3 * 4096, PROT_READ | PROT_WRITE);
          getcontext(&fiber);
          fiber.uc_stack = (stack_t){.ss_sp = stack + 4096, .ss_size = 3 * 4096};
          fiber.uc_link = &home;
          makecontext(&fiber, on_fiber, 0);
          swapcontext(&home, &fiber);
          pthread_attr_t small;
          pthread_t thread;
          pthread_attr_init(&small);
          pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
          assert(pthread_create(&thread, &small, on_thread, 0) == 0);
          pthread_join(thread, 0);
        }
    """)
    report = lab.trace_all(program)
    assert [report.bytes_at("host", program, mark) for mark in ("fiber", "thread")] == [10, 20]


@pytest.mark.parametrize("sanitizer", ["address", "thread", "leak"])
def test_a_sanitized_program_still_runs(lab, sanitizer):
    program = lab.compile('int main() { free(malloc(9)); puts("ran"); }', f"-fsanitize={sanitizer}")
    alone = run(program)  # Old sanitizers fail by themselves on kernels with wide randomisation.
    report = lab.trace_all(program, status=alone.returncode)
    assert (report.result.stdout, report["findings"]) == (alone.stdout, [])


@pytest.mark.parametrize("end", ["_exit(3)", "if (!fork()) exit(0); wait(0); _exit(3)"])
def test_ending_needs_no_lock_that_another_thread_holds(lab, end):
    program = lab.compile(f"""
        #include <link.h>
        volatile int holding;
        int hold(struct dl_phdr_info* object, size_t size, void* unused) {{ holding = 1; pause(); }}
        void* list(void* unused) {{ dl_iterate_phdr(hold, 0); }}
        int main() {{
          pthread_t thread;
          pthread_create(&thread, 0, list, 0);
          while (!holding) sched_yield();
          alarm(20);
          {end};
        }}
    """)
    assert {each["ended"] for each in lab.trace_all(program, status=3)["processes"]} == {"exit"}


def test_the_deepest_stack_stays_within_what_a_reader_takes(lab):
    program = lab.compile(
        """
        void* kept;
        void descend(int depth);
        template <int More> inline __attribute__((always_inline)) void through(int depth) {
          if constexpr (More == 0) descend(depth); else through<More - 1>(depth);
        }
        void descend(int depth) {
          if (depth == 0) kept = malloc(1 << 20); // @bottom
          else through<100>(depth - 1);
        }
        int main() { descend(2000); }
        """,
        "-std=c++17",
        name="program.cpp",
    )
    report = Report.of(lab.trace(program).trace)
    (site,) = report.at("host", program, "bottom")
    names = [frame["function"] for frame in site["stack"]]
    assert report["complete"]
    assert (len(names), names[-1]) == (1 + 1023 * 62 + 1, "...")
