"""Trains in one process with Adam and a cosine schedule, as covey's jobs do on several nodes."""

from collections.abc import Iterator

import torch
from torch import nn

Samples = tuple[torch.Tensor, torch.Tensor]


def batches(count: int, size: int) -> Iterator[torch.Tensor]:
    while True:
        yield from torch.split(torch.randperm(count)[: count - count % size], size)


def fit(net: nn.Module, samples: Samples, steps: int, batch: int, rate: float) -> None:
    inputs, labels = samples
    optimizer = torch.optim.Adam(net.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    net.train()
    for _, chosen in zip(range(steps), batches(len(inputs), batch), strict=False):
        optimizer.zero_grad()
        scores = net(inputs[chosen]).flatten(0, -2)
        torch.autograd.backward(nn.functional.cross_entropy(scores, labels[chosen].flatten()))
        optimizer.step()
        schedule.step()


def score(net: nn.Module, samples: Samples) -> tuple[float, float]:
    """The loss and the accuracy."""
    inputs, labels = samples[0], samples[1].flatten()
    net.eval()
    with torch.no_grad():
        scores = torch.cat([net(some).flatten(0, -2) for some in torch.split(inputs, 200)])
    right = scores.argmax(1) == labels
    return float(nn.functional.cross_entropy(scores, labels)), float(right.float().mean())
