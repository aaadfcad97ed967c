"""Real links shaped by tc: the emulator beside them, and a plan after a drop in bandwidth."""

import time
from pathlib import Path

from bench import report
from bench.namespaces import network
from bench.timing import DEEP_STACK, step_ms, timed

# Workers, Mbit and tbf's queue in milliseconds, which the emulator has no notion of.
CASES = ((3, 20, 50), (3, 20, 200), (1, 20, 50), (6, 40, 50), (3, 100, 50))


def compare_emulator() -> None:
    rows = []
    for workers, mbit, queue_ms in CASES:
        job = {"strategy.name": "sync", "cluster.workers": workers}
        with network(workers) as net:
            net.shape(mbit, queue_ms)
            real = net.train(timed(job, 30)).summary["step_ms"]
        emulated = step_ms({**job, "network.bandwidth": f"{mbit}Mbit"}, 15)
        rows.append((workers, mbit, queue_ms, real, emulated, 100 * (emulated / real - 1)))
    report.table(
        "lenet5 under sync: ms a step",
        ["Workers", "Mbit", "Queue, ms", "tc tbf", "Emulated", "Error, %"],
        rows,
    )
    worst = max(abs(row[-1]) for row in rows if row[:2] == (3, 20))
    report.target("% error with three workers at 20 Mbit", worst, most=10)


def follow_a_drop() -> None:
    mbit, drop_after = 240, 40
    job = timed(
        {**DEEP_STACK, "data.batch": 128, "strategy.name": "sync", "node": [{"slowdown": 20}]}, 70
    )

    with network(workers=1) as net:

        def drop(folder: Path) -> None:
            """Waits for the evaluation that marks step `drop_after`."""
            deadline = time.monotonic() + 120
            log = folder / "metrics.jsonl"
            while not (log.exists() and "evaluation" in log.read_text()):
                if time.monotonic() > deadline:
                    raise TimeoutError("the run made no progress")
                time.sleep(0.005)
            net.shape(mbit / 4)

        net.shape(mbit)
        plans = net.train({**job, "stop.evaluate_every": drop_after}, drop).events("plan")

    rows = [
        (
            plan["step"],
            plan["pull_bytes_per_second"] * 8e-6,
            plan["push_bytes_per_second"] * 8e-6,
            f"{len(plan['forward'])} + {len(plan['backward'])}",
            plan["predicted_step_ms"],
        )
        for plan in plans
    ]
    report.table(
        f"The deep stack's plans, with {mbit} Mbit cut to a quarter after step {drop_after}",
        ["Step", "Pull, Mbit", "Push, Mbit", "Segments", "Predicted ms"],
        rows,
    )
    followed = [step for step, pull, push, *_ in rows if max(pull, push) < 1.25 * mbit / 4]
    delay = min((step - drop_after for step in followed if step > drop_after), default=float("inf"))
    report.target("steps until a plan rests on the new bandwidth, within 25%", delay, most=20)


def run() -> None:
    compare_emulator()
    follow_a_drop()
