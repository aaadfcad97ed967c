"""A pretrained ResNet-18, fine-tuned on three nodes' own pictures, beside PyTorch on them all.

Where the processor has bf16, also the same job in it, beside fp32.
"""

import tempfile
from functools import cache
from pathlib import Path
from statistics import mean
from typing import Any

from PIL import Image

from bench import needs, report, trainable
from bench.fashion_mnist import read_part
from bench.runs import ROOT, Job, train

FOLDERS = ROOT / "build" / "bench" / "finetune"
CLASSES = (
    "top",
    "trouser",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "boot",
)
# Each node's share of the first training pictures, and a class of which it gets none.
NODES = {
    "shop": (range(3000), "sandal"),
    "depot": (range(3000, 7000), "bag"),
    "stall": (range(7000, 12000), "trouser"),
}
SIDE = 32
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
BATCH = 32
STEPS = 200
RATE = 0.002
# The mean of three Adam steps on small batches is shorter than one on their union.
NODE_RATE = 0.006
THETA = 15
# Rounding sends a run down another path, as a seed does, so one pair of runs would say little.
SEEDS = (0, 1, 2)


def write_pictures(part: str, chosen: range, folder: Path, without: str = "") -> None:
    pixels, labels = read_part(part)
    for index in chosen:
        if (name := CLASSES[labels[index]]) != without:
            (folder / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[index]).save(folder / name / f"{index}.png")


def prepare() -> None:
    if (FOLDERS / "done").exists():
        return
    for name, (chosen, without) in NODES.items():
        write_pictures("train", chosen, FOLDERS / name, without)
    write_pictures("t10k", range(10_000), FOLDERS / "test")
    (FOLDERS / "done").touch()


def pooled(*folders: str) -> Any:
    import torch
    from torchvision import transforms

    steps = [transforms.Resize(SIDE), transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    prepared = transforms.Compose(steps)
    files = [file for folder in folders for file in sorted((FOLDERS / folder).glob("*/*.png"))]
    inputs = torch.stack([prepared(Image.open(file).convert("RGB")) for file in files])
    return inputs, torch.tensor([sorted(CLASSES).index(file.parent.name) for file in files])


def job_for(model: Path) -> Job:
    return {
        "model.source": str(model),
        "model.classes": len(CLASSES),
        "data.test": str(FOLDERS / "test"),
        "data.mean": MEAN,
        "data.std": STD,
        "data.batch": BATCH,
        "strategy.theta": THETA,
        "optimizer.rate": NODE_RATE,
        "optimizer.schedule": "cosine",
        "stop.steps": STEPS,
        "stop.evaluate_every": STEPS,
        "node": [{"name": name, "data": str(FOLDERS / name)} for name in NODES],
    }


def pretrained() -> Any:
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True)


@cache
def covey_summary(precision: str, seed: int) -> dict[str, Any]:
    import torch

    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        model = Path(scratch, "resnet18.onnx")
        trainable.export(pretrained(), torch.zeros(1, 3, SIDE, SIDE), model, "legacy")
        return train({**job_for(model), "model.precision": precision, "seed": seed}).summary


def pytorch_accuracy() -> float:
    """After as many steps, each on as many pictures as the three nodes take together."""
    import torch

    from bench.peers.pytorch_training import fit, score

    torch.manual_seed(0)
    torch.set_num_threads(1)
    net = pretrained()
    net.reset_classifier(len(CLASSES))
    fit(net, pooled(*NODES), STEPS, len(NODES) * BATCH, RATE)
    return score(net, pooled("test"))[1]


def compare_precisions() -> None:
    rows = []
    for seed in SEEDS:
        full, short = (100 * covey_summary(each, seed)["accuracy"] for each in ("fp32", "bf16"))
        rows.append((seed, full, short))
    means = [mean(row[column] for row in rows) for column in (1, 2)]
    report.table(
        "covey's accuracy in %, by model.precision",
        ["Seed", "fp32", "bf16"],
        [(name, f"{full:.2f}", f"{short:.2f}") for name, full, short in [*rows, ("mean", *means)]],
    )
    report.target("points that bf16 is below fp32", means[0] - means[1], most=0.5)


def run() -> None:
    prepare()
    ours, theirs = covey_summary("fp32", SEEDS[0]), pytorch_accuracy()
    report.table(
        f"resnet18.a1_in1k on Fashion-MNIST as {SIDE} x {SIDE} pictures, {STEPS} steps",
        ["Run", "Accuracy, %", "Synchronisations"],
        [
            ("PyTorch, pooled", f"{100 * theirs:.2f}", ""),
            ("covey, FDA on three nodes", f"{100 * ours['accuracy']:.2f}", ours["syncs"]),
        ],
    )
    report.target("points below PyTorch", 100 * (theirs - ours["accuracy"]), most=1)
    if needs.has_bf16():
        compare_precisions()
    else:
        print("not measured: bf16, which this processor lacks")
