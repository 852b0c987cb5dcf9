"""Batches are sorted by length, so each step needs more memory than the one before."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 512), nn.ReLU(), nn.Linear(512, 64))
optimizer = torch.optim.AdamW(model.parameters())

for length in range(8, 248, 8):
    batch = torch.randn(16, length, 64)
    output = model(batch)
    loss = nn.functional.mse_loss(output, batch)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
