"""A worker's memory, and its time from launch to its first step, beside a Flower client's."""

import json
import statistics
import subprocess
import time
from pathlib import Path

from bench import peer_environment, report
from bench.fashion_mnist import shards
from bench.namespaces import ADDRESS, network
from bench.processes import status_bytes
from bench.runs import PROGRAM

TRAINING_SECONDS = 3

Footprint = tuple[float, float, float]


def footprint(process: int, launched: float) -> Footprint:
    """Called at the first step: seconds until then, and MB after some training."""
    seconds = time.monotonic() - launched
    time.sleep(TRAINING_SECONDS)
    return seconds, status_bytes(process, "VmRSS") / 1e6, status_bytes(process, "RssAnon") / 1e6


def flower() -> Footprint:
    folder = str(shards("iid", 0))
    task = json.dumps({"folder": folder, "seed": 0, "workers": 1, "rate": 0.001, "period": 125})

    def start(host: str, role: str, *rank: int) -> subprocess.Popen[str]:
        return peer_environment.start(net.inside(host), "flower_job", role, ADDRESS, task, *rank)

    with network(1) as net, start(net.hosts[0], "server") as server:
        net.await_listener(server)
        launched = time.monotonic()
        with start(net.hosts[1], "client", 0) as client:
            try:
                peer_environment.answer_of(client)
                return footprint(client.pid, launched)
            finally:
                client.kill()
                server.kill()


def covey() -> Footprint:
    folder = shards("iid", 0)
    job = {
        "cluster.workers": 1,
        "data.test": str(folder / "test.npz"),
        "strategy.max_round": 1,
        "stop.seconds": TRAINING_SECONDS + 1,
    }
    found = []
    with network(1) as net:

        def join(run: Path) -> None:
            net.await_listener()
            node = [str(PROGRAM), "node", "--join", ADDRESS, "--data", str(folder / "0.npz")]
            launched, log = time.monotonic(), run / "metrics.jsonl"
            with subprocess.Popen(
                net.inside(net.hosts[1]) + node, stderr=subprocess.DEVNULL
            ) as own:
                while own.poll() is None and not (log.exists() and '"sync"' in log.read_text()):
                    time.sleep(0.002)
                found.append(footprint(own.pid, launched))

        net.train(job, join, options=[])
    return found[0]


def run() -> None:
    turns = [(flower(), covey()) for _ in range(3)]
    theirs, ours = (
        [statistics.median(turn[who][at] for turn in turns) for at in range(3)] for who in (0, 1)
    )
    report.table(
        "A LeNet-5 worker with 12,000 images, whose server is up already",
        ["Contender", "Seconds to the first step", "Resident MB", "Of that, no file's"],
        [("Flower with PyTorch", *theirs), ("covey", *ours)],
    )
    for at, claim in enumerate(("time to the first step", "resident memory")):
        report.target(f"covey's share of Flower's {claim}", ours[at] / theirs[at], most=0.2)
