"""Programs that allocate at odd times, or pull the rug from under the recorder."""

import pytest

from harness import COMMAND, RECORDER, Report, check

# With a bound the recorder writes other files, and may have to wait. Both ways must hold up.
BOTH_WAYS = pytest.mark.parametrize("bound", [(), ("--max-size", "64M")], ids=["free", "bounded"])


def trace_all(lab, *command, bound=(), **keywords):
    report = lab.trace(*command, options=("--host", "all", *bound), **keywords)
    assert (report["complete"], report["findings"]) == (True, []), report.notes
    return report


def blocks_at(report, source, mark):
    return sum(site["blocks"] for site in report.at("host", source, mark))


def test_constructors_and_destructors_of_every_kind(lab):
    library = lab.compile(
        """
        void *first, *last;
        __attribute__((constructor)) void load(void) { first = malloc(11); } // @load
        __attribute__((destructor)) void unload(void) { last = malloc(12); } // @unload
        """,
        *("-shared", "-fPIC", "-Wl,-z,initfirst"),
        name="early.c",
    )
    program = lab.compile(
        """
        #include <climits>
        #include <thread>
        void* kept[8];
        void before_all() { kept[0] = malloc(21); } // @preinit
        __attribute__((section(".preinit_array"))) void (*entry)() = before_all;
        struct Global {
          void* own = malloc(22);
          ~Global() { free(own); kept[1] = malloc(23); } // @global
        } global;
        struct Local {
          void* own = malloc(24); // @freed
          int slot;
          ~Local() { free(own); kept[slot] = malloc(25); } // @local
        };
        thread_local Local local;
        pthread_key_t key;
        void again(void* block) {
          static int rounds;
          free(block);
          if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS) pthread_setspecific(key, malloc(26));
          else kept[4] = malloc(27); // @key
        }
        int main() {
          pthread_key_create(&key, again);
          std::thread([] { local.slot = 2; pthread_setspecific(key, malloc(26)); }).join();
          local.slot = 3;
          free(kept[0]);
          atexit([] { kept[5] = malloc(28); }); // @atexit
        }
        """,
        *("-Wl,--no-as-needed", library),
        name="program.cpp",
    )
    report = trace_all(lab, program)
    marks = {"preinit": 0, "global": 23, "freed": 0, "local": 50, "key": 27, "atexit": 28}
    assert {mark: report.bytes_at("host", program, mark) for mark in marks} == marks
    assert [report.bytes_at("host", library, mark) for mark in ("load", "unload")] == [11, 12]


@pytest.mark.parametrize("flags", ["0", "SA_ONSTACK"])
def test_a_signal_handler_may_allocate(lab, flags):
    program = lab.compile(f"""
        void* kept[100];
        int count;
        void handle(int number) {{
          free(malloc(5));
          kept[count++] = malloc(31); // @handler
        }}
        int main() {{
          static char stack[16384];
          sigaltstack(&(stack_t){{.ss_sp = stack, .ss_size = sizeof stack}}, 0);
          sigaction(SIGUSR1, &(struct sigaction){{.sa_handler = handle, .sa_flags = {flags}}}, 0);
          for (int i = 0; i < 100; ++i) raise(SIGUSR1);
        }}
    """)
    assert blocks_at(trace_all(lab, program), program, "handler") == 100


@BOTH_WAYS
def test_a_handler_that_interrupts_the_hooks_is_counted_or_named(lab, bound):
    # mmap is the one allocation that a handler may make while the program is in another.
    program = lab.compile("""
        #include <sys/time.h>
        void* kept[500];
        volatile int ticks;
        void tick(int number) {
          if (ticks == 500) return;
          kept[ticks++] = mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); // @map
        }
        int main() {
          signal(SIGALRM, tick);
          setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
          while (ticks < 500) free(malloc(40));
          signal(SIGALRM, SIG_IGN);
        }
    """)
    report = lab.trace(program, options=("--host", "all", *bound))
    assert report["findings"] == []
    assert 0 < blocks_at(report, program, "map") < 500
    assert (report["complete"], "from signal handlers" in report.notes) == (False, True)


@BOTH_WAYS
@pytest.mark.parametrize("forks", [150, pytest.param(3000, marks=pytest.mark.full)])
def test_many_threads_fork_and_allocate_at_once(lab, bound, forks):
    program = lab.compile(f"""
        void* kept[2];
        void* in_child(void* unused) {{ kept[0] = malloc(7); }} // @child
        void* work(void* unused) {{
          for (int i = 0; i < {forks} / 3; ++i) {{
            char name[20];
            sprintf(name, "%d %d", gettid(), i);
            accelscope_mark(name);  /* A new definition, which takes the recorder's lock. */
            for (int j = 0; j < 200; ++j) free(malloc(j));
            int child = fork(), status;
            if (child == 0) {{
              alarm(60);
              pthread_t thread;
              pthread_create(&thread, 0, in_child, 0);
              pthread_join(thread, 0);
              _exit(0);
            }}
            assert(waitpid(child, &status, 0) == child && status == 0);
          }}
        }}
        int main() {{
          pthread_t all[3];
          for (int i = 0; i < 3; ++i) pthread_create(&all[i], 0, work, 0);
          for (int i = 0; i < 3; ++i) pthread_join(all[i], 0);
        }}
    """)
    report = trace_all(lab, program, bound=bound)
    assert blocks_at(report, program, "child") == forks == len(report["processes"]) - 1


@BOTH_WAYS
@pytest.mark.parametrize("waves", [10, pytest.param(200, marks=pytest.mark.full)])
def test_hundreds_of_threads_at_a_time(lab, bound, waves):
    program = lab.compile(f"""
        enum {{ threads = 300 }};
        pthread_barrier_t all;
        void* kept[{waves} * threads];
        void* work(void* slot) {{
          for (int i = 0; i < 200; ++i) free(malloc(i));
          pthread_barrier_wait(&all);
          *(void**)slot = malloc(10); // @kept
        }}
        int main() {{
          pthread_barrier_init(&all, 0, threads);
          for (int wave = 0; wave < {waves}; ++wave) {{
            pthread_t each[threads];
            for (int i = 0; i < threads; ++i)
              assert(pthread_create(&each[i], 0, work, &kept[wave * threads + i]) == 0);
            for (int i = 0; i < threads; ++i) pthread_join(each[i], 0);
          }}
        }}
    """)
    report = trace_all(lab, program, bound=bound)
    assert (blocks_at(report, program, "kept"), "too small" in report.notes) == (waves * 300, False)


@pytest.fixture
def libraries(lab):
    """Their code lies at the same offsets, but their frames differ."""
    return [
        lab.compile(
            f"""
            void* make(void) {{
              volatile char frame[{200 + 4000 * number}];
              void* block = malloc({100 + number}); // @here
              frame[0] = 0;
              return block;
            }}
            __attribute__((destructor)) void unload(void) {{ free(make()); }}
            """,
            *("-shared", "-fPIC", "-O1"),
            name=f"plugin{number}.c",
        )
        for number in range(3)
    ]


def test_a_library_may_take_anothers_place_before_dlclose_has_returned(lab, libraries):
    # Between the recorder and libc, this lets another thread in at the worst moment.
    intruder = lab.compile(
        """
        void* kept;
        void* load(void* path) {
          kept = ((void* (*)(void))dlsym(dlopen(path, RTLD_NOW), "make"))();
        }
        int dlclose(void* library) {
          int result = ((int (*)(void*))dlsym(RTLD_NEXT, "dlclose"))(library);
          pthread_t thread;
          pthread_create(&thread, 0, load, getenv("NEXT"));
          return result + pthread_join(thread, 0);
        }
        """,
        *("-shared", "-fPIC"),
        name="intruder.c",
    )
    program = lab.compile("""
        void* kept;
        void* warm(void* unused) { free(malloc(1)); }
        int main(int count, char** words) {
          pthread_t thread;  /* The next one takes its memory, and not the library's place. */
          pthread_create(&thread, 0, warm, 0);
          pthread_join(thread, 0);
          void* library = dlopen(words[1], RTLD_NOW);
          kept = ((void* (*)(void))dlsym(library, "make"))();
          return dlclose(library);
        }
    """)
    environment = {"LD_PRELOAD": str(intruder), "NEXT": str(libraries[1])}
    report = trace_all(lab, program, libraries[0], env=environment)
    assert [report.bytes_at("host", library, "here") for library in libraries] == [100, 101, 0]


def test_libraries_come_and_go_on_several_threads(lab, libraries):
    program = lab.compile("""
        void* kept[3000];
        int count;
        void* work(void* path) {
          for (int i = 0; i < 1000; ++i) {
            void* library = dlopen(path, RTLD_NOW);
            kept[__sync_fetch_and_add(&count, 1)] = ((void* (*)(void))dlsym(library, "make"))();
            dlclose(library);
          }
        }
        int main(int given, char** words) {
          pthread_t all[3];
          for (int i = 0; i < 3; ++i) pthread_create(&all[i], 0, work, words[i + 1]);
          for (int i = 0; i < 3; ++i) pthread_join(all[i], 0);
        }
    """)
    report = trace_all(lab, program, *libraries)
    found = [report.bytes_at("host", library, "here") for library in libraries]
    assert found == [100_000, 101_000, 102_000]


@BOTH_WAYS
def test_a_fork_may_come_while_a_library_loads_and_its_handlers_may_allocate(lab, libraries, bound):
    program = lab.compile("""
        volatile int done;
        void *held, *kept[2];
        void prepare(void) { held = malloc(41); } // @prepare
        void in_parent(void) { free(held); }
        void in_child(void) { kept[0] = malloc(42); } // @handler
        void* load(void* path) {
          while (!done) {
            void* library = dlopen(path, RTLD_NOW);
            free(((void* (*)(void))dlsym(library, "make"))());
            dlclose(library);
          }
        }
        int main(int count, char** words) {
          pthread_t thread;
          pthread_atfork(prepare, in_parent, in_child);
          pthread_create(&thread, 0, load, words[1]);
          for (int i = 0, status; i < 150; ++i) {
            if (fork() == 0) { alarm(20); kept[1] = strdup("child"); _exit(0); } // @child
            assert(wait(&status) > 0 && status == 0);
          }
          done = 1;
          pthread_join(thread, 0);
        }
    """)
    report = trace_all(lab, program, libraries[0], bound=bound)
    found = [blocks_at(report, program, mark) for mark in ("prepare", "handler", "child")]
    assert found == [0, 150, 150]


def test_a_thread_local_destructor_may_outlive_the_dlclose_of_its_library(lab):
    library = lab.compile(
        """
        struct Local {
          void** slot;
          ~Local() { *slot = malloc(51); } // @late
        };
        extern "C" void use(void** slot) { thread_local Local local; local.slot = slot; }
        """,
        *("-shared", "-fPIC", "-fno-gnu-unique"),
        name="plugin.cpp",
    )
    program = lab.compile("""
        void* kept[50];
        char* path;
        void* work(void* slot) {
          void* library = dlopen(path, RTLD_NOW);
          ((void (*)(void*))dlsym(library, "use"))(slot);
          dlclose(library);
        }
        int main(int count, char** words) {
          path = words[1];
          for (int i = 0; i < 50; ++i) {
            pthread_t thread;
            pthread_create(&thread, 0, work, kept + i);
            pthread_join(thread, 0);
          }
        }
    """)
    assert blocks_at(trace_all(lab, program, library), library, "late") == 50


@BOTH_WAYS
def test_a_daemon_may_leave_the_directory_that_all_paths_were_relative_to(lab, libraries, bound):
    program = lab.compile("""
        void* kept[2];
        int main(int count, char** words) {
          if (count > 1) return !(kept[0] = malloc(61)); // @again
          void* library = dlopen("./plugin0.so", RTLD_NOW);
          char* self = realpath(words[0], 0);
          if (fork() != 0) return free(self), wait(0) < 0;
          setsid();
          chdir("/");
          for (int fd = 0; fd < 1024; ++fd) close(fd);
          kept[0] = ((void* (*)(void))dlsym(library, "make"))();
          kept[1] = malloc(62); // @daemon
          execl(self, self, "again", NULL);
        }
    """)
    options = ("-o", "relative", "--host", "all", *bound)
    check(COMMAND, "run", *options, "--", "./program", cwd=lab.directory)
    report = Report.of(lab.directory / "relative")
    assert (report["complete"], report["findings"]) == (True, [])
    assert [report.bytes_at("host", program, mark) for mark in ("again", "daemon")] == [61, 62]
    assert report.bytes_at("host", libraries[0], "here") == 100


@BOTH_WAYS
def test_a_thread_may_close_every_descriptor_while_others_allocate(lab, bound):
    program = lab.compile("""
        volatile int done;
        void* kept;
        void* sweep(void* unused) {
          while (!done) for (int fd = 0; fd < 8; ++fd) close(fd);
        }
        int main() {
          pthread_t thread;
          umask(0777);
          mkdir("gone", 0700), chmod("gone", 0700), chdir("gone"), rmdir("../gone");
          pthread_create(&thread, 0, sweep, 0);
          for (int i = 0; i < 1000000; ++i) free(malloc(9));
          done = 1;
          pthread_join(thread, 0);
          kept = malloc(55); // @kept
        }
    """)
    assert trace_all(lab, program, bound=bound).bytes_at("host", program, "kept") == 55


@BOTH_WAYS
def test_running_out_of_descriptors_stops_the_recording_only(lab, bound):
    program = lab.compile("""
        #include <sys/resource.h>
        int main() {
          setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3});
          for (int i = 0; i < 100000; ++i) free(malloc(9));
          puts("finished");
        }
    """)
    report = lab.trace(program, options=("--host", "all", *bound))
    assert (report.result.stdout, report["complete"], report.kinds) == ("finished\n", False, [])
    assert "recording stopped early: Too many open files" in report.notes


NEIGHBOUR = """
    /* Like another profiler: it wraps the allocator and some of libc, and allocates in both. */
    static long seen;
    #define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
    static void *(*next_malloc)(size_t), (*next_free)(void*), *own;
    void* malloc(size_t size) {
      if (!next_malloc) next_malloc = NEXT(malloc);
      seen += size == 4321;
      return next_malloc(size);
    }
    void free(void* block) {
      if (!next_free) next_free = NEXT(free);
      next_free(block);
    }
    void* mmap(void* at, size_t size, int access, int flags, int fd, off_t offset) {
      free(malloc(1));
      return NEXT(mmap)(at, size, access, flags, fd, offset);
    }
    int close(int fd) { free(malloc(2)); return NEXT(close)(fd); }
    __attribute__((constructor)) static void begin(void) { own = malloc(3); }
    __attribute__((destructor)) static void end(void) { free(own); dprintf(1, "%ld\\n", seen); }
"""


@pytest.mark.parametrize("order", ["{ours} {other}", "{other} {ours}"])
def test_another_preload_sees_all_its_calls_and_so_do_we(lab, order):
    other = lab.compile(NEIGHBOUR, "-shared", "-fPIC", name="neighbour.c")
    program = lab.compile("""
        void* kept[2];
        int main() {
          for (int i = 0; i < 50000; ++i) free(malloc(4321));
          kept[0] = calloc(1, 44); // @kept
          kept[1] = mmap(0, 8192, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        }
    """)
    assert check(program, env={"LD_PRELOAD": str(other)}).stdout == "50000\n"
    preload = "LD_PRELOAD=" + order.format(ours=RECORDER, other=other)
    report = lab.trace_all("env", preload, program)
    assert (report.result.stdout, report["complete"], report.kinds) == ("50000\n", True, [])
    assert report.bytes_at("host", program, "kept") == 44
    assert report.pools("host")[-1]["frees"] >= 50_000
