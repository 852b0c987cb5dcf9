"""The PyTorch wheel from PyPI."""

import json
import os
import sqlite3
import sys
from contextlib import closing

import pytest

from harness import COMMAND, ROOT, Report, check, run

TRAINING = """
    import contextlib, json, sys, torch
    from torch import nn

    def train():
        torch.manual_seed(0)
        layer = nn.TransformerEncoderLayer(32, nhead=2, dim_feedforward=64, batch_first=True)
        model = nn.Sequential(nn.Embedding(50, 32), layer, nn.Conv1d(12, 12, 1), nn.Linear(32, 50))
        optimizer = torch.optim.AdamW(model.parameters())
        for _ in range(4):
            tokens = torch.randint(50, (4, 12))
            loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        torch.ones(999).share_memory_()
        return loss.item()

    torch.set_num_threads(1)  # The profiler sees only the thread that started it.
    profiler = torch.profiler.profile(profile_memory=True) if sys.argv[1:] else None
    with profiler or contextlib.nullcontext():
        loss = train()
    events = profiler.profiler.kineto_results.events() if profiler else []
    events = sorted((e for e in events if e.name() == "[memory]"),
                    key=lambda e: e.start_ns() if hasattr(e, "start_ns") else e.start_us())
    print(json.dumps({"loss": loss, "sizes": [event.nbytes() for event in events]}))
"""


def test_counts_and_peak_equal_the_profilers(lab, torch_python):
    script = lab.script(TRAINING)
    truth = json.loads(check(torch_python, script, "profile").stdout)
    live = peak = 0
    for size in truth["sizes"]:
        live += size
        peak = max(peak, live)
    allocations = sum(size > 0 for size in truth["sizes"])
    assert allocations > 1000

    # Alone, and with the profiler running in the same process.
    for arguments in ([], ["profile"]):
        report = lab.trace(torch_python, script, *arguments)
        pool = report.pool("torch.cpu")
        assert (pool["allocations"], pool["peak_bytes"]) == (allocations, peak)
        assert sum(site["bytes"] for site in pool["peak_sites"]) == peak
        assert json.loads(report.result.stdout)["loss"] == truth["loss"]
        assert (report["complete"], report["findings"]) == (True, [])


@pytest.mark.parametrize("host", ["large", "all"])
def test_lines_operators_and_single_counting(lab, torch_python, host):
    script = lab.script("""
        import threading, numpy, torch
        first = torch.zeros(1 << 20) # @first
        layer = torch.nn.Linear(1000, 500)
        output = layer(torch.ones(100, 1000)) # @linear
        output.sum().backward() # @backward
        array = numpy.ones(3 << 20, numpy.uint8) # @numpy
        shared = torch.empty(1 << 18).share_memory_() # @shared
        torch.empty(1 << 18).share_memory_() # @released
        try:
            torch.empty(1 << 60, dtype=torch.uint8) # @fails
        except RuntimeError:
            after = torch.empty(77, dtype=torch.uint8) # @after_failure
        kept = []
        thread = threading.Thread(target=lambda: kept.append(torch.ones(11))) # @thread
        thread.start(); thread.join()
    """)
    report = lab.trace(torch_python, script, options=("--host", host))
    expected = {
        **{"first": 4 << 20, "linear": 200_000, "backward": 2_002_000, "numpy": 0},
        **{"shared": 1 << 20, "released": 0, "after_failure": 77, "thread": 44},
    }
    assert {mark: report.bytes_at("torch.cpu", script, mark) for mark in expected} == expected
    assert report.bytes_at("host", script, "numpy") == pytest.approx(3 << 20, abs=1000)
    assert report.bytes_at("host", script, "first") < 4 << 20

    (first,), (linear,) = (report.at("torch.cpu", script, mark) for mark in ("first", "linear"))
    assert (first["operator"], linear["operator"]) == ("aten::zeros", "aten::addmm")
    assert linear["library"]["file"].endswith("torch/nn/modules/linear.py")
    assert linear["where"]["source"].startswith("output = layer(")
    assert report["complete"]
    assert report.accused(script, "severity") == [("fails", "out-of-memory", "warning")]


COUNTS_ANNOUNCEMENTS = r"""
    #include <dlfcn.h>
    #define NAME "_ZNK2at14RecordFunction4nameEv"
    long announcements;
    const char* name(void* function) __asm__(NAME);
    const char* name(void* function) {
      static const char* (*real)(void*);
      if (!real) real = dlsym(dlopen("libtorch_cpu.so", RTLD_NOLOAD | RTLD_LAZY), NAME);
      ++announcements;
      return real(function);
    }
"""


def test_operators_keep_their_names_once_they_go_unannounced(lab, torch_python):
    """While the profiler listens, PyTorch announces every operator, so that run is the truth."""
    script = lab.script("""
        import contextlib, ctypes, sys, torch
        from torch import nn

        torch.manual_seed(0)
        torch.set_num_threads(1)
        layer = nn.TransformerEncoderLayer(8, nhead=2, dim_feedforward=8, batch_first=True)
        model = nn.Sequential(nn.Embedding(9, 8), layer, nn.Conv1d(3, 3, 1), nn.Linear(8, 9))
        optimizer = torch.optim.AdamW(model.parameters())
        ones = torch.ones(4, 4)

        def step(boxed):
            tokens = torch.randint(9, (2, 3))
            loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            with contextlib.suppress(RuntimeError):
                ones @ torch.ones(3, 3)
            torch.UntypedStorage(5), torch.empty(3).resize_(99), torch.tensor([1.0, 2.0])
            ones.t().reshape(16), torch.UntypedStorage(7)
            boxed(ones, ones), ones.to(torch.int8), ones[ones > 0], torch.empty_like(ones)

        def deep(depth):
            return list(map(deep, [depth - 1])) if depth else ones + ones

        for _ in range(300):
            step(torch.ops.aten.add)
        announcements = ctypes.c_long.in_dll(ctypes.CDLL(None), "announcements")
        announcements.value = 0
        sys.setrecursionlimit(10_000)
        with torch.profiler.profile() if sys.argv[1:] else contextlib.nullcontext():
            for boxed in (torch.ops.aten.mul, torch.ops.aten.add, torch.ops.aten.mm):
                step(boxed)
            print(announcements.value)
            for depth in range(1500):
                deep(depth)
    """)
    counter = lab.compile(COUNTS_ANNOUNCEMENTS, "-shared", "-fPIC")
    counts = []

    def blocks(*arguments):
        report = lab.trace(torch_python, script, *arguments, env={"LD_PRELOAD": os.fspath(counter)})
        counts.append(int(report.result.stdout))
        path = report.trace.with_suffix(".db")
        check(COMMAND, "export", report.trace, "--to", "sqlite", "-o", path)
        with closing(sqlite3.connect(path)) as database:
            return database.execute("""
                SELECT bytes, line, operator FROM blocks JOIN stacks ON stacks.id = stack
                WHERE pool IN (SELECT id FROM pools WHERE name = 'torch.cpu') ORDER BY allocated_ns
            """).fetchall()

    announced, unannounced = blocks("profile"), blocks()
    assert len({operator for _, _, operator in announced}) > 30
    assert unannounced == announced
    assert counts[1] < counts[0] / 4


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("host", ["large", "all"])
def test_dataloader_workers(lab, method, host):
    script = lab.script(f"""
        import torch
        from torch.utils.data import DataLoader, Dataset
        class Data(Dataset):
            cache = []
            def __len__(self): return 16
            def __getitem__(self, index):
                self.cache.append(torch.ones(1000)) # @cached
                return self.cache[-1]
        if __name__ == "__main__":
            inherited = torch.ones(5)
            loader = DataLoader(Data(), 4, num_workers=2, multiprocessing_context="{method}")
            batches = list(loader) # @received
    """)
    report = lab.trace_python(script, options=("--host", host))
    assert [site["bytes"] for site in report.at("torch.cpu", script, "cached")] == [32_000] * 2
    assert report.bytes_at("torch.cpu", script, "received") == 64_000
    assert {process["ended"] for process in report["processes"]} == {"exit"}
    assert (report["complete"], report["findings"]) == (True, [])


def test_torchrun(lab):
    script = lab.script("""
        import torch, torch.distributed as dist
        dist.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))
        model(torch.ones(2, 8)).sum().backward()
        kept = torch.ones(1000 * (dist.get_rank() + 1)) # @kept
        dist.barrier()
        dist.destroy_process_group()
    """)
    trace = lab.next_trace()
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    addresses = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", "--master-port=29517"]
    # Its store listens on every interface, so it gets a network of its own where one can be made.
    private = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    prefix = private if run(*private, "true").returncode == 0 else []
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    check(
        *prefix, COMMAND, "run", "-o", trace, "--", *torchrun, *addresses, script, env=environment
    )
    report = Report.of(trace)
    assert sorted(site["bytes"] for site in report.at("torch.cpu", script, "kept")) == [4000, 8000]
    assert (report["complete"], report["findings"]) == (True, [])


def test_a_library_that_binds_its_allocator_internally_is_named(lab):
    library = lab.compile(
        """
        namespace c10 {
        void* alloc_cpu(size_t size) { return aligned_alloc(64, size); } // @here
        void free_cpu(void* block) { free(block); }
        }
        void* tensor = c10::alloc_cpu(1 << 20);
        """,
        *("-shared", "-fPIC", "-Wl,-Bsymbolic"),
        name="bound.cpp",
    )
    report = lab.trace(lab.compile("int main(int n, char** w) { dlopen(w[1], 2); }"), library)
    assert "binds its allocator internally" in report.notes
    assert report.bytes_at("host", library, "here") == 1 << 20


def test_the_example_fits_one_screen(lab):
    report = lab.trace_python(ROOT / "examples/train.py")
    text = report.result.stderr
    assert len(text.splitlines()) < 40
    assert text.index("torch.cpu peak:") < text.index("loss.backward()") < text.index("at the end")
