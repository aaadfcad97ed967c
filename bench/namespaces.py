"""Real links: a network namespace for each node, on one bridge, shaped by `tc tbf`."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench import needs
from bench.runs import PROGRAM, Job, Run, train

ADDRESS = "10.77.0.1:7000"


class Network:
    """Host 0 is the coordinator's. Nothing here is routed to or from the machine's own network."""

    def __init__(self, hosts: int) -> None:
        self.switch = f"covey-bench-{os.getpid()}"
        self.hosts = [f"{self.switch}-{index}" for index in range(hosts)]

    @staticmethod
    def inside(namespace: str) -> list[str]:
        return ["ip", "netns", "exec", namespace]

    def do(self, namespace: str, command: str) -> None:
        subprocess.run([*self.inside(namespace), *command.split()], check=True)

    def wire(self) -> None:
        self.do(self.switch, "ip link add bridge0 up type bridge")
        for index, host in enumerate(self.hosts):
            self.do(self.switch, f"ip link add port{index} type veth peer eth0 netns {host}")
            self.do(self.switch, f"ip link set port{index} up master bridge0")
            self.do(host, f"ip address add 10.77.0.{index + 1}/24 dev eth0")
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

    def train(self, job: Job, meanwhile: Callable[[Path], None] | None = None) -> Run:
        """Runs a job whose workers are the other hosts."""
        placed = {"cluster.launch": "join", "cluster.listen": ADDRESS, "cluster.insecure": True}
        with ExitStack() as cleanup:
            for host in self.hosts[1:]:
                command = [*self.inside(host), str(PROGRAM), "node", "--join", ADDRESS]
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
