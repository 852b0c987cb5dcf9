"""Threads, fork and exec."""

import pytest

from harness import COMMAND, check


def test_an_address_reused_at_once_by_another_thread_stays_in_order(lab):
    # One address passes between threads as fast as they can, so any misordering is a finding.
    program = lab.compile(
        """
        enum { rounds = 200000, threads = 3 };
        accelscope_pool pool;
        int state;  /* 0 free, 1 busy, 2 live */
        void* race(void* unused) {
          for (int done = 0; done < 2 * rounds;) {
            int seen = __atomic_exchange_n(&state, 1, __ATOMIC_ACQUIRE);
            if (seen == 1) { sched_yield(); continue; }
            if (seen == 0) accelscope_pool_allocate(pool, 4096, 64);
            else accelscope_pool_free(pool, 4096);
            __atomic_store_n(&state, 2 - seen, __ATOMIC_RELEASE);
            ++done;
          }
        }
        int main() {
          pthread_t all[threads];
          pool = accelscope_pool_open("one", 0);
          for (int i = 0; i < threads; ++i) pthread_create(&all[i], 0, race, 0);
          for (int i = 0; i < threads; ++i) pthread_join(all[i], 0);
        }
        """,
        "-O2",
    )
    report = lab.trace(program)
    pool = report.pool("one")
    assert (pool["allocations"], pool["frees"], pool["peak_bytes"]) == (600_000, 600_000, 64)
    assert report["findings"] == []


def test_real_blocks_freed_on_another_thread_stay_in_order(lab):
    program = lab.compile(
        """
        void* slots[4];
        void* swap(void* unused) {
          for (int i = 0; i < 200000; ++i) {
            void* block = i % 3 ? malloc(200) : realloc(malloc(24), 200);
            free(__atomic_exchange_n(&slots[i % 4], block, __ATOMIC_ACQ_REL));
          }
        }
        int main() {
          pthread_t all[4];
          for (int i = 0; i < 4; ++i) pthread_create(&all[i], 0, swap, 0);
          for (int i = 0; i < 4; ++i) pthread_join(all[i], 0);
        }
        """,
        "-O2",
    )
    # One arena and no per-thread cache, so that a freed address goes straight to another thread.
    tunables = "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"
    report = lab.trace_all(program, env={"GLIBC_TUNABLES": tunables})
    assert report["findings"] == []
    assert sum(site["blocks"] for site in report.sites("host") if not site["library"]) == 4


def test_many_short_threads_share_a_few_buffers(lab):
    program = lab.compile("""
        pthread_key_t key;
        void* kept[2000];
        void* work(void* slot) {
          pthread_setspecific(key, malloc(33)); // @freed_late
          *(void**)slot = malloc(10); // @kept
        }
        int main() {
          pthread_key_create(&key, free);
          for (int i = 0; i < 2000; ++i) {
            pthread_t thread;
            pthread_create(&thread, 0, work, &kept[i]);
            pthread_join(thread, 0);
          }
        }
    """)
    report = lab.trace_all(program)
    assert report.bytes_at("host", program, "kept") == 20_000
    assert report.bytes_at("host", program, "freed_late") == 0
    assert report["processes"][0]["resident_peak"]["bytes"] < 10 << 20
    assert report["findings"] == []


def test_detached_threads_leave_no_buffers_behind(lab):
    program = lab.compile("""
        pthread_barrier_t all;
        void* meet(void* unused) { pthread_barrier_wait(&all); }
        int main() {
          pthread_barrier_init(&all, 0, 33);
          for (int round = 0; round < 60; ++round) {
            for (int i = 0; i < 32; ++i) {
              pthread_t thread;
              pthread_create(&thread, 0, meet, 0);
              pthread_detach(thread);
            }
            pthread_barrier_wait(&all);
            usleep(3000);
          }
          system("grep -c raw /proc/$PPID/maps");
        }
    """)
    assert int(lab.trace_all(program).result.stdout) < 200


@pytest.mark.parametrize("fork", ["fork()", "syscall(SYS_fork)"])
def test_a_forked_child_has_its_own_ledger(lab, fork):
    program = lab.compile(f"""
        void *inherited, **holder, *kept;
        int main() {{
          inherited = malloc(100); // @parent
          holder = malloc(8);
          if ({fork} == 0) {{
            free(inherited);
            *holder = malloc(200); // @child
            _exit(3);
          }}
          wait(0);
          kept = malloc(400); // @later
        }}
    """)
    report = lab.trace_all(program)
    parent, child = report["processes"]
    assert (child["parent_pid"], child["forked"], child["exit_status"]) == (parent["pid"], True, 3)
    assert [(pool["live_bytes"], pool["unmatched_frees"]) for pool in report["pools"]] == [
        (508, 0),
        (200, 1),
    ]
    assert report.bytes_at("host", program, "child") == 200
    assert report["findings"] == []


def test_forking_while_other_threads_allocate(lab):
    program = lab.compile("""
        volatile int done;
        void* churn(void* unused) { while (!done) free(malloc(50)); }
        void* kept;
        int main() {
          pthread_t all[2];
          for (int i = 0; i < 2; ++i) pthread_create(&all[i], 0, churn, 0);
          for (int i = 0; i < 40; ++i) {
            if (fork() == 0) { kept = malloc(7); _exit(0); } // @child
            wait(0);
          }
          done = 1;
          for (int i = 0; i < 2; ++i) pthread_join(all[i], 0);
        }
    """)
    report = lab.trace_all(program)
    assert [site["bytes"] for site in report.at("host", program, "child")] == [7] * 40
    assert (report["complete"], report["findings"]) == (True, [])


LAUNCHES = [
    "execv(path, words)",
    "execve(path, words, environ)",
    "execvp(path, words)",
    'execl(path, path, "again", NULL)',
    'execlp(path, path, "again", NULL)',
    'execle(path, path, "again", NULL, environ)',
    "fexecve(open(path, O_RDONLY), words, environ)",
    "if (vfork() == 0) { execv(path, words); _exit(9); }",
    "posix_spawn(NULL, path, NULL, NULL, words, environ)",
    "posix_spawnp(NULL, path, NULL, NULL, words, environ)",
    'system("exec ./program again")',
    'pclose(popen("exec ./program again", "w"))',
]


@pytest.mark.parametrize("launch", LAUNCHES, ids=lambda text: text[:12])
def test_each_way_to_start_a_program_is_followed_or_named(lab, launch):
    program = lab.compile(f"""
        void* kept;
        int main(int count, char** given) {{
          if (count > 1) return !(kept = malloc(70000)); // @child
          char *path = given[0], *words[] = {{path, "again", NULL}};
          if (getenv("DROP")) unsetenv("LD_PRELOAD");
          assert(execv("/no/such/file", words) == -1 && errno == ENOENT);
          {launch};
          wait(0);
        }}
    """)
    report = lab.trace(program)
    assert report.bytes_at("host", program, "child") == 70_000
    assert {process["ended"] for process in report["processes"]} == {"exit"}
    assert report["notes"] == []

    report = lab.trace(program, env={"DROP": "1"})
    assert report["pools"] == []
    assert "was not traced: it was started without the recorder's LD_PRELOAD" in report.notes


def test_a_static_program_is_named(lab):
    program = lab.compile('int main() { puts("ran"); return 4; }', "-static")
    alone = lab.trace(program, status=4)
    assert (alone.result.stdout, alone["complete"]) == ("ran\n", False)
    assert f"{program} was not traced: it is statically linked" in alone.result.stderr
    child = lab.trace("sh", "-c", f"{program}; true")
    assert "was not traced: it is statically linked" in child.notes


def test_only_the_systems_ldconfig_is_kept_out_of_the_text(lab):
    own = lab.compile("int main() {}", "-static", name="sbin/ldconfig.c")
    script = lab.script(f"""
        import ctypes.util, subprocess
        assert ctypes.util.find_library("m")
        subprocess.run(["{own}"])
    """)
    report = lab.trace_python(script)
    named = [note.split()[0] for note in report["notes"]]
    assert sorted(named) == sorted(["/sbin/ldconfig", str(own)])
    for text in (report.result.stderr, check(COMMAND, "diff", report.trace, report.trace).stdout):
        assert (f" {own} (pid" in text, " /sbin/ldconfig" in text) == (True, False)
    assert "note: /sbin/ldconfig" in check(COMMAND, "report", "--all", report.trace).stdout


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(lab, python, method):
    script = lab.script(f"""
        import multiprocessing
        kept = []
        def work(size): kept.append(bytearray(size - 1)) # @here
        if __name__ == "__main__":
            context = multiprocessing.get_context("{method}")
            workers = [context.Process(target=work, args=(n,)) for n in (100_000, 200_000)]
            for worker in workers: worker.start()
            for worker in workers: worker.join()
    """)
    report = lab.trace(python, script)
    assert sorted(site["bytes"] for site in report.at("host", script, "here")) == [100_000, 200_000]
    assert (report["notes"], report["findings"]) == ([], [])
