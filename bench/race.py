"""Races to an accuracy: LeNet-5 on Fashion-MNIST, five workers, real links of 20 Mbit.

Every contender gets the same shards. Its time runs from its first step, and its bytes are what all
interfaces have sent since its launch."""

import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bench import peer_environment, report
from bench.fashion_mnist import read_part
from bench.namespaces import Network, network
from bench.runs import ROOT, SEEDS

WORKERS = 5
MBIT = 20
TARGETS = {"iid": 0.88, "dirichlet": 0.85}
LONGEST = 600.0

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Heat:
    split: str
    seed: int
    limit: float = LONGEST
    """Seconds after which the contender gives up."""


@dataclass(frozen=True)
class Finish:
    seconds: float
    megabytes: float
    steps: float


MISSED = Finish(float("inf"), float("inf"), float("inf"))
Contender = Callable[[Heat, Settings], Finish]


@cache
def shards(split: str, seed: int) -> Path:
    """A folder with 0.npz to 4.npz, and test.npz."""
    folder = ROOT / "build" / "bench" / "shards" / f"{split}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    images, labels = read_part("train")
    owners = random.permutation(len(labels)) % WORKERS
    for label in range(10) if split == "dirichlet" else ():
        chosen = labels == label
        owners[chosen] = random.choice(WORKERS, chosen.sum(), p=random.dirichlet([0.5] * WORKERS))
    for worker in range(WORKERS):
        np.savez(folder / f"{worker}.npz", x=images[owners == worker], y=labels[owners == worker])
    images, labels = read_part("t10k")
    np.savez(folder / "test.npz", x=images, y=labels)
    return folder


def covey(heat: Heat, settings: Settings) -> Finish:
    folder = shards(heat.split, heat.seed)
    job = {
        "seed": heat.seed,
        "data.test": str(folder / "test.npz"),
        "stop.accuracy": TARGETS[heat.split],
        "stop.seconds": heat.limit,
        "node": [{"name": f"w{rank}"} for rank in range(WORKERS)],
    }
    nodes = [[f"--name=w{rank}", f"--data={folder}/{rank}.npz"] for rank in range(WORKERS)]
    with network(WORKERS) as net:
        net.shape(MBIT)
        summary = net.train({**job, **settings}, options=nodes).summary
        finish = Finish(summary["seconds"], net.sent_bytes() / 1e6, summary["steps"])
    return finish if summary["reached"] else MISSED


def peer_finish(net: Network, start: Callable[[], Sequence[subprocess.Popen[str]]]) -> Finish:
    """The first of the processes tells the result."""
    with ExitStack() as cleanup:
        processes = start()
        for process in processes:
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
        answer = json.loads(peer_environment.answer_of(processes[0]))
        finish = Finish(answer["seconds"], net.sent_bytes() / 1e6, answer["steps"])
    return finish if answer["reached"] else MISSED


def task_of(heat: Heat, settings: Settings) -> str:
    """For a peer's command line."""
    folder, target = str(shards(heat.split, heat.seed)), TARGETS[heat.split]
    fields = {"folder": folder, "seed": heat.seed, "target": target, "limit": heat.limit}
    return json.dumps({**fields, "workers": WORKERS, **settings})


@dataclass(frozen=True)
class Standing:
    name: str
    settings: Settings
    finishes: Sequence[Finish]

    def median(self, figure: str) -> float:
        return float(statistics.median(getattr(finish, figure) for finish in self.finishes))


def compete(
    name: str,
    contender: Contender,
    split: str,
    choices: Sequence[Settings],
    seeds: int = len(SEEDS),
) -> Standing:
    """Finds the quickest of the choices with the first seed, and runs it with the others too."""

    def run(heat: Heat, settings: Settings) -> Finish:
        finish = contender(heat, settings)
        print(f"  {name}, {heat}, {dict(settings)}: {finish}", file=sys.stderr, flush=True)
        return finish

    best, first = choices[0], MISSED
    for settings in choices:
        finish = run(Heat(split, SEEDS[0], min(LONGEST, first.seconds)), settings)
        if finish.seconds < first.seconds:
            best, first = settings, finish
    return Standing(name, best, [first, *(run(Heat(split, seed), best) for seed in SEEDS[1:seeds])])


def show(split: str, standings: Sequence[Standing]) -> None:
    report.table(
        f"To {TARGETS[split]}, {split}, {MBIT} Mbit",
        ["Contender", "Its best settings", "Seeds", "Steps", "Seconds", "MB"],
        [
            (
                one.name,
                ", ".join(f"{key} {value}" for key, value in one.settings.items()),
                len(one.finishes),
                *map(one.median, ("steps", "seconds", "megabytes")),
            )
            for one in standings
        ],
    )


def fda(rate: float, theta: float, compress: str) -> Settings:
    batched = {"strategy.lag": 20, "strategy.state_batch": 16}
    return {
        "optimizer.rate": rate,
        "strategy.theta": theta,
        "strategy.compress": compress,
        **batched,
    }


@cache
def covey_at_its_best(split: str) -> Standing:
    choices = [fda(0.003, theta, "ternary") for theta in (10, 3, 30)] + [fda(0.001, 3, "ternary")]
    return compete("covey, FDA", covey, split, choices)
