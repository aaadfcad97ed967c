"""PyTorch's DistributedDataParallel on gloo: `race|resnet RENDEZVOUS_FILE TASK RANK`."""

import json
import statistics
import sys
import time
from typing import Any

import torch
import torch.distributed as distributed
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook
from torch.nn.parallel import DistributedDataParallel

from bench.peers.lenet_task import Judge, Task, batches_of, model_for, optimizer_for, training

EVALUATE_EVERY = 125


def race(task: Task, rank: int) -> None:
    # PowerSGD views each gradient as a matrix, which the other layout does not allow.
    model = model_for(task, torch.contiguous_format if "rank" in task else torch.channels_last)
    shared: Any = DistributedDataParallel(model, gradient_as_bucket_view=True)
    if "rank" in task:
        hook: Any = powerSGD_hook
        state = hook.PowerSGDState(None, task["rank"], start_powerSGD_iter=2)
        shared.register_comm_hook(state, hook.powerSGD_hook)
    judge, steps = Judge(task), training(shared, optimizer_for(model, task), batches_of(task, rank))
    distributed.barrier()
    judge.start()
    for step, _ in enumerate(steps, 1):
        if step % EVALUATE_EVERY == 0:
            over = torch.tensor(int(rank == 0 and judge.ends_race(model, step)))
            distributed.broadcast(over, 0)
            if over:
                return


def resnet(task: Task, rank: int) -> None:
    """Prints the median milliseconds of a step for each bucket size; for 0, with no transfers."""
    import torchvision

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    images = torch.rand(task["shape"]).to(memory_format=torch.channels_last)
    labels = torch.randint(10, task["shape"][:1])
    medians = {}
    for megabytes in task["buckets"]:
        model = torchvision.models.resnet18(num_classes=10).to(memory_format=torch.channels_last)
        optimizer = torch.optim.SGD(model.parameters(), 0.001, fused=True)
        if megabytes:
            model = DistributedDataParallel(
                model,
                bucket_cap_mb=megabytes,
                gradient_as_bucket_view=True,
                broadcast_buffers=False,
                init_sync=False,
            )
        distributed.barrier()
        times = []
        for _ in range(task["steps"]):
            began = time.perf_counter()
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(model(images), labels))
            optimizer.step()
            times.append(1000 * (time.perf_counter() - began))
        # Buckets are built again after the first step.
        medians[megabytes] = statistics.median(times[2:])
    distributed.barrier()
    if rank == 0:
        print(json.dumps(medians), flush=True)


if __name__ == "__main__":
    given, own = json.loads(sys.argv[3]), int(sys.argv[4])
    distributed.init_process_group(
        "gloo", f"file://{sys.argv[2]}", rank=own, world_size=given["workers"]
    )
    (race if sys.argv[1] == "race" else resnet)(given, own)
