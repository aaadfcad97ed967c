"""Running the program, and reading what it leaves."""

import json
import os
import queue
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("COVEY_PROGRAM", ROOT / "build" / "covey"))
MICRO = PROGRAM.parent / "bench" / "micro"
SEEDS = (0, 1, 2)

Job = Mapping[str, Any]
"""Dotted job keys and their values. The key "file" names a job file to start from."""


@dataclass
class Run:
    summary: dict[str, Any]
    log: list[dict[str, Any]]

    def events(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.log if event["event"] == kind]

    @property
    def payload(self) -> int:
        sent = self.summary["bytes"]
        return int(sent["up"] + sent["down"] + sent["monitor"])


def toml_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value)


def arguments_for(job: Job) -> list[str]:
    return [str(v) if key == "file" else f"--set={key}={toml_value(v)}" for key, v in job.items()]


def train(
    job: Job,
    prefix: Sequence[str] = (),
    meanwhile: Callable[[Path], None] | None = None,
    script: Sequence[str] = (),
) -> Run:
    """Runs one job to its end. `meanwhile` is called with the run's folder once it is started."""
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        out = Path(scratch) / "run"
        command = [*prefix, str(PROGRAM), "train", "--json", "--out", str(out), *arguments_for(job)]
        command += ["--", *script] if script else []
        with open(Path(scratch) / "errors", "w+") as errors:
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
                try:
                    if meanwhile:
                        meanwhile(out)
                    output, _ = process.communicate()
                finally:
                    process.terminate()
            # A run that diverged still reports its last sound model, which is a result too.
            if not output:
                errors.seek(0)
                raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()}")
        lines = (out / "metrics.jsonl").read_text().splitlines()
        return Run(json.loads(output), [json.loads(line) for line in lines])


def inspect(address: str, prefix: Sequence[str] = ()) -> Any:
    command = [*prefix, str(PROGRAM), "inspect", address, "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def count_all(jobs: Sequence[Job]) -> list[Run]:
    """Runs many jobs, each inline and with a core to itself."""
    cores: queue.Queue[int] = queue.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    def on_a_free_core(job: Job) -> Run:
        core = cores.get()
        try:
            run = train({**job, "cluster.launch": "inline"}, ["taskset", "-c", str(core)])
        finally:
            cores.put(core)
        brief = {key: run.summary[key] for key in ("ended", "accuracy", "steps", "seconds")}
        print(f"  {dict(job)}: {brief}", file=sys.stderr, flush=True)
        return run

    with ThreadPoolExecutor(cores.qsize()) as pool:
        return list(pool.map(on_a_free_core, jobs))


def count_seeds(jobs: Mapping[Any, Job]) -> dict[Any, list[Run]]:
    """`count_all` for each seed of each job."""
    runs = iter(count_all([{**job, "seed": seed} for job in jobs.values() for seed in SEEDS]))
    return {name: [next(runs) for _ in SEEDS] for name in jobs}


def median_to_target(runs: Sequence[Run], figure: str | Callable[[Run], float]) -> float:
    """A run that missed its target counts as infinitely costly."""
    read = figure if callable(figure) else lambda run: float(run.summary[figure])
    values = sorted(read(run) if run.summary["reached"] else float("inf") for run in runs)
    return values[len(values) // 2]
