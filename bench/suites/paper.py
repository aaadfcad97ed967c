"""The FDA paper's LeNet-5 runs on MNIST, beside the authors' figures."""

from bench import needs, report
from bench.runs import Job, count_seeds, median_to_target

# Steps and rounds from the authors' published runs, github.com/miketheologitis/FedL-Sync-FDA.
CASES: dict[str, tuple[Job, int, int]] = {
    "linear": ({}, 4125, 35),
    "sketch": ({"strategy.monitor": "sketch"}, 4500, 27),
    "linear, 60% sorted": ({"data.split": "sorted", "data.share": 0.6}, 7875, 77),
}


def paper_job() -> Job:
    return {"model.source": "lenet5-tanh", "data.source": needs.mnist(), "stop.accuracy": 0.985}


def run() -> None:
    base = {**paper_job(), "strategy.theta": 3}
    runs = count_seeds({name: {**base, **job} for name, (job, _, _) in CASES.items()})
    rows = []
    for name, (_, their_steps, their_rounds) in CASES.items():
        steps, rounds = (median_to_target(runs[name], key) for key in ("steps", "syncs"))
        rows.append((name, steps, their_steps, rounds, their_rounds))
    report.table(
        "lenet5-tanh on MNIST to 0.985, five workers, Θ = 3, median of three seeds",
        ["Monitor", "Steps", "Authors' steps", "Rounds", "Authors' rounds"],
        rows,
    )
    for name, steps, their_steps, rounds, their_rounds in rows[:2]:
        report.target(f"{name}, steps over the authors'", steps / their_steps, most=1.5)
        report.target(f"{name}, rounds over the authors'", rounds / their_rounds, most=1.5)
