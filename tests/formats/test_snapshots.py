"""PyTorch's memory snapshots: its own, from the stand-in device, and some that are made up."""

import json
import os
import pickle
import sys

import pytest

from consumers import export, flame_graph
from dumps import refusal
from harness import COMMAND, Lab, Report, check, pick

MIB = 1 << 20

# PyTorch's libraries name the wheel's runtime by path. One that is already loaded wins.
RECORDER = """
    import ctypes, json, pickle
    ctypes.CDLL("libcudart.so.13", ctypes.RTLD_GLOBAL)
    import torch
    from torch.cuda import memory

    def dump(name):
        memory._dump_snapshot(name + ".pickle")
        with open(name + ".json", "w") as file:
            json.dump([torch.cuda.memory_stats(device) for device in (0, 1)], file)

    def restart(**options):
        torch.cuda.empty_cache()
        memory._record_memory_history(None)
        memory._record_memory_history(**options)
        for device in (0, 1):
            torch.cuda.reset_peak_memory_stats(device)

    BYTES = {"dtype": torch.uint8, "device": "cuda"}
    early = torch.empty(1000, **BYTES)
    elsewhere = torch.empty(77, dtype=torch.uint8, device="cuda:1")
    dump("no-history")
    with open("segments.pickle", "wb") as file:
        pickle.dump(torch.cuda.memory_snapshot(), file)

    restart()
    weights = torch.empty(3 << 20, **BYTES)  # @weights
    del early
    blocks = [torch.empty(size << 20, **BYTES) for size in (30, 50, 41)]  # @blocks
    del blocks[1]
    torch.cuda.empty_cache()
    blocks.append(torch.empty((45 << 20) + 1, **BYTES))
    del blocks
    dump("history")

    restart(stacks="python", max_entries=7)
    for size in range(1, 30):
        last = torch.empty(size * 1001, **BYTES)
    dump("cut")

    restart(stacks="python", global_record_annotations=True)
    kept = []
    for _ in range(20):
        kept.append(torch.empty(1 << 20, **BYTES))  # @kept
        with torch.profiler.record_function("Optimizer.step#SGD.step"):
            torch.empty(4096, **BYTES)
    dump("growth")
    del kept

    restart(stacks="python")
    try:
        torch.empty(1 << 30, **BYTES)  # @fails
    except torch.OutOfMemoryError:
        dump("failure")
"""
EXPANDABLE = {
    "PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True",
    "TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC": "0",  # Sharing them needs NVML.
}
FIGURES = {
    "live_bytes": "requested_bytes.all.current",
    "live_blocks": "active.all.current",
    "reserved_bytes": "reserved_bytes.all.current",
    "peak_bytes": "requested_bytes.all.peak",
    "peak_reserved_bytes": "reserved_bytes.all.peak",
}


@pytest.fixture(scope="module", params=[{}, EXPANDABLE], ids=["segments", "expandable"])
def recorded(request, tmp_path_factory, cuda):
    lab = Lab(tmp_path_factory.mktemp("snapshots").resolve())
    lab.source = lab.script(RECORDER)
    variables = os.environ | cuda.env | request.param | {"FAKE_DEVICE_BYTES": str(256 * MIB)}
    check(sys.executable, lab.source, cwd=lab.directory, env=variables)
    return lab


def report_on(lab, name):
    return Report.of(lab.directory / f"{name}.pickle")


@pytest.mark.parametrize("name", ["no-history", "history", "cut", "growth"])
def test_the_figures_are_pytorchs_own(recorded, name):
    report = report_on(recorded, name)
    assert report["complete"]
    for device, stats in enumerate(json.loads((recorded.directory / f"{name}.json").read_text())):
        pool = report.pool("torch.cuda", device=device)
        assert pick(pool, *FIGURES) == pick(stats, *FIGURES.values())


def test_what_is_not_known_is_said(recorded):
    assert "no history" in report_on(recorded, "no-history").notes
    assert "begins with 1000 B live in 1 block" in report_on(recorded, "history").notes
    assert report_on(recorded, "segments")["pools"] == report_on(recorded, "no-history")["pools"]


def test_lines_and_operators(recorded):
    report, source = report_on(recorded, "history"), recorded.source
    assert report["findings"] == []
    assert report.bytes_at("torch.cuda", source, "blocks", "peak") == 121 * MIB
    (site,) = report.at("torch.cuda", source, "weights")
    assert (site["bytes"], site["operator"][:11]) == (3 * MIB, "aten::empty")
    assert not [frame for frame in site["stack"] if "unwind" in (frame["function"] or "")]
    text = check(COMMAND, "report", report.trace).stdout
    assert "history.pickle is a snapshot" in text
    assert "live when it was taken" in text
    line = f"(module) ({source.path}:{source.line('blocks')})"
    assert flame_graph(export("folded", report.trace))[line] == 121 * MIB


def test_growth_by_optimizer_steps(recorded):
    report = report_on(recorded, "growth")
    assert report.process["steps"] == 20
    assert report.accused(recorded.source, "bytes") == [("kept", "growth", MIB)]


def test_a_failure(recorded):
    report = report_on(recorded, "failure")
    assert report.accused(recorded.source, "severity", "bytes") == [
        ("fails", "out-of-memory", "error", 1 << 30)
    ]
    assert "free at the last failure" in report.notes


def test_diff_of_two_snapshots(recorded):
    before, after = (recorded.directory / f"{name}.pickle" for name in ("cut", "growth"))
    result = check(COMMAND, "diff", before, after, "--json", "-")
    findings = Report(json.loads(result.stdout), result, after).accused(recorded.source, "bytes")
    assert findings == [("kept", "regression", 20 * MIB)]


def frames(file="train.py", name="step"):
    return [{"filename": file, "line": 3, "name": name}]


def snapshot(*blocks, history=(), **keys):
    """One segment of `blocks`, each a size that is negative if the block is free."""
    rows = [
        {"size": abs(size), "state": "inactive" if size < 0 else "active_allocated", **keys}
        for size in blocks
    ]
    segment = {"address": 1 << 40, "total_size": sum(map(abs, blocks)), "blocks": rows}
    entries = [
        {"action": action, "addr": (1 << 40) + offset, "size": size, "frames": frames()}
        for action, offset, size in history
    ]
    return {"segments": [segment], "device_traces": [entries]}


def write(lab, content, protocol=4):
    path = lab.directory / "any name"
    path.write_bytes(content if isinstance(content, bytes) else pickle.dumps(content, protocol))
    return path


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_protocols_and_names_that_stay_text(lab, protocol):
    content = snapshot(512, -512, frames=frames('<b>"\udcff.py', "é'\n"), extra=(1.5, None, -1))
    content["loop"] = content
    (site,) = Report.of(write(lab, content, protocol)).sites("torch.cuda")
    assert pick(site["where"], "file", "function") == (r'<b>"\xed\xb3\xbf.py', "é'\n")
    assert site["bytes"] == 512


def test_libraries_on_windows(lab):
    stack = frames(r"D:\app\.venv\Lib\site-packages\torch\functional.py") + frames(r"D:\app\a.py")
    (site,) = Report.of(write(lab, snapshot(512, frames=stack))).sites("torch.cuda")
    assert site["where"]["file"] == r"D:\app\a.py"


@pytest.mark.parametrize(
    "native",
    [
        {"filename": "??", "line": 0},
        {"filename": "Operators_2.cpp", "line": 71},
        {"filename": "/lib/libtorch_cpu.so", "line": 45590270},
    ],
)
def test_each_way_to_give_a_native_frame(lab, native):
    names = ["torch::unwind::unwind()", "at::_ops::empty::call()", "at::_ops::add__Tensor::call()"]
    stack = [native | {"name": name} for name in [*names, "THPVariable_add_"]] + frames("/app/run")
    (site,) = Report.of(write(lab, snapshot(512, frames=stack))).sites("torch.cuda")
    assert site["operator"] == "aten::add_"
    assert [pick(frame, "language", "function") for frame in site["stack"]] == [
        ("native", "THPVariable_add_"),
        ("python", "step"),
    ]


def test_a_cache_with_no_block_in_use_still_shows_what_it_reserves(lab):
    path = write(lab, snapshot(-20 * MIB))
    assert pick(Report.of(path).pool("torch.cuda"), "live_bytes", "reserved_bytes") == (0, 20 * MIB)
    assert "20.0 MiB reserved" in check(COMMAND, "report", path).stdout


def test_fragmentation(lab, faulty):
    layout = [MIB, -9 * MIB] * 10 if faulty else [10 * MIB] * 10
    report = Report.of(write(lab, snapshot(*layout, history=[("oom", 0, 20 * MIB)])))
    assert report.kinds == ["fragmentation"] * faulty + ["out-of-memory"]
    assert report["findings"][0]["account"]["largest_gap_bytes"] == 9 * MIB * faulty


def test_a_history_with_holes_accuses_no_one(lab):
    history = [("alloc", 0, 512), ("alloc", 256, 100), ("free_completed", 0, 512), ("new", 0, 0)]
    report = Report.of(write(lab, snapshot(-512, 512, history=history)))
    assert (report["complete"], report["findings"]) == (False, [])
    assert report.pool("torch.cuda")["live_bytes"] == 512
    assert "lacks the allocation or the free" in report.notes
    assert "skipped 1 action of an unknown kind, such as 'new'" in report.notes


@pytest.mark.parametrize("protocol", [2, 4])
def test_nothing_is_run(lab, protocol):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(lab.directory / "made"),)

    path = write(lab, snapshot(512, extra=Maker()), protocol)
    assert "asks for posix.mkdir at byte" in refusal("report", path)
    assert not (lab.directory / "made").exists()


def repetitive():
    return {"segments": [], "device_traces": [[{"action": "snapshot"}] * 2000] * 1000}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ({"weights": [1.0]}, "is a pickle, but not a PyTorch memory snapshot"),
        ({"segments": [], "device_traces": [[]]}, "no segments and no history"),
        ({"segments": 3}, "segments is not a list"),
        ({"segments": [{"address": 1}]}, "segments[0].total_size is missing"),
        (snapshot(512, address=5), "segments[0].blocks[0] overlaps another block"),
        (snapshot(512, frames=[{"name": "f"}]), "blocks[0].frames[0].filename is missing"),
        (snapshot(1, history=[("alloc", 0, -1)]), "device_traces[0][0].size is not a whole number"),
        (repetitive(), "over and over"),
        (pickle.dumps(snapshot(512))[:-9], "is cut short"),
        (b"\x80\x04]\xff.", "is damaged at byte 3: 0xff is no instruction"),
        (b"\x80\x04c\x94]\n\x94\n.", "is damaged at byte 2"),
        (b"\x80\x06N.", "protocol 6"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(lab, content, reason):
    assert reason in refusal("report", write(lab, content))


def test_the_size_limit(lab):
    path = write(lab, snapshot(512))
    os.truncate(path, 5 << 30)
    assert "has 5.0 GiB, and snapshots are read up to 4.0 GiB" in refusal("report", path)
    path.unlink()


def test_it_is_never_overwritten(lab):
    path = write(lab, snapshot(512))
    assert "is an input" in refusal("report", path, "--sarif", path)
    assert "is an input" in refusal("export", path, "--to", "chrome", "-o", path)
