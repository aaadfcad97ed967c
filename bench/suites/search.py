"""The partition planner on real models' profiles: time to a proof, and the search's size."""

import itertools
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bench import report
from bench.needs import Unavailable
from bench.runs import PROGRAM

MODELS = ("vgg16", "resnet50", "inception_v3")
RATES = (1.0, 0.62, 0.81, 0.33, 0.9, 0.47, 0.25, 0.7)
"""Of the profiled GPU's speed. A problem with fewer nodes takes the first few."""
GIGABYTES = (0.25, 0.5, 1, 2, 4, 8, 16, 64)
"""Bandwidths, in GB/s. The profiles are of large batches on a GPU, so the first are slow."""
CLUSTERS = {
    "equal nodes, equal links": (1.0, 1),
    "unequal nodes, equal links": (0.25, 1),
    "equal nodes, unequal links": (1.0, 2),
    "unequal nodes, unequal links": (0.25, 2),
}
"""The least rate that a node can draw, and the spread of the links."""
SEEDS = {"resnet50": 4, "vgg16": 1, "inception_v3": 1}
"""How many clusters of each kind are drawn. The targets are for ResNet-50."""

Profile = list[dict[str, Any]]


def read_profiles() -> dict[str, Profile]:
    folder = os.environ.get("COVEY_PROFILES")
    if not folder:
        names = ", ".join(f"{model}.json" for model in MODELS)
        raise Unavailable(f"set COVEY_PROFILES to a folder with {names}; see docs/partition.md")
    return {model: json.loads(Path(folder, f"{model}.json").read_text()) for model in MODELS}


def problem(
    profile: Profile,
    rates: Sequence[float],
    splits: int,
    gigabytes: float,
    spread: float,
    seed: int = 0,
) -> str:
    """Each link is up to `spread` times faster or slower than `gigabytes`."""
    draw = random.Random(seed)
    return json.dumps(
        {
            "layers": [{"cost": row["forward_ms"] / 1e3} for row in profile],
            "tensors": [
                {"from": layer, "to": row["to"], "bytes": row["output_bytes"]}
                for layer, row in enumerate(profile)
            ],
            "nodes": [{"rate": rate} for rate in rates],
            "bandwidth": [
                [1e9 * gigabytes * spread ** draw.uniform(-1, 1) for _ in rates] for _ in rates
            ],
            "max_splits": splits,
        }
    )


def plan(text: str, limit: float = 5) -> dict[str, float]:
    """The planner's answer, with the program's wall time and the gap to the bound in percent."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        file.write(text)
        file.flush()
        command = [str(PROGRAM), "plan", "partition", file.name, "--json", "--seconds", str(limit)]
        start = time.perf_counter()
        answer = json.loads(subprocess.check_output(command))
        seconds = time.perf_counter() - start
    return {**answer, "seconds": seconds, "gap": 100 * (answer["bound"] / answer["throughput"] - 1)}


def sweep(profiles: dict[str, Profile], nodes: int, splits: int) -> list[dict[str, float]]:
    rates = RATES[:nodes]
    groups = {
        (model, links): [plan(problem(profile, rates, splits, rate, spread)) for rate in GIGABYTES]
        for model, profile in profiles.items()
        for links, spread in (("equal", 1), ("unequal", 2))
    }
    report.table(
        f"{nodes} nodes and {splits} splits, the worst of {len(GIGABYTES)} bandwidths",
        ["Model", "Links", "Proven optimal", "Seconds", "Gap, %", "Visited"],
        [
            (
                *key,
                sum(answer["optimal"] for answer in answers),
                *(
                    max(answer[name] for answer in answers)
                    for name in ("seconds", "gap", "visited")
                ),
            )
            for key, answers in groups.items()
        ],
    )
    return [answer for answers in groups.values() for answer in answers]


def large_problems(profile: Profile, nodes: int, splits: int, kind: str, seeds: int) -> list[str]:
    slowest, spread = CLUSTERS[kind]
    problems = []
    for seed, gigabytes in itertools.product(range(seeds), GIGABYTES):
        draw = random.Random(f"rates {seed}")
        rates = [draw.uniform(slowest, 1) for _ in range(nodes)]
        problems.append(problem(profile, rates, splits, gigabytes, spread, seed))
    # Every seed draws the same cluster where nodes and links are equal.
    return list(dict.fromkeys(problems))


def large_sweep(model: str, profile: Profile, nodes: int) -> dict[int, float]:
    """The widest gap after one second, for each limit on the splits."""
    widest = dict.fromkeys((nodes - 1, 2 * nodes), 0.0)
    rows = []
    for splits, kind in itertools.product(widest, CLUSTERS):
        problems = large_problems(profile, nodes, splits, kind, SEEDS[model])
        answers = [plan(text, limit=1) for text in problems]
        gaps = [answer["gap"] for answer in answers]
        proven = f"{sum(answer['optimal'] for answer in answers)} of {len(answers)}"
        slowest = max(answer["seconds"] for answer in answers)
        rows.append((splits, kind, proven, statistics.median(gaps), max(gaps), slowest))
        widest[splits] = max(widest[splits], *gaps)
    report.table(
        f"{model} on {nodes} nodes, with a limit of 1 s",
        ["Splits", "Cluster", "Proven optimal", "Median gap, %", "Worst gap, %", "Most seconds"],
        rows,
    )
    return widest


def large_clusters(profiles: dict[str, Profile]) -> None:
    for (model, profile), (nodes, most) in itertools.product(profiles.items(), ((16, 1), (32, 3))):
        for splits, gap in large_sweep(model, profile, nodes).items():
            if model == "resnet50":
                claim = f"percent to the bound for {nodes} nodes and {splits} splits in 1 s"
                report.target(claim, gap, most=most)


def plot(profiles: dict[str, Profile]) -> None:
    panels: dict[str, dict[float, tuple[int, int, float]]] = {
        "nodes (5 splits, 8 GB/s)": {nodes: (nodes, 5, 8) for nodes in range(2, 9)},
        "splits (4 nodes, 8 GB/s)": {splits: (4, splits, 8) for splits in range(1, 7)},
        "GB/s (4 nodes, 5 splits)": {rate: (4, 5, rate) for rate in GIGABYTES},
    }
    figure = Figure(figsize=(9, 3), layout="constrained")
    for axes, (label, cases) in zip(
        figure.subplots(1, 3, sharey=True), panels.items(), strict=True
    ):
        for model, profile in profiles.items():
            visited = [
                plan(problem(profile, RATES[:nodes], splits, rate, 1))["visited"]
                for nodes, splits, rate in cases.values()
            ]
            axes.semilogy(list(cases), visited, "o-", label=f"{model}, {len(profile)} layers")
        axes.set_xlabel(label)
        axes.grid(alpha=0.3)
    figure.axes[2].set_xscale("log")
    figure.axes[2].set_xticks(GIGABYTES, [f"{rate:g}" for rate in GIGABYTES])
    figure.axes[0].set_ylabel("stages visited")
    figure.axes[1].legend()
    report.save(figure, "search")


def run() -> None:
    profiles = read_profiles()
    small = sweep(profiles, 4, 5)
    slowest = max(answer["seconds"] if answer["optimal"] else float("inf") for answer in small)
    report.target("seconds to prove 4 nodes and 5 splits optimal", slowest, most=0.5)
    widest = max(answer["gap"] for answer in sweep(profiles, 8, 7))
    report.target("percent to the bound for 8 nodes and 7 splits in 5 s", widest, most=2)
    large_clusters(profiles)
    plot(profiles)
