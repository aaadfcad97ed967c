"""DynaComm's cut in step time on the paper's four models (emulated)."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bench import report
from bench.runs import Job, train
from bench.timing import WIRE_OVER_PAYLOAD
from bench.trainable import CLASSES, MODELS, exported

STEPS = 8  # Five of them warm up.
BATCH = 32
# A slowed worker leaves the cores to the network and the shard, as a machine of its own would.
SLOWDOWN = 2
# Percentages, for batches of 32 and of 16.
PAPER = {
    "vgg19": (41.10, 35.05),
    "googlenet": (30.19, 39.22),
    "inception_v4": (33.78, 41.65),
    "resnet152": (37.06, 41.92),
}


def write_noise(file: Path, sample: tuple[int, ...]) -> None:
    random = np.random.default_rng(0)
    images = random.random((CLASSES * BATCH, *sample), np.float32)
    labels = np.arange(len(images)) % CLASSES
    np.savez(file, x_train=images, y_train=labels, x_test=images[:1], y_test=labels[:1])


def measure(name: str) -> tuple[Any, ...]:
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        data = Path(scratch) / "noise.npz"
        write_noise(data, MODELS[name].sample)
        job: Job = {
            "model.source": str(exported(name)),
            "data.source": str(data),
            "data.batch": BATCH,
            "optimizer.name": "sgd",
            "node": [{"slowdown": SLOWDOWN}],
            "stop.steps": STEPS,
            "stop.evaluate_every": STEPS,
        }
        alone = train({**job, "strategy.name": "fedavg", "strategy.period": STEPS}).summary
        mbit = 2 * 32 * alone["parameters"] * WIRE_OVER_PAYLOAD / alone["step_ms"] / 1e3
        linked = {**job, "strategy.name": "sync", "network.bandwidth": f"{mbit}Mbit"}
        plain, planned = (
            train({**linked, "strategy.schedule": schedule}).summary
            for schedule in ("sequential", "dynacomm")
        )
    times = alone["step_ms"], plain["step_ms"], planned["step_ms"], planned["predicted_step_ms"]
    return name, mbit, *times, 100 * (1 - times[2] / times[1]), "{} and {}".format(*PAPER[name])


def run() -> None:
    rows = [measure(name) for name in PAPER]
    report.table(
        f"Milliseconds for a sync step of one worker: batch {BATCH}, slowdown {SLOWDOWN}, and an "
        "emulated link on which transfers take as long as compute",
        ["Model", "Mbit", "Compute", "sequential", "dynacomm", "Predicted", "Cut, %", "Paper's, %"],
        rows,
    )
    report.target("least % cut against sequential", min(row[6] for row in rows), least=35)
