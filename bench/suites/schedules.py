"""The four schedules over bandwidths and latencies, and how well steps are predicted (emulated)."""

from dataclasses import dataclass
from statistics import median

from bench import report
from bench.runs import Job, Run
from bench.timing import DEEP_STACK, WIRE_OVER_PAYLOAD, micro_ms, step_ms, time_steps

SCHEDULES = ("sequential", "layerwise", "ibatch", "dynacomm")
REPEATS = 3
REMATCH_TURNS = 15
# Transfer time over compute time, and one-way latency as a share of compute time.
SWEEP = ((0.25, 0.0), (1.0, 0.0), (4.0, 0.0), (1.0, 0.05), (1.0, 0.25))


@dataclass
class Case:
    job: Job
    steps: int


# The workers are slowed, so that they leave the cores to the network and the shard.
CASES = {
    "vgg16s": Case({"model.source": "vgg16s", "data.batch": 8, "node": [{"slowdown": 4}]}, 12),
    "deep stack": Case({**DEEP_STACK, "node": [{"slowdown": 5}]}, 16),
}


def rematch(job: Job, steps: int, rival: str) -> None:
    """The worst of a noisy sweep is likely to be bad luck, which fresh and paired turns show."""

    def ms(schedule: str) -> float:
        return step_ms({**job, "strategy.schedule": schedule}, steps)

    behind = [100 * (ms("dynacomm") / ms(rival) - 1) for _ in range(REMATCH_TURNS)]
    print(f"its worst row again: from {min(behind):.1f} to {max(behind):.1f}% behind {rival}")
    report.target(f"% behind there, median of {REMATCH_TURNS} turns", median(behind), most=3)


def sweep(name: str, case: Case) -> None:
    alone = {**case.job, "strategy.name": "fedavg", "optimizer.name": "sgd"}
    compute_ms = median(step_ms(alone, case.steps) for _ in range(REPEATS))
    bits = 2 * 32 * time_steps(alone, 1).summary["parameters"] * WIRE_OVER_PAYLOAD

    rows, runs, contests = [], [], []
    for transfers, latency in SWEEP:
        mbit = bits / (transfers * compute_ms) / 1e3
        job = {
            **case.job,
            "strategy.name": "sync",
            "network.bandwidth": f"{mbit}Mbit",
            "network.latency": f"{latency * compute_ms}ms",
        }
        turns: list[list[Run]] = [
            [time_steps({**job, "strategy.schedule": s}, case.steps) for s in SCHEDULES]
            for _ in range(REPEATS)
        ]
        runs += [run for turn in turns for run in turn]
        times = [median(r.summary["step_ms"] for r in each) for each in zip(*turns, strict=True)]
        predicted = median(turn[-1].summary["predicted_step_ms"] for turn in turns)
        rows.append((transfers, mbit, latency * compute_ms, *times, predicted))
        best_time, rival = min(zip(times[:-1], SCHEDULES[:-1], strict=True))
        contests.append((times[-1] / best_time - 1, rival, job))
    report.table(
        f"{name}, sync, one worker, {compute_ms:.0f} ms of compute: ms a step, median of {REPEATS}",
        ["Transfers / compute", "Mbit", "Latency, ms", *SCHEDULES, "predicted"],
        rows,
    )

    balanced = rows[SWEEP.index((1.0, 0.0))]
    summaries = [run.summary for run in runs]
    behind, rival, job = max(contests, key=lambda contest: contest[0])
    errors = [abs(s["predicted_step_ms"] / s["step_ms"] - 1) for s in summaries]
    planning = max(s["planning_seconds"] / s["seconds"] for s in summaries)
    report.target("% cut against sequential", 100 * (1 - balanced[6] / balanced[3]), least=35)
    report.target("most % behind the best other", 100 * behind, most=3)
    rematch(job, case.steps, rival)
    report.target(f"worst % error of {len(errors)} predictions", 100 * max(errors), most=10)
    report.target("most % of a run spent profiling and planning", 100 * planning, most=1)
    report.target("different models", len({s["model_sha256"] for s in summaries}), most=1)


def run() -> None:
    for name, case in CASES.items():
        sweep(name, case)
    shortest = time_steps({"strategy.name": "sync", "cluster.workers": 1}, 3000).summary
    share = shortest["planning_seconds"] / shortest["seconds"]
    report.target("% spent profiling and planning, lenet5 at full speed", 100 * share, most=1)
    report.target("ms to plan 1,000 layers", max(micro_ms("plan_dynacomm/1000").values()), most=20)
