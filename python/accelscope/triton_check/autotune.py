"""Autotuning without a clock: each configuration is checked, and the first that works is chosen."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import triton.testing
from triton.runtime.autotuner import Autotuner

from .language import StaticAssertionError
from .launch import Launcher


def _bench_once(
    function: Callable[[], Any], *args: Any, quantiles: Sequence[float] | None = None, **kwargs: Any
) -> Any:
    start = time.perf_counter()
    function()
    milliseconds = (time.perf_counter() - start) * 1000
    if quantiles is not None and len(quantiles) > 1:
        return [milliseconds] * len(quantiles)
    return [milliseconds] if kwargs.get("return_mode") == "all" else milliseconds


def _describe(config: Any) -> str:
    return ", ".join(f"{name}={value}" for name, value in config.kwargs.items())


def _is_static_failure(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, StaticAssertionError):
        error = error.__cause__
    return error is not None


def install(launcher: Launcher) -> None:
    prune = Autotuner.prune_configs

    def distinct_configs(tuner: Any, kwargs: Any) -> list[Any]:
        """Warps and stages make no difference here, unless the kernel is given them."""
        configs: dict[str, Any] = {}
        for config in prune(tuner, kwargs):
            given = {k: v for k, v in config.all_kwargs().items() if k in tuner.arg_names}
            configs.setdefault(repr([config.kwargs, given]), config)
        tuner.has_choice = len(configs) > 1
        return list(configs.values())

    def try_config(tuner: Any, *args: Any, config: Any, **kwargs: Any) -> list[float]:
        if tuner.has_choice:
            kwargs = dict(**kwargs, **config.all_kwargs())
            if config.pre_hook:
                config.pre_hook({**tuner.nargs, **kwargs})
            zeroed = [tuner.arg_names[index] for index in getattr(tuner, "reset_idx", ())]
            for name in zeroed or getattr(tuner, "reset_to_zero", []):
                if (tensor := {**tuner.nargs, **kwargs}[name]) is not None:
                    tensor.zero_()
            try:
                with launcher.trial(_describe(config)):
                    tuner.fn.run(*args, **kwargs)
            except Exception as error:
                if not _is_static_failure(error):
                    raise
                return [float("inf")] * 3
        return [0.0] * 3

    Autotuner.prune_configs = distinct_configs
    Autotuner._bench = try_config
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = _bench_once
