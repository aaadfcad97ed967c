"""Time to 0.88 with theta = "auto", beside fixed thresholds (emulated)."""

from bench import report
from bench.runs import count_seeds, median_to_target

# For each bandwidth, in Mbit, the fixed thresholds around its best one.
SWEEPS: dict[int, tuple[float, ...]] = {200: (1, 3, 10), 20: (3, 10, 30), 2: (10, 30, 100)}


def run() -> None:
    for mbit, fixed in SWEEPS.items():
        job = {"stop.accuracy": 0.88, "network.bandwidth": f"{mbit}Mbit"}
        runs = count_seeds({theta: {**job, "strategy.theta": theta} for theta in ("auto", *fixed)})
        times = {theta: median_to_target(seeds, "seconds") for theta, seeds in runs.items()}
        report.table(
            f"lenet5 on Fashion-MNIST, five workers on a core, {mbit} Mbit, median of three seeds",
            ["Θ", "Seconds", "Steps", "Synchronisations"],
            [
                (theta, times[theta], *(median_to_target(seeds, key) for key in ("steps", "syncs")))
                for theta, seeds in runs.items()
            ],
        )
        best = min(times[theta] for theta in fixed)
        report.target(f"{mbit} Mbit, auto over the best fixed", times["auto"] / best, most=1.25)
