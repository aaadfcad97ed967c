"""Bytes against steps on MNIST, over Θ and the number of workers."""

from matplotlib.figure import Figure

from bench import report
from bench.runs import Job, count_seeds, median_to_target
from bench.suites.paper import paper_job

WORKERS = (5, 10, 20)
THETAS = (0.5, 3, 7)
STRATEGIES: dict[str, Job] = {
    **{f"Θ = {theta}": {"strategy.theta": theta} for theta in THETAS},
    "sync": {"strategy.name": "sync"},
    # With the authors' client rate of 0.01, their FedAdam took 306 epochs. This is a stronger one.
    "fedadam": {
        "strategy.name": "fedadam",
        "optimizer.name": "sgd",
        "optimizer.rate": 0.1,
        "stop.epochs": 150,
    },
}


def run() -> None:
    runs = count_seeds(
        {
            (workers, name): {**paper_job(), **job, "cluster.workers": workers}
            for workers in WORKERS
            for name, job in STRATEGIES.items()
        }
    )
    points = {
        key: (median_to_target(seeds, "steps"), median_to_target(seeds, lambda r: r.payload / 1e6))
        for key, seeds in runs.items()
    }
    report.table(
        "lenet5-tanh on MNIST to 0.985, linear monitor, median of three seeds",
        ["Workers", "Strategy", "Steps", "Payload, MB"],
        [(*key, *point) for key, point in points.items()],
    )

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for axes, workers in zip(figure.subplots(1, 3, sharex=True, sharey=True), WORKERS, strict=True):
        fda = {theta: points[workers, f"Θ = {theta}"] for theta in THETAS}
        axes.loglog(*zip(*fda.values(), strict=True), "o-", label="linear FDA")
        for theta, point in fda.items():
            axes.annotate(f"Θ = {theta}", point, xytext=(6, 3), textcoords="offset points")
        axes.loglog(*points[workers, "sync"], "s", label="sync")
        axes.loglog(*points[workers, "fedadam"], "^", label="fedadam")
        axes.set(title=f"{workers} workers", xlabel="steps to 0.985")
        axes.set_xticks([2000, 5000, 10000], ["2,000", "5,000", "10,000"])
        axes.tick_params(which="minor", labelbottom=False)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("payload, MB")
    figure.axes[0].legend()
    report.save(figure, "tradeoff")
