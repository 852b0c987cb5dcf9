"""The search of the Python heap: what it finds, when it runs, and that the program cannot tell."""

import json
import sys

from harness import Report, accelscope, pick

# Each line of KEEPERS keeps one block a step. `bytes(SIZE)` is large enough to be recorded.
KEEPERS = """
    import array, collections, dataclasses, functools, io, queue, threading, types
    import accelscope, helper
    SIZE = 100_000

    class Plain:
        shared = []
        def __init__(self): self.first, self.items = 1, []
    class Slotted:
        __slots__ = ("other", "items")
        def __init__(self): self.items = []
    class Sublist(list): pass
    @dataclasses.dataclass
    class Record:
        payload: bytes

    def remember(data, memory=[]): memory.append(data)
    def remember_by_keyword(data, *, memory=[]): memory.append(data)
    def make_keeper():
        kept = []
        return lambda data: kept.append(data)
    def collect():
        received = []
        while True: received.append((yield))
    @functools.lru_cache(None)
    def unbounded(key): return bytes(SIZE) # @unbounded
    @functools.lru_cache(10_000)
    def bounded(key): return bytes(SIZE) # @bounded
    async def respond():
        reply = bytes(SIZE) # @coroutine
        await types.coroutine(lambda: (yield))()
    def fail():
        local = bytes(SIZE) # @exception
        raise ValueError

    items, by_key, unique, nested = [], {}, set(), {"train": {"outputs": []}}
    tuples, texts, buffers, records, errors, partials = [], [], [], [], [], []
    numbers, streams, waiting = [], [], []
    plain, with_dict, slotted, sublist = Plain(), Plain(), Slotted(), Sublist()
    vars(with_dict)
    recent, jobs, space = collections.deque(), queue.Queue(), types.SimpleNamespace(items=[])
    ordered, per_thread = collections.OrderedDict(), threading.local()
    per_thread.items = []
    keeper, collector = make_keeper(), collect()
    next(collector)

    def main(argument):
        local, captured = [], []
        (lambda: captured)
        for step in range(40):
            items.append(bytes(SIZE)) # @list
            by_key[step] = bytes(SIZE) # @dict
            unique.add(bytes(SIZE + step)) # @set
            nested["train"]["outputs"].append(bytes(SIZE)) # @nested
            tuples.append((step, bytes(SIZE))) # @tuple
            texts.append("x" * SIZE) # @text
            buffers.append(bytearray(SIZE)) # @bytearray
            records.append(Record(bytes(SIZE))) # @record
            partials.append(functools.partial(len, bytes(SIZE))) # @partial
            plain.items.append(bytes(SIZE)) # @attribute
            with_dict.items.append(bytes(SIZE)) # @with_dict
            slotted.items.append(bytes(SIZE)) # @slot
            sublist.append(bytes(SIZE)) # @sublist
            Plain.shared.append(bytes(SIZE)) # @class
            recent.append(bytes(SIZE)) # @deque
            jobs.put(bytes(SIZE)) # @queue
            space.items.append(bytes(SIZE)) # @namespace
            ordered[step] = bytes(SIZE) # @ordered
            remember(bytes(SIZE)) # @default
            remember_by_keyword(bytes(SIZE)) # @keyword
            keeper(bytes(SIZE)) # @closure
            collector.send(bytes(SIZE)) # @generator
            helper.registry.append(bytes(SIZE)) # @module
            local.append(bytes(SIZE)) # @local
            captured.append(bytes(SIZE)) # @cell
            argument.append(bytes(SIZE)) # @argument
            numbers.append(array.array("b", [0]) * SIZE) # @array
            streams.append(io.BytesIO(bytes(SIZE))) # @stream
            per_thread.items.append(bytes(SIZE)) # @thread_local
            waiting.append(respond())
            waiting[-1].send(None)
            unbounded(step), bounded(step)
            try: fail()
            except ValueError as error: errors.append(error)
            accelscope.step()

    main([])
"""

HOLDERS = {
    "list": "__main__.items[*]",
    "dict": "__main__.by_key[*]",
    "set": "__main__.unique[*]",
    "nested": "__main__.nested['train']['outputs'][*]",
    "tuple": "__main__.tuples[*][*]",
    "text": "__main__.texts[*]",
    "bytearray": "__main__.buffers[*]",
    "record": "__main__.records[*].payload",
    "partial": "__main__.partials[*].args[*]",
    "attribute": "__main__.plain.items[*]",
    "with_dict": "__main__.with_dict.items[*]",
    "slot": "__main__.slotted.items[*]",
    "sublist": "__main__.sublist[*]",
    "class": "__main__.Plain.shared[*]",
    "deque": "__main__.recent[*]",
    "queue": "__main__.jobs.queue[*]",
    "namespace": "__main__.space.items[*]",
    "ordered": "__main__.ordered[*]",
    "default": "__main__.remember.__defaults__[*][*]",
    "keyword": "__main__.remember_by_keyword.__kwdefaults__['memory'][*]",
    "closure": "__main__.keeper.<closure>.kept[*]",
    "generator": "__main__.collector.<locals>.received[*]",
    "module": "helper.registry[*]",
    "local": "main.<locals>.local[*]",
    "cell": "main.<locals>.captured[*]",
    "argument": "main.<locals>.argument[*]",
    "array": "__main__.numbers[*]",
    "stream": "__main__.streams[*]",
    "thread_local": "__main__.per_thread.items[*]",
    "coroutine": "__main__.waiting[*].<locals>.reply",
    "unbounded": "__main__.unbounded.<cache>[*]",
    "bounded": "__main__.bounded.<cache>[*]",
    "exception": "__main__.errors[*].__traceback__.<locals>.local",
}


def holders(report, script, key="holder"):
    assert set(report.kinds) <= {"growth"}
    return {mark: holder for mark, _, holder in report.accused(script, key)}


def snapshot(trace):
    result = accelscope("ctl", trace, "snapshot", "--json", "-")
    assert result.returncode == 0, result.stderr
    return Report(json.loads(result.stdout), result, trace)


def test_every_kind_of_reference(lab, python):
    lab.script("registry = []", "helper.py")
    script = lab.script(KEEPERS)
    assert holders(lab.trace(python, script), script) == HOLDERS


def test_a_thread_grows_while_the_main_one_waits(lab, python):
    script = lab.script("""
        import threading, time
        def work():
            results = []
            for _ in range(60):
                results.append(bytes(200_000)) # @kept
                time.sleep(0.01)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    """)
    assert holders(lab.trace(python, script), script) == {"kept": "work.<locals>.results[*]"}


def test_garbage_frozen_objects_and_memory_that_python_does_not_hold(lab, python):
    script = lab.script("""
        import accelscope, ctypes, gc
        class Node:
            def __init__(self):
                self.me, self.data = self, bytes(100_000) # @cycle
        frozen = []
        gc.freeze()
        gc.disable()
        malloc = ctypes.CDLL(None).malloc
        for _ in range(40):
            Node()
            malloc(100_000) # @native
            frozen.append(bytes(100_000)) # @frozen
            accelscope.step()
        assert not gc.isenabled()
    """)
    assert lab.trace(python, script).accused(script, "holder_state", "holder") == [
        ("cycle", "growth", "garbage", "<cyclic garbage Node>.data"),
        ("frozen", "growth", "found", "__main__.frozen[*]"),
        ("native", "growth", "unreferenced", None),
    ]


def test_a_snapshot_of_a_sleeping_process(lab, python):
    script = lab.script("""
        import sys
        table = {"weights": bytes(3 << 20)} # @table
        def serve():
            reply = bytearray(2 << 20) # @reply
            print("ready", flush=True)
            sys.stdin.readline()
            del reply
            later = bytes(1 << 20) # @later
            print("ready", flush=True)
            sys.stdin.readline()
        serve()
    """)
    process, trace = lab.start(python, script)
    for local in ("reply", "later"):
        assert process.stdout.readline() == "ready\n"
        sites = snapshot(trace).sites("host")
        found = {script.mark_at(site["where"]): site["holder"] for site in sites}
        assert found["table"] == "__main__.table['weights']"
        assert found[local] == f"serve.<locals>.{local}"
        assert len({"reply", "later"} & found.keys()) == 1
        process.stdin.write("\n")
    assert process.wait(60) == 0


def test_a_heap_too_large_for_the_time_gives_partial_holders_and_a_note(lab):
    script = lab.script("""
        import sys
        near = bytes(1 << 20) # @near
        far = bytes(2 << 20) # @far
        for _ in range(500_000):
            far = [far]
        print("ready", flush=True)
        sys.stdin.readline()
    """)
    process, trace = lab.start(sys.executable, script, options=("--search-time", "0.01"))
    assert process.stdout.readline() == "ready\n"
    report = snapshot(trace)
    (near,), (far,) = (report.at("host", script, mark) for mark in ("near", "far"))
    assert near["holder"] == "__main__.near"
    assert pick(far, "holder", "holder_state") == (None, None)
    assert "holders are partial" in report.notes


def test_searches_can_be_turned_off(lab):
    script = lab.script("kept = [bytes(1 << 20) for _ in range(40)] # @kept")
    report = lab.trace_python(script, options=("--search-time", "0"))
    assert holders(report, script, "holder_state") == {"kept": None}


def test_the_search_runs_none_of_the_programs_code(lab, python):
    script = lab.script("""
        import accelscope, ctypes, gc, sys, weakref
        calls = []
        def spy(name):
            return lambda *arguments: calls.append(name) or 0
        names = "getattr getattribute iter len eq repr bool getitem sizeof call del".split()
        methods = {f"__{name}__": spy(name) for name in names}
        methods.update(__hash__=lambda self: calls.append("hash") or 1, items=spy("items"))
        methods.update({name: property(spy(name)) for name in ("__class__", "__dict__", "grad")})
        Meta = type("Meta", (type,), {"__getattribute__": spy("meta")})
        spies = [Meta("Spy", (base,), dict(methods))() for base in (object, list, dict, set, str)]
        keyed = {spies[0]: 1}
        sys.modules["spy"] = spies[0]
        gc.collect()
        gc.set_threshold(10**9)
        cycle = [type(spies[0])()]
        cycle.append(cycle)
        del cycle
        gc.callbacks.append(spy("collection"))
        malloc, kept = ctypes.CDLL(None).malloc, []
        object.__setattr__(spies[0], "inner", kept)
        del kept
        sys.addaudithook(lambda event, _: event.startswith("gc.") and calls.append(event))
        calls.clear()

        class Data(bytearray): pass
        def main():
            for _ in range(40):
                passing = Data(100_000)
                alive = weakref.ref(passing)
                object.__getattribute__(spies[0], "inner").append(bytes(100_000)) # @kept
                malloc(100_000) # @lost
                del passing
                assert alive() is None
                accelscope.step()
        main()
        print(calls, gc.isenabled())
    """)
    report = lab.trace(python, "-W", "error", script)
    assert report.result.stdout == "[] True\n"
    assert holders(report, script) == {"kept": "__main__.spies[*].inner[*]", "lost": None}
    assert holders(report, script, "holder_state")["lost"] == "unreferenced"


def test_a_whole_search_survives_objects_and_frames_in_every_state(lab, python):
    script = lab.script("""
        import accelscope, asyncio, contextlib, ctypes, decimal, io, sqlite3, sys, threading
        def generator(argument):
            cell = [argument]
            yield lambda: cell
        async def stream():
            yield [1]
        def fail(argument):
            raise ValueError(lambda: argument)
        states = [generator([]) for _ in range(4)]
        next(states[1]), list(states[2]), states[3].close()
        states += [stream(), generator([]).gi_frame, io.BytesIO(), io.BytesIO.__new__(io.BytesIO)]
        states += [bytearray(), memoryview(b"x"), threading.local(), sqlite3.connect(":memory:")]
        states[-3].release(), states[6].close()
        for clear in (False, True):
            try:
                fail([])
            except ValueError as error:
                states.append(error)
                if clear:
                    error.__traceback__.tb_next.tb_frame.clear()
        malloc = ctypes.CDLL(None).malloc
        class Leak:
            def __init__(self):
                [malloc(100_000) for _ in "x"] # @lost
        def running():
            states.append(sys._getframe())
            class Body:
                Leak()
            yield
        async def main():
            sleeper = asyncio.create_task(asyncio.to_thread(done.wait))
            for _ in range(40):
                states.append(running())
                next(states[-1])
                await asyncio.sleep(0)
                accelscope.step()
            done.set()
            await sleeper
        done = threading.Event()
        asyncio.run(main())
    """)
    assert holders(lab.trace(python, script), script, "holder_state") == {"lost": "unreferenced"}


def test_a_fork_sees_no_thread_of_ours_and_both_sides_are_searched(lab, python):
    script = lab.script("""
        import os, warnings
        before = [bytes(100_000) for _ in range(8)]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(20):
                if os.fork() == 0:
                    os._exit(0)
                os.wait()
            child = os.fork()
        print(len(caught), end="", flush=True)
        mine, yours = [], []
        for _ in range(40):
            if child:
                mine.append(bytes(200_000)) # @parent
            else:
                yours.append(bytes(200_000)) # @child
        if child:
            os.wait()
    """)
    report = lab.trace(python, script)
    assert report.result.stdout == "00"
    assert holders(report, script) == {"parent": "__main__.mine[*]", "child": "__main__.yours[*]"}


def test_numpy_views_and_arrays_of_objects(lab):
    script = lab.script("""
        import accelscope, numpy
        rows, wrapped, windows, table = [], [], [], numpy.empty(40, object)
        for step in range(40):
            rows.append(numpy.ones((100, 1000))[5, :2]) # @view
            wrapped.append(numpy.frombuffer(bytes(100_000))) # @buffer
            windows.append(memoryview(bytes(100_000))[:1]) # @memoryview
            table[step] = numpy.ones(20_000) # @objects
            accelscope.step()
    """)
    assert holders(lab.trace_python(script), script) == {
        "view": "__main__.rows[*]",
        "buffer": "__main__.wrapped[*]",
        "memoryview": "__main__.windows[*]",
        "objects": "__main__.table[*]",
    }


TENSORS = """
    import accelscope, torch, weakref
    from torch.utils.checkpoint import checkpoint
    calls = []

    class Watched(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            calls.append(function)
            return super().__torch_function__(function, types, args, kwargs)
        grad = property(calls.append)
        def data_ptr(self): calls.append("data_ptr")
    class Mode(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            calls.append(function)
            return function(*args, **kwargs or {})
    class Saving(torch.autograd.Function):
        @staticmethod
        def forward(context, x, large):
            context.save_for_backward(large)
            return x.clone()
    class Noting(torch.autograd.Function):
        @staticmethod
        def forward(context, x, large):
            context.note = large
            return x.clone()
    def recomputed(x):
        calls.append("checkpoint")
        return x.sin()
    def unpack(packed):
        calls.append("unpack")
        return packed[0]

    N = 10_000
    weight = torch.ones(1, requires_grad=True)
    changed = weight.exp().add_(1)
    base = weight * 1
    with torch.no_grad():
        stale = base[:1]
    base.add_(1)
    awkward = [torch.eye(3).to_sparse(), torch.empty(9, device="meta"), torch.empty(0), weight * 2,
               checkpoint(recomputed, weight, use_reentrant=False), torch.nn.LazyLinear(3)]
    views, storages, arrays, leaves, graphs, packed, custom, noted, watched = ([] for _ in range(9))
    module = torch.nn.Sequential(torch.nn.Identity())
    module[0].seen = []
    for step in range(40):
        views.append(torch.ones(N)[7:8]) # @view
        storages.append(torch.ones(N).untyped_storage()) # @storage
        arrays.append(torch.ones(N).numpy()[:1]) # @array
        leaves.append(torch.zeros(1).expand(N).requires_grad_())
        leaves[-1].grad = torch.ones(N) # @grad
        graphs.append((weight * torch.ones(N)).sum()) # @graph
        with torch.autograd.graph.saved_tensors_hooks(lambda x: [x.detach()], unpack):
            packed.append((weight * torch.ones(N)).sum()) # @packed
        custom.append(Saving.apply(weight, torch.ones(N))) # @custom
        noted.append(Noting.apply(weight, torch.ones(N))) # @noted
        watched.append(torch.ones(N).as_subclass(Watched)) # @subclass
        module[0].seen.append(torch.ones(N)) # @module
        accelscope.step()
    assert calls == ["checkpoint"], calls

    # Searches for these run while a mode is on, and while a tensor is about to be dropped.
    kept = []
    for step in range(40):
        passing = torch.ones(N)
        alive = weakref.ref(passing)
        with Mode():
            kept.extend(bytes(100_000) for _ in range(3))
        del passing
        assert alive() is None
    kept.clear()
    assert calls == ["checkpoint"], calls
    assert torch._C._is_torch_function_enabled()
    print(hasattr(torch._C._autograd.SavedTensor, "data"))
"""


def test_tensors_are_found_through_views_and_graphs_without_running_hooks(lab, torch_python):
    script = lab.script(TENSORS)
    report = lab.trace(torch_python, script)
    assert "Warning" not in report.result.stderr.replace("UserWarning: Lazy modules", "")
    found = {
        mark: path
        for mark, _, pool, path in report.accused(script, "pool", "holder")
        if pool != "host"
    }
    expected = {
        "view": "__main__.views[*]",
        "storage": "__main__.storages[*]",
        "array": "__main__.arrays[*]",
        "grad": "__main__.leaves[*].grad",
        "graph": "__main__.graphs[*].grad_fn.<saved tensors>",
        "packed": "__main__.packed[*].grad_fn.<saved tensors>[*]",
        "custom": "__main__.custom[*].grad_fn.<saved tensors>",
        "noted": "__main__.noted[*].grad_fn.<saved tensors>.note",
        "subclass": "__main__.watched[*]",
        "module": "__main__.module.0.seen[*]",
    }
    # Old releases offer no way to read a saved tensor without running its hooks.
    if report.result.stdout == "False\n":
        for mark in ("graph", "packed", "custom"):
            del expected[mark]
            assert found.pop(mark, "<unnamed").startswith("<unnamed")
    assert found == expected
