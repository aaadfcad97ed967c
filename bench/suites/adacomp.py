"""AdaComp's accuracy and compression, over workers and bin sizes, beside its rivals."""

from matplotlib.figure import Figure

from bench import report
from bench.runs import Job, Run, count_all

GLOBAL_BATCH = 256
WORKERS = (1, 8, 32)
# As in the paper, only the upload is compressed.
BASE: Job = {
    "strategy.name": "sync",
    "strategy.compress_download": "none",
    "optimizer.schedule": "cosine",
    "stop.epochs": 30,
    "stop.evaluate_every": 1_000_000,
}


def bins(method: str, convolution: int, dense: int) -> Job:
    return {
        "strategy.compress": method,
        "strategy.convolution_bin": convolution,
        "strategy.dense_bin": dense,
    }


# Momentum suffers more from a late gradient than Adam does, so it gets shorter bins.
OPTIMIZERS: dict[str, tuple[Job, Job]] = {
    "adam": ({"optimizer.rate": 0.003}, bins("adacomp", 50, 300)),
    "momentum": ({"optimizer.name": "momentum", "optimizer.rate": 0.01}, bins("adacomp", 25, 200)),
}
SWEEP: dict[tuple[str, str], Job] = {
    **{
        ("AdaComp", f"bins {c}, {d}"): bins("adacomp", c, d)
        for c, d in ((25, 150), (50, 300), (50, 500), (200, 2000))
    },
    **{
        ("Local Selection", f"bins {c}, {d}"): bins("local-selection", c, d)
        for c, d in ((10, 50), (20, 100), (50, 500))
    },
    **{
        ("Dryden", f"density {share}"): {"strategy.compress": "dryden", "strategy.density": share}
        for share in (0.03, 0.01, 0.002)
    },
}


def job_for(optimizer: str, workers: int, compression: Job) -> Job:
    sizes = {"cluster.workers": workers, "data.batch": GLOBAL_BATCH // workers}
    return {**BASE, **OPTIMIZERS[optimizer][0], **sizes, **compression}


def figures(run: Run) -> tuple[float, float, float]:
    """Accuracy in per cent, and the upload's compression for convolutions and dense layers."""
    ratios = run.summary["compression"]
    return 100 * run.summary["accuracy"], ratios["convolution"]["up"], ratios["dense"]["up"]


def over_workers() -> float:
    """Returns the uncompressed accuracy that the sweep is held against."""
    cases = [(name, workers) for workers in WORKERS for name in OPTIMIZERS]
    runs = count_all([job_for(n, w, c) for n, w in cases for c in ({}, OPTIMIZERS[n][1])])
    rows = [
        (name, workers, figures(plain)[0], *figures(packed))
        for (name, workers), plain, packed in zip(cases, runs[::2], runs[1::2], strict=True)
    ]
    report.table(
        "lenet5 on Fashion-MNIST, sync, global batch 256, 30 epochs, seed 0",
        ["Optimiser", "Workers", "Plain, %", "AdaComp, %", "Convolutions", "Dense"],
        [(n, w, f"{plain:.2f}", f"{packed:.2f}", c, d) for n, w, plain, packed, c, d in rows],
    )
    report.target("most points lost", max(row[2] - row[3] for row in rows), most=0.5)
    report.target("least compression of convolutions", min(row[4] for row in rows), least=35)
    report.target("least compression of dense layers", min(row[5] for row in rows), least=100)
    return rows[0][2]


def over_bins(plain: float) -> None:
    runs = dict(zip(SWEEP, count_all([job_for("adam", 1, c) for c in SWEEP.values()]), strict=True))
    points = {case: figures(run) for case, run in runs.items()}
    report.table(
        f"The same with Adam and one worker, where plain training gives {plain:.2f}%",
        ["Method", "Setting", "Accuracy, %", "Convolutions", "Dense"],
        [(*case, f"{accuracy:.2f}", c, d) for case, (accuracy, c, d) in points.items()],
    )
    lost = [
        plain - a for (m, _), (a, c, d) in points.items() if m == "AdaComp" and c >= 40 and d >= 200
    ]
    report.target("points lost at 40 and 200 times", min(lost, default=float("inf")), most=0.5)

    figure = Figure(figsize=(5, 3.2), layout="constrained")
    axes = figure.subplots()
    for method in dict.fromkeys(method for method, _ in SWEEP):
        line = [run.summary for (name, _), run in runs.items() if name == method]
        ratios = [4 * s["parameters"] * s["steps"] / s["bytes"]["up"] for s in line]
        axes.semilogx(ratios, [100 * s["accuracy"] for s in line], "o-", label=method)
    axes.axhline(plain, color="grey", linestyle="--", label="uncompressed")
    axes.set(xlabel="compression of the whole upload", ylabel="final accuracy, %")
    axes.grid(alpha=0.3)
    axes.legend()
    report.save(figure, "adacomp")


def run() -> None:
    over_bins(over_workers())
