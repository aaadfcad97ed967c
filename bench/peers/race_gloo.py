"""PyTorch's DDP in a race, plain or with PowerSGD, and sites that train alone."""

import itertools
from typing import Any

import torch
import torch.distributed as distributed
from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook
from torch.nn.parallel import DistributedDataParallel

from bench.peers.judging import Order, Recorder
from bench.tasks.rules import PLAIN_STEPS, WORKERS
from bench.tasks.task import Task


def work(task: Task, model: Any, recorder: Recorder, order: Order, rank: int) -> None:
    meeting = f"file://{order['folder']}/meeting"
    distributed.init_process_group("gloo", meeting, rank=rank, world_size=WORKERS)
    wrapped: Any = model
    if order["contender"] == "powersgd":
        # It views each gradient as a matrix, which another layout does not allow.
        model.to(memory_format=torch.contiguous_format)
    if order["contender"] != "alone":
        wrapped = DistributedDataParallel(model, gradient_as_bucket_view=True, init_sync=False)
    if order["contender"] == "powersgd":
        hook: Any = powerSGD_hook
        state = hook.PowerSGDState(None, order["setting"]["rank"], PLAIN_STEPS)
        wrapped.register_comm_hook(state, hook.powerSGD_hook)
    steps = task.train(wrapped, *task.optimizer(model), rank)
    recorder.start(rank)
    for step, _ in enumerate(itertools.islice(steps, order["steps"]), 1):
        if rank == 0 and recorder.due(step):
            recorder.keep(step, model)
    distributed.barrier()
    if rank == 0:
        recorder.report(model)
