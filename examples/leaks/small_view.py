"""One row of each result is kept. It is a view, so all of the result stays."""

import torch

first_tokens = []
for _ in range(40):
    hidden = torch.randn(512, 512)
    first_tokens.append(hidden[0])
