"""A history that is gone by the time the program exits, in a loop that is over in a moment."""

import numpy as np


def main() -> None:
    history = []
    field = np.ones((256, 256))
    for time in range(40):
        field *= 0.99
        history.append({"time": time, "field": field.copy()})


main()
