"""Models on two nodes, beside two independent ONNX Runtime processes; and LeNet-5 beside one."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from bench import report, zoo
from bench.pipelines import Summary, inference, random_items, stream
from bench.runs import PROGRAM, ROOT

SECONDS = 4
TURNS = 3
FOLDER = ROOT / "build" / "bench"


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


def minilm() -> tuple[Path, Path]:
    """The model, and sentences of 128 random tokens."""
    from huggingface_hub import hf_hub_download

    tokens = np.random.default_rng(0).integers(1000, 20000, (3, 128))
    items = FOLDER / "sentences.npz"
    np.savez(items, input_ids=tokens, attention_mask=tokens * 0 + 1, token_type_ids=tokens * 0)
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")), items


def compare(model: Path, items: Path, copies: int, ours: Callable[[], Summary]) -> list[float]:
    """Their rate, ours, ours as a percentage, and the prediction's error in percent."""
    turns = []
    for _ in range(TURNS):
        theirs, summary = plain_rate(str(model), str(items), copies), ours()
        rate = summary["throughput"]
        turns.append(
            (theirs, rate, 100 * rate / theirs, 100 * (summary["predicted_throughput"] / rate - 1))
        )
    return list(map(median, zip(*turns, strict=True)))


def on_two_nodes(model: Path, items: Path, placement: str) -> list[float]:
    job = {"model.source": str(model), "infer.input": str(items), "cluster.workers": 2}
    # A new plan would replace the prediction that the run is held against.
    job |= {"infer.placement": placement, "infer.replan": False}
    return compare(model, items, 2, lambda: stream(job, SECONDS))


def lenet() -> list[float]:
    model = FOLDER / "lenet" / "model.onnx"
    if not model.exists():
        subprocess.run(
            [PROGRAM, "train", "-q", "--set=stop.steps=1", f"--out={model.parent}"], check=True
        )
    items = random_items((1, 28, 28), 10_000)

    def with_defaults() -> Summary:
        with inference(
            {"model.source": str(model), "infer.input": str(items), "infer.repeat": 10}
        ) as (summary, _):
            return summary

    return compare(model, items, 1, with_defaults)


def run() -> None:
    pictures = random_items(zoo.ITEM_SHAPE)
    cases = {
        name: (zoo.model(name), pictures) for name in ("resnet50", "resnext50_32x4d", "vit_tiny")
    }
    cases["MiniLM"] = minilm()
    best = {name: on_two_nodes(*case, "optimal") for name, case in cases.items()}
    cut = {name: on_two_nodes(*case, "pipeline") for name, case in cases.items()}
    small = lenet()
    report.table(
        f"One thread each: items a second, median of {TURNS} turns",
        ["Model", "Placement", "ONNX Runtime", "covey", "%", "Prediction's error, %"],
        [
            *((name, "optimal", *row) for name, row in best.items()),
            *((name, "pipeline", *row) for name, row in cut.items()),
            ("LeNet-5", "optimal", *small),
        ],
    )
    report.target("least % of two processes", min(row[2] for row in best.values()), least=95)
    report.target("worst % error", max(abs(row[3]) for row in best.values()), most=10)
    report.target("LeNet-5, % of one process", small[2], least=100)
