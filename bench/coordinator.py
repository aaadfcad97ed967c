"""A run that is watched from outside while it goes on."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.processes import status_bytes
from bench.runs import PROGRAM, Job, arguments_for

BASE: Job = {"model.source": "mlp", "optimizer.name": "sgd", "strategy.name": "sync"}


def write_table(scratch: Path) -> None:
    features = np.random.default_rng(0).normal(size=(320, 16)).astype(np.float32)
    np.savez(scratch / "data.npz", x=features, y=features[:, :4].argmax(axis=1))


class Coordinator:
    """A run on a small table of random features, so that data takes no memory to speak of."""

    def __init__(self, scratch: Path, job: Job) -> None:
        self.out = Path(tempfile.mkdtemp(dir=scratch))
        command = [str(PROGRAM), "train", "--out", str(self.out)]
        command += arguments_for({"data.source": str(scratch / "data.npz"), **job})
        self.errors = self.out / "errors"
        with self.errors.open("w") as errors:
            self.process = subprocess.Popen(command, stderr=errors)

    def address(self) -> str:
        return self.said("covey inspect ")

    def said(self, opening: str) -> str:
        """The word that follows it on the terminal."""
        while opening not in (said := self.errors.read_text()):
            if self.process.poll() is not None:
                raise RuntimeError(said)
            time.sleep(0.05)
        return said.split(opening)[1].split()[0]

    def step(self) -> int:
        log = self.out / "metrics.jsonl"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return max((json.loads(line).get("step", 0) for line in lines[-20:]), default=0)

    def watch(self) -> tuple[float, list[tuple[int, int]]]:
        """Until the end: the peak of resident memory, and readings of it by step."""
        peak, readings = 0, []
        while self.process.poll() is None:
            peak = max(peak, status_bytes(self.process.pid, "VmHWM"))
            readings.append((self.step(), status_bytes(self.process.pid, "VmRSS")))
            time.sleep(0.1)
        if self.process.returncode != 0:
            raise RuntimeError(self.errors.read_text())
        return peak, readings
