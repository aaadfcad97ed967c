"""A script of covey's in a race. The coordinator is started apart, and gives the ranks."""

import itertools
import os
from typing import Any

import covey

from bench.peers.judging import Order, Recorder
from bench.tasks.task import Task


def work(task: Task, model: Any, recorder: Recorder, order: Order, host: int) -> None:
    optimizer, schedule = task.optimizer(model)
    os.environ["XDG_STATE_HOME"] = order["folder"]
    worker = covey.attach(model, optimizer, join=order["address"], name=f"site{host}")
    rank: int = covey.rank()
    steps = itertools.islice(task.train(model, optimizer, schedule, rank), order["steps"])
    period = order["setting"].get("period", 1)
    recorder.start(rank)
    for step, _ in enumerate(steps, 1):
        if rank == 0 and step < order["steps"] and step % period == 0 and recorder.due(step):
            with worker.shared():
                recorder.keep(step, model)
    worker.finish()
    recorder.keep(order["steps"], model)
    if rank == 0:
        recorder.report(model)
