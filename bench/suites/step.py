"""A LeNet-5 step beside PyTorch's, and what the monitors add to it."""

import json
import subprocess
import sys
from statistics import median

from bench import report
from bench.runs import ROOT, Job
from bench.timing import step_ms

STEPS = 400
REPEATS = 5
# The machine's speed changes within seconds, by more than a monitor costs. So covey's runs are
# short and many, and each is held against the plain one of its own turn.
TURNS = 5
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
    peers, turns = [], []
    for _ in range(REPEATS):
        version, theirs = pytorch()
        peers.append(theirs)
        turns += [{name: step_ms(job, STEPS) for name, job in JOBS.items()} for _ in range(TURNS)]
    times = {name: median(turn[name] for turn in turns) for name in JOBS}
    ratios = {name: median(turn[name] / turn["no monitor"] for turn in turns) for name in JOBS}
    for setting in theirs:
        name = f"PyTorch, {setting}"
        times[name] = median(turn[setting] for turn in peers)
        ratios[name] = times[name] / times["no monitor"]
    report.table(
        f"A lenet5 step: batch 32, Adam, one thread; PyTorch {version}; medians",
        ["Setting", "Step, ms", "Over no monitor"],
        [(name, time, ratios[name]) for name, time in times.items()],
    )
    best = min(ratio for name, ratio in ratios.items() if name not in JOBS)
    report.target("PyTorch's best over covey's", best, least=3)
    report.target("linear monitor, % added", 100 * (ratios["linear"] - 1), most=10)
    report.target("sketch monitor, % added", 100 * (ratios["sketch"] - 1), most=25)
