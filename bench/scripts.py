"""Runs a PyTorch script of bench/peers, alone or as the workers of a job."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from bench import runs
from bench.runs import ROOT, Job, Run

ENVIRONMENT = ROOT / "build" / "torch"


def interpreter() -> list[str]:
    """It has one thread, and can import both `bench` and the `covey` that was built."""
    path = os.pathsep.join([str(ROOT / "build" / "python"), str(ROOT)])
    # These would hold a BLAS to another CPU's kernels.
    unset = [f"--unset={name}" for name in os.environ if name.startswith("OPENBLAS_")]
    return ["env", *unset, f"PYTHONPATH={path}", "OMP_NUM_THREADS=1", f"{ENVIRONMENT}/bin/python"]


def command(script: str, *arguments: object) -> list[str]:
    return [*interpreter(), "-m", f"bench.peers.{script}", *map(str, arguments)]


def run_alone(script: str, *arguments: object) -> str:
    """With no job. Returns what it printed."""
    return subprocess.check_output(command(script, *arguments), text=True)


def train(
    job: Job, script: str, *arguments: object, meanwhile: Callable[[Path], None] | None = None
) -> Run:
    """What the workers print is not kept, so they report through `log` or in files."""
    return runs.train(job, meanwhile=meanwhile, script=command(script, *arguments))
