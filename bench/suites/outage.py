"""What workers lose under `auto` when the coordinator is killed, and resumed 30 s later."""

import json
import tempfile
import time
from pathlib import Path

from bench import report
from bench.fragile_cluster import FragileCluster, fragile_cluster
from bench.runs import Job

WORKERS = 4
OUTAGE = 30
BEFORE = 5
# Slowed workers mostly sleep, so their rate does not depend on what else the machine does.
SLOWDOWN = 10
JOB: Job = {"strategy.name": "auto", "stop.seconds": 15, "stop.evaluate_every": 500}


def train(cluster: FragileCluster, outage: float) -> tuple[float, float, int, float]:
    """A worker's mean steps, the wall time that they took, and the model's steps and accuracy."""
    cluster.start("train", JOB, SLOWDOWN)
    cluster.wait_for(lambda: cluster.events("start"))
    began = time.monotonic()
    if outage:
        time.sleep(BEFORE)
        cluster.job.kill()
        time.sleep(outage)
        cluster.job = cluster.spawn(0, "train", "--resume", "--out", cluster.out)
    cluster.wait_for((cluster.out / "summary.json").exists)
    seconds = time.monotonic() - began
    summary = json.loads((cluster.out / "summary.json").read_text())
    steps = sum(summary["steps_by_node"].values()) / WORKERS
    return steps, seconds, summary["steps"], 100 * summary["accuracy"]


def run() -> None:
    rows = []
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        for outage in (0, OUTAGE):
            with fragile_cluster(WORKERS, Path(scratch)) as cluster:
                rows.append((outage, *train(cluster, outage)))
    report.table(
        f"LeNet-5 on {WORKERS} emulated workers",
        ["Outage, s", "A worker's steps", "Wall time, s", "The model's steps", "Accuracy, %"],
        rows,
    )
    (_, usual_steps, usual_seconds, *_), (_, steps, seconds, merged, _) = rows
    lost = seconds - steps * usual_seconds / usual_steps
    report.target("% of the outage that a worker loses", 100 * lost / OUTAGE, most=10)
    report.target("% of the workers' steps in the model", 100 * merged / steps, least=95)
