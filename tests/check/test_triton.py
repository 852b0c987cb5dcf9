"""`check` on Triton kernels, with the real interpreter and the CPU in place of a device."""

import fcntl
import sys
from pathlib import Path

import pytest

import triton_examples as examples
from accelscope.triton_check.session import has_accelerator
from harness import CACHE, ROOT, Source, check, pick, python_with_torch

HERE = Path(__file__).parent
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}

# Each runs with that PyTorch, or else with the pinned one.
OTHER_TRITONS = {
    "3.1.0": "2.6.0",
    "3.2.0": "2.6.0",
    "3.4.0": None,
    "3.6.0": "2.10.0",
    "3.8.0": None,
}


def install_apart(name, *requirements, python=sys.executable):
    """A folder for PYTHONPATH, without the packages' dependencies."""
    folder = CACHE / name
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            pip = [python, "-m", "pip", "install", "--quiet", "--no-cache-dir", "--upgrade"]
            check(*pip, "--no-deps", "--target", folder, *requirements, timeout=3600)
            (folder / "installed").touch()
    return str(folder)


@pytest.fixture(
    params=["3.9.0", *(pytest.param(each, marks=pytest.mark.full) for each in OTHER_TRITONS)]
)
def release(request):
    """Its version, interpreter and environment."""
    version = request.param
    if version not in OTHER_TRITONS:
        return version, sys.executable, NO_GPU
    python = python_with_torch(torch) if (torch := OTHER_TRITONS[version]) else sys.executable
    if any(Path(python).parent.parent.glob(f"lib/*/*/triton-{version}.dist-info")):
        return version, python, NO_GPU
    folder = install_apart(f"triton-{version}-alone", f"triton=={version}", python=python)
    return version, python, {**NO_GPU, "PYTHONPATH": folder}


def finding_of(report, kernel):
    return next(each for each in report["findings"] if each["kernel"] == kernel)


def places_of(finding, source):
    return {each["role"]: source.mark_at(each["where"]) for each in finding["related"]}


def test_each_example_is_accused_and_its_twin_is_not(lab, release, faulty):
    version, python, env = release
    names = examples.names_for(version)
    report = lab.check(*examples.command(names, faulty, python), env=env, status=int(faulty))
    examples.assert_each_is_found(report, names if faulty else [])
    assert ("triton", version) in [pick(e, "name", "version") for e in report.process["attached"]]
    if not faulty:
        return
    overrun = finding_of(report, "double")
    assert overrun["message"] == (
        "program 3 wrote 4 bytes at offset 4000 of `out` (4000 bytes), and went up to 96 bytes "
        "past its end"
    )
    assert overrun["bytes"] == 96
    assert places_of(overrun, examples.source("missing_mask")) == {"allocated": "allocated"}
    stale = places_of(finding_of(report, "sum_each"), examples.source("stale_address"))
    assert stale == {"allocated": "allocated", "freed": "freed"}
    assert "overflowed 32 bits" in finding_of(report, "number_rows")["message"]
    assert finding_of(report, "sum_rows")["severity"] == "warning"
    assert "autotuning tried it with BLOCK=128" in str(finding_of(report, "negate"))


def test_scenarios(lab, release):
    version, python, env = release
    source = Source(*[HERE / "triton_scenarios.py"] * 2)
    report = lab.check(python, source, env=env, status=1)
    assert report.result.stdout == "all ran\n", report.result.stderr

    outside = dict.fromkeys(
        ("neighbour", "before", "helper", "add", "swap", "nothing", "round-trip", "wild"), 1
    )
    outside.update({"million": 1 << 20, "widened-late": 1, "before-assembly": 1})
    if version >= "3.5":
        outside.update(descriptor=4, tuple=1)
    unwritten = {"sliced": 1, "scattered": 2, "viewed": 8, "word": 1, "custom": 1, "untuned": 4}
    unwritten.update({"selected": 1, "also-summed": 1, "moved": 4, "converted": 2})
    races = {"differing": 3, "shifted": 3, "relaxed": 4}
    expected = [
        *((mark, "out-of-bounds", "error", count) for mark, count in outside.items()),
        *((mark, "uninitialized-read", "error", count) for mark, count in unwritten.items()),
        *((mark, "race", "error", count) for mark, count in races.items()),
        *((mark, "uninitialized-read", "warning", 1) for mark in ("discarded", "masked")),
        ("same", "race", "warning", 3),
        ("resized", "use-after-free", "error", 1),
    ]
    assert report.accused(source, "severity", "count") == sorted(expected, key=str)

    by_mark = {source.mark_at(each["where"]): each for each in report["findings"]}
    assert by_mark["word"]["bytes"] == 3
    assert places_of(by_mark["shifted"], source)["other access"] == "shifted-read"
    assert "program (1, 0) wrote" in by_mark["shifted"]["message"]
    assert [frame["function"] for frame in by_mark["helper"]["stack"][:2]] == ["helper", "atomics"]
    assert f"{source}:{source.line('spin')} a program waits for a later one" in report.notes
    assert report.notes.count("waits for a later one") == 1
    assert "`assembly` was checked only until it raised NotImplementedError" in report.notes


def test_tools_and_filters_choose_what_is_reported(lab):
    names = ["empty_accumulator", "lost_update", "missing_mask", "stale_address", "misaligned"]
    rules = lab.write("rules", "misaligned read_words\n")
    options = ["--tool", "memcheck,initcheck", "--suppressions", rules]
    for kernel in ("accumulate", "double", "sum_each", "read_words"):
        options += ["--kernel-name", kernel]
    report = lab.check(*examples.command(names, True), options=options, env=NO_GPU, status=1)
    examples.assert_each_is_found(report, ["missing_mask", "stale_address"])
    assert "was dropped" not in report.notes


def test_without_a_tool_for_accesses_none_is_claimed_and_a_drop_is_noted(lab):
    command = examples.command(["missing_mask", "lost_update"], True)
    report = lab.check(*command, options=["--tool", "synccheck"], env=NO_GPU)
    assert pick(report["checks"], "launches_checked", "launches_seen") == (0, 2)
    source = examples.source("missing_mask")
    assert f"`double` at {source}:{source.line('out-of-bounds')} was dropped" in report.notes
    assert report.notes.count("was dropped") == 1


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["/dev/nvidiactl"], True),
        (["/dev/dxg"], False),
        (["/dev/dxg", "/usr/lib/wsl/lib/libcuda.so.1"], True),
        (["/dev/kfd"], False),
        (["/dev/kfd", "/opt/rocm"], True),
    ],
    ids=str,
)
def test_built_in_graphics_is_no_gpu(monkeypatch, files, expected):
    with monkeypatch.context() as patch:
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        patch.setattr("os.path.exists", files.__contains__)
        found = has_accelerator()
    assert found == expected


def test_a_program_without_kernels_sees_no_device(lab):
    text = """
        import sys, torch
        torch.optim.SGD([torch.ones(1, requires_grad=True)]).step()
        assert "triton" in sys.modules and not torch.cuda.is_available()
    """
    assert lab.check(sys.executable, lab.script(text), env=NO_GPU).kinds == []


def test_torch_npu_may_be_imported_first(lab, release):
    _, python, env = release
    text = """
        import torch, torch_npu
        assert torch_npu.npu.is_available() and torch.ones(1).npu().device.type == "npu"
    """
    assert 'there is no "npu" device' in lab.check(python, lab.script(text), env=env).notes


def test_run_and_the_device_mode_leave_triton_alone(lab):
    text = """
        import contextlib, triton
        @triton.jit
        def kernel(): pass
        assert isinstance(kernel, triton.JITFunction)
        with contextlib.suppress(Exception): kernel[(1,)]()
    """
    assert "Triton" not in lab.trace_python(lab.script(text), env=NO_GPU).notes
    report = lab.check(sys.executable, lab.script(text), options=["--triton", "device"], env=NO_GPU)
    assert "`--triton interpret` checks every access" in report.notes


@pytest.mark.parametrize(
    ("version", "note"),
    [("2.1.0", "Triton 2.1.0 is not supported"), ("4.0.0", "did not attach to Triton 4.0.0")],
)
def test_a_release_that_cannot_be_checked_is_named(lab, version, note):
    lab.write("triton/__init__.py", f"__version__ = '{version}'")
    assert note in lab.check(sys.executable, lab.script("import triton"), env=NO_GPU).notes


def run_real_kernels(lab, *cases):
    pins = (ROOT / "requirements/kernels.txt").read_text().split()
    folder = install_apart("kernels-" + "-".join(pin.split("==")[1] for pin in pins), *pins)
    return lab.check(
        sys.executable,
        HERE / "real_kernels.py",
        *cases,
        options=["--launches"],
        env={**NO_GPU, "PYTHONPATH": folder},
        timeout=1800,
    )


def findings_in_libraries(report):
    return {(each["kernel"], each["kind"], each["severity"]) for each in report["findings"]}


def kernels_checked(report):
    assert report["checks"]["launches_checked"] == report["checks"]["launches_seen"]
    return {launch["kernel"] for launch in report["checks"]["launches"]}


# Tiles of neighbouring programs overlap, and both store the same gradients.
OVERLAP = ("layer_norm_gated_bwd_kernel", "race", "warning")
# It loads the half of a triangular matrix that was never written, and then selects the other.
TRIANGLE = ("chunk_gla_bwd_kernel_dv", "uninitialized-read", "warning")


def test_kernels_of_liger_fla_and_sglang(lab):
    cases = "liger_norms liger_activations liger_losses fla_gla sglang_scheduling sglang_model"
    report = run_real_kernels(lab, *cases.split())
    assert len(kernels_checked(report)) >= 40
    assert findings_in_libraries(report) == {TRIANGLE}


@pytest.mark.full
def test_all_the_real_kernels(lab):
    report = run_real_kernels(lab)
    assert len(kernels_checked(report)) >= 80
    assert findings_in_libraries(report) == {OVERLAP, TRIANGLE}
