"""An SGD step of four larger models beside PyTorch's: time and memory, on one and two threads."""

import json
import os
import subprocess
import sys
from typing import Any

from bench import report
from bench.runs import ROOT
from bench.steps import steps
from bench.trainable import CLASSES, exported

STEPS = 4
THREADS = (1, 2)
BATCHES = {
    "vgg16s": (32, 1, 28, 28),
    "resnet18": (16, 3, 128, 128),
    "mobilenet_v2": (16, 3, 128, 128),
    "densenet121": (16, 3, 128, 128),
}
# By default the C library hands large tensors back to the system, and each step faults them in.
HOARDING = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}


def pytorch(name: str, layout: str, hoarding: bool) -> dict[str, Any]:
    words = [name, "--shape", *BATCHES[name], "--layout", layout, "--steps", STEPS]
    words += ["--threads", *(THREADS if hoarding else THREADS[:1])]
    done = subprocess.run(
        [sys.executable, "-m", "bench.peers.pytorch_models", *map(str, words)],
        cwd=ROOT,
        env={**os.environ, **(HOARDING if hoarding else {})},
        check=True,
        stdout=subprocess.PIPE,
    )
    return dict(json.loads(done.stdout))


def covey(name: str, threads: int) -> dict[str, Any]:
    batch, *sample = BATCHES[name]
    model = name if name == "vgg16s" else exported(name, side=sample[-1])
    options = {"input": tuple(sample), "classes": CLASSES, "batch": batch, "threads": threads}
    return steps(model, steps=STEPS, **options)


def run() -> None:
    times: list[tuple[Any, ...]] = []
    memory, gains = [], []
    for name in BATCHES:
        ours = [covey(name, threads) for threads in THREADS]
        tuned = [pytorch(name, layout, True) for layout in ("contiguous", "channels_last")]
        theirs = [*tuned, pytorch(name, "channels_last", False)]
        best = []
        for index, threads in enumerate(THREADS):
            rivals = [run["fastest_ms"][index] for run in (theirs if index == 0 else tuned)]
            best.append(min(rivals))
            time = ours[index]["fastest_ms"]
            times.append((name, threads, time, *rivals[:2], best[-1] / time))
        gains.append(ours[0]["fastest_ms"] / ours[1]["fastest_ms"] / (best[0] / best[1]))
        peak = min(run["peak_mb"] for run in theirs)
        growth = min(run["peak_mb"] - run["libraries_mb"] for run in theirs)
        memory.append((name, ours[0]["peak_mb"], peak, growth))

    report.table(
        f"Milliseconds for the fastest of {STEPS} SGD steps; PyTorch {theirs[0]['torch']}",
        ["Model", "Threads", "covey", "PyTorch", "channels_last", "PyTorch's best over covey"],
        times,
    )
    report.table(
        "Peak resident megabytes on one thread; PyTorch's least",
        ["Model", "covey", "PyTorch", "PyTorch without its libraries"],
        memory,
    )
    for threads in THREADS:
        worst = min(row[-1] for row in times if row[1] == threads)
        report.target(f"PyTorch's best over covey's at worst, {threads} threads", worst, least=1)
    report.target("least gain from a second thread, over PyTorch's", min(gains), least=1)
    report.target("most memory, over PyTorch's", max(row[1] / row[2] for row in memory), most=1)
