"""Three SGD steps on each imported model beside PyTorch's, and the way back into its module."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from bench import report, trainable
from bench.steps import steps
from bench.trainable import exported, module, samples
from bench.twins import BATCH, STEPS, Outcome, Twins, distance

TOLERANCE = 1e-3
DRAWS = 5
Check = tuple[str, float]


def twins_of(name: str, net: Any = None, **options: Any) -> Twins:
    return Twins(net or module(name), samples(name, STEPS * BATCH), **options)


def lost_names(original: Path, outcome: Outcome) -> int:
    import onnx

    def names(file: Any) -> set[str]:
        graph = file.graph
        return {value.name for value in (*graph.input, *graph.output, *graph.initializer)}

    before = names(onnx.load(original, load_external_data=False))
    return len(before - names(onnx.load_from_string(outcome.onnx)))


def compare(name: str) -> Iterator[tuple[Any, ...]]:
    import torch

    twins = twins_of(name)
    exact, rounded = twins.pytorch(torch.float64), twins.pytorch(torch.float32)
    for exporter in ("legacy", "dynamo"):
        file = exported(name, exporter)
        ours = twins.covey(file)
        errors = [
            distance(state, exact, twins.start, statistics)
            for statistics in (False, True)
            for state in (ours.state, rounded)
        ]
        ways = twins.against_single_runs(file, ours), twins.round_trip(ours)
        yield name, exporter, *errors, *ways, lost_names(file, ours), ours.printed["warnings"]


def redraw(name: str) -> tuple[Any, ...]:
    """One value that rounds to the other side of a ReLU, or wins another max pooling, moves a run
    far. That befalls either program by chance, whereas a fault would show in every draw."""
    import torch

    net, ours, theirs = module(name), [], []
    for seed in range(1, DRAWS + 1):
        torch.manual_seed(seed)
        twins = twins_of(name, net)
        exact = twins.pytorch(torch.float64)
        ours.append(distance(twins.covey(exported(name)).state, exact, twins.start))
        theirs.append(distance(twins.pytorch(torch.float32), exact, twins.start))
    return name, *(pick(each) for pick in (min, median, max) for each in (ours, theirs))


def share(ours: float, theirs: float) -> float:
    return ours / max(TOLERANCE, 2 * theirs)


def weight_error(twins: Twins, file: Path, *flags: str, **options: Any) -> tuple[float, Outcome]:
    import torch

    exact = twins.pytorch(torch.float64)
    ours = twins.covey(file, *flags, **options)
    return max(distance(ours.state, exact, twins.start, kind) for kind in (False, True)), ours


def softmax_ending(folder: Path) -> Iterator[Check]:
    import torch
    from torch import nn

    for exporter in ("legacy", "dynamo"):
        torch.manual_seed(0)
        net = nn.Sequential(
            nn.Conv2d(3, 8, 3), nn.GELU(), nn.Flatten(), nn.Linear(8 * 30 * 30, 10), nn.Softmax(1)
        )
        twins = twins_of("vgg19", net, logits=torch.log)
        trainable.export(net, twins.inputs[0, :1], folder / "softmax.onnx", exporter)
        error, ours = weight_error(twins, folder / "softmax.onnx")
        yield f"a trailing Softmax, {exporter}: the steps", error
        yield f"a trailing Softmax, {exporter}: the way back", twins.round_trip(ours)


def keras(folder: Path) -> Iterator[Check]:
    """Keras's export renames the weights, so its own result is exported too, to be compared."""
    import onnx
    import torch

    def weights(file: Any) -> dict[str, Any]:
        stored = file.graph.initializer
        return {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in stored}

    net = trainable.keras_cnn()
    twins = Twins(net, torch.randn(STEPS * BATCH, *net.input_shape[1:]), logits=torch.log)
    net(twins.inputs[0])
    before, after = folder / "before.onnx", folder / "after.onnx"
    net.export(str(before), format="onnx", verbose=False)
    twins.descend(net, torch.float32)
    net.export(str(after), format="onnx", verbose=False)
    # covey's readers give channels first, whatever the model takes.
    ours = twins.covey(before, inputs=twins.inputs.movedim(-1, 2).contiguous())
    states = onnx.load_from_string(ours.onnx), onnx.load(after), onnx.load(before)
    found, expected, start = map(weights, states)
    yield "a channels-last Keras CNN: the steps", distance(found, expected, start)
    yield "a channels-last Keras CNN: a batch", twins.against_single_runs(before, ours)


def fine_tuning() -> Iterator[Check]:
    import torch

    file, frozen = exported("resnet18"), ("conv1", "bn1", "layer1", "layer2")
    net = module("resnet18")
    for name in frozen:
        getattr(net, name).eval().requires_grad_(False)
    error, ours = weight_error(twins_of("resnet18", net), file, freeze=frozen)
    yield "half frozen: the steps", error
    trained = sum(value.numel() for value in net.parameters() if value.requires_grad)
    yield "half frozen: parameters counted in excess", abs(ours.printed["parameters"] - trained)

    net = module("resnet18")
    for part in net.modules():
        part.training = not isinstance(part, torch.nn.BatchNorm2d)
    twins = twins_of("resnet18", net)
    yield "statistics frozen: the steps", weight_error(twins, file, "--freeze-statistics")[0]

    net.fc = torch.nn.Linear(net.fc.in_features, 17)
    yield "a new head: the way back", twins.round_trip(twins.covey(file, classes=17), net)


def built_in() -> Iterator[Check]:
    import torch

    for name, twin in {"resnet18": None, "densenet121": None, "char-lstm": "lstm"}.items():
        count = STEPS * BATCH
        inputs = samples(twin, count) if twin else torch.randn(count, 3, 72, 72)
        twins = Twins(module(twin or name), inputs)
        twins.rate = 1e-3
        ours = twins.covey(name, classes=trainable.CLASSES, input=(*inputs.shape[1:], 1, 1)[:3])
        yield f"built-in {name}: the way back", twins.round_trip(ours)


def advice() -> Iterator[Check]:
    for exporter in ("legacy-default", "dynamo-default"):
        said = steps(exported("resnet18", exporter), steps=0)["warnings"]
        warned = "looks folded" in said and "optimize=False" in said
        yield f"folded by {exporter}: warnings missing", int(not warned)


def run() -> None:
    import torch

    torch.set_num_threads(1)
    rows = [row for name in trainable.MODELS for row in compare(name)]
    report.table(
        f"{STEPS} SGD steps on batches of {BATCH}, from files with a fixed batch of 1. Distances "
        f"from PyTorch {torch.__version__} in float64, over the size of its update",
        ["Model", "Exporter", "Weights", "PyTorch's, float32", "Statistics", "PyTorch's, float32"]
        + ["Batch against single runs", "Way back"],
        [row[:8] for row in rows],
    )
    strays = dict.fromkeys(row[0] for row in rows if share(*row[2:4]) > 1)
    redrawn = [redraw(name) for name in strays]
    report.table(
        f"Where the weights were too far: {DRAWS} more draws of the batches",
        ["Model", "Least", "PyTorch's", "Median", "PyTorch's", "Most", "PyTorch's"],
        redrawn,
    )
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        folder = Path(scratch)
        checks = [*softmax_ending(folder), *keras(folder), *fine_tuning(), *built_in(), *advice()]
    report.table("Other cases", ["Case", "Error"], checks)

    shares = [share(*row[at : at + 2]) for row in rows for at in (2, 4)]
    report.target("worst distance over 1e-3, or twice PyTorch's own", max(shares), most=1)
    for name, least, _, *medians, _, _ in redrawn:
        report.target(f"{name}: the same for the medians of the draws", share(*medians), most=1)
        report.target(f"{name}: the least distance", least, most=TOLERANCE)
    report.target("worst error of a batch or a way back", max(max(r[6:8]) for r in rows), most=1e-3)
    report.target("names lost, and warnings", sum(row[8] + bool(row[9]) for row in rows), most=0)
    report.target("worst of the other cases", max(error for _, error in checks), most=TOLERANCE)
