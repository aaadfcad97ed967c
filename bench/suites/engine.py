"""An SGD step of four larger models beside PyTorch's: time and memory, on one and two threads.

Where the processor has bf16, also ResNet-18's step in it, beside PyTorch's under autocast.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from statistics import median
from typing import Any

from bench import needs, report
from bench.runs import ROOT
from bench.steps import steps
from bench.trainable import CLASSES, exported

STEPS = 4
THREADS = (1, 2)
LAYOUTS = ("contiguous", "channels_last")
BF16_TURNS = 5
BATCHES = {
    "vgg16s": (32, 1, 28, 28),
    "resnet18": (16, 3, 128, 128),
    "mobilenet_v2": (16, 3, 128, 128),
    "densenet121": (16, 3, 128, 128),
}
# By default the C library hands large tensors back to the system, and each step faults them in.
HOARDING = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}


def pytorch(
    name: str, layout: str, *flags: str, threads: Sequence[int] = THREADS, hoarding: bool = True
) -> dict[str, Any]:
    words = [name, "--shape", *BATCHES[name], "--layout", layout, "--steps", STEPS, *flags]
    words += ["--threads", *threads]
    done = subprocess.run(
        [sys.executable, "-m", "bench.peers.pytorch_models", *map(str, words)],
        cwd=ROOT,
        env={**os.environ, **(HOARDING if hoarding else {})},
        check=True,
        stdout=subprocess.PIPE,
    )
    return dict(json.loads(done.stdout))


def covey(name: str, threads: int, *flags: str) -> dict[str, Any]:
    batch, *sample = BATCHES[name]
    model = name if name == "vgg16s" else exported(name, side=sample[-1])
    options = {"input": tuple(sample), "classes": CLASSES, "batch": batch, "threads": threads}
    return steps(model, *flags, steps=STEPS, **options)


def compare_fp32() -> None:
    times: list[tuple[Any, ...]] = []
    memory, gains = [], []
    for name in BATCHES:
        ours = [covey(name, threads) for threads in THREADS]
        tuned = [pytorch(name, layout) for layout in LAYOUTS]
        theirs = [*tuned, pytorch(name, "channels_last", threads=[1], hoarding=False)]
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


def bf16_turn() -> dict[str, float]:
    times = {
        "covey, fp32": covey("resnet18", 1)["fastest_ms"],
        "covey, bf16": covey("resnet18", 1, "--bf16")["fastest_ms"],
    }
    for layout in LAYOUTS:
        (times[layout],) = pytorch("resnet18", layout, "--bf16", threads=[1])["fastest_ms"]
    return times


def compare_bf16() -> None:
    turns = [bf16_turn() for _ in range(BF16_TURNS)]
    rows = []
    for name in turns[0]:
        ratios = sorted(turn[name] / turn["covey, bf16"] for turn in turns)
        label = f"PyTorch, autocast, {name}" if name in LAYOUTS else name
        time = median(turn[name] for turn in turns)
        rows.append((label, time, median(ratios), ratios[0], ratios[-1]))
    report.table(
        f"resnet18 on one thread: the fastest of {STEPS} SGD steps, medians of {BF16_TURNS} turns",
        ["Setting", "Step, ms", "Over covey's bf16", "Least", "Most"],
        rows,
    )
    best = median(min(turn[name] for name in LAYOUTS) / turn["covey, bf16"] for turn in turns)
    report.target("PyTorch's best under autocast over covey's bf16", best, least=1.2)


def run() -> None:
    compare_fp32()
    if needs.has_bf16():
        compare_bf16()
    else:
        print("not measured: bf16, which this processor lacks")
