"""A metric appends each batch to one tensor, and is never reset."""

import torch
from torch import nn


class Metric:
    def __init__(self) -> None:
        self.scores = torch.empty(0, 1000)

    def update(self, scores: torch.Tensor) -> None:
        self.scores = torch.cat([self.scores, scores.detach()])


model, metric = nn.Linear(64, 1000), Metric()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(40):
    scores = model(torch.randn(64, 64))
    optimizer.zero_grad()
    scores.square().mean().backward()
    optimizer.step()
    metric.update(scores)
