"""What covey.attach costs a script: time in each step, memory, and time to join."""

import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from bench import report, scripts
from bench.processes import children_of, status_bytes
from bench.runs import Job

SCRIPT = "transformer_steps"
Shape = tuple[int, int]  # The width, and the layers.
TINY, SMALL, MEDIUM, LARGE = (64, 1), (384, 5), (768, 14), (1024, 16)
FDA: Job = {"strategy.name": "fda", "strategy.theta": 1e9}
STRATEGIES: dict[str, Job] = {
    "fda": {**FDA, "strategy.max_round": 2},
    "auto": {"strategy.max_round": 2},
    "sync": {"strategy.name": "sync"},
}


def measure(job: Job | None, shape: Shape, sequences: int, steps: int) -> dict[str, Any]:
    """The first worker's figures, with the coordinator's peak memory and the rounds."""
    peaks = [0]

    def watch(_run: Path) -> None:
        (coordinator,) = children_of(os.getpid())
        while peak := status_bytes(coordinator, "VmHWM"):
            peaks.append(peak)
            time.sleep(0.02)

    with tempfile.TemporaryDirectory() as folder:
        arguments = folder, *shape, sequences, steps
        rounds = 0
        if job is None:
            scripts.run_alone(SCRIPT, *arguments)
        else:
            rounds = scripts.train(job, SCRIPT, *arguments, meanwhile=watch).summary["syncs"]
        figures: dict[str, Any] = json.loads(Path(folder, "0.json").read_text())
    return figures | {"coordinator": max(peaks), "rounds": rounds}


def monitor() -> None:
    rows = []
    for shape, steps in ((SMALL, 15), (MEDIUM, 5)):
        found = measure({**FDA, "cluster.workers": 1}, shape, 16, steps)
        own, added = (statistics.median(times) for times in zip(*found["steps"], strict=True))
        share = statistics.median(100 * added / own for own, added in found["steps"])
        rows.append((found["parameters"], 1000 * own, 1000 * added, share))
    head = ["Parameters", "The script's step, ms", "covey's part, ms", "Added, %"]
    report.table("A step of 1,024 tokens under FDA, on one thread", head, rows)
    for row in rows:
        report.target(f"per cent added at {row[0]:,} parameters", row[3], most=3)


def memory() -> None:
    idle = measure(STRATEGIES["fda"], TINY, 1, 2)["coordinator"]
    rows = []
    for shape in (SMALL, MEDIUM, LARGE):
        plain = measure(None, shape, 1, 2)["memory"]
        for strategy in STRATEGIES if shape != LARGE else ["fda"]:
            found = measure(STRATEGIES[strategy], shape, 1, 3 if strategy == "sync" else 6)
            copy = 4 * found["parameters"]
            copies = (found["memory"] - plain) / copy, (found["coordinator"] - idle) / copy
            rows.append((found["parameters"], strategy, found["rounds"], *copies))
    head = ["Parameters", "Strategy", "Rounds", "A worker's further copies", "The coordinator's"]
    report.table("Peak resident memory with two workers", head, rows)
    report.target("most further copies in a worker", max(row[3] for row in rows), most=3)
    report.target("most copies in the coordinator", max(row[4] for row in rows), most=4)


def joining() -> None:
    times = [measure({"cluster.workers": 1}, TINY, 1, 1)["joining"] for _ in range(5)]
    report.target("seconds from import covey to the first step", statistics.median(times), most=0.3)


def run() -> None:
    joining()
    monitor()
    memory()
