"""Nodes' resident memory under limits that no one node meets, and over 100,000 items."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

from bench import report, zoo
from bench.pipelines import check, inference, random_items, results_in, stream
from bench.runs import PROGRAM

# Each limit is too small for the whole model.
LIMITS_MB = {"resnet50": 170, "densenet121": 125}
ITEMS = 100_000


def limited() -> None:
    rows = []
    for name, limit in LIMITS_MB.items():
        job = {
            "model.source": str(zoo.model(name)),
            "infer.input": str(random_items(zoo.ITEM_SHAPE)),
            "node": [{"count": 4, "memory": f"{limit}MB"}],
        }
        whole = stream({**job, "node": [{}]}, 1)["peak_memory"]["worker-1"]
        split = stream(job, 3)
        predicted, peak = (max(split[key].values()) for key in ("predicted_memory", "peak_memory"))
        rows.append((name, whole / 1e6, limit, len(split["stages"]), predicted / 1e6, peak / 1e6))
        try:
            check({**job, "node": [{"memory": f"{limit}MB"}]})
        except RuntimeError as refusal:
            print(f"{name} on one such node: {refusal}")
    report.table(
        "Peak resident MB of the fullest of four nodes",
        ["Model", "Unsplit", "Limit", "Stages", "Predicted", "Measured"],
        rows,
    )
    report.target("unsplit over the limit", min(row[1] / row[2] for row in rows), least=1)
    report.target("peak over the limit", max(row[5] / row[2] for row in rows), most=1)


def resident_mb(pid: int) -> float:
    """Of a process and its children."""
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    found = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6 + sum(map(resident_mb, children))


def long_stream() -> None:
    readings = {}

    def watch(run: subprocess.Popen[str], out: Path) -> None:
        for items in (ITEMS // 10, ITEMS):
            while run.poll() is None and results_in(out) < items:
                time.sleep(0.2)
            readings[items] = resident_mb(run.pid)

    with tempfile.TemporaryDirectory() as model:
        train = [str(PROGRAM), "train", "--set", "stop.steps=1", "--out", model]
        subprocess.run(train, check=True, capture_output=True)
        job = {
            "model.source": model,
            "infer.input": "fashion-mnist",
            "infer.repeat": 11,
            "infer.top": 1,
            "infer.placement": "even",
            "cluster.workers": 3,
        }
        with inference(job, watch):
            pass
    report.table("LeNet-5 in three stages, all processes", ["Items", "MB"], readings.items())
    report.target("% growth", 100 * (readings[ITEMS] / readings[ITEMS // 10] - 1), most=2)


def run() -> None:
    limited()
    long_stream()
