"""Blocks that nothing points to at exit."""

import pytest

LEAKS = """
    struct Node { struct Node* next; char bytes[88]; };
    struct Node* roots[8];
    #define HOLD(slot, block) (roots[slot] = (block), roots[slot] = KEEP ? roots[slot] : 0)
    void* in_thread(void* unused) {
      void* volatile block = malloc(300); // @thread
      HOLD(0, block);
      return 0;
    }
    void lose(void) {
      struct Node* first = calloc(1, sizeof *first); // @cycle
      first->next = calloc(1, sizeof *first); // @indirect
      first->next->next = first;
      HOLD(1, first);
      struct Node* holder = malloc(sizeof *holder);
      ((void**)holder)[5] = strdup("only a freed block points here"); // @stale
      HOLD(2, ((void**)holder)[5]);
      free(holder);
      for (int round = 0; round < 3; ++round) HOLD(3 + round, malloc(24)); // @loop
    }
    int main() {
      pthread_t thread;
      lose();
      pthread_create(&thread, 0, in_thread, 0);
      pthread_join(thread, 0);
      END;
    }
"""


@pytest.mark.parametrize("faulty", [True, False])
@pytest.mark.parametrize("end", ["return 0", "exit(0)"])
def test_leaks(lab, allocator, faulty, end):
    program = lab.compile(LEAKS, f"-DKEEP={int(not faulty)}", f"-DEND={end}")
    options = ("--host", "all", "--fail-on", "leak")
    report = lab.trace(program, options=options, env=allocator, status=int(faulty))
    found = {
        f["where"]["line"]: (f["severity"], f["count"], f["bytes"]) for f in report["findings"]
    }
    leaks = {"thread": (1, 300), "cycle": (1, 96), "indirect": (1, 96), "stale": (1, 31)}
    expected = {program.line(mark): ("warning", *leak) for mark, leak in leaks.items()}
    expected[program.line("loop")] = ("warning", 3, 72)
    assert found == (expected if faulty else {})


def test_what_is_held_in_unusual_places_is_no_leak(lab):
    program = lab.compile(
        """
        __thread void* local;
        char* inner;
        void** mapped;
        void* freed_at_exit;
        volatile int ready;
        void clean_up(void) { free((void*)~(uintptr_t)freed_at_exit); }
        void* spin(void* unused) {
          void* in_register = malloc(11);
          ready = 1;
          for (;;) __asm__ volatile("" : "+r"(in_register));
        }
        int main() {
          pthread_t thread;
          pthread_key_t key;
          pthread_create(&thread, 0, spin, 0);
          local = malloc(12);
          inner = (char*)malloc(130) + 100;
          mapped = mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          mapped[7] = malloc(14);
          mprotect(mapped, 4096, PROT_READ);
          pthread_key_create(&key, 0);
          pthread_setspecific(key, malloc(15));
          freed_at_exit = (void*)~(uintptr_t)malloc(16);
          atexit(clean_up);
          void* volatile on_stack = malloc(17);
          setenv("SOME", "value", 1);
          printf("buffered %p", fopen("/dev/null", "r"));
          while (!ready) sched_yield();
          exit(0);
        }
        """,
        "-O2",
    )
    report = lab.trace_all(program)
    assert report["findings"] == []
    assert report.pool("host")["left_by_libraries"] == {"bytes": 0, "blocks": 0}


def test_only_a_process_that_exited_with_every_malloc_recorded_has_leaks(lab):
    program = lab.compile("""
        int main(int count, char** words) { malloc(100000); if (count > 1) raise(SIGKILL); }
    """)
    assert lab.trace_all(program).kinds == ["leak"]
    assert lab.trace(program).kinds == []
    assert lab.trace_all(program, "die", status=137).kinds == []


HELD_AT_EXIT = {
    "moving in realloc": """
        void** table;
        void* grow(void* unused) {
          for (size_t turn = 0;; ++turn) {
            table = realloc(table, 90000 + turn % 2 * 30000);
            for (volatile int pause = 0; pause < 20; ++pause) {}
          }
        }
        int main() {
          table = malloc(90000);
          for (int i = 0; i < 100; ++i) table[i] = malloc(100);
          pthread_t thread;
          pthread_create(&thread, 0, grow, 0);
          usleep(20000);
        }
    """,
    "below a fiber's stack": """
        #include <ucontext.h>
        ucontext_t home, fiber;
        void leave(void) { exit(0); }
        void suspend(void) {
          void* volatile held[20];
          for (int i = 0; i < 20; ++i) held[i] = malloc(100);
          swapcontext(&home, &fiber);
        }
        int main() {
          char stack[65536];
          getcontext(&fiber);
          fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
          makecontext(&fiber, leave, 0);
          suspend();
        }
    """,
    "in the program's own sbrk memory": """
        void** table;
        int main() { table = sbrk(4096); for (int i = 0; i < 100; ++i) table[i] = malloc(100); }
    """,
}


@pytest.mark.parametrize("place", HELD_AT_EXIT)
def test_a_pointer_that_is_hard_to_find_is_no_leak(lab, place):
    program = lab.compile(HELD_AT_EXIT[place])
    for _ in range(6):
        assert lab.trace_all(program)["findings"] == []


def test_pausing_threads_does_not_interrupt_their_calls(lab):
    program = lab.compile("""
        #include <sys/epoll.h>
        void* wait_forever(void* unused) {
          struct epoll_event event;
          epoll_wait(epoll_create1(0), &event, 1, -1);
          abort();
        }
        int main() {
          pthread_t thread;
          pthread_create(&thread, 0, wait_forever, 0);
          usleep(50000);
          printf("flushed");
        }
    """)
    for _ in range(5):
        report = lab.trace_all(program)
        assert (report.result.stdout, report["notes"]) == ("flushed", [])


def test_a_search_that_was_not_made_is_named(lab):
    program = lab.compile("int main() { malloc(9); syscall(SYS_exit_group, 0); }")
    assert "leaks were not searched for" in lab.trace_all(program).notes
    assert "leaks need --host all" in lab.trace(program).result.stderr


def test_callers_of_a_wrapper_are_told_apart_and_processes_merged(lab):
    program = lab.compile("""
        void* wrapped(size_t size) { return malloc(size); }
        int main() {
          if (fork()) wait(0);
          wrapped(1000); // @larger
          wrapped(500); // @smaller
        }
    """)
    report = lab.trace_all(program)
    callers = [(each["bytes"], each["stack"][1]["line"]) for each in report["findings"]]
    assert callers == [(1000, program.line("larger"))] * 2 + [(500, program.line("smaller"))] * 2
    assert report.result.stderr.count("and likewise in 1 other process") == 2
    assert f"called from program.c:{program.line('smaller')}" in report.result.stderr
