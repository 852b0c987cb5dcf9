"""The recorder's tests that need only a C program, for a module with another `lab` to import."""

# ruff: noqa: F401

import pytest

from backends.test_host import (
    test_double_free,
    test_every_function_is_recorded_once_with_the_size_asked_for,
    test_mappings_follow_partial_unmaps_and_remaps,
    test_new_still_runs_the_handler_and_throws,
    test_the_mode_chooses_the_blocks,
)
from record import test_survival as survival
from record.test_awkward_programs import (
    libraries,
    test_a_handler_that_interrupts_the_hooks_is_counted_or_named,
    test_a_signal_handler_may_allocate,
    test_constructors_and_destructors_of_every_kind,
    test_libraries_come_and_go_on_several_threads,
)
from record.test_guest import (
    test_a_library_loaded_where_another_was_has_its_own_frames,
    test_dlopen_still_searches_its_callers_path,
    test_dlsym_still_searches_from_its_caller,
    test_fibers_and_small_stacks,
)
from record.test_processes import (
    test_an_address_reused_at_once_by_another_thread_stays_in_order,
    test_forking_while_other_threads_allocate,
    test_real_blocks_freed_on_another_thread_stay_in_order,
)


@pytest.fixture
def allocator():
    return {"LD_PRELOAD": ""}


def test_a_few_kills(lab):
    survival.test_sigkill_of_the_whole_group_loses_no_returned_allocation(lab, kills=3)


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -fomit-frame-pointer -no-pie"])
def test_whole_stacks_through_every_kind_of_frame(lab, flags):
    program = lab.compile(
        """
        #define STEP __attribute__((noipa)) void
        #define KEEP(value) asm volatile("" : : "r"(value) : "memory")
        void* kept[3];
        int count;
        STEP leaf(void) { kept[count++] = malloc(100); } // @leaf
        STEP large(void) { char bytes[70000]; leaf(); KEEP(bytes); } // @large
        STEP aligned(void) { _Alignas(256) char bytes[256]; large(); KEEP(bytes); } // @aligned
        STEP sized(int size) { char bytes[size]; aligned(); KEEP(bytes); } // @sized
        STEP variadic(int size, ...) {
          __builtin_va_list rest;
          __builtin_va_start(rest, size);
          sized(size + __builtin_va_arg(rest, int)); // @variadic
          KEEP(&rest);
        }
        int compare(const void* a, const void* b) { variadic(9, 90); return 0; } // @compare
        void* sort(void* unused) { qsort((char[2]){}, 2, 1, compare); return 0; } // @sort
        void* start(void* unused) { sort(0); return 0; } // @start
        int main() {
          pthread_t thread;
          pthread_create(&thread, 0, start, 0);
          pthread_join(thread, 0);
          if (fork() != 0) return wait(0) < 0;
          for (int i = 0; i < 2; ++i) sort(0); // @child
        }
        """,
        *flags.split(),
    )
    report = lab.trace_all(program)
    stacks = [
        ([program.mark_at(f) for f in site["stack"] if f["file"] == str(program.path)], site)
        for site in report.at("host", program, "leaf")
    ]
    inner = ["leaf", "large", "aligned", "sized", "variadic", "compare", "sort"]
    assert [(marks, site["bytes"]) for marks, site in stacks] == [
        ([*inner, "start"], 100),
        ([*inner, "child"], 200),
    ]
    assert (report["complete"], report["findings"]) == (True, [])


def test_a_child_can_record_though_the_fork_left_the_loaders_lock_taken(lab):
    program = lab.compile("""
        #include <link.h>
        volatile int holding;
        void* kept;
        int hold(struct dl_phdr_info* object, size_t size, void* unused) {
          for (holding = 1; holding;) usleep(1000);
          return 1;
        }
        void* list(void* unused) { dl_iterate_phdr(hold, 0); }
        int main() {
          pthread_t thread;
          int status;
          pthread_create(&thread, 0, list, 0);
          while (!holding) sched_yield();
          if (fork() == 0) {
            alarm(20);
            kept = malloc(77); // @child
            exit(0);
          }
          wait(&status);
          holding = 0;
          pthread_join(thread, 0);
          return status != 0;
        }
    """)
    assert lab.trace_all(program).bytes_at("host", program, "child") == 77
