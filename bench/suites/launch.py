"""A worker's memory, and its time from launch to its first step, beside a Flower client's."""

import statistics
import subprocess
import time
from pathlib import Path

from bench import peer_environment, race, report
from bench.namespaces import ADDRESS, network
from bench.processes import status_bytes
from bench.runs import PROGRAM
from bench.suites.flower import start_client, start_server

HEAT = race.Heat("iid", 0)
TRAINING_SECONDS = 3

Footprint = tuple[float, float, float]


def footprint(process: int, launched: float) -> Footprint:
    """Called at the first step: seconds until then, and MB after some training."""
    seconds = time.monotonic() - launched
    time.sleep(TRAINING_SECONDS)
    return seconds, status_bytes(process, "VmRSS") / 1e6, status_bytes(process, "RssAnon") / 1e6


def flower() -> Footprint:
    task = race.task_of(HEAT, {"workers": 1, "rate": 0.001, "period": 125, "target": 2})
    with network(1) as net, start_server(net, task) as server:
        launched = time.monotonic()
        with start_client(net, task, 0) as client:
            try:
                peer_environment.answer_of(client)
                return footprint(client.pid, launched)
            finally:
                client.kill()
                server.kill()


def covey() -> Footprint:
    folder = race.shards(HEAT.split, HEAT.seed)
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
