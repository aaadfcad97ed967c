"""LeNet-5 on Fashion-MNIST, with each class divided among the sites in Dirichlet(0.3) shares."""

from typing import Any

import numpy as np
import torch

from bench.fashion_mnist import read_part
from bench.peers.pytorch_step import lenet5
from bench.tasks.task import Samples, Task, dirichlet

VALIDATION = 5000


def pictures(part: str) -> Samples:
    images, labels = read_part(part)
    return torch.tensor(images)[:, None], torch.tensor(labels).long()


class Definition(Task):
    steps = 1536
    batch = 32
    rate = 0.004
    score_every = 24

    def read(self) -> tuple[Samples, Samples, Samples]:
        images, labels = pictures("train")
        validation = images[:VALIDATION], labels[:VALIDATION]
        return (images[VALIDATION:], labels[VALIDATION:]), validation, pictures("t10k")

    def deal(self, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return dirichlet(labels, 0.3, random)

    def network(self) -> Any:
        model: Any = lenet5()
        return model.to(memory_format=torch.channels_last)

    def prepare(self, inputs: torch.Tensor) -> torch.Tensor:
        return inputs / 255
