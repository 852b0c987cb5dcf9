"""One step for every eight batches, with a moving average of the weights and a list of losses."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 512), nn.LayerNorm(512), nn.GELU(), nn.Linear(512, 1))
average = torch.optim.swa_utils.AveragedModel(model)
optimizer = torch.optim.AdamW(model.parameters())
losses = []

for batch in range(1, 161):
    loss = model(torch.randn(64, 64)).square().mean() / 8
    loss.backward()
    losses.append(loss.detach())
    if batch % 8 == 0:
        optimizer.step()
        optimizer.zero_grad()
        average.update_parameters(model)
