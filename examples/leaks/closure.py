"""Each request registers a callback that is never removed, and whose closure has the body."""

from collections.abc import Callable

on_shutdown: list[Callable[[], int]] = []


def handle(size: int) -> None:
    body = bytes(size)
    on_shutdown.append(lambda: len(body))


for _ in range(40):
    handle(500_000)
