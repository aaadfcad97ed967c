"""Nodes' resident memory under limits that no one node meets, and over 100,000 items."""

import subprocess
import tempfile
import time
from pathlib import Path

from bench import report, zoo
from bench.pipelines import inference, random_items, results_in, stream
from bench.processes import children_of, status_bytes
from bench.runs import PROGRAM

# Numbers of nodes, and the MB that each may have.
CLUSTERS = ((3, 162), (6, 150))
ITEMS = 100_000


def limited() -> None:
    job = {
        "model.source": str(zoo.model("resnet50")),
        "infer.input": str(random_items(zoo.ITEM_SHAPE)),
        "infer.max_splits": 5,
    }
    whole = stream({**job, "cluster.workers": 1}, 1)["peak_memory"]["worker-1"] / 1e6
    rows = []
    for nodes, limit in CLUSTERS:
        split = stream({**job, "node": [{"count": nodes, "memory": f"{limit}MB"}]}, 3)
        predicted, peak = (max(split[key].values()) for key in ("predicted_memory", "peak_memory"))
        rows.append((nodes, limit, len(split["stages"]), predicted / 1e6, peak / 1e6))
    report.table(
        f"ResNet-50, which peaks at {whole:.0f} MB on one node: resident MB of the fullest node",
        ["Nodes", "Limit", "Stages", "Predicted", "Peak"],
        rows,
    )
    report.target("unsplit over the limit", min(whole / row[1] for row in rows), least=1)
    report.target("peak over the limit", max(row[4] / row[1] for row in rows), most=1)


def resident_mb(pid: int) -> float:
    """Of a process and its children."""
    return status_bytes(pid, "VmRSS") / 1e6 + sum(map(resident_mb, children_of(pid)))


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
