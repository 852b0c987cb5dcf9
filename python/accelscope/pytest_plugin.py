"""`pytest --accelscope`: checks Triton kernels, and fails the test that ran a bad one.

Every run of pytest loads this, so it loads nothing more until the option is given.
"""

from __future__ import annotations

import sys

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--accelscope",
        action="store_true",
        help="interpret Triton kernels, check every access, and fail the tests that make a bad one",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest may import Triton, so this is the last moment."""
    if not early_config.known_args_namespace.accelscope:
        return
    from . import triton_check
    from .triton_check.pytest_judge import Judge

    is_late = "triton" in sys.modules and triton_check.running() is None
    if is_late or not (session := triton_check.install("interpret")).interprets:
        raise pytest.UsageError("--accelscope came too late: a plugin has already imported Triton")
    early_config.pluginmanager.register(Judge(session))
