"""PyTorch's DDP on gloo, with ResNet-18: `RENDEZVOUS_FILE TASK RANK`."""

import json
import statistics
import sys
import time
from typing import Any

import torch
import torch.distributed as distributed
from torch import nn
from torch.nn.parallel import DistributedDataParallel


def resnet(task: dict[str, Any], rank: int) -> None:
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
    given, own = json.loads(sys.argv[2]), int(sys.argv[3])
    distributed.init_process_group(
        "gloo", f"file://{sys.argv[1]}", rank=own, world_size=given["workers"]
    )
    resnet(given, own)
