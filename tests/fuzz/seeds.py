"""Each fuzzer's first inputs, made from what the other tests use. `folder` is for scratch files."""

import itertools
import pickle
import random
import struct
import tempfile
from pathlib import Path

import service_databases
from dumps import VERSIONS, Dump
from fuzz import loose_form as loose
from fuzz.loose_form import file, group, varints
from harness import ROOT, check

TRACES = ROOT / "tests/compatibility/traces"
OUTPUTS = 15
BASE = 0x10000


def with_choices(inputs):
    """Between them they ask for every output, with and without each option."""
    inputs = list(inputs)
    turns = zip(range(max(len(inputs), 2 * OUTPUTS)), itertools.cycle(inputs))
    return [bytes([turn % OUTPUTS, turn * 7 % 32]) + data for turn, data in turns]


def made_up_process(rank=0):
    pools = [
        {"name": "host", "host_memory": True},
        {"name": "cuda", "family": "cuda"},
        {"name": "torch.cuda", "parent": "cuda"},
    ]
    return {
        "pid": 7 + rank,
        "ending": "exit",
        "pools": [{"id": id, "device": 0} | pool for id, pool in enumerate(pools, 1)],
        "components": [{"name": "pytorch.uses"}],
        "launches": [{"pid": 9, "time": 5, "obstacle": 1, "path": "x"}],
        "rank": rank,
        "world_size": 2,
        "launcher": "torchrun",
    }


def made_up_catalog():
    """A frame of each kind, and a stack that ends in each."""
    strings = [b"a", b"b", b"c", b"race", b"train.py", b"error", b"allocated"]
    columns = [
        b"".join(varints(len(text)) + text for text in strings),
        b"\x04a.so\x01x",
        b"".join(varints(kind, 0, 1 + kind % 3, 5, 9, 2, 1, 1, 0) for kind in (1, 0, *range(2, 8))),
        varints(*range(1), *range(7)),
        varints(*range(1, 9)),
    ]
    return loose.chunk(loose.CATALOG, *(group("Z", column) for column in columns))


def events_of_every_kind(seed):
    """Their numbers are so few that they often mean the same block, string or span."""
    pick = random.Random(seed).choice
    events = []
    for _ in range(100):
        kind = pick([1, 1, 2, 13, *(pick(range(1, 74)) for _ in range(8))])
        value = pick([0, 1, 2, 3, 4, 4096, 1 << 32 | 2, 1 << 30])
        address = pick([1, 2, 4, BASE, BASE, BASE + 4096, 1 << 40])
        events.append([kind, pick([7, 8]), pick([1, 2, 3]), value, pick(range(9)), address, 10**6])
    return events


def growing_steps(size):
    for step in range(24):
        yield [1, 7, 3, size, 1, step * size, 10**6]
        yield [13, 7, 0, 0, 0, 0, 10**6]


def made_up_trace(*events, checkpoint=b""):
    return b"".join(
        loose.packed_file(
            f"{7 + rank}-{1 + rank}.trace",
            made_up_process(rank),
            made_up_catalog(),
            checkpoint,
            loose.events_chunk(0, each),
            loose.chunk(loose.END, loose.cbor({})),
        )
        for rank, each in enumerate(events)
    )


def blank_checkpoint():
    """Zeros after a section's end give a count that is raised something to count."""
    per_pool = ("blocks", "pools", "courses", "shortages", "searches")
    others = ("process", "releases", "timeline", "watches", "checks")
    sections = dict.fromkeys(per_pool, varints(1, 3) + bytes(80)) | dict.fromkeys(others, bytes(60))
    return loose.checkpoint_chunk(0, 0, {name.encode(): body for name, body in sections.items()})


def trace(folder):
    def all_traces():
        for session in sorted(TRACES.rglob("session")):
            yield loose.loosen(session.parent, most_events=150)
        yield loose.loosen(TRACES / "serving", most_events=700)
        yield made_up_trace(growing_steps(1 << 22), growing_steps(1 << 59))
        for seed in range(15):
            checkpoint = blank_checkpoint() if seed % 3 == 0 else b""
            yield made_up_trace(events_of_every_kind(seed), checkpoint=checkpoint)

    return with_choices(all_traces())


def dump_of(version):
    dump = Dump(version)
    dump.system("START_TRACE")
    native = "/lib/a.so(_ZN2at5emptyEv+0x1f) [0x7f00] at a.cpp:3\n./a.out(+0x20) [0x5020]\n"
    dump.malloc("HAL", BASE, 1 << 21, python="/srv/a.py(3): step\n", native=native)
    dump.add("MSTX", "Range_start", "step start")
    dump.add("OP_LAUNCH", "ATEN_START", "aten::add")
    dump.malloc("PTA", BASE, 512, attributes={"total": 1 << 21, "owner": "PTA@ops"})
    dump.add("KERNEL_LAUNCH", "KERNEL_LAUNCH", "add<half,8>", attributes={"streamId": 2})
    dump.add("OP_LAUNCH", "ATEN_END", "aten::add")
    dump.add("SNAPSHOT", "N/A", "a", attributes={"reserved": 9, "total": 1 << 30, "free": 5})
    dump.add("OOM_DETAIL", "OOM_TRIGGER", attributes={"req_size": 1 << 30})
    dump.free("PTA", BASE)
    dump.add("MSTX", "Range_end", "Range end from id 1")
    dump.system("STOP_TRACE")
    return dump.exit()


def snapshot():
    names = {"a.so": "at::_ops::add_Tensor::call()", "train.py": "step"}
    frames = [{"filename": file, "line": 3, "name": name} for file, name in names.items()]
    actions = ("segment_alloc", "segment_map", "alloc", "oom", "free", "segment_unmap", "alloc")
    block = {"size": 512, "requested_size": 500, "state": "active_allocated", "frames": frames}
    entry = {"addr": BASE, "size": 512, "frames": frames, "device_free": 7}
    return {
        "segments": [{"address": BASE, "total_size": 1024, "device": 0, "blocks": [block]}],
        "device_traces": [
            [entry | {"action": action, "time_us": 9 + at} for at, action in enumerate(actions)]
        ],
        "external_annotations": [
            {"stage": stage, "name": "Optimizer.step#SGD", "time_us": 12}
            for stage in ("START", "END")
        ],
    }


def imports(folder):
    def all_files():
        for version in VERSIONS:
            yield dump_of(version).text().encode()
        yield dump_of("current").text().replace(",", "\t").encode("utf-16")
        yield loose.loosen_file(dump_of("current").write(folder / "dump.db"))
        yield b"".join(
            file(f"run/device_{device}/dump/a.csv", dump_of("april").text().encode())
            for device in range(2)
        )
        for protocol in (2, 4, 5):
            yield pickle.dumps(snapshot(), protocol)
        for layout in ("slice", *service_databases.MESSAGES):
            server = (
                service_databases.vllm(True) if "s" in layout[:2] else service_databases.sglang()
            )
            yield loose.loosen(service_databases.write(folder / layout, server, layout))
        yield loose.loosen(
            service_databases.write(folder / "ranks", service_databases.sglang(1, 2))
        )

    return with_choices(all_files())


def words(*numbers):
    return group("L", struct.pack(f"<{len(numbers)}Q", *numbers))


def launch(folder):
    arguments = words(BASE, 2 * BASE, 3 * BASE, 0, 24, 1, 3, 0x2000, 0xA5A5_A5A5_0000_0001, 77)
    sizes = words(0, 5, 16, 2 << 56 | 1, 64, 4 << 56 | 32, 3 << 56 | 16)
    parameters = group("L", varints(2, 1, 8, 0), varints(2, 3, 0, 4), varints(6, 1, 0, 0))
    inline, device = group("L", varints(8, 32)), words(BASE, 64, 2 << 32 | 1, 256, BASE, BASE)
    rest = sizes + parameters + varints(64, 16, 0x7000, 0x8000) + device
    return [
        varints(flags) + arguments + varints(flags % 3) + inline + varints(24, 64) + rest
        for flags in (0, 1, 6, 10, 64, 70, 75, 90, 98)
    ]


def elf(folder):
    described = struct.pack("<HH", 4, 20) + struct.pack(">HHQQ", 0, 2, 1 << 16 | 2, 64)
    (folder / "kernel.s").write_text(
        "".join(
            f".text\n.globl {name}\n.type {name},@function\n{name}:\n.zero 8\n.size {name},8\n"
            f'.section .ascend.meta.{name},""\n.byte 6,0,0,0,{",".join(map(str, described))}\n'
            for name in ("Add_1_mix_aic", "_Z3mulv")
        )
    )
    (folder / "program.c").write_text(
        "static inline __attribute__((always_inline)) void set(volatile int *p) { *p = *p + 1; }\n"
        "void _start(volatile int *p) { set(p); set(p + 1); set(p + 2); set(p + 3); }\n"
    )
    compile = ["cc", "-O1", "-g", "-nostdlib", f"-ffile-prefix-map={folder}=/src", "program.c"]
    small = "-Wl,-z,max-page-size=16,-z,norelro,-z,noseparate-code,--build-id,-Ttext=0x1000"
    check("as", "kernel.s", "-o", "kernel", cwd=folder)
    check(*compile, small, "-static", "-o", "static", cwd=folder)
    check(*compile, small, "-gdwarf-4", "-shared", "-Wl,-soname,a", "-o", "shared", cwd=folder)
    return [(folder / name).read_bytes() for name in ("kernel", "static", "shared")]


HOOKS = """\
- symbol: a.b:C.d
  name: step
  domain: Mine
  min_version: 0.10
  handler: ~
  attributes: &shared
    - {name: size, expr: return | len}
    - name: rid
- {symbol: "a.*:*.d", attributes: *shared}
"""
KERNEL = """\
#include "aclrtlaunch_add.h"
extern "C" { __accelscope_global__ __accelscope_aicore__ void add(char* x) {
  f(R"a(;)a", '}', 1'0); } }
[aicore] void g() { __accelscope_core_type__; } __accelscope_cube__ __attribute__((x)) void a::b();
"""


def text(folder):
    by_parser = [
        ["str(len(this.batch))", "args[-1]['a|b'][\"it's\"] | each rid | attr x | float"],
        [HOOKS],
        ["# known\r\nrace soft* # why\nout-of-* * my src/a.cu:12\n#\nvoid ops::softmax<int>(int*)"],
        ["512M", "1.5GiB", "3-7", "1,4-6,9-", "host=+10%", "torch.cuda=+64M", "é‮node10node2"],
        [
            "a.cu b.cpp -o a -O2 -arch=sm_80 -Xcompiler -fPIC,-Wall -std=c++17 -DA=1 -lm -MD -MF d",
            '-dc -x cu a -gencode arch=compute_80,code=sm_80 -optf "a b" -Xlinker=-z -Werror all',
        ],
        [KERNEL],
        ["http://me:secret@localhost:4318/v1?a#b\nAuthorization=Basic%20x, b = c"],
        [fill * 500 for fill in ("\0", "\1", "\1\0")],
    ]
    return [bytes([at]) + each.encode() for at, texts in enumerate(by_parser) for each in texts]


MAKERS = {maker.__name__: maker for maker in (trace, imports, launch, elf, text)}


def write_seeds(target, directory):
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(MAKERS[target](Path(folder))):
            (directory / f"seed-{number}").write_bytes(seed)
    return directory
