"""An unbounded cache on a method keeps every `self` that it was called on."""

import functools

import numpy as np


class Image:
    def __init__(self) -> None:
        self.pixels = np.ones((512, 512), np.float32)

    @functools.cache  # noqa: B019
    def brightness(self) -> float:
        return float(self.pixels.mean())


for _ in range(40):
    Image().brightness()
