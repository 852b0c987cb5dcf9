"""An exception that is kept for a later report keeps the locals of every frame that it left."""

import numpy as np

errors: list[Exception] = []


def process(number: int) -> None:
    batch = np.full((512, 512), np.nan)
    if np.isnan(batch).any():
        raise ValueError(f"batch {number} is not finite")


for number in range(40):
    try:
        process(number)
    except ValueError as error:
        errors.append(error)
