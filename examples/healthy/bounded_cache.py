"""A cache and a replay buffer fill, and then hold."""

import collections
import functools

import numpy as np
import numpy.typing as npt


@functools.lru_cache(maxsize=32)
def tile(number: int) -> npt.NDArray[np.float64]:
    return np.full((256, 256), float(number))


replay: collections.deque[npt.NDArray[np.float64]] = collections.deque(maxlen=50)
for number in range(120):
    replay.append(tile(number) * 2)
