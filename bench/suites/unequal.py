"""`auto` with a slow worker, a slow link and long round trips, all emulated."""

import tempfile
from pathlib import Path
from statistics import mean, median

import numpy as np

from bench import report
from bench.fashion_mnist import read_part
from bench.runs import Job, Run, train

# Slowed workers mostly sleep, so four of them share two cores without slowing each other.
FAST, SLOW = 10, 40
SEEDS = (1, 2, 3)
NEVER = 10**9
AUTO: Job = {"strategy.name": "auto"}
LOCKSTEP: dict[str, Job] = {"fda": {"strategy.theta": "auto"}, "sync": {"strategy.name": "sync"}}
UNSCORED: Job = {"stop.evaluate_every": NEVER, "checkpoint.every": NEVER}
UNEQUAL: Job = {"node": [{"count": 3, "slowdown": FAST}, {"name": "slow", "slowdown": SLOW}]}
EQUAL: Job = {"node": [{"count": 4, "slowdown": FAST}]}
RARE = (2, 9)
LENET_BYTES = 4 * 61_706


def rate_of(run: Run) -> float:
    """All workers' steps in a second."""
    return float(sum(run.summary["steps_by_node"].values()) / run.summary["seconds"])


def timed(job: Job, seconds: float = 10) -> Run:
    return train({**UNSCORED, "stop.seconds": seconds, **job})


def solo_rate(slowdown: float) -> float:
    """Of one worker with nobody to wait for, and hardly a synchronisation."""
    return rate_of(
        timed(
            {"node": [{"slowdown": slowdown}], "strategy.name": "fedavg", "strategy.period": 250}, 5
        )
    )


def compare_rates() -> None:
    fast, slow = solo_rate(FAST), solo_rate(SLOW)
    slow_link = [{"count": 3, "slowdown": FAST}, {"slowdown": FAST, "bandwidth": "2Mbit"}]
    cases = {
        "One worker 4 times slower": (UNEQUAL, 3 * fast + slow),
        "One link of 2 Mbit": ({"node": slow_link}, 4 * fast),
    }
    rows = []
    for name, (job, solo) in cases.items():
        ours, theirs = timed({**job, **AUTO}, 25), timed({**job, **LOCKSTEP["fda"]}, 8)
        rows.append((name, 100 * rate_of(ours) / solo, 100 * rate_of(theirs) / solo))
    report.table("Steps a second, in % of the solo rates", ["Cluster", "auto", "fda"], rows)
    report.target("% of the solo rates, with a slow worker", rows[0][1], least=90)


def compare_times() -> None:
    job = {**UNEQUAL, "stop.accuracy": 0.84, "stop.evaluate_every": 50}
    times = {
        name: median(train({**job, **keys, "seed": seed}).summary["seconds"] for seed in SEEDS)
        for name, keys in {"auto": AUTO, **LOCKSTEP}.items()
    }
    report.table("To 84% with a slow worker, median", ["Strategy", "Seconds"], times.items())
    report.target(
        "times sooner than lockstep", min(times[name] for name in LOCKSTEP) / times["auto"], least=2
    )


def compare_rare_classes(scratch: Path) -> None:
    """Both take as many steps in all, and so `auto`'s slow site takes fewer."""
    (images, labels), (tests, answers) = read_part("train"), read_part("t10k")
    owners = np.where(np.isin(labels, RARE), 3, np.arange(len(labels)) % 3)
    np.savez(scratch / "test.npz", x=tests, y=answers)
    nodes = []
    for rank in range(4):
        np.savez(
            file := scratch / f"{rank}.npz", x=images[owners == rank], y=labels[owners == rank]
        )
        nodes.append({"data": str(file), "slowdown": SLOW if rank == 3 else FAST})
    job = {
        **UNSCORED,
        "data.test": str(scratch / "test.npz"),
        "stop.steps": 2000,
        "optimizer.schedule": "cosine",
    }
    rows = {}
    for name, keys in {"auto": AUTO, **LOCKSTEP}.items():
        # Speeds change nothing in lockstep, unless Θ is tuned to them.
        own = nodes if name == "auto" else [{"data": node["data"]} for node in nodes]
        keys = {"strategy.name": name} if name == "fda" else keys
        ends = [train({**job, **keys, "node": own, "seed": seed}).summary for seed in SEEDS]
        rare = mean(end["by_class"][label]["accuracy"] for end in ends for label in RARE)
        rows[name] = (100 * rare, 100 * mean(end["accuracy"] for end in ends))
    report.table(
        "Two classes at the slow site alone, mean accuracy",
        ["Strategy", "On those two, %", "On all, %"],
        [(name, *figures) for name, figures in rows.items()],
    )
    for name in LOCKSTEP:
        report.target(
            f"points behind {name} on the rare classes", rows[name][0] - rows["auto"][0], most=2
        )


def measure_overlap() -> None:
    """Plain floats and a fixed period set the transfers' share; then `auto` has the same link."""
    period = 200
    compute = period / solo_rate(FAST)
    mbit = 8 * 2 * 4 * LENET_BYTES / (compute / 2) / 1e6
    job = {**EQUAL, **AUTO, "network.bandwidth": f"{mbit:.1f}Mbit", "network.latency": "50ms"}
    held = {"strategy.period": period, "strategy.bits": 32, "strategy.bits_download": 32}
    rows = []
    for name, keys in {"Transfers take half a round": held, "No key set": {}}.items():
        summary = timed({**job, **keys}, 30).summary
        rows.append((name, 100 * summary["time"]["compute"] / summary["seconds"]))
    report.table(f"{mbit:.0f} Mbit, 100 ms of round trip", ["Rounds", "% computing"], rows)
    report.target("% of the time spent computing", min(row[1] for row in rows), least=95)


def run() -> None:
    compare_rates()
    compare_times()
    measure_overlap()
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        compare_rare_classes(Path(scratch))
