"""The coordinator's CPU time and memory under `auto`, with 50 and with 1,000 workers."""

import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np

from bench import report
from bench.coordinator import Coordinator
from bench.fragile_cluster import whole_lines
from bench.processes import cpu_seconds, status_bytes
from bench.runs import MICRO

FEW, MANY = 50, 1000
IN_A_PROCESS = 50
TURNS = 3
SECONDS = 10
PATIENCE = 300
# A step takes some microseconds. Slowed, it leaves the cores to the coordinator.
SLOWDOWN = 1000
NEVER = 10**9


def measure(scratch: Path, workers: int) -> tuple[float, float, float]:
    """CPU microseconds for a worker's round, the peak in MB, and the rounds a second."""
    job = {
        "model.source": "mlp",
        "model.hidden": [16],
        "data.batch": 4,
        "strategy.name": "auto",
        # Workers that never wait would leave the coordinator no share of so few cores.
        "strategy.period": 8,
        "node": [{"launch": "join", "count": workers, "slowdown": SLOWDOWN}],
        "cluster.timeout": 120,
        **dict.fromkeys(("stop.steps", "stop.evaluate_every", "checkpoint.every"), NEVER),
    }
    run = Coordinator(scratch, job)

    def await_rounds(least: int) -> int:
        deadline = time.monotonic() + PATIENCE
        while True:
            lines = whole_lines(run.out / "metrics.jsonl")
            if (rounds := sum('"event":"sync"' in line for line in lines)) >= least:
                return rounds
            if run.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"round {least} did not come:\n{run.errors.read_text()[-2000:]}")
            time.sleep(0.05)

    with ExitStack() as cleanup:
        cleanup.enter_context(run.process)
        cleanup.callback(run.process.kill)
        for _ in range(workers // IN_A_PROCESS):
            line = [str(MICRO / "covey_crowd"), run.address(), str(IN_A_PROCESS)]
            cleanup.callback(cleanup.enter_context(subprocess.Popen(line)).kill)
        first = await_rounds(3)
        began, spent = time.monotonic(), cpu_seconds(run.process.pid)
        time.sleep(SECONDS)
        rounds = await_rounds(await_rounds(0) + 1) - first
        spent, peak = cpu_seconds(run.process.pid) - spent, status_bytes(run.process.pid, "VmHWM")
        return 1e6 * spent / rounds / workers, peak / 1e6, rounds / (time.monotonic() - began)


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as name:
        features = np.random.default_rng(0).normal(size=(20 * MANY, 16)).astype(np.float32)
        np.savez(Path(name, "data.npz"), x=features, y=features[:, :4].argmax(axis=1))
        turns = [[measure(Path(name), workers) for workers in (FEW, MANY)] for _ in range(TURNS)]
    few, many = (
        [median(each) for each in zip(*runs, strict=True)] for runs in zip(*turns, strict=True)
    )
    report.table(
        f"Synthetic data, {IN_A_PROCESS} emulated workers to a process, median of {TURNS} turns",
        ["Workers", "CPU µs for a worker's round", "Peak MB", "Rounds a second"],
        [(FEW, *few), (MANY, *many)],
    )
    report.target(f"cost at {MANY} over that at {FEW}", many[0] / few[0], most=1.2)
    report.target(f"MB with {MANY} workers", many[1], most=1000)
