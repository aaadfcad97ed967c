"""ImageNet's ResNet-18, fine-tuned on 12,000 pictures of Fashion-MNIST. Each site lacks a class."""

from typing import Any

import numpy as np
import timm
import torch

from bench.tasks.lenet import pictures
from bench.tasks.rules import WORKERS
from bench.tasks.task import Samples, Task

TRAINING, VALIDATION, TEST = 12_000, 2000, 4000
CLASSES = 10
MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
STD = torch.tensor([0.229, 0.224, 0.225])[:, None, None]


class Definition(Task):
    steps = 192
    batch = 16
    rate = 0.002
    score_every = 6

    def read(self) -> tuple[Samples, Samples, Samples]:
        (images, labels), test = pictures("train"), pictures("t10k")
        return (
            (images[:TRAINING], labels[:TRAINING]),
            (images[-VALIDATION:], labels[-VALIDATION:]),
            (test[0][:TEST], test[1][:TEST]),
        )

    def deal(self, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        owners = random.integers(WORKERS, size=len(labels))
        for rank, lacking in enumerate(random.permutation(CLASSES)[:WORKERS]):
            moved = (owners == rank) & (labels == lacking)
            owners[moved] = (rank + random.integers(1, WORKERS, moved.sum())) % WORKERS
        return owners

    def network(self) -> Any:
        return timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=CLASSES)

    def prepare(self, inputs: torch.Tensor) -> torch.Tensor:
        """To 32 x 32, in three channels."""
        return (torch.nn.functional.pad(inputs / 255, (2, 2, 2, 2)) - MEAN) / STD
