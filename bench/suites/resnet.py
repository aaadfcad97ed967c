"""A `sync` step of ResNet-18 on two workers and real links, beside PyTorch's DDP."""

import json
import tempfile
from pathlib import Path

import numpy as np

from bench import peer_environment, report
from bench.namespaces import network

SHAPE = (16, 3, 128, 128)
MODEL_BYTES = 4 * 11_181_642
BUCKETS_MB = (2, 10, 25, 100)
# The host of each node. Host 0 has the coordinator, which is the first server.
APART = {
    "1 server": {"w0": 1, "w1": 2},
    "2 servers": {"w0": 1, "w1": 2, "s1": 3},
    "3 servers": {"w0": 1, "w1": 2, "s1": 3, "s2": 4},
}
PAIRED = {"w0": 0, "w1": 1, "s1": 1}


def ddp_ms(mbit: float | None, buckets: tuple[int, ...]) -> dict[str, float]:
    task = json.dumps({"workers": 2, "shape": SHAPE, "buckets": buckets, "steps": 7})
    with network(2) as net, tempfile.TemporaryDirectory() as scratch:
        if mbit:
            net.shape(mbit)
        first, second = (
            peer_environment.start(net.inside(host), "ddp_job", f"{scratch}/meeting", task, rank)
            for rank, host in enumerate(net.hosts[1:])
        )
        with first, second:
            return dict(json.loads(peer_environment.answer_of(first)))


def covey_ms(mbit: float, seats: dict[str, int], folder: Path) -> float:
    nodes = [{"name": name, "role": "server" if name[0] == "s" else "worker"} for name in seats]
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
    with network(max(seats.values())) as net:
        net.shape(mbit)
        options = [[f"--name={name}", f"--allow={folder}"] for name in seats]
        hosts = [net.hosts[seat] for seat in seats.values()]
        summary = net.train(job, options=options, hosts=hosts).summary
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
        apart = {name: covey_ms(mbit, seats, Path(scratch)) for name, seats in APART.items()}
        paired = covey_ms(mbit, PAIRED, Path(scratch))
    report.table(
        f"Batches of {SHAPE}, noise; PyTorch computes for {compute:.0f} ms; {mbit} Mbit",
        ["Contender", "Setting", "ms a step"],
        [("DDP", f"buckets of {size} MB", time) for size, time in theirs.items()]
        + [("covey", f"{name}, a host for each process", time) for name, time in apart.items()]
        + [("covey", "two hosts, each with a worker and a server", paired)],
    )
    best = min(theirs.values())
    report.target("covey's step over DDP's, on two hosts as DDP is", paired / best, most=1)
    report.target("the same with a host for each process", min(apart.values()) / best, most=1)
