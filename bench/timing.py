"""What the benchmarks that time steps share."""

import json
import struct
import subprocess
from functools import cache
from pathlib import Path

from bench.runs import MICRO, ROOT, Job, Run, train

WIRE_OVER_PAYLOAD = 1514 / 1448

DEEP_STACK: Job = {"model.source": "mlp", "model.hidden": [64] * 100, "data.batch": 512}
"""101 layers, of which all but the first have about 4,000 parameters. The batch is large so that
the slowdown can be small: it also multiplies what a transfer does to the real core's caches."""


@cache
def token_test_set() -> str:
    """One blank image. Scoring a real test set would compete for the cores that are being timed."""
    folder = ROOT / "build" / "bench" / "token-test-set"
    folder.mkdir(parents=True, exist_ok=True)
    Path(folder, "t10k-images-idx3-ubyte").write_bytes(
        struct.pack(">4I", 0x803, 1, 28, 28) + bytes(28 * 28)
    )
    Path(folder, "t10k-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, 1) + bytes(1))
    return str(folder)


def timed(job: Job, steps: int) -> Job:
    return {**job, "data.test": token_test_set(), "stop.steps": steps, "stop.evaluate_every": steps}


def time_steps(job: Job, steps: int) -> Run:
    return train(timed(job, steps))


def step_ms(job: Job, steps: int) -> float:
    return float(time_steps(job, steps).summary["step_ms"])


def micro_ms(pattern: str) -> dict[str, float]:
    """Milliseconds for each microbenchmark whose name matches."""
    program = MICRO / "covey_micro"
    command = [str(program), f"--benchmark_filter={pattern}", "--benchmark_format=json"]
    results = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    scale = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}
    return {
        row["name"]: row["real_time"] * scale[row["time_unit"]] for row in results["benchmarks"]
    }
