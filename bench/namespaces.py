"""Real links: a network namespace for each node, on one bridge, shaped by `tc tbf`."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from bench import needs
from bench.runs import PROGRAM, Job, Run, train

ADDRESS = "10.77.0.1:7000"


class Network:
    """Host 0 is the coordinator's. Nothing here is routed to or from the machine's own network."""

    def __init__(self, hosts: int) -> None:
        self.switch = f"covey-bench-{os.getpid()}"
        self.hosts = [f"{self.switch}-{index}" for index in range(hosts)]
        self.addresses = [f"10.77.0.{index + 1}" for index in range(hosts)]

    @staticmethod
    def inside(namespace: str) -> list[str]:
        return ["ip", "netns", "exec", namespace]

    def do(self, namespace: str, command: str) -> str:
        return subprocess.check_output([*self.inside(namespace), *command.split()], text=True)

    def wire(self) -> None:
        self.do(self.switch, "ip link add bridge0 up type bridge")
        for index, host in enumerate(self.hosts):
            self.do(self.switch, f"ip link add port{index} type veth peer eth0 netns {host}")
            self.do(self.switch, f"ip link set port{index} up master bridge0")
            self.do(host, f"ip address add {self.addresses[index]}/24 dev eth0")
            self.do(host, "ip link set eth0 up")
            self.do(host, "ip link set lo up")

    def unplug(self, host: int) -> None:
        """Its packets vanish, and neither end is told."""
        self.do(self.switch, f"ip link set port{host} nomaster")

    def plug(self, host: int) -> None:
        self.do(self.switch, f"ip link set port{host} master bridge0")

    def shape(self, mbit: float, queue_ms: int = 50) -> None:
        """Limits each host's interface, in both directions."""
        burst = max(4000, int(mbit * 125))
        bucket = f"root tbf rate {mbit}mbit burst {burst} latency {queue_ms}ms"
        for index, host in enumerate(self.hosts):
            self.do(host, f"tc qdisc replace dev eth0 {bucket}")
            self.do(self.switch, f"tc qdisc replace dev port{index} {bucket}")

    @contextmanager
    def counters(self) -> Iterator[Path]:
        """The switch's /proc/net/dev, which any host can read without starting a process."""
        pipe = subprocess.PIPE
        with subprocess.Popen([*self.inside(self.switch), "cat"], stdin=pipe) as resident:
            yield Path(f"/proc/{resident.pid}/net/dev")

    def await_listener(self, process: subprocess.Popen[Any] | None = None) -> None:
        """On host 0. Gives up if `process` ends."""
        while ADDRESS[ADDRESS.index(":") :] not in self.do(self.hosts[0], "ss -ltn"):
            if process and process.poll() is not None:
                raise RuntimeError(f"{process.args!r} ended before it listened")
            time.sleep(0.02)

    def train(
        self,
        job: Job,
        meanwhile: Callable[[Path], None] | None = None,
        options: Sequence[Sequence[str]] | None = None,
        hosts: Sequence[str] = (),
    ) -> Run:
        """Runs a job with a node on each of `hosts`, by default all but the coordinator's, or on
        as many as there are `options` for."""
        placed = {"cluster.launch": "join", "cluster.listen": ADDRESS, "cluster.insecure": True}
        hosts = hosts or self.hosts[1:]
        if options is None:
            options = [[] for _ in hosts]
        with ExitStack() as cleanup:
            state = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="covey-bench-"))
            for host, own in zip(hosts, options, strict=False):
                command = [*self.inside(host), str(PROGRAM), "node", "--join", ADDRESS]
                command += ["--state", state, *own]
                node = cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
                cleanup.callback(node.terminate)
            return train({**job, **placed}, self.inside(self.hosts[0]), meanwhile)


@contextmanager
def network(workers: int) -> Iterator[Network]:
    needs.root()
    net = Network(workers + 1)
    with ExitStack() as cleanup:
        for name in [net.switch, *net.hosts]:
            subprocess.run(["ip", "netns", "add", name], check=True)
            cleanup.callback(subprocess.run, ["ip", "netns", "delete", name], check=False)
        net.wire()
        yield net
