"""Starts the peers, from an environment of their own."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bench import scripts
from bench.runs import ROOT

# torchft imports a class that later releases of OpenTelemetry lack.
PEERS = ("flwr==1.42.0", "torchft==0.2.0", "opentelemetry-sdk==1.39.1")


def packages_of(environment: Path) -> str:
    return sysconfig.get_path("purelib", vars={"base": str(environment)})


@cache
def interpreter() -> Path:
    """Flower pins many libraries, so it stays apart. PyTorch is shared, as it takes gigabytes."""
    folder = ROOT / "build" / "peers"
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    shared = [packages_of(Path(sys.prefix)), packages_of(scripts.ENVIRONMENT)]
    Path(packages_of(folder), "pytorch.pth").write_text("\n".join(shared))
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
    return python


def start(prefix: Sequence[str], script: str, *arguments: object) -> subprocess.Popen[str]:
    """Its standard output is a pipe. What it says otherwise goes to build/bench/peers.log."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    environment |= {
        "FLWR_TELEMETRY_ENABLED": "0",
        "GLOO_SOCKET_IFNAME": "eth0",
        "OMP_NUM_THREADS": "1",
        "no_proxy": "*",
    }
    command = [*prefix, str(interpreter()), "-m", f"bench.peers.{script}", *map(str, arguments)]
    log = ROOT / "build" / "bench" / "peers.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a") as errors:
        return subprocess.Popen(
            command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
        )


def answer_of(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    if line := process.stdout.readline():
        return line
    raise RuntimeError(f"{process.args!r} gave no answer; see build/bench/peers.log")
