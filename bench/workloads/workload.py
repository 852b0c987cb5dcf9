"""The programs that are measured: workload.py NAME [ARGUMENT...].

Each sets itself up, then runs one slice of its loop for each line on stdin. After the set-up and
after each slice, it prints the CPU time of that slice and its highest resident size.
"""

import ctypes
import sys
import time
from collections.abc import Callable
from pathlib import Path

Loop = Callable[[], None]


def malloc_pairs(library: str, pairs: str, threads: str, vary_stacks: str) -> Loop:
    run = ctypes.CDLL(library).malloc_pairs
    return lambda: run(ctypes.c_long(int(pairs)), int(threads), int(vary_stacks))


def transformer() -> Loop:
    import torch
    from torch import nn

    torch.manual_seed(0)
    torch.set_num_threads(1)
    layer = nn.TransformerEncoderLayer(128, nhead=4, dim_feedforward=512, batch_first=True)
    model = nn.Sequential(
        nn.Embedding(1000, 128), nn.TransformerEncoder(layer, num_layers=4), nn.Linear(128, 1000)
    )
    optimizer = torch.optim.AdamW(model.parameters())

    def loop() -> None:
        tokens = torch.randint(1000, (8, 65))
        logits = model(tokens[:, :-1])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return loop


def leaking_transformer() -> Loop:
    import torch

    step, history = transformer(), []

    def loop() -> None:
        step()
        history.append(torch.ones(1 << 16))

    return loop


def tiny_tensors(rounds: str) -> Loop:
    import torch

    torch.set_num_threads(1)
    left, right = torch.ones(8, 8), torch.ones(8, 8)

    def loop() -> None:
        for _ in range(int(rounds)):
            torch.relu((left + right) * left @ right).sum()

    return loop


def highest_resident_bytes() -> int:
    # Unlike getrusage, this does not count the programs that this process was before its exec.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024


def main(name: str, *arguments: str) -> None:
    loop = globals()[name](*arguments)
    print("slice", 0, highest_resident_bytes(), flush=True)
    for _ in sys.stdin:
        start = time.process_time()
        loop()
        print("slice", time.process_time() - start, highest_resident_bytes(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
