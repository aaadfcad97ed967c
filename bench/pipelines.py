"""What the benchmarks of inference share."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bench.runs import PROGRAM, ROOT, Job, arguments_for

Summary = dict[str, Any]
ENVIRONMENT = {**os.environ, "XDG_CACHE_HOME": str(ROOT / "build" / "bench" / "cache")}


def command(verb: str, job: Job) -> list[str]:
    return [str(PROGRAM), verb, "--json", *arguments_for(job)]


def check(job: Job) -> Summary:
    """The plan. Raises RuntimeError with the program's message if there is none."""
    done = subprocess.run(command("check", job), capture_output=True, text=True, env=ENVIRONMENT)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.splitlines()[-1])
    return dict(json.loads(done.stdout))


@contextmanager
def inference(
    job: Job, meanwhile: Callable[[subprocess.Popen[str], Path], None] | None = None
) -> Iterator[tuple[Summary, Path]]:
    """Runs a job to its end, and gives its summary and its folder."""
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        out = Path(scratch)
        line = [*command("infer", job), "--out", scratch]
        pipe = subprocess.PIPE
        with subprocess.Popen(line, stdout=pipe, stderr=pipe, text=True, env=ENVIRONMENT) as run:
            try:
                if meanwhile:
                    meanwhile(run, out)
                output, errors = run.communicate()
            finally:
                run.terminate()
        if not output or json.loads(output)["error"]:
            raise RuntimeError(f"{' '.join(line)} failed:\n{errors}")
        yield json.loads(output), out


def results_in(out: Path) -> int:
    """So far, for a job with `infer.top`."""
    lines = out / "results.jsonl"
    return lines.read_bytes().count(b"\n") if lines.exists() else 0


def stream(job: Job, seconds: float, least_items: int = 8) -> Summary:
    """Repeats the input until results have come for that long."""

    def interrupt(run: subprocess.Popen[str], out: Path) -> None:
        for items, pause in ((1, seconds), (least_items, 0)):
            while run.poll() is None and results_in(out) < items:
                time.sleep(0.1)
            time.sleep(pause)
        run.send_signal(signal.SIGINT)

    with inference({**job, "infer.repeat": 10**6, "infer.top": 1}, interrupt) as (summary, _):
        return summary


def random_items(shape: tuple[int, ...], count: int = 3) -> Path:
    path = ROOT / "build" / "bench" / f"items-{count}-{'x'.join(map(str, shape))}.npy"
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, np.random.default_rng(0).random((count, *shape), np.float32))
    return path
