"""Split models' outputs against unsplit ONNX Runtime's, for optimal and random cuts."""

import os
import random
from pathlib import Path

import numpy as np
import onnxruntime

from bench import report, zoo
from bench.pipelines import inference, random_items

RANDOM_PLACEMENTS = 2
CUTS = 5


def models() -> list[Path]:
    """The zoo, and whatever lies under COVEY_MODELS."""
    folder = os.environ.get("COVEY_MODELS")
    others = sorted(Path(folder).rglob("*.onnx")) if folder else []
    return others + [zoo.model(name, by) for name in zoo.NAMES for by in zoo.EXPORTERS]


def compare(model: Path) -> tuple[str, int, int, float, float]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options)
    (port,) = session.get_inputs()
    items = random_items(tuple(port.shape[1:]))
    answers = [session.run(None, {port.name: item[None]}) for item in np.load(items)]
    expected = {
        output.name.replace("/", "_").replace(":", "_"): np.concatenate(rows)
        for output, rows in zip(session.get_outputs(), zip(*answers, strict=True), strict=True)
    }

    def error(placement: str | list[int]) -> tuple[float, list[dict[str, int]]]:
        # Slowed nodes give the planner a reason to split even a tiny model.
        job = {
            "model.source": str(model),
            "infer.input": str(items),
            "infer.placement": placement,
            "node": [{"count": 3, "slowdown": 2}],
        }
        with inference(job) as (summary, out):
            errors = []
            for name, right in expected.items():
                ours = np.load(out / f"{name}.npy")
                assert ours.shape == right.shape, f"{name} is {ours.shape}, not {right.shape}"
                errors.append(np.abs(ours - right).max() / np.abs(right).max())
            return float(np.max(errors)), summary["stages"]

    optimal, stages = error("pipeline")
    layers = stages[-1]["last"] + 1
    draw = random.Random(model.name)
    cuts = [sorted(draw.sample(range(1, layers), CUTS)) for _ in range(RANDOM_PLACEMENTS)]
    return model.name, layers, len(stages), optimal, float(np.max([error(c)[0] for c in cuts]))


def run() -> None:
    rows = [compare(model) for model in models()]
    report.table(
        f"Largest error over the output's scale; {RANDOM_PLACEMENTS} random sets of {CUTS} cuts",
        ["Model", "Layers", "Optimal stages", "Optimal", "Random"],
        rows,
    )
    report.target("largest error", float(np.max([row[3:] for row in rows])), most=1e-4)
