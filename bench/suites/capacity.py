"""A 600 MB tensor, the coordinator's memory by workers and by rounds, and idle CPU."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bench import report
from bench.coordinator import BASE, Coordinator, write_table
from bench.processes import cpu_seconds, status_bytes
from bench.runs import PROGRAM, Job

MB = 1e6
TEN_MEGABYTES: Job = {**BASE, "model.hidden": [1570, 1570], "data.batch": 1}
MODEL_BYTES = 10 * MB


def measure_idle(scratch: Path) -> float:
    """Returns the coordinator's idle size."""
    job = {**BASE, "model.hidden": [2], "cluster.launch": "join", "cluster.workers": 2}
    waiting = Coordinator(scratch, job)
    node = [str(PROGRAM), "node", "--join", waiting.address()]
    seconds = 10

    def shares(*processes: subprocess.Popen[bytes]) -> list[float]:
        time.sleep(2)
        before = [cpu_seconds(each.pid) for each in processes]
        time.sleep(seconds)
        after = [cpu_seconds(each.pid) for each in processes]
        return [100 * (b - a) / seconds for a, b in zip(before, after, strict=True)]

    with waiting.process, subprocess.Popen(node, stderr=subprocess.DEVNULL) as joined:
        try:
            coordinator, member = shares(waiting.process, joined)
            size = status_bytes(waiting.process.pid, "VmRSS")
            waiting.process.kill()
            (dialling,) = shares(joined)
        finally:
            waiting.process.kill()
            joined.kill()
    report.target("% of a core, a coordinator that waits", coordinator, most=1)
    report.target("% of a core, a node that has joined", member, most=1)
    report.target("% of a core, a node that nobody answers", dialling, most=1)
    return size


def measure_workers(scratch: Path, idle: float) -> None:
    rows = []
    for strategy in ("sync", "fedavg"):
        for workers in (5, 60):
            job = {**TEN_MEGABYTES, "strategy.name": strategy, "cluster.workers": workers}
            if strategy == "fedavg":
                job |= {"strategy.period": 1, "strategy.compress": "adacomp"}
            peak, _ = Coordinator(scratch, {**job, "stop.steps": 4, "cluster.timeout": 60}).watch()
            label = "fedavg with adacomp" if strategy == "fedavg" else strategy
            rows.append((label, workers, peak / MB, (peak - idle) / MODEL_BYTES))
    report.table(
        f"The coordinator's peak with a 10 MB model; idle, it has {idle / MB:.0f} MB",
        ["Strategy", "Workers", "MB", "Models beyond idle"],
        rows,
    )
    report.target("models beyond idle", max(row[3] for row in rows), most=12)


def measure_rounds(scratch: Path) -> None:
    """The smaller model takes the many rounds: it shows a leak as well, at a tenth the cost."""
    rows = []
    for megabytes, side, rounds in ((1, 490, 10_000), (10, 1570, 1000)):
        job = {**TEN_MEGABYTES, "model.hidden": [side, side], "cluster.workers": 2}
        _, readings = Coordinator(scratch, {**job, "stop.steps": rounds}).watch()
        early, late = (
            float(np.median([size for step, size in readings if 0 <= step / rounds - start < 0.2]))
            for start in (0.2, 0.75)
        )
        rows.append((megabytes, rounds, early / MB, late / MB))
    report.table(
        "The coordinator's median MB, by how far the run is",
        ["Model MB", "Rounds", "At 20 to 40%", "At 75 to 95%"],
        rows,
    )
    report.target("late over early", max(row[3] / row[2] for row in rows), most=1.1)


def measure_tensor(scratch: Path) -> None:
    side = 12_248
    job = {**BASE, "model.hidden": [side, side], "cluster.workers": 2, "stop.steps": 2}
    run = Coordinator(scratch, job)
    peak, _ = run.watch()
    summary = json.loads((run.out / "summary.json").read_text())
    print(f"one tensor of {4 * side**2 / MB:.0f} MB: the coordinator's peak is {peak / MB:,.0f} MB")
    report.target("models sent up", summary["bytes"]["up"] / (4 * summary["parameters"]), least=4)
    report.target("workers dropped", len(summary["left"]), most=0)


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as name:
        scratch = Path(name)
        write_table(scratch)
        measure_workers(scratch, measure_idle(scratch))
        measure_tensor(scratch)
        measure_rounds(scratch)
