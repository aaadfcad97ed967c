"""The rivals' methods in one process, with no links.

Each takes the task, a model and its setting. Whenever the workers have a new shared model, it puts
that into the model and yields the steps that each has taken."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch

from bench.peers.judging import restore, state_of
from bench.tasks.rules import ADAM_BETA_2, ADAM_TAU, MERGED_SHARE, PLAIN_STEPS, WORKERS
from bench.tasks.task import Task, statistics, trained

BLOCK = 16_000

Tensors = list[Any]


def alone(task: Task, model: Any, length: int) -> Iterator[int]:
    """The site with the most data, on a schedule `length` times as long."""
    rank = max(range(WORKERS), key=lambda rank: len(task.shards[rank]))
    steps = task.train(model, *task.optimizer(model, length * task.steps), rank)
    for step in range(1, length * task.steps + 1):
        next(steps)
        if step % length == 0:
            yield step


def sync(task: Task, model: Any) -> Iterator[int]:
    optimizer, schedule = task.optimizer(model)
    return mean_gradient_steps(task, model, optimizer, schedule)


def mean_gradient_steps(task: Task, model: Any, optimizer: Any, schedule: Any) -> Iterator[int]:
    """Each worker's batch is normalised by itself, as under DDP."""
    sources = [task.batches(rank) for rank in range(WORKERS)]
    for step in range(1, task.steps + 1):
        optimizer.zero_grad()
        for source in sources:
            (task.loss(model, next(source)) / WORKERS).backward()
        optimizer.step()
        schedule.step()
        yield step


def powersgd(task: Task, model: Any, rank: int) -> Iterator[int]:
    """The method is linear in the workers' gradients, so it is applied to their mean."""
    optimizer, schedule = task.optimizer(model)
    matrices = []
    for weights in trained(model):
        rows, columns = len(weights), weights[0].numel()
        if 2 * rank * (rows + columns) < rows * columns:
            matrices.append((weights, torch.zeros(rows, columns), torch.randn(columns, rank)))

    def compress(*_: object) -> None:
        for weights, residue, right in matrices if schedule.last_epoch >= PLAIN_STEPS else ():
            residue += weights.grad.flatten(1)
            left = torch.linalg.qr(residue @ right).Q
            sent = left @ right.copy_(residue.T @ left).T
            residue -= sent
            weights.grad.copy_(sent.view(weights.shape))

    optimizer.register_step_pre_hook(compress)
    return mean_gradient_steps(task, model, optimizer, schedule)


class Sites:
    """The workers' own models, each with an optimiser that keeps its state."""

    def __init__(self, task: Task, model: Any) -> None:
        self.shared = model
        self.models = [copy.deepcopy(model) for _ in range(WORKERS)]
        self.steps = [
            task.train(own, *task.optimizer(own), rank) for rank, own in enumerate(self.models)
        ]

    def train(self, count: int) -> None:
        for steps in self.steps:
            for _ in range(count):
                if not math.isfinite(next(steps)):
                    raise FloatingPointError

    def drifts(self) -> Iterator[Tensors]:
        """For each trained tensor, every worker's drift."""
        for start, *owns in zip(*map(trained, [self.shared, *self.models]), strict=True):
            yield [own.detach() - start.detach() for own in owns]

    def mean_drift(self) -> Tensors:
        return [sum(each) / WORKERS for each in self.drifts()]


def served_rounds(
    task: Task, model: Any, period: int, change: Callable[[Sites, int], Tensors]
) -> Iterator[int]:
    """A server changes the weights, averages the statistics, and sends both to all."""
    sites = Sites(task, model)
    for number in range(1, task.steps // period + 1):
        sites.train(period)
        for weights, step in zip(trained(model), change(sites, number), strict=True):
            weights.data += step
        for mean, *owns in zip(*map(statistics, [model, *sites.models]), strict=True):
            mean.copy_(sum(owns) / WORKERS)
        for own in sites.models:
            restore(own, state_of(model))
        yield number * period


def fedavg(task: Task, model: Any, period: int) -> Iterator[int]:
    return served_rounds(task, model, period, lambda sites, _: sites.mean_drift())


def zeros_for(model: Any) -> Tensors:
    return [torch.zeros(weights.shape) for weights in trained(model)]


def fedadam(task: Task, model: Any, period: int, rate: float, momentum: float) -> Iterator[int]:
    """With Flower's correction of the bias, which counts rounds from 2."""
    means, squares = zeros_for(model), zeros_for(model)

    def change(sites: Sites, number: int) -> Tensors:
        size = rate * math.sqrt(1 - ADAM_BETA_2 ** (number + 1)) / (1 - momentum ** (number + 1))
        return [
            size
            * mean.lerp_(drift, 1 - momentum)
            / (square.lerp_(drift.square(), 1 - ADAM_BETA_2).sqrt() + ADAM_TAU)
            for drift, mean, square in zip(sites.mean_drift(), means, squares, strict=True)
        ]

    return served_rounds(task, model, period, change)


def largest_as_signs(values: Any, density: float) -> Any:
    sent = torch.zeros(values.shape)
    for block, out in zip(values.flatten().split(BLOCK), sent.view(-1).split(BLOCK), strict=True):
        sizes, places = block.abs().topk(max(1, round(density * len(block))), sorted=False)
        out[places] = block[places].sign() * sizes.mean()
    return sent


def ternary(task: Task, model: Any, period: int, density: float) -> Iterator[int]:
    """Each worker and the server keep a residue."""
    residues = list(zip(*(zeros_for(model) for _ in range(WORKERS + 1)), strict=True))

    def send(update: Any, residue: Any) -> Any:
        sent = largest_as_signs(residue.add_(update), density)
        residue -= sent
        return sent

    def change(sites: Sites, _: int) -> Tensors:
        return [
            send(sum(map(send, drifts, owns)) / WORKERS, servers)
            for drifts, (servers, *owns) in zip(sites.drifts(), residues, strict=True)
        ]

    return served_rounds(task, model, period, change)


def diloco(
    task: Task, model: Any, period: int, rate: float, momentum: float, overlap: float
) -> Iterator[int]:
    """As in torchft, statistics stay with their workers. The first one's are scored."""
    sites, late = Sites(task, model), int(overlap * period)
    outer = torch.optim.SGD(trained(model), rate, momentum, nesterov=momentum > 0)
    for step in range(period, task.steps + 1, period):
        sites.train(period - late)
        for weights, drift in zip(trained(model), sites.mean_drift(), strict=True):
            weights.grad = -drift
        sites.train(late)
        outer.step()
        for own in sites.models:
            for mine, shared in zip(trained(own), trained(model), strict=True):
                mine.data.lerp_(shared.data, 1 - MERGED_SHARE if late else 1)
        for scored, first in zip(statistics(model), statistics(sites.models[0]), strict=True):
            scored.copy_(first)
        yield step
