"""The hook engine, on small packages and through `run --symbols`."""

import json
import sys
import textwrap

import pytest

from consumers import export, sql
from harness import COMMAND, accelscope, check, pick, run


def spans_of(report):
    """Each as its name, its requests and its attributes, in the order they began."""
    query = """SELECT name, attributes, (SELECT json_group_array(request_id) FROM span_requests
               WHERE span = id) FROM spans WHERE domain NOT IN ('', 'Runtime') ORDER BY start_ns"""
    rows = sql(export("sqlite", report.trace), query)
    return [(name, json.loads(ids), json.loads(details or "{}")) for name, details, ids in rows]


def names_of(report):
    return [name for name, _, _ in spans_of(report)]


def trace(lab, symbols, script, python=sys.executable, **modules):
    """Checks that the script prints the same with the hooks as without."""
    for name, text in modules.items():
        lab.write(name.replace("__", "/", 1) + ".py", text)
    file = lab.write("symbols.yaml", symbols)
    program = lab.script(script)
    report = lab.trace(python, program, options=("--symbols", file))
    bare = check(python, program, cwd=lab.directory)
    assert report.result.stdout == bare.stdout
    assert report.result.stderr.startswith(bare.stderr)
    assert "Traceback" not in report.result.stderr[len(bare.stderr) :]
    return report


def hooks_for(module, *functions):
    return "".join(f"- symbol: {module}:{function}\n" for function in functions)


def test_attributes_are_read_from_the_call(lab, python):
    symbols = """\
        - symbol: shop:Till.add
          name: add
          attributes:
            - {name: rid, expr: orders | each id}
            - {name: count, expr: len(orders)}
            - {name: first, expr: "args[1][0].id"}
            - {name: rate}
            - {name: total, expr: this | attr total}
            - {name: note, expr: "kwargs['note']"}
            - {name: twice, expr: "return['twice'] | float"}
            - {name: shown, expr: orders | str}
        """
    shop = """\
        import dataclasses

        @dataclasses.dataclass
        class Order:
            id: str
            text: str = "private"

        class Till:
            total = 0

            def add(self, orders, rate=2, *, note=None):
                self.total += rate * len(orders)
                return {"twice": 2 * self.total}
        """
    script = """\
        from shop import Order, Till
        till = Till()
        print(till.add([Order("a"), Order("b")]), till.add([Order("c")], rate=5, note="late"))
        """
    first, second = spans_of(trace(lab, symbols, script, python, shop=shop))
    shown = "[<Order>, <Order>]"
    assert first == (
        "add",
        ["a", "b"],
        {"count": 2, "first": "a", "rate": 2, "total": 4, "twice": 8.0, "shown": shown},
    )
    assert second[1] == ["c"]
    assert pick(second[2], "rate", "total", "note") == (5, 9, "late")


def test_a_parameter_comes_before_the_word_of_the_same_name(lab):
    symbols = '- {symbol: "work:f", attributes: [{name: args}, {name: kwargs, expr: len(kwargs)}]}'
    script = "import work; work.f(1, args=7, more=8)"
    report = trace(lab, symbols, script, work="def f(first, args, **kwargs): pass")
    assert spans_of(report) == [("f", [], {"args": 7, "kwargs": 1})]


KINDS = """\
    import asyncio

    def plain(value, /, other=1):
        "Its text."
        if value is None:
            raise KeyError("its own")
        return value + other

    def counting():
        try:
            print("got", (yield 1))
            yield 2
        except ValueError:
            yield "caught"
        finally:
            print("counting ends")
        return "done"

    async def waiting(seconds):
        try:
            await asyncio.sleep(seconds)
        finally:
            print("waiting ends")
        return seconds

    async def streaming():
        try:
            print("got", (yield 1))
            yield 2
        except ValueError:
            yield "caught"
        finally:
            await asyncio.sleep(0)
            print("streaming ends")

    class Base:
        __slots__ = ()
        def inherited(self): return "inherited"

    class Thing(Base):
        __slots__ = ()
        @staticmethod
        def static(value): return value
        @classmethod
        def named(cls): return cls.__name__
        @property
        def size(self): return 3
    """


def test_functions_of_every_kind_behave_as_before(lab, python):
    functions = ["plain", "counting", "waiting", "streaming"]
    functions += ["Thing.static", "Thing.named", "Thing.size", "Thing.inherited"]
    script = """\
        import asyncio, inspect, pickle
        import kinds
        from kinds import *

        print(type(kinds.__loader__), type(kinds.__spec__.loader))
        for each in (plain, counting, waiting, streaming):
            print(each.__qualname__, each.__doc__, inspect.signature(each),
                  inspect.isgeneratorfunction(each), inspect.iscoroutinefunction(each),
                  inspect.isasyncgenfunction(each), pickle.loads(pickle.dumps(each)) is each)
        try:
            print(plain(1, other=2), plain(None))
        except KeyError as error:
            print(repr(error), error.__context__)
        items = counting()
        print(next(items), items.send("sent"), items.throw(ValueError()), list(items))
        class Sub(Thing): pass
        print(Sub.static(4), Sub().named(), Sub().size, Sub().inherited(), Base().inherited())

        async def main():
            print(await waiting(0))
            task = asyncio.create_task(waiting(100))
            await asyncio.sleep(0)
            task.cancel()
            print(type((await asyncio.gather(task, return_exceptions=True))[0]))
            items = streaming()
            print(await anext(items), await items.asend("sent"), await items.athrow(ValueError()))
            await items.aclose()
            print([item async for item in streaming()])
            global abandoned
            abandoned = streaming()
            await anext(abandoned)

        asyncio.run(main())
        """
    report = trace(lab, hooks_for("kinds", *functions), script, python, kinds=KINDS)
    assert "the hook" not in report.notes
    assert names_of(report) == [
        *("plain", "plain", "counting", "Thing.static", "Thing.named", "Thing.size"),
        *("Thing.inherited", "waiting", "waiting", "streaming", "streaming", "streaming"),
    ]


def test_a_hook_that_raises_is_disabled_and_named(lab):
    symbols = """\
        - {symbol: "work:f", name: broken, attributes: [{name: size, expr: text | attr size}]}
        - {symbol: "work:f", name: quoting, attributes: [{name: number, expr: text | int}]}
        - {symbol: "work:f", name: sound}
        """
    script = "import work; print([work.f('private') for _ in range(3)])"
    report = trace(lab, symbols, script, work="def f(text): return len(text)")
    assert sorted(names_of(report)) == ["broken", "quoting", "sound", "sound", "sound"]
    disabled = "(work:f) was disabled after it raised"
    assert f"yaml:1 {disabled} AttributeError: str has no attribute 'size'" in report.notes
    assert f"yaml:2 {disabled} ValueError" in report.notes
    assert "private" not in report.notes


def test_hooks_that_cannot_attach_are_named(lab):
    symbols = """\
        - symbol: pack.work:g
        - symbol: pack.wrok:f
        - symbol: pack.work:cached
        - {symbol: "pack.work:f", attributes: [{name: absent}]}
        - {symbol: "pack.work:f", min_version: "1.10"}
        - {symbol: "pack.work:f", max_version: 1.9rc1}
        - {symbol: "pack.work:f", name: fits, min_version: "1.9", max_version: 1.9.0}
        - {symbol: "pack.work:f", name: handled, handler: "mine:handle"}
        - symbol: pakc.work:f
        """
    work = "import functools\ndef f(): pass\n@functools.cache\ndef cached(): pass"
    modules = {"pack__work": work, "pack___version": "__version__ = '1.9'"}
    lab.write("pack/__init__.py", "")
    report = trace(lab, symbols, "from pack.work import *; f(); cached.cache_clear()", **modules)
    assert sorted(names_of(report)) == ["fits", "handled"]
    for expected in (
        "yaml:1 (pack.work:g) did not attach: there is no such function",
        "yaml:2 (pack.wrok:f) did not attach: there is no such module",
        "yaml:3 (pack.work:cached) did not attach: it is of type _lru_cache_wrapper",
        "yaml:4 (pack.work:f) did not attach: it has no parameter 'absent'",
        "yaml:5 (pack.work:f) did not attach: it is not for pack 1.9",
        "yaml:6 (pack.work:f) did not attach: it is not for pack 1.9",
        "yaml:8 (pack.work:f) only times the call: its handler mine:handle is not run",
        "yaml:9 (pakc.work:f) recorded nothing",
    ):
        assert expected in report.notes
    assert "yaml:7" not in report.notes


def test_wildcards_match_what_a_module_defines(lab):
    modules = {
        "zoo__cat": "class Cat:\n def call(self): pass\nclass Kitten(Cat): pass",
        "zoo__dog": "from .cat import Cat\nclass Dog:\n def call(self): pass",
        "zoo__fish": "class Fish: pass",
    }
    script = """\
        from zoo import cat, dog, fish
        cat.Cat().call(), cat.Kitten().call(), dog.Dog().call()
        """
    report = trace(lab, '- {symbol: "zoo.*:*.call", name: call}', script, **modules)
    assert names_of(report) == ["call"] * 3
    assert "the hook" not in report.notes


def test_a_function_taken_in_a_circular_import_is_hooked(lab):
    modules = {"ring__a": "def f(): pass\nfrom . import b", "ring__b": "from .a import f"}
    report = trace(lab, hooks_for("ring.a", "f"), "from ring import a, b; b.f()", **modules)
    assert names_of(report) == ["f"]


@pytest.mark.parametrize("method", ["spawn", "fork", "forkserver"])
def test_child_processes_are_hooked(lab, method):
    script = f"""\
        import multiprocessing, work
        if __name__ == "__main__":
            child = multiprocessing.get_context("{method}").Process(target=work.f)
            child.start()
            child.join()
        """
    assert names_of(trace(lab, hooks_for("work", "f"), script, work="def f(): pass")) == ["f"]


def test_tensors_stay_unread_and_compiled_graphs_whole(lab):
    symbols = """\
        - symbol: net:double
          attributes:
            - {name: x}
            - {name: text, expr: x | str}
            - {name: shape, expr: x.shape}
            - {name: type, expr: x.dtype | str}
        - {symbol: "net:total", attributes: [{name: value, expr: return | float}]}
        """
    net = "import torch\ndef double(x): return 2 * x\ndef total(x): return x.sum()"
    script = """\
        import torch, net
        x = torch.ones(2, 3)
        whole = torch.compile(lambda x: net.double(x) + 1, backend="eager", fullgraph=True)
        print(net.double(x), whole(x), net.total(x))
        """
    report = trace(lab, symbols, script, net=net)
    details = {"x": "<Tensor>", "text": "Tensor[2, 3]", "shape": [2, 3], "type": "torch.float32"}
    assert spans_of(report) == [("double", [], details), ("total", [], {})]
    assert "(net:total) was disabled after it raised TypeError" in report.notes


def test_memory_is_not_blamed_on_a_hook(lab):
    lab.write("site-packages/library.py", "def make(): return bytearray(1 << 24)")
    symbols = lab.write("symbols.yaml", hooks_for("library", "make"))
    script = lab.script("import library\nkept = library.make()  # @here")
    path = {"PYTHONPATH": str(lab.directory / "site-packages")}
    report = lab.trace_python(script, options=("--symbols", symbols), env=path)
    assert names_of(report) == ["make"]
    assert report.bytes_at("host", script, "here") >= 1 << 24


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ("- symbol: a:b\n  attributes:\n  - {name: x, expr: open('made')}\n", ":3: in `open("),
        ("- symbol: a:b\n" * 2000, "too many"),
    ],
    ids=["missing", "call", "long"],
)
def test_a_bad_file_stops_the_run_before_it_starts(lab, text, message):
    file = lab.write("bad.yaml", text).path if text else lab.directory / "bad.yaml"
    result = accelscope("run", "--symbols", file, "--", "touch", "made", cwd=lab.directory)
    assert result.returncode == 2
    assert str(file) in result.stderr
    assert message in result.stderr
    assert [each.name for each in lab.directory.iterdir() if each != file] == []


def test_several_files_add_up(lab):
    lab.write("work.py", "def f(): pass\ndef g(): pass")
    f, g = (lab.write(f'{name} "é\\.yaml', hooks_for("work", name)) for name in "fg")
    script = lab.script("import work; work.f(); work.g()")
    assert names_of(lab.trace_python(script, options=("--symbols", f, "--symbols", g))) == [
        "f",
        "g",
    ]


FUTURE_SGLANG = {
    "sglang/_version.py": "__version__ = version = '99.0'",
    "sglang/srt/managers/tokenizer_manager.py": """\
        class TokenizerManager:
            async def _tokenize_one_request(self, obj): return 1
            async def _batch_tokenize_and_process(self, batch): return 2
            def _send_one_request(self, tokenized_obj): return 3
            def _stream_one_response(self, obj): return 4
        """,
}

USE_OF_FUTURE_SGLANG = """\
    import asyncio, types
    from sglang.srt.managers.tokenizer_manager import TokenizerManager
    manager = TokenizerManager()
    print(asyncio.run(manager._tokenize_one_request(types.SimpleNamespace(rid="a"))))
    print(manager._send_one_request(types.SimpleNamespace(id="a")))
    """


@pytest.fixture
def future_sglang(lab):
    for name, text in (FUTURE_SGLANG | {"sglang/__init__.py": ""}).items():
        lab.write(name, text)


@pytest.mark.usefixtures("future_sglang")
def test_an_unknown_version_attaches_what_it_can(lab):
    report = lab.trace_python(lab.script(USE_OF_FUTURE_SGLANG))
    assert report.result.stdout == "1\n3\n"
    assert spans_of(report) == [("tokenize", ["a"], {})]
    for expected in (
        "SGLang 99.0 is not one that the hooks were tested with",
        "Scheduler.run_batch) did not attach: there is no such module",
        "_init_req_state) did not attach: there is no such function",
        "_batch_tokenize_and_process) did not attach: it has no parameter 'obj'",
        "_stream_one_response) did not attach: it is not an asynchronous generator",
        "_send_one_request) was disabled after it raised AttributeError",
    ):
        assert expected in report.notes
    (sglang,) = (each for each in report.process["attached"] if each["name"] == "sglang")
    assert sglang["version"] == "99.0"
    assert {"httpReq", "httpRes", "modelExec"} <= set(sglang["lacks"])
    required = run(COMMAND, "report", report.trace, "--require-points", "sglang")
    assert required.returncode == 1


@pytest.mark.usefixtures("future_sglang")
def test_what_a_file_shares_with_the_built_in_hooks_is_recorded_once(lab):
    function = "sglang.srt.managers.tokenizer_manager:TokenizerManager._tokenize_one_request"
    symbols = textwrap.dedent(f"""\
        - symbol: {function}
          handler: ms_service_profiler.patcher.sglang.handlers.request_handlers:tokenize_one_request
          name: tokenize
        - {{symbol: "{function}", name: tokenize}}
        - {{symbol: "{function}", name: mine}}
        """)
    report = trace(lab, symbols, USE_OF_FUTURE_SGLANG)
    assert sorted(names_of(report)) == ["mine", "tokenize"]
    assert "yaml" not in report.notes


@pytest.mark.usefixtures("future_sglang")
def test_a_client_of_sglang_is_left_alone(lab):
    report = lab.trace_python(lab.script("import sglang"))
    assert "sglang" not in [each["name"] for each in report.process["attached"]]
    assert "the hook" not in report.notes
