"""PyTorch's own CUDA allocator under `check`, on the stand-in runtime and driver."""

import sys

import pytest


@pytest.mark.parametrize("option", [[], ["--keep-caching"]], ids=["off", "kept"])
def test_an_overflow_between_tensors_shows_with_no_setting_of_the_users(lab, cuda, option):
    script = lab.script(
        """
        import ctypes
        ctypes.CDLL("libcudart.so.13", ctypes.RTLD_GLOBAL)  # In place of the wheel's.
        import torch
        first = torch.empty(512, dtype=torch.uint8, device="cuda")  # @first
        second = torch.empty(512, dtype=torch.uint8, device="cuda")
        driver, kernel = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        body = ctypes.CFUNCTYPE(None)(lambda: ctypes.memset(first.data_ptr(), 0, 520) and None)
        every_kernel = ctypes.c_void_p.in_dll(driver, "fakeKernelBody")
        every_kernel.value = ctypes.cast(body, ctypes.c_void_p).value
        driver.cuModuleGetFunction(ctypes.byref(kernel), None, b"extension")
        driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)  # @launch
        """
    )
    report = lab.check(sys.executable, script, env=cuda.env, options=option, status=int(not option))
    if option:
        assert (report["findings"], "caching was left on" in report.notes) == ([], True)
        return
    assert report.accused(script, "kernel", "bytes") == [
        ("launch", "out-of-bounds", "extension", 8)
    ]
    assert report.related(script, "out-of-bounds") == {"allocated": "first"}
    assert "PyTorch's caching was turned off" in report.notes
