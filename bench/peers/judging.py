"""Keeps a race's shared models, and finds the first that reaches the target once it is over."""

import json
import multiprocessing
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.tasks.rules import WORKERS, shortfall
from bench.tasks.task import Task, statistics, trained

Order = dict[str, Any]
"""What `bench.race.real` asks of the hosts."""

# A large model takes minutes to reach every worker.
START_SECONDS = 900
FIRST_SAMPLES = 64
STANDARD_ERRORS = 3


def state_of(model: Any) -> list[Any]:
    """All that training changes. The tensors are the model's own."""
    return [tensor.detach() for tensor in trained(model) + statistics(model)]


def copy_of(model: Any) -> list[Any]:
    return [tensor.clone() for tensor in state_of(model)]


def restore(model: Any, state: list[Any]) -> None:
    for own, given in zip(state_of(model), state, strict=True):
        own.copy_(torch.as_tensor(given))


def reaches(task: Task, model: Any, target: float) -> bool:
    """Scores more and more of the held-out set, until the rest could hardly change the answer."""
    count, found = len(task.held_out[1]), np.zeros(0)
    while True:
        more = np.arange(len(found), min(count, max(FIRST_SAMPLES, 2 * len(found))))
        found = np.concatenate([found, task.scores(model, more)])
        short = shortfall(task.metric, float(found.mean()), target)
        error = found.std() * np.sqrt(1 / len(found) - 1 / count)
        if len(found) == count or not abs(short) <= STANDARD_ERRORS * error:
            return short <= 0


class Recorder:
    """Notes the time and the bytes of each model."""

    def __init__(self, task: Task, order: Order) -> None:
        self.task, self.order = task, order
        self.ready = multiprocessing.get_context("fork").Barrier(WORKERS, timeout=START_SECONDS)
        self.marks: list[dict[str, float]] = []
        self.states: list[list[Any]] = []

    def reading(self) -> dict[str, float]:
        """What the switch's ports have received is what the hosts have sent."""
        lines = map(str.split, Path(self.order["counters"]).read_text().splitlines())
        sent = sum(int(fields[1]) for fields in lines if fields[0].startswith("port"))
        return {"seconds": time.monotonic(), "bytes": sent}

    def start(self, rank: int) -> None:
        """Each worker calls this before its first step, and waits for the others."""
        self.ready.wait()
        Path(self.order["folder"], f"start-{rank}.json").write_text(json.dumps(self.reading()))

    def due(self, step: int) -> bool:
        last = self.marks[-1]["step"] if self.marks else 0
        return self.order["target"] is None or step >= last + self.task.score_every

    def keep(self, step: int, model: Any) -> None:
        self.marks.append({"step": step, **self.reading()})
        if self.order["target"] is not None:
            self.states.append(copy_of(model))

    def report(self, model: Any) -> None:
        """Writes the marks, the index of the first at the target, and the last one's score."""
        first = final = None
        for index, state in enumerate(self.states):
            restore(model, state)
            if reaches(self.task, model, self.order["target"]):
                first = index
                break
        if self.states:
            restore(model, self.states[-1])
            final = self.task.score(model)
        result = {"marks": self.marks, "first": first, "final": final}
        Path(self.order["folder"], "result.json").write_text(json.dumps(result))
