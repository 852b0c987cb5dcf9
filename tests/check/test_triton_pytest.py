"""`pytest --accelscope`."""

import os
import re
import sys

import pytest

from harness import run

TESTS = """
    import pytest, torch, triton, triton.language as tl

    @triton.jit
    def fill(x, n):
        offsets = tl.arange(0, 8)
        tl.store(x + offsets, 1.0, mask=offsets < n)  # @store

    def launch(n, programs=1):
        x = torch.empty(6, device="cuda")
        fill[(programs,)](x, n)
        assert x.sum() == 6

    @pytest.fixture
    def bad_fixture():
        launch(7)

    def test_before(): launch(6)
    def test_bad(): launch(7)
    def test_bad_again(): launch(7)
    def test_bad_set_up(bad_fixture): pass
    def test_only_a_warning(): launch(6, programs=2)
    def test_after(): launch(6)

    @pytest.mark.xfail
    def test_expected_otherwise():
        launch(7)
        assert False

    @pytest.fixture
    def racing_teardown():
        yield
        launch(6, programs=2)

    def test_last(racing_teardown): pass
"""
PYTEST = [sys.executable, "-m", "pytest", "-p", "accelscope.pytest_plugin", "--accelscope", "-rA"]
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def assert_verdicts(output, source):
    verdicts = re.findall(r"^(PASSED|FAILED|ERROR|XFAIL) \S+::test_(\w+)", output, re.MULTILINE)
    assert {name: verdict for verdict, name in verdicts} == {
        **dict.fromkeys(("before", "only_a_warning", "after", "last"), "PASSED"),
        **dict.fromkeys(("bad", "bad_again", "expected_otherwise"), "FAILED"),
        "bad_set_up": "ERROR",
    }, output
    assert f"{source}:{source.line('store')}: error: program 0 wrote 4 bytes at offset 24" in output
    assert "KernelWarning" in output
    warned = re.findall(r"^test_kernels.py::test_(\w+)$", output, re.MULTILINE)
    assert sorted(warned) == ["last", "only_a_warning"]
    assert "every access was checked in 8 of 8 Triton launches" in output


@pytest.mark.parametrize(
    "options", [[], pytest.param(["-n", "2"], marks=pytest.mark.full)], ids=str
)
def test_only_the_test_that_ran_a_bad_kernel_fails(lab, options):
    source = lab.write("test_kernels.py", TESTS)
    lab.write("conftest.py", "import triton")
    result = run(*PYTEST, *options, cwd=lab.directory, env={**os.environ, **NO_GPU})
    assert result.returncode == 1, result.stderr
    assert_verdicts(result.stdout, source)


def test_under_check_both_report(lab):
    source = lab.write("test_kernels.py", TESTS)
    report = lab.check(*PYTEST, env=NO_GPU, status=1)
    assert_verdicts(report.result.stdout, source)
    assert report.accused(source, "count") == [("store", "out-of-bounds", 4), ("store", "race", 12)]


def test_launches_that_a_filter_leaves_out_are_not_claimed(lab):
    source = lab.write("test_kernels.py", TESTS)
    options = ["--launch-range", "1"]
    report = lab.check(*PYTEST, "-k", "before or again", options=options, env=NO_GPU)
    assert "every access was checked in 1 of 2 Triton launches" in report.result.stdout
    assert f"`fill` at {source}:{source.line('store')} was dropped" in report.result.stdout
    assert report.kinds == []


def test_it_says_so_if_triton_came_first(lab):
    lab.write("early.py", "import sys; sys.modules['triton'] = sys")
    result = run(*PYTEST, "-p", "early", cwd=lab.directory)
    assert result.returncode == 4
    assert "a plugin has already imported Triton" in result.stderr
