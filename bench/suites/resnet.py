"""A `sync` step of ResNet-18 on two workers and real links, beside PyTorch's DDP."""

import json
import tempfile
from pathlib import Path

import numpy as np

from bench import peer_environment, report
from bench.namespaces import network
from bench.suites.ddp import start_ranks

SHAPE = (16, 3, 128, 128)
MODEL_BYTES = 4 * 11_181_642
BUCKETS_MB = (2, 10, 25, 100)


def ddp_ms(mbit: float | None, buckets: tuple[int, ...]) -> dict[str, float]:
    task = json.dumps({"workers": 2, "shape": SHAPE, "buckets": buckets, "steps": 7})
    with network(2) as net, tempfile.TemporaryDirectory() as scratch:
        if mbit:
            net.shape(mbit)
        first, second = start_ranks(net, "resnet", scratch, task)
        with first, second:
            return dict(json.loads(peer_environment.answer_of(first)))


def covey_ms(mbit: float, servers: int, folder: Path) -> float:
    nodes = [{"name": f"w{rank}"} for rank in range(2)]
    nodes += [{"name": f"s{shard}", "role": "server"} for shard in range(1, servers)]
    job = {
        "model.source": "resnet18",
        "data.source": str(folder / "train.npz"),
        "data.test": str(folder / "test.npz"),
        "data.batch": SHAPE[0],
        "optimizer.name": "sgd",
        "strategy.name": "sync",
        "stop.steps": 12,
        "node": nodes,
    }
    with network(len(nodes)) as net:
        net.shape(mbit)
        options = [[f"--name={node['name']}", f"--allow={folder}"] for node in nodes]
        summary = net.train(job, options=options).summary
    assert 4 * summary["parameters"] == MODEL_BYTES
    return float(summary["step_ms"])


def run() -> None:
    compute = ddp_ms(None, (0,))["0"]
    # Either way a worker sends a model and receives one in each step.
    mbit = round(2 * MODEL_BYTES * 8e-3 / compute)
    theirs = ddp_ms(mbit, BUCKETS_MB)
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        images = np.random.default_rng(0).integers(256, size=(100, *SHAPE[1:]), dtype=np.uint8)
        np.savez(Path(scratch, "train.npz"), x=images, y=np.arange(100) % 10)
        np.savez(Path(scratch, "test.npz"), x=images[:10], y=np.arange(10))
        ours = {servers: covey_ms(mbit, servers, Path(scratch)) for servers in (1, 2, 3)}
    report.table(
        f"Batches of {SHAPE}, noise; PyTorch computes for {compute:.0f} ms; {mbit} Mbit",
        ["Contender", "Setting", "ms a step"],
        [("DDP", f"buckets of {size} MB", time) for size, time in theirs.items()]
        + [("covey", f"{servers} servers", time) for servers, time in ours.items()],
    )
    report.target("covey's step over DDP's", min(ours.values()) / min(theirs.values()), most=1)
