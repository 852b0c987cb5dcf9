"""The collector was turned off for speed, and each request refers to itself."""

import gc

import numpy as np


class Request:
    def __init__(self) -> None:
        self.features = np.ones(100_000)
        self.on_done = self.finish

    def finish(self) -> None:
        pass


gc.disable()
for _ in range(40):
    Request().on_done()
