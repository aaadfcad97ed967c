"""The coordinator's CPU time for a round, from 5 to 128 workers."""

import os
import tempfile
import time
from pathlib import Path
from statistics import median

from bench import report
from bench.coordinator import BASE, Coordinator, write_table
from bench.processes import children_of, confine, cpu_seconds
from bench.runs import inspect

WORKERS = (5, 16, 48, 128)
SECONDS = 3
TURNS = 3
PLACES = ("Among its workers", "On a core of its own")


def worker_ms(scratch: Path, workers: int) -> tuple[float, float]:
    """For each of `PLACES`, with the shard. The model has about as many parameters as LeNet-5."""
    job = {**BASE, "model.hidden": [240, 240], "data.batch": 1, "cluster.workers": workers}
    never = 10**9
    job |= {"stop.steps": never, "stop.evaluate_every": never, "checkpoint.every": never}
    run = Coordinator(scratch, {**job, "cluster.timeout": 60})

    def step() -> int:
        actors = inspect(run.address())["nodes"][0]["actors"]
        return int(max(actor.get("step", 0) for actor in actors))

    def measure() -> float:
        first, spent = step(), cpu_seconds(run.process.pid)
        time.sleep(SECONDS)
        rounds = step() - first
        return 1000 * (cpu_seconds(run.process.pid) - spent) / rounds / workers

    with run.process:
        try:
            while step() < 10:
                time.sleep(0.5)
            among = measure()
            own, *others = os.sched_getaffinity(0)
            confine(run.process.pid, [own])
            for worker in children_of(run.process.pid):
                confine(worker, others or [own])
            return among, measure()
        finally:
            run.process.terminate()


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as name:
        write_table(Path(name))
        turns = [[worker_ms(Path(name), workers) for workers in WORKERS] for _ in range(TURNS)]
    costs = {
        place: [median(turn[size][at] for turn in turns) for size in range(len(WORKERS))]
        for at, place in enumerate(PLACES)
    }
    report.table(
        f"CPU ms of a `sync` round for each worker, median of {TURNS} turns",
        ["The coordinator", *(f"{workers} workers" for workers in WORKERS)],
        [(place, *times) for place, times in costs.items()],
    )
    for place, times in costs.items():
        report.target(f"{place.lower()}: cost at 128 over that at 5", times[-1] / times[0], most=1)
