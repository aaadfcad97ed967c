"""What 40 ms of round trip leaves of FDA's step rate, with and without a lag (emulated)."""

from statistics import median

from bench import report
from bench.runs import Job
from bench.timing import time_steps

FAR: Job = {"network.latency": "20ms"}


def rate_and_lag(job: Job, steps: int) -> tuple[float, int]:
    """Steps a second between synchronisations: a mean, so that every stall counts."""
    run = time_steps(job, steps)
    done, milliseconds = 0, 0.0
    for sync in run.events("sync"):
        milliseconds += (sync["step"] - done) * sync["step_ms"]
        done = sync["step"]
    return 1000 * done / milliseconds, run.summary["lag"]


def run() -> None:
    rows = []
    for workers in (2, 5):
        base = {"cluster.workers": workers}
        turns = [
            (
                rate_and_lag(base, 1000)[0],
                rate_and_lag({**base, "strategy.lag": 20}, 1000)[0],
                *rate_and_lag({**base, **FAR}, 1000),
            )
            for _ in range(3)
        ]
        waiting = rate_and_lag({**base, **FAR, "strategy.lag": 0}, 50)[0]
        near, lagged, far, lag = map(median, zip(*turns, strict=True))
        rows.append((workers, near, lagged, waiting, far, lag))
    report.table(
        "lenet5 under FDA: steps a second between synchronisations, median of three turns",
        ["Workers", "No latency", "No latency, lag 20", "40 ms, lag 0", "40 ms, auto", "Its lag"],
        rows,
    )
    for workers, near, lagged, _, far, _ in rows:
        report.target(f"{workers} workers, rate kept", far / max(near, lagged), least=0.8)
