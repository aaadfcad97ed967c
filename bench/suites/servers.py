"""Eight workers' throughput with one and with four servers (emulated)."""

from statistics import median

from bench import report
from bench.runs import Job
from bench.timing import DEEP_STACK, WIRE_OVER_PAYLOAD, step_ms, time_steps

STEPS = 16
SLOWDOWN = 25
# One server's transfers for eight workers over a worker's compute. Above 2, it gains under 4 times.
TRANSFERS = 2.2


def samples_a_second(mbit: float, workers: int, servers: int) -> float:
    job: Job = {
        **DEEP_STACK,
        "strategy.name": "sync",
        "strategy.servers": servers,
        "network.bandwidth": f"{mbit}Mbit",
        "node": [{"count": workers, "slowdown": SLOWDOWN}],
    }
    return 1000 * workers * float(job["data.batch"]) / step_ms(job, STEPS)


def run() -> None:
    job = {**DEEP_STACK, "strategy.name": "sync", "node": [{"slowdown": SLOWDOWN}]}
    alone = time_steps(job, STEPS).summary
    bits = 8 * 2 * 32 * alone["parameters"] * WIRE_OVER_PAYLOAD
    mbit = bits / (TRANSFERS * alone["step_ms"]) / 1e3

    shapes = ((1, 1), (8, 1), (8, 4))
    turns = [[samples_a_second(mbit, *shape) for shape in shapes] for _ in range(3)]
    rates = dict(zip(shapes, map(median, zip(*turns, strict=True)), strict=True))
    report.table(
        f"The deep stack, sync, slowdown {SLOWDOWN}, {mbit:.0f} Mbit, median of three turns",
        ["Workers", "Servers", "Samples a second", "Over one worker"],
        [(*shape, rate, rate / rates[1, 1]) for shape, rate in rates.items()],
    )
    report.target("one server", rates[8, 1] / rates[1, 1], most=4)
    report.target("four servers", rates[8, 4] / rates[1, 1], least=7.2)
