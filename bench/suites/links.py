"""Real links shaped by tc: the emulator beside them, and a plan after a drop in bandwidth."""

import time
from pathlib import Path
from typing import Any

from bench import report
from bench.namespaces import ADDRESS, Network, network
from bench.runs import inspect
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


def planner_state(net: Network) -> tuple[int, float, float]:
    """The worker's step, and the Mbit down and up that it plans with. The log has only the plans
    that differ much from the last."""
    _, worker = inspect(ADDRESS, net.inside(net.hosts[0]))["nodes"]
    figures: dict[str, Any] = {k: v for actor in worker["actors"] for k, v in actor.items()}
    pull, push = (figures[f"{way}_bytes_per_second"] * 8e-6 for way in ("pull", "push"))
    return figures["step"], pull, push


def follow_a_drop() -> None:
    mbit, drop_after, watched = 240, 40, 20
    job = {**DEEP_STACK, "data.batch": 128, "strategy.name": "sync", "node": [{"slowdown": 20}]}
    job = {**timed(job, drop_after + watched + 10), "stop.evaluate_every": drop_after}
    seen: dict[int, list[float]] = {}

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
            while max(seen, default=0) < watched:
                step, *rates = planner_state(net)
                seen[step - drop_after] = rates

        net.shape(mbit)
        net.train(job, drop)

    report.table(
        f"What the deep stack is planned for, once {mbit} Mbit are cut to a quarter",
        ["Steps later", "Pull, Mbit", "Push, Mbit"],
        [(step, *rates) for step, rates in seen.items() if step <= 5 or step == watched],
    )
    followed = [step for step, rates in seen.items() if max(rates) < 1.25 * mbit / 4]
    delay = min(followed, default=float("inf"))
    report.target("steps until a plan rests on the new bandwidth, within 25%", delay, most=watched)


def run() -> None:
    compare_emulator()
    follow_a_drop()
