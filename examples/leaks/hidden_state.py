"""A recurrent state is carried over without `detach`, and so is the graph of all earlier steps."""

import torch
from torch import nn

cell, head = nn.RNNCell(32, 256).requires_grad_(False), nn.Linear(256, 1)
optimizer = torch.optim.SGD(head.parameters(), lr=0.01)
state = torch.zeros(128, 256, requires_grad=True)

for _ in range(40):
    state = cell(torch.randn(128, 32), state)
    optimizer.zero_grad()
    head(state).square().mean().backward(retain_graph=True)
    optimizer.step()
