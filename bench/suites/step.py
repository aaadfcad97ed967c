"""A LeNet-5 step beside PyTorch's, and what the monitors add to it."""

import json
import subprocess
import sys
from statistics import median

from bench import report
from bench.runs import ROOT, Job
from bench.timing import step_ms

STEPS = 1000
REPEATS = 5
# One worker and one round. The lag keeps the wait for a verdict out of the monitor's cost, but
# sending the states stays in.
ALONE: Job = {"cluster.workers": 1, "strategy.theta": 1e9, "strategy.lag": 20}
JOBS: dict[str, Job] = {
    "no monitor": {**ALONE, "strategy.name": "fedavg", "strategy.period": STEPS},
    "linear": ALONE,
    "sketch": {**ALONE, "strategy.monitor": "sketch"},
    "linear, lag 0": {**ALONE, "strategy.lag": 0},
    "sketch, lag 0": {**ALONE, "strategy.lag": 0, "strategy.monitor": "sketch"},
}


def pytorch() -> tuple[str, dict[str, float]]:
    command = [sys.executable, str(ROOT / "bench/peers/pytorch_step.py"), "--steps", "200"]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return result["torch"], result["step_ms"]


def run() -> None:
    samples: dict[str, list[float]] = {}
    for _ in range(REPEATS):
        version, theirs = pytorch()
        ours = {name: step_ms(job, STEPS) for name, job in JOBS.items()}
        for name, time in {**ours, **{f"PyTorch, {k}": v for k, v in theirs.items()}}.items():
            samples.setdefault(name, []).append(time)
    times = {name: median(values) for name, values in samples.items()}
    plain = times["no monitor"]
    report.table(
        f"A lenet5 step: batch 32, Adam, one thread; PyTorch {version}; median of {REPEATS} turns",
        ["Setting", "Step, ms", "Over no monitor"],
        [(name, time, time / plain) for name, time in times.items()],
    )
    best = min(time for name, time in times.items() if name.startswith("PyTorch"))
    report.target("PyTorch's best over covey's", best / plain, least=2.5)
    report.target("linear monitor, % added", 100 * (times["linear"] / plain - 1), most=10)
    report.target("sketch monitor, % added", 100 * (times["sketch"] / plain - 1), most=25)
