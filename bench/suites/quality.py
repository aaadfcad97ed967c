"""Scores and bytes of `auto` on 20 Mbit links, beside synchronous training on as many samples."""

from statistics import mean

from bench import report
from bench.race import plan, quick
from bench.race.finish import auto_keys, extrapolate, few_rounds, whole_run
from bench.tasks.rules import shortfall

# In percent of the loss, or in points of accuracy.
MOST_BEHIND = {"gpt": 2, "lenet": 2, "lora": 1, "resnet": 1}


def compare(task: str) -> None:
    profile, seeds = quick.profile(task), plan.effort(task, plan.SLOW).seeds
    synchronous = [quick.reference(task, seed)["final"] for seed in seeds]
    alone = [quick.trial(task, seed, "alone", {"length": 1})["final"] for seed in seeds]
    # DDP's ring sends a quarter less than a server would, and on a fast link it repeats no packet.
    theirs = extrapolate(few_rounds(task, "sync", {}, plan.FAST), "bytes", profile.steps)
    rows = [
        ("Synchronous, in one process; DDP's bytes, extrapolated", synchronous, theirs, 0),
        ("One site alone, for as many steps", alone, 0, 0),
    ]
    if "auto" in plan.contenders():
        again = "auto" in plan.again()
        runs = [whole_run(task, seed, "auto", auto_keys(), plan.SLOW, again) for seed in seeds]
        scores = [run["final"] for run in runs]
        ours = mean(run["marks"][-1]["bytes"] for run in runs)
        rows.append(("covey, auto", scores, ours, mean(run["start_bytes"] for run in runs)))
    report.table(
        f"{task}, {profile.steps:,} steps on each worker, seeds {', '.join(map(str, seeds))}",
        ["Contender", f"Mean {profile.metric}", "By seed", "MB", "Of that, before the first step"],
        [
            (name, f"{mean(each):.4g}", ", ".join(f"{one:.4g}" for one in each), a / 1e6, b / 1e6)
            for name, each, a, b in rows
        ],
    )
    if "auto" in plan.contenders():
        behind, unit = shortfall(profile.metric, mean(scores), mean(synchronous)), "points"
        if profile.metric == "loss":
            behind, unit = 100 * behind / mean(synchronous), "percent"
        report.target(f"{task}: {unit} behind synchronous", behind, most=MOST_BEHIND[task])
        report.target(f"{task}: times fewer bytes", theirs / ours, least=100)


def run() -> None:
    for task in plan.tasks():
        if plan.effort(task, plan.SLOW).seeds:
            compare(task)
