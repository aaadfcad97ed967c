"""What masks and noise cost in accuracy, on Fashion-MNIST."""

from statistics import mean

from matplotlib.figure import Figure

from bench import report
from bench.runs import count_all, count_seeds

MASKS = {"privacy.secure": True}
EPSILONS = (1, 4, 16, 64)
SITES = 100


def compare_masks() -> None:
    job = {"strategy.name": "fedavg", "strategy.period": 20, "stop.steps": 2000}
    job |= {"stop.evaluate_every": 10**9}
    runs = count_seeds(
        {
            "Plain": job,
            "Masks": job | MASKS,
            "Masks and the shared code": {**job, **MASKS, "strategy.compress": "shared"},
        }
    )
    points = {name: [100 * run.summary["accuracy"] for run in each] for name, each in runs.items()}
    report.table(
        "LeNet-5 on five workers: % right after 100 rounds of 20 steps",
        ["", "By seed", "Mean"],
        [
            (name, " ".join(f"{p:.2f}" for p in each), f"{mean(each):.2f}")
            for name, each in points.items()
        ],
    )
    for name in list(points)[1:]:
        report.target(f"points lost, {name}", mean(points["Plain"]) - mean(points[name]), most=0.3)


def plot_noise() -> None:
    job = {"model.source": "mlp", "model.hidden": [16], "cluster.workers": SITES, "seed": 1}
    job |= {"optimizer.name": "sgd", "optimizer.rate": 0.1, "cluster.timeout": 120}
    job |= {"strategy.name": "fedavg", "strategy.period": 20, "stop.steps": 400}
    job |= {"stop.evaluate_every": 10**9}
    noised = [{**job, "privacy.epsilon": epsilon, "privacy.clip": 0.5} for epsilon in EPSILONS]
    jobs = [job, *noised, *(each | MASKS for each in noised)]
    plain, *points = (100 * run.summary["accuracy"] for run in count_all(jobs))
    lines = {"With masks": points[len(EPSILONS) :], "Without masks": points[: len(EPSILONS)]}
    report.table(
        f"A perceptron on {SITES} sites: % right, and {plain:.1f} without noise",
        ["ε", *map(str, EPSILONS)],
        [(name, *line) for name, line in lines.items()],
    )
    figure = Figure(figsize=(5, 3), layout="constrained")
    axes = figure.subplots()
    axes.axhline(plain, color="grey", linestyle="--", label="No noise")
    for name, line in lines.items():
        axes.plot(EPSILONS, line, marker="o", label=name)
    axes.set(
        xscale="log", xlabel="ε for each site, at δ = 1e-5", ylabel="Accuracy, %", ylim=(0, 100)
    )
    axes.set_xticks(EPSILONS, list(map(str, EPSILONS)))
    axes.legend(ncols=3, loc="upper center")
    report.save(figure, "privacy")


def run() -> None:
    compare_masks()
    plot_noise()
