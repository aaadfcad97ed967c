"""A job whose nodes can be killed, frozen and cut off. Each has a namespace and a certificate."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from bench.namespaces import ADDRESS, Network, network
from bench.runs import PROGRAM, Job, arguments_for

FAULTS = ("SIGKILL", "SIGSTOP", "dropped link")
TIMEOUT = 1.5
PATIENCE = 60


class Hang(Exception):
    """Something did not happen within `PATIENCE` seconds."""


def whole_lines(file: Path) -> list[str]:
    """Without a last one that is still being written."""
    return file.read_text().split("\n")[:-1] if file.exists() else []


class FragileCluster:
    def __init__(self, net: Network, folder: Path, data: Path, cleanup: ExitStack) -> None:
        self.net, self.folder, self.data, self.cleanup = net, folder, data, cleanup
        self.out = folder / "run"
        self.names = [f"node-{host}" for host in range(1, len(net.hosts))]
        self.nodes: dict[str, subprocess.Popen[bytes]] = {}
        self.logged: list[dict[str, Any]] = []

    def host(self, name: str) -> int:
        return self.names.index(name) + 1

    def spawn(self, host: int, *arguments: Any) -> subprocess.Popen[bytes]:
        """`ip netns exec` becomes the program, so signals reach it."""
        command = [*self.net.inside(self.net.hosts[host]), str(PROGRAM), *map(str, arguments)]
        home = {"XDG_CACHE_HOME": str(self.folder), "XDG_STATE_HOME": str(self.folder)}
        with open(self.folder / f"log-{host}", "a") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | home)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return process

    def start_node(self, name: str) -> None:
        options = ("--join", ADDRESS, "--tls", self.folder / "certs" / name, "--allow", self.data)
        self.nodes[name] = self.spawn(self.host(name), "node", *options)

    def start(self, command: str, job: Job, slowdown: float) -> None:
        certs = self.folder / "certs"
        subprocess.run([PROGRAM, "certs", certs, *self.names], check=True, capture_output=True)
        placed = {
            **job,
            "cluster.listen": ADDRESS,
            "cluster.tls": str(certs),
            "cluster.timeout": TIMEOUT,
            "node": [{"name": name, "launch": "join", "slowdown": slowdown} for name in self.names],
        }
        self.arguments = ["--out", self.out, *arguments_for(placed)]
        self.job = self.spawn(0, command, *self.arguments)
        for name in self.names:
            self.start_node(name)

    def resume(self) -> None:
        """Kills the coordinator if it lives, and starts it again."""
        self.job.kill()
        self.job.wait()
        self.job = self.spawn(0, "train", "--resume", *self.arguments)

    def use_small_disk(self) -> Path:
        disk = self.folder / "disk"
        disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", disk], check=True)
        self.cleanup.callback(lambda: subprocess.run(["umount", disk], check=True))
        self.out = disk / "run"
        return disk

    def strike(self, fault: str, name: str) -> None:
        if fault == "dropped link":
            self.net.unplug(self.host(name))
        else:
            self.nodes[name].send_signal(signal.Signals[fault])

    def mend(self, fault: str, name: str) -> None:
        if fault == "dropped link":
            self.net.plug(self.host(name))
        elif fault == "SIGSTOP":
            self.nodes[name].send_signal(signal.SIGCONT)
        else:
            self.start_node(name)

    def events(self, kind: str) -> list[dict[str, Any]]:
        lines = whole_lines(self.out / "metrics.jsonl")
        self.logged += map(json.loads, lines[len(self.logged) :])
        return [each for each in self.logged if each["event"] == kind]

    def wait_for(self, condition: Callable[[], Any], pause: float = 0.05) -> bool:
        """False if the job ends first."""
        deadline = time.monotonic() + PATIENCE
        while self.job.poll() is None:
            if condition():
                return True
            if time.monotonic() > deadline:
                raise Hang
            time.sleep(pause)
        return False

    def summary(self, progress: Callable[[], Any]) -> dict[str, Any]:
        """Waits for as long as `progress` keeps changing. Empty if the job fails."""
        seen = [progress()]
        while self.wait_for(lambda: progress() != seen[-1]):
            seen.append(progress())
        return json.loads((self.out / "summary.json").read_text()) if self.job.wait() == 0 else {}

    def log(self) -> str:
        return (self.folder / "log-0").read_text()


@contextmanager
def fragile_cluster(nodes: int, data: Path) -> Iterator[FragileCluster]:
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="covey-bench-"))
        yield FragileCluster(cleanup.enter_context(network(nodes)), Path(folder), data, cleanup)
