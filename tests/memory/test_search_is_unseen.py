"""States of a program in which a search of its heap, or the listening thread, could do harm."""

GROW = "kept.extend(bytearray(1 << 20) for _ in range(64))"


def test_views_lazy_copies_and_fake_storages_stay_as_they_are(lab):
    script = lab.script(f"""
        import torch, warnings
        from torch._subclasses.fake_tensor import FakeTensorMode
        with FakeTensorMode():
            fake = torch.empty(1000)
        storages = fake.untyped_storage(), [torch.ones(1 << 18).untyped_storage() for _ in range(2)]
        original = torch.ones(1000)
        lazy = original._lazy_clone()
        weight = torch.ones(4, 2, requires_grad=True)
        base = weight * 1
        view = torch.view_as_complex(base)
        base.mul_(2)
        kept = []
        warnings.showwarning = print
        with torch.inference_mode():
            {GROW}
        (view.abs().sum() + weight.sum()).backward()
        print(f"{{weight.grad[0, 0]:.3f}}", torch._C._is_cow_tensor(lazy))
        stored = []
        for _ in range(64):
            stored.append(torch.ones(1 << 18).untyped_storage())
    """)
    report = lab.trace_python(script)
    assert report.result.stdout == "2.414 True\n"
    assert "__main__.stored[*]" in [finding["holder"] for finding in report["findings"]]


def test_a_search_inside_a_finalizer_while_a_frame_is_torn_down(lab, python):
    script = lab.script(f"""
        kept = []
        class Last:
            def __del__(self):
                {GROW}
        def work():
            rows, table, numbers, last = [[1], [2]], {{1: [2]}}, tuple(range(100_000)), Last()
        for _ in range(5):
            work()
    """)
    report = lab.trace(python, script)
    assert [finding["holder"] for finding in report["findings"]] == ["__main__.kept[*]"]


def test_a_child_that_was_forked_on_a_thread_ends(lab, python):
    script = lab.script("""
        import os, select, threading
        def fork():
            readable, writable = os.pipe()
            if pid := os.fork():
                os.close(writable)
                print(bool(select.select([readable], [], [], 20)[0]))
                os.kill(pid, 9)
                os.waitpid(pid, 0)
            else:
                block = bytearray(1 << 20)
                for _ in range(1000): pass
        thread = threading.Thread(target=fork)
        thread.start()
        thread.join()
    """)
    assert lab.trace(python, "-Wignore", script).result.stdout == "True\n"


def test_unshare_finds_no_thread_of_ours(lab, python):
    script = lab.script("""
        import ctypes, os
        unshare, clone_thread = ctypes.CDLL(None).unshare, 0x10000
        block = bytearray(1 << 20)
        for _ in range(1000): pass
        print(len(os.listdir("/proc/self/task")), unshare(clone_thread))
    """)
    assert lab.trace(python, script).result.stdout == "2 0\n"
