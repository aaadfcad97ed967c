"""Eight workers' throughput with one and with four servers (emulated)."""

from statistics import median

from bench import report
from bench.runs import Job
from bench.timing import DEEP_STACK, step_ms

STEPS = 24
JOB: Job = {**DEEP_STACK, "strategy.name": "sync", "network.bandwidth": "150Mbit"}


def samples_a_second(workers: int, servers: int) -> float:
    job = {**JOB, "strategy.servers": servers, "node": [{"count": workers, "slowdown": 100}]}
    return 1000 * workers * float(JOB["data.batch"]) / step_ms(job, STEPS)


def run() -> None:
    shapes = ((1, 1), (8, 1), (8, 4))
    turns = [[samples_a_second(*shape) for shape in shapes] for _ in range(3)]
    rates = dict(zip(shapes, map(median, zip(*turns, strict=True)), strict=True))
    report.table(
        "The deep stack, sync, slowdown 100, 150 Mbit at every node, median of three turns",
        ["Workers", "Servers", "Samples a second", "Over one worker"],
        [(*shape, rate, rate / rates[1, 1]) for shape, rate in rates.items()],
    )
    report.target("one server", rates[8, 1] / rates[1, 1], most=4)
    report.target("four servers", rates[8, 4] / rates[1, 1], least=7.2)
