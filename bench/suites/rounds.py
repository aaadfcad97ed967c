"""The coordinator's CPU time for a round, from 5 to 128 workers."""

import tempfile
import time
from pathlib import Path

from bench import report
from bench.coordinator import BASE, Coordinator, write_table
from bench.processes import cpu_seconds
from bench.runs import inspect

WORKERS = (5, 16, 48, 128)
SECONDS = 5


def round_ms(scratch: Path, workers: int) -> float:
    """Its one shard counts too. The model has about as many parameters as LeNet-5."""
    job = {**BASE, "model.hidden": [240, 240], "data.batch": 1, "cluster.workers": workers}
    never = 10**9
    job |= {"stop.steps": never, "stop.evaluate_every": never, "checkpoint.every": never}
    run = Coordinator(scratch, {**job, "cluster.timeout": 60})

    def reading() -> tuple[int, float]:
        actors = inspect(run.address())["nodes"][0]["actors"]
        return max(actor.get("step", 0) for actor in actors), cpu_seconds(run.process.pid)

    with run.process:
        try:
            while (before := reading())[0] < 10:
                time.sleep(0.5)
            time.sleep(SECONDS)
            after = reading()
        finally:
            run.process.terminate()
    return 1000 * (after[1] - before[1]) / (after[0] - before[0])


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as name:
        write_table(Path(name))
        times = [round_ms(Path(name), workers) for workers in WORKERS]
    rows = [(workers, ms, ms / workers) for workers, ms in zip(WORKERS, times, strict=True)]
    report.table("CPU ms of a `sync` round", ["Workers", "In all", "For each worker"], rows)
    report.target("cost of a worker at 128, over that at 5", rows[-1][2] / rows[0][2], most=1)
