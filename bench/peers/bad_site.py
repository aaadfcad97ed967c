"""LeNet-5 on a shard of Fashion-MNIST: `TASK`. The fifth site sends its update times -100."""

import json
import sys

import covey
import torch

from bench.peers.lenet_task import Task, batches_of, model_for, optimizer_for, samples_of, training

BAD_RANK, FACTOR = 4, -100


def main(task: Task) -> None:
    model, honest = model_for(task), model_for(task)
    rank = covey.rank()
    steps = training(honest, optimizer_for(honest, task), batches_of(task, rank))
    worker = covey.attach(model)
    factor = FACTOR if rank == BAD_RANK else 1
    pairs = [(a.data, b.data) for a, b in zip(model.parameters(), honest.parameters(), strict=True)]
    while not worker.stopped:
        # The step is taken from where an honest site would stand.
        if factor != 1:
            with worker.shared():
                for sent, own in pairs:
                    own.copy_(sent)
        for sent, own in pairs:
            own.lerp_(sent, 1 / factor)
        before = [own.clone() for _, own in pairs]
        next(steps)
        for (sent, own), start in zip(pairs, before, strict=True):
            sent.add_(own - start, alpha=factor)
        worker.step()
    if rank == 0:
        images, labels = samples_of(task, "test")
        with torch.no_grad():
            worker.log(accuracy=(model(images / 255).argmax(1) == labels).float().mean())


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
