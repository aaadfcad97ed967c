"""Trains LeNet-5, and saves its weights: `plain|covey TASK OUT`, or `ddp TASK OUT RANK`.

OUT is a folder. Each process leaves RANK.npz there, and the plain one also start.npz."""

import itertools
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch.distributed as distributed
from torch.nn.parallel import DistributedDataParallel

from bench.peers.lenet_task import (
    Task,
    batches_of,
    model_for,
    optimizer_for,
    samples_of,
    training,
    weights_of,
)


def take_steps(model: Any, optimizer: Any, task: Task, rank: int) -> None:
    for _ in itertools.islice(training(model, optimizer, batches_of(task, rank)), task["steps"]):
        pass


def plain(model: Any, optimizer: Any, task: Task, out: Path) -> int:
    np.savez(out / "start.npz", *weights_of(model))
    take_steps(model, optimizer, task, 0)
    return 0


def attached(model: Any, optimizer: Any, task: Task, out: Path) -> int:
    import covey

    rank: int = covey.rank()
    samples = len(samples_of(task, rank)[1]) if task.get("weighted") else None
    worker = covey.attach(model, optimizer, samples=samples)
    take_steps(model, optimizer, task, rank)
    worker.finish()
    return rank


def ddp(model: Any, optimizer: Any, task: Task, out: Path) -> int:
    rank = int(sys.argv[4])
    distributed.init_process_group(
        "gloo", f"file://{out}/meeting", rank=rank, world_size=task["workers"]
    )
    take_steps(DistributedDataParallel(model), optimizer, task, rank)
    distributed.destroy_process_group()
    return rank


def main() -> None:
    train = {"plain": plain, "covey": attached, "ddp": ddp}[sys.argv[1]]
    task, out = json.loads(sys.argv[2]), Path(sys.argv[3])
    model = model_for(task)
    rank = train(model, optimizer_for(model, task), task, out)
    np.savez(out / f"{rank}.npz", *weights_of(model))


if __name__ == "__main__":
    main()
