"""Runs the rules of `update_rules`. Each line of input is a request, and gets a line in answer."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator
from functools import lru_cache
from statistics import mean
from typing import Any

from bench.peers import update_rules
from bench.peers.judging import copy_of, reaches, restore
from bench.tasks.rules import target_for
from bench.tasks.task import Task, load, trained

Answer = dict[str, Any]

PROFILE_SECONDS = 1.5


def profile(task: Task) -> Answer:
    """A step is timed by the processor's clock, which other work hardly moves."""
    model, times = task.model(), list[float]()
    steps = task.train(model, *task.optimizer(model), 0)
    while sum(times) < 2 * PROFILE_SECONDS:
        began = time.process_time()
        next(steps)
        times.append(time.process_time() - began)
    return {
        "steps": task.steps,
        "metric": task.metric,
        "shapes": [list(weights.shape) for weights in trained(model)],
        "step_seconds": mean(times[len(times) // 2 :]),
    }


def to_be_scored(steps: Iterator[int], every: int) -> Iterator[int]:
    last = 0
    for step in steps:
        if step >= last + every:
            last = step
            yield step


def reference(task: Task) -> Answer:
    """Synchronous training, whose last model sets the target."""
    model = task.model()
    steps = to_be_scored(update_rules.sync(task, model), task.score_every)
    states = {step: copy_of(model) for step in steps}
    final = task.score(model)
    target = target_for(task.metric, final)
    for step, state in states.items():
        restore(model, state)
        if reaches(task, model, target):
            return {"reached": step, "final": final, "target": target}
    raise FloatingPointError(f"synchronous training ended with a score of {final}")


def trial(task: Task, rival: str, setting: Answer, target: float, limit: int | None) -> Answer:
    """Ends at the target, or after `limit` steps. With no limit, it runs to the schedule's end."""
    model, answer = task.model(), dict[str, Any](reached=None, final=None, stopped=None)
    steps = getattr(update_rules, rival)(task, model, **setting)
    # A run that diverges has no score.
    with contextlib.suppress(FloatingPointError):
        for step in to_be_scored(steps, task.score_every * setting.get("length", 1)):
            if answer["reached"] is None and reaches(task, model, target):
                answer["reached"] = step
            if limit is not None and (answer["reached"] or step >= limit):
                return {**answer, "stopped": step}
        answer["final"] = task.score(model)
    return answer


def main() -> None:
    os.nice(10)
    cached_task = lru_cache(1)(load)
    calls: dict[str, Any] = {"profile": profile, "reference": reference, "trial": trial}
    for line in sys.stdin:
        call, name, seed, arguments = json.loads(line)
        began = time.process_time()
        answer = calls[call](cached_task(name, seed), **arguments)
        print(json.dumps({**answer, "cpu_seconds": time.process_time() - began}), flush=True)


if __name__ == "__main__":
    main()
