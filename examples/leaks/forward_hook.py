"""A forward hook that was added for debugging keeps every step's activations."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 1024), nn.ReLU(), nn.Linear(1024, 1))
optimizer = torch.optim.Adam(model.parameters())
acts: list[torch.Tensor] = []
model[0].register_forward_hook(lambda module, inputs, output: acts.append(output.detach()))

for _ in range(40):
    loss = model(torch.randn(256, 64)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
