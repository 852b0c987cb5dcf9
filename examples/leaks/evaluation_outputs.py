"""Predictions are collected without `no_grad`, so each keeps its activations. No optimizer runs."""

import torch
from torch import nn


def evaluate(model: nn.Module) -> float:
    predictions = []
    for _ in range(40):
        predictions.append(model(torch.randn(256, 64)))
    return torch.cat(predictions).mean().item()


evaluate(nn.Sequential(nn.Linear(64, 1024), nn.ReLU(), nn.Linear(1024, 1)).eval())
