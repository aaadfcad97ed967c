"""LeNet-5 on a shard of Fashion-MNIST, drawn and trained as by a native worker."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from bench.peers.pytorch_step import BATCH, lenet5
from bench.peers.pytorch_training import Samples, batches

Task = dict[str, Any]


def model_for(task: Task) -> Any:
    """Drawn as covey draws it, and warmed up as covey's workers are before their first step."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(task["seed"])
    model: Any = lenet5()
    smooth = {nn.ReLU: nn.Tanh(), nn.MaxPool2d: nn.AvgPool2d(2)} if task.get("smooth") else {}
    model = nn.Sequential(*(smooth.get(type(layer), layer) for layer in model))
    for layer in model:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            bias: Any = layer.bias
            nn.init.zeros_(bias)
    model = model.to(memory_format=torch.channels_last)
    model(torch.zeros(BATCH, 1, 28, 28)).sum().backward()
    model.zero_grad()
    return model


def weights_of(model: Any) -> list[Any]:
    return [weights.detach().numpy() for weights in model.parameters()]


def samples_of(task: Task, name: object) -> Samples:
    """Pixels stay bytes until they are used."""
    arrays = np.load(Path(task["folder"], f"{name}.npz"))
    return torch.from_numpy(arrays["x"])[:, None], torch.from_numpy(arrays["y"]).long()


def optimizer_for(model: Any, task: Task) -> Any:
    if "momentum" in task:
        return torch.optim.SGD(model.parameters(), task["rate"], task["momentum"], fused=True)
    return torch.optim.Adam(model.parameters(), task["rate"], fused=True)


def batches_of(task: Task, rank: int) -> Iterator[Samples]:
    """Seeds PyTorch's generator, and draws from it."""
    images, labels = samples_of(task, rank)
    torch.manual_seed(1000 * task["seed"] + rank)
    return ((images[chosen] / 255, labels[chosen]) for chosen in batches(len(images), BATCH))


def training(model: Any, optimizer: Any, given: Iterable[Samples]) -> Iterator[None]:
    """Takes a step whenever it is asked. The optimiser keeps its state throughout."""
    for images, labels in given:
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(model(images), labels))
        optimizer.step()
        yield
