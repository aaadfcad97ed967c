"""A script's weights under covey, beside those of the plain script, of DDP and of Flower."""

import itertools
import json
import socket
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from bench import peer_environment, report, scripts
from bench.fashion_mnist import shards
from bench.runs import Job

Settings = Mapping[str, Any]

WORKERS = 3
STEPS = 40
PERIOD = 10
SEED = 0
OPTIMIZERS: dict[str, Settings] = {
    "SGD with momentum": {"rate": 0.01, "momentum": 0.9},
    "Adam": {"rate": 0.001},
}
MODELS: dict[str, Settings] = {
    "tanh and mean pooling": {"smooth": True},
    "ReLU and max pooling": {},
}
PAIRS = ("one worker and the plain script", "sync and DDP", "fedavg and Flower")
BOUND = 1e-5
DEADLINE_SECONDS = 600


def folder_in(scratch: str) -> Path:
    return Path(tempfile.mkdtemp(dir=scratch))


def read_weights(file: Path) -> np.ndarray:
    return np.concatenate([array.ravel() for array in np.load(file).values()])


def distance(first: np.ndarray, second: np.ndarray) -> float:
    return float(abs(first - second).max())


def await_all(starting: Iterable[subprocess.Popen[str]]) -> None:
    with ExitStack() as cleanup:
        processes = []
        for process in starting:
            processes.append(cleanup.enter_context(process))
            cleanup.callback(process.kill)
        for process in processes:
            if process.wait(DEADLINE_SECONDS):
                raise RuntimeError(f"{process.args!r} failed; see build/bench/peers.log")


def covey(task: Settings, out: Path, workers: int, job: Job) -> np.ndarray:
    """A row for each worker."""
    scripts.train(
        {"cluster.workers": workers, **job}, "lenet_script", "covey", json.dumps(task), out
    )
    return np.stack([read_weights(out / f"{rank}.npz") for rank in range(workers)])


def ddp(task: Settings, out: Path) -> np.ndarray:
    arguments = "ddp", json.dumps(task), out
    await_all(
        peer_environment.start(["env", "GLOO_SOCKET_IFNAME=lo"], "lenet_script", *arguments, rank)
        for rank in range(WORKERS)
    )
    return read_weights(out / "0.npz")


def flower(task: Settings, out: Path, start: Path) -> np.ndarray:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    text, end = json.dumps(task), out / "end.npz"

    def processes() -> Iterable[subprocess.Popen[str]]:
        yield (server := peer_environment.start([], "flower_rounds", address, text, start, end))
        peer_environment.answer_of(server)
        for rank in range(WORKERS):
            yield peer_environment.start([], "flower_job", "client", address, text, rank)

    await_all(processes())
    return read_weights(end)


def compare(task: Settings, scratch: str) -> tuple[list[float], list[float]]:
    """The differences of `PAIRS`, and the figures that give them a scale."""
    alone = folder_in(scratch)
    scripts.run_alone("lenet_script", "plain", json.dumps(task), alone)
    start, plain = alone / "start.npz", read_weights(alone / "0.npz")
    # DDP gives each process the same weight, and Flower counts samples.
    fedavg = {"strategy.name": "fedavg", "strategy.period": PERIOD}
    ours = [
        covey(task, folder_in(scratch), 1, {"strategy.name": "fda", "strategy.max_round": PERIOD}),
        covey(task, folder_in(scratch), WORKERS, {"strategy.name": "sync"}),
        covey({**task, "weighted": True}, folder_in(scratch), WORKERS, fedavg),
    ]
    theirs = [plain, ddp(task, folder_in(scratch)), flower(task, folder_in(scratch), start)]
    rounding = json.loads(scripts.run_alone("lenet_rounding", json.dumps(task)))
    scales = [min(rounding), max(rounding), distance(plain, read_weights(start))]
    return list(map(distance, ours, theirs)), scales


def run() -> None:
    folder = shards("dirichlet", SEED)
    counts = [len(np.load(folder / f"{rank}.npz")["y"]) for rank in range(WORKERS)]
    task = {
        "folder": str(folder),
        "seed": SEED,
        "steps": STEPS,
        "workers": WORKERS,
        "period": PERIOD,
    }
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        results = {
            f"{model}, {optimizer}": compare(
                {**task, **MODELS[model], **OPTIMIZERS[optimizer]}, scratch
            )
            for model, optimizer in itertools.product(MODELS, OPTIMIZERS)
        }
    report.table(
        f"The largest difference in LeNet-5's weights after {STEPS} steps, with {counts} samples",
        ["Case", *PAIRS, "PyTorch, last bits changed: least", "most", "From the start"],
        [(case, *differences, *scales) for case, (differences, scales) in results.items()],
    )
    for case, (differences, _) in results.items():
        for pair, difference in zip(PAIRS, differences, strict=True):
            report.target(f"{pair}, with {case}", difference, most=BOUND)
