"""Bulk over one link without TLS, beside iperf3 on the same link."""

import json
import statistics
import subprocess

from bench import report
from bench.namespaces import ADDRESS, Network, network
from bench.runs import MICRO

BULK = str(MICRO / "covey_bulk")
TURNS = 5


def exchange(net: Network, receiver: list[str], sender: list[str], host: int) -> str:
    """What the receiver prints."""
    with subprocess.Popen(net.inside(net.hosts[0]) + receiver, stdout=subprocess.PIPE) as process:
        try:
            net.await_listener(process)
            subprocess.run(net.inside(net.hosts[host]) + sender, check=True, capture_output=True)
            return process.communicate()[0].decode()
        finally:
            process.kill()


def turn(net: Network, address: str, host: int, megabytes: int) -> tuple[float, float]:
    """Gbit a second of payload, for iperf3 and for covey."""
    name, port = address.split(":")
    client = ["iperf3", "-c", name, "-p", port, "-n", f"{megabytes}M"]
    theirs = json.loads(exchange(net, ["iperf3", "-s", "-1", "-J", "-p", port], client, host))
    ours = exchange(net, [BULK, "receive", address], [BULK, "send", address, str(megabytes)], host)
    return theirs["end"]["sum_received"]["bits_per_second"] / 1e9, 8 * float(ours) / 1e9


def run() -> None:
    links = (("1 Gbit", ADDRESS, 1, 200, 90), ("loopback", "127.0.0.1:7000", 0, 3000, 50))
    rows = []
    with network(1) as net:
        net.shape(1000)
        for name, address, host, megabytes, _ in links:
            turns = [turn(net, address, host, megabytes) for _ in range(TURNS)]
            theirs, ours = map(statistics.median, zip(*turns, strict=True))
            rows.append((name, theirs, ours, 100 * ours / theirs))
    report.table("Gbit a second", ["Link", "iperf3", "covey", "Share, %"], rows)
    for row, link in zip(rows, links, strict=True):
        report.target(f"% of iperf3 on {row[0]}", row[3], least=link[4])
