"""ResNet-50 on one and two nodes, beside as many independent ONNX Runtime processes."""

import os
import subprocess
import sys
from statistics import median

from bench import report, zoo
from bench.pipelines import random_items, stream
from bench.runs import ROOT

SECONDS = 6
TURNS = 3


def plain_rate(model: str, items: str, copies: int) -> float:
    line = [sys.executable, ROOT / "bench/peers/onnxruntime_loop.py", model, items, str(SECONDS)]
    environment = {key: os.environ[key] for key in os.environ if not key.startswith("OPENBLAS")}
    pipe = subprocess.PIPE
    peers = [
        subprocess.Popen(list(map(str, line)), stdin=pipe, stdout=pipe, env=environment)
        for _ in range(copies)
    ]
    for peer in peers:
        assert peer.stdout and peer.stdout.readline() == b"warm\n"
    for peer in peers:
        assert peer.stdin
        os.write(peer.stdin.fileno(), b"\n")
    return sum(float(peer.communicate()[0]) for peer in peers)


def run() -> None:
    model, items = str(zoo.model("resnet50")), str(random_items(zoo.ITEM_SHAPE))
    rows = []
    for nodes in (1, 2):
        job = {"model.source": model, "infer.input": items, "cluster.workers": nodes}
        turns = [
            (plain_rate(model, items, nodes), stream(job, SECONDS)["throughput"])
            for _ in range(TURNS)
        ]
        share = median(100 * ours / theirs for theirs, ours in turns)
        rows.append((nodes, *map(median, zip(*turns, strict=True)), share))
    report.table(
        f"ResNet-50, one thread each: items a second, median of {TURNS} turns",
        ["Nodes or processes", "ONNX Runtime", "covey", "%"],
        rows,
    )
    report.target("% of one process", rows[0][-1], least=95)
    report.target("% of two processes", rows[1][-1], least=85)
