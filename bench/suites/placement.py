"""The best cuts and their rivals on four unequal nodes, over bandwidths (emulated)."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from bench import report, zoo
from bench.pipelines import Summary, check, random_items, stream
from bench.runs import Job

SECONDS = 2
TURNS = 3
MBITS = (2000, 400, 100, 25, 6)
RIVALS = ("single", "even", "memory")
NODES = [
    {"name": "camera", "slowdown": 4, "memory": "4GB"},
    {"name": "gate", "slowdown": 4, "memory": "4GB"},
    {"name": "shed", "slowdown": 8, "memory": "2GB"},
    {"name": "door", "slowdown": 16, "memory": "1GB"},
]


def job(mbit: float, placement: str | list[int] = "pipeline") -> Job:
    return {
        "model.source": str(zoo.model("mobilenet_v2")),
        "infer.input": str(random_items(zoo.ITEM_SHAPE)),
        "infer.source_node": "camera",
        "infer.placement": placement,
        # A move would pause so short a run, and replace the prediction that it is held against.
        "infer.replan": False,
        "network.bandwidth": f"{mbit}Mbit",
        "node": NODES,
    }


def layout(summary: Summary) -> list[tuple[str, int]]:
    return [(stage["node"], stage["first"]) for stage in summary["stages"]]


def middle(runs: Sequence[Summary], figure: str) -> float:
    return float(median(run[figure] for run in runs))


def prediction_error(run: Summary) -> float:
    return float(run["predicted_throughput"] / run["throughput"] - 1)


def sweep() -> None:
    rows: list[tuple[Any, ...]] = []
    errors, leads = [], []
    for mbit in MBITS:
        turns = [
            [stream(job(mbit, p), SECONDS) for p in ("pipeline", *RIVALS)] for _ in range(TURNS)
        ]
        best, *rivals = kinds = list(zip(*turns, strict=True))
        rates = [middle(runs, "throughput") for runs in kinds]
        stages = median(len(run["stages"]) for run in best)
        rows.append((mbit, stages, middle(best, "predicted_throughput"), *rates))
        errors += [abs(median(map(prediction_error, runs))) for runs in kinds]
        # Two runs of one placement differ by noise alone.
        others = [runs for runs in rivals if list(map(layout, runs)) != list(map(layout, best))]
        leads += [rates[0] / middle(runs, "throughput") for runs in others]
    report.table(
        f"MobileNetV2, slowdowns 4, 4, 8 and 16: items a second, median of {TURNS} turns",
        ["Mbit", "Stages", "predicted", "pipeline", *RIVALS],
        rows,
    )
    report.target("least times a rival that places otherwise", min(leads), least=1)
    report.target("times even, on the fastest links", rows[0][3] / rows[0][5], least=1.5)
    report.target(f"worst % error of {len(errors)} predictions", 100 * max(errors), most=15)


def try_break_even() -> tuple[float, float, float, float]:
    """Takes the split that is chosen a little above the predicted bandwidth, and runs it below.
    There its link limits it, so it would equal one node at a bandwidth higher in proportion."""
    predicted = check(job(100))["break_even_bytes_per_second"] * 8e-6
    above = stream(job(1.25 * predicted), SECONDS)
    cuts = [first for _, first in layout(above)[1:]]
    if not cuts:
        raise RuntimeError(f"no split was chosen at 1.25 times the {predicted} Mbit of break-even")
    single = stream(job(predicted, "single"), SECONDS)["throughput"]
    below = stream(job(0.8 * predicted, cuts), SECONDS)["throughput"]
    return predicted, below / single, above["throughput"] / single, 0.8 * predicted * single / below


def break_even() -> None:
    turns = [try_break_even() for _ in range(TURNS)]
    report.table(
        "Break-even: the split's throughput over one node's, in each turn",
        ["Predicted Mbit", "At 0.8 times", "At 1.25 times", "Measured Mbit"],
        turns,
    )
    error = median(predicted / measured - 1 for predicted, *_, measured in turns)
    report.target("% error of the break-even", 100 * abs(error), most=15)


def run() -> None:
    sweep()
    break_even()
