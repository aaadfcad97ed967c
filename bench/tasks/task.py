"""A task fixes the model, the shards, the optimiser and the score, for every contender alike."""

import importlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from bench.tasks.rules import TUNING_SEED, WORKERS

Samples = tuple[torch.Tensor, torch.Tensor]

# Batches are cut from this many batches' samples at a time, so that they can be of like length.
POOL_BATCHES = 32


class Task:
    steps: int
    """For each worker."""
    batch: int
    rate: float
    score_every: int
    """The fewest steps between two models that are scored."""
    metric = "accuracy"

    def __init__(self, seed: int) -> None:
        """The seed draws the shards, the initial weights and the batches."""
        self.seed = seed
        self.training, validation, test = self.read()
        self.held_out = validation if seed == TUNING_SEED else test
        owners = self.deal(self.training[1].numpy(), np.random.default_rng(seed))
        self.shards = [np.flatnonzero(owners == rank) for rank in range(WORKERS)]

    def read(self) -> tuple[Samples, Samples, Samples]:
        """The training, validation and test sets. The last two are in no order."""
        raise NotImplementedError

    def deal(self, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The rank that holds each training sample."""
        raise NotImplementedError

    def network(self) -> Any:
        raise NotImplementedError

    def prepare(self, inputs: torch.Tensor) -> torch.Tensor:
        return inputs

    def cut(self, inputs: torch.Tensor, chosen: np.ndarray, size: int) -> list[np.ndarray]:
        """Divides the chosen samples into batches."""
        return [chosen[first : first + size] for first in range(0, len(chosen), size)]

    def model(self) -> Any:
        torch.manual_seed(self.seed)
        return self.network().train()

    def optimizer(self, model: Any, steps: int | None = None) -> tuple[Any, Any]:
        """AdamW, with a rate that warms up for a twentieth of the steps and falls as a cosine."""
        total = steps or self.steps

        def share(step: int) -> float:
            return min(1, 20 * (step + 1) / total) * (1 + math.cos(math.pi * step / total)) / 2

        optimizer = torch.optim.AdamW(trained(model), self.rate, fused=True)
        return optimizer, torch.optim.lr_scheduler.LambdaLR(optimizer, share)

    def batches(self, rank: int) -> Iterator[Samples]:
        """Without end."""
        random = np.random.default_rng([self.seed, rank])
        (inputs, labels), pool = self.training, POOL_BATCHES * self.batch
        while True:
            order = random.permutation(self.shards[rank])
            order = order[: len(order) - len(order) % self.batch]
            for first in range(0, len(order), pool):
                batches = self.cut(inputs, order[first : first + pool], self.batch)
                for chosen in (batches[index] for index in random.permutation(len(batches))):
                    yield self.prepare(inputs[chosen]), labels[chosen].long()

    def loss(self, model: Any, batch: Samples) -> Any:
        return nn.functional.cross_entropy(model(batch[0]).flatten(0, -2), batch[1].flatten())

    def train(self, model: Any, optimizer: Any, schedule: Any, rank: int) -> Iterator[float]:
        """Takes a step whenever it is asked, and gives its loss."""
        for batch in self.batches(rank):
            optimizer.zero_grad()
            loss = self.loss(model, batch)
            loss.backward()
            optimizer.step()
            schedule.step()
            yield loss.item()

    def scores(self, model: Any, chosen: np.ndarray) -> np.ndarray:
        """The loss, or the accuracy in percent, of each chosen sample of `held_out`."""
        (inputs, labels), found = self.held_out, []
        model.eval()
        with torch.no_grad():
            for some in self.cut(inputs, chosen, 4 * self.batch):
                logits = model(self.prepare(inputs[some]))
                if self.metric == "loss":
                    losses = nn.functional.cross_entropy(logits.mT, labels[some], reduction="none")
                    found.append(losses.mean(1))
                else:
                    found.append(100.0 * (logits.argmax(1) == labels[some]))
        model.train()
        return np.asarray(torch.cat(found).double())

    def score(self, model: Any) -> float:
        return float(self.scores(model, np.arange(len(self.held_out[1]))).mean())


def load(name: str, seed: int) -> Task:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    task: Task = importlib.import_module(f"bench.tasks.{name}").Definition(seed)
    return task


def trained(model: Any) -> list[Any]:
    return [weights for weights in model.parameters() if weights.requires_grad]


def statistics(model: Any) -> list[Any]:
    """Batch normalisation's running means and variances."""
    return [buffer for name, buffer in model.named_buffers() if ".running_" in name]


def dirichlet(labels: np.ndarray, alpha: float, random: np.random.Generator) -> np.ndarray:
    """Divides each class among the ranks in shares from a Dirichlet distribution."""
    owners = np.zeros(len(labels), int)
    for label in np.unique(labels):
        chosen = labels == label
        owners[chosen] = random.choice(WORKERS, chosen.sum(), p=random.dirichlet([alpha] * WORKERS))
    return owners
