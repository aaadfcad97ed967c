"""How far PyTorch ends from itself when its initial weights differ in their last bit: `TASK`.

One process takes all workers' batches together. Prints the largest difference for each draw."""

import itertools
import json
import sys

import torch

from bench.peers.lenet_task import Task, batches_of, model_for, optimizer_for, training
from bench.peers.pytorch_training import Samples

DRAWS = 8


def pooled_batches(task: Task) -> list[Samples]:
    each = [
        list(itertools.islice(batches_of(task, rank), task["steps"]))
        for rank in range(task["workers"])
    ]
    return [
        (torch.cat([images for images, _ in step]), torch.cat([labels for _, labels in step]))
        for step in zip(*each, strict=True)
    ]


def trained(task: Task, batches: list[Samples], draw: int) -> torch.Tensor:
    """Draw 0 changes nothing. The others round half of the weights away from zero."""
    model = model_for(task)
    torch.manual_seed(draw)
    for weights in (parameter.data for parameter in model.parameters() if draw):
        kept = torch.rand(weights.shape) < 0.5
        weights.copy_(torch.where(kept, weights, torch.nextafter(weights, 2 * weights)))
    for _ in training(model, optimizer_for(model, task), batches):
        pass
    return torch.cat([parameter.data.flatten() for parameter in model.parameters()])


def main() -> None:
    task = json.loads(sys.argv[1])
    batches = pooled_batches(task)
    unchanged, *others = (trained(task, batches, draw) for draw in range(DRAWS + 1))
    print(json.dumps([float((other - unchanged).abs().max()) for other in others]))


if __name__ == "__main__":
    main()
