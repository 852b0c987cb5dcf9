"""Epochs over a DataLoader with workers. Each ends with an evaluation that collects its outputs."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def main() -> None:
    data = TensorDataset(torch.randn(512, 1024), torch.randint(10, (512,)))
    loader = DataLoader(data, batch_size=32, shuffle=True, num_workers=2)
    model = nn.Sequential(nn.Linear(1024, 128), nn.ReLU(), nn.Linear(128, 10))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for epoch in range(3):
        for inputs, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs), labels).backward()
            optimizer.step()
        with torch.no_grad():
            hits = [model(inputs).argmax(1) == labels for inputs, labels in loader]
        print(f"epoch {epoch}: accuracy {torch.cat(hits).float().mean():.2f}")


if __name__ == "__main__":
    main()
