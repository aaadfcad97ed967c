"""The optimal placement and its rivals on four unequal nodes, over bandwidths (emulated)."""

from typing import Any

from bench import report, zoo
from bench.pipelines import Summary, check, random_items, stream
from bench.runs import Job

SECONDS = 3
MBITS = (2000, 400, 100, 25, 6)
RIVALS = ("single", "even", "memory")
NODES = [
    {"name": "camera", "slowdown": 4, "memory": "4GB"},
    {"name": "gate", "slowdown": 4, "memory": "4GB"},
    {"name": "shed", "slowdown": 8, "memory": "2GB"},
    {"name": "door", "slowdown": 16, "memory": "1GB"},
]


def job(mbit: float, placement: str | list[int] = "optimal") -> Job:
    return {
        "model.source": str(zoo.model("mobilenet_v2")),
        "infer.input": str(random_items(zoo.ITEM_SHAPE)),
        "infer.source_node": "camera",
        "infer.placement": placement,
        "network.bandwidth": f"{mbit}Mbit",
        "node": NODES,
    }


def layout(summary: Summary) -> list[tuple[str, int]]:
    return [(stage["node"], stage["first"]) for stage in summary["stages"]]


def sweep() -> None:
    rows: list[tuple[Any, ...]] = []
    errors, leads = [], []
    for mbit in MBITS:
        best, *rivals = runs = [stream(job(mbit, p), SECONDS) for p in ("optimal", *RIVALS)]
        rates = [run["throughput"] for run in runs]
        rows.append((mbit, len(best["stages"]), best["predicted_throughput"], *rates))
        errors += [abs(run["predicted_throughput"] / run["throughput"] - 1) for run in runs]
        # Two runs of one placement differ by noise alone.
        leads += [rates[0] / run["throughput"] for run in rivals if layout(run) != layout(best)]
    report.table(
        "MobileNetV2, slowdowns 4, 4, 8 and 16, the input on the first node: items a second",
        ["Mbit", "Stages", "predicted", "optimal", *RIVALS],
        rows,
    )
    report.target("least times a rival that places otherwise", min(leads), least=1)
    report.target("times even, on the fastest links", rows[0][3] / rows[0][5], least=1.5)
    report.target(f"worst % error of {len(errors)} predictions", 100 * max(errors), most=15)


def break_even() -> None:
    """Takes the split that is chosen a little above the predicted bandwidth, and runs it below.
    There its link limits it, so it would equal one node at a bandwidth higher in proportion."""
    predicted = check(job(100))["break_even_bytes_per_second"] * 8e-6
    above = stream(job(1.25 * predicted), SECONDS)
    cuts = [first for _, first in layout(above)[1:]]
    if not cuts:
        raise RuntimeError(f"no split was chosen at 1.25 times the {predicted} Mbit of break-even")
    single = stream(job(predicted, "single"), SECONDS)["throughput"]
    below = stream(job(0.8 * predicted, cuts), SECONDS)["throughput"]
    measured = 0.8 * predicted * single / below
    report.table(
        "Break-even: the split's throughput over one node's",
        ["Predicted Mbit", "At 0.8 times", "At 1.25 times", "Measured Mbit"],
        [(predicted, below / single, above["throughput"] / single, measured)],
    )
    report.target("% error of the break-even", 100 * abs(predicted / measured - 1), most=15)


def run() -> None:
    sweep()
    break_even()
