"""A list that was meant to belong to each instance is shared by the class."""

import numpy as np
import numpy.typing as npt


class Episode:
    frames: list[npt.NDArray[np.uint8]] = []  # noqa: RUF012

    def play(self) -> None:
        for _ in range(4):
            self.frames.append(np.zeros((256, 256, 3), np.uint8))


for _ in range(20):
    Episode().play()
