"""Five scripts of which one sends its update times -100, beside the four honest ones alone."""

import json

from bench import fashion_mnist, report, scripts

STEPS = 1500
STRATEGIES = ({"strategy.name": "fedavg", "strategy.period": 20}, {"strategy.name": "auto"})


def run() -> None:
    task = json.dumps({"seed": 1, "rate": 1e-3, "folder": str(fashion_mnist.shards("iid", 1))})
    rows = []
    for keys in STRATEGIES:
        job = {**keys, "stop.steps": STEPS}
        honest, attacked = (
            scripts.train({**job, "cluster.workers": sites}, "bad_site", task).summary
            for sites in (4, 5)
        )
        points = 100 * honest["accuracy"], 100 * attacked["accuracy"]
        rows.append((keys["strategy.name"], *points, ", ".join(attacked["outliers"])))
    report.table(
        f"LeNet-5: % right after {STEPS} steps",
        ["Strategy", "Four", "With the fifth", "Left out"],
        rows,
    )
    report.target("most points lost", max(row[1] - row[2] for row in rows), most=1)
