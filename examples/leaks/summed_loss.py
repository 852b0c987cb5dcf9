"""A validation loss is summed as a tensor, which keeps the graph of every batch."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 1024), nn.ReLU(), nn.Linear(1024, 1))
optimizer = torch.optim.Adam(model.parameters())
total = torch.zeros(())

for _ in range(40):
    optimizer.zero_grad()
    model(torch.randn(256, 64)).square().mean().backward()
    optimizer.step()
    total += model(torch.randn(256, 64)).square().mean()
