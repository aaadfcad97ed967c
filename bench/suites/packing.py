"""What packing and unpacking cost, beside a vgg16s step."""

from bench import report
from bench.timing import micro_ms, step_ms


def run() -> None:
    step = step_ms({"model.source": "vgg16s", "strategy.name": "fedavg", "cluster.workers": 1}, 15)
    costs = {name.split("/")[1]: time for name, time in micro_ms("^pack_and_unpack/").items()}
    report.table(
        f"Synthetic Gaussian updates of vgg16s, whose step takes {step:.0f} ms",
        ["Compressor", "Pack and unpack, ms", "% of a step"],
        [(name, time, 100 * time / step) for name, time in costs.items()],
    )
    report.target("most % of a step", 100 * max(costs.values()) / step, most=10)
