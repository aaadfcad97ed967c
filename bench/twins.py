"""The same three SGD steps in PyTorch and in covey, and how far their results lie apart."""

import copy
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.steps import steps
from bench.trainable import CLASSES

STEPS = 3
BATCH = 4
UPDATE = 1e-3
"""The first step's length over that of the weights. It sets each model's rate."""

State = Mapping[str, Any]


@dataclass
class Outcome:
    state: State
    """model.safetensors"""
    onnx: bytes
    printed: dict[str, Any]


def answers(onnx: bytes | Path, inputs: Any) -> Any:
    """ONNX Runtime's, to each batch in `inputs`, joined."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(onnx, options)
    name = session.get_inputs()[0].name
    return np.concatenate([session.run(None, {name: batch.numpy()})[0] for batch in inputs])


def distance(found: State, expected: State, origin: State, statistics: bool = False) -> float:
    """Over the weights, or the running statistics: |found - expected| / |expected - origin|."""
    names = [n for n in expected if ("running_" in n) == statistics and "num_batches" not in n]

    def squares(first: State, second: State) -> float:
        return sum(float((first[n].double() - second[n].double()).square().sum()) for n in names)

    error = squares(found, expected)
    return float((error / squares(expected, origin)) ** 0.5) if error else 0.0


class Twins:
    """Holds PyTorch's results in both precisions. `logits` undoes a module's own ending."""

    def __init__(self, net: Any, inputs: Any, logits: Callable[[Any], Any] = lambda y: y) -> None:
        import torch

        self.net, self.logits = net, logits
        self.inputs = inputs.unflatten(0, (STEPS, BATCH))
        text = not inputs.is_floating_point()
        self.labels = torch.randint(CLASSES, self.inputs.shape[: 3 if text else 2])
        self.flags = ["--next-token"] if text else []
        self.start = copy.deepcopy(net.state_dict())
        self.rate = 0.0

    def loss(self, outputs: Any, step: int) -> Any:
        import torch

        rows = self.logits(outputs).flatten(0, -2)
        return torch.nn.functional.cross_entropy(rows, self.labels[step].flatten())

    def descend(self, net: Any, precision: Any) -> State:
        import torch

        trained = [value for value in net.parameters() if value.requires_grad]
        for step, batch in enumerate(self.inputs):
            outputs = net(batch.to(precision) if batch.is_floating_point() else batch)
            slopes = torch.autograd.grad(self.loss(outputs, step), trained)
            with torch.no_grad():
                norm = torch.nn.utils.get_total_norm
                self.rate = self.rate or float(np.float32(UPDATE * norm(trained) / norm(slopes)))
                for value, slope in zip(trained, slopes, strict=True):
                    value.sub_(slope, alpha=self.rate)
        return dict(net.state_dict())

    def pytorch(self, precision: Any) -> State:
        return self.descend(copy.deepcopy(self.net).to(precision), precision)

    def covey(self, model: str | Path, *flags: str, inputs: Any = None, **options: Any) -> Outcome:
        from safetensors.torch import load

        with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
            out = Path(scratch)
            (self.inputs if inputs is None else inputs).float().numpy().tofile(out / "inputs")
            self.labels.int().numpy().tofile(out / "labels")
            options |= {"inputs": out / "inputs", "labels": out / "labels", "out": out}
            printed = steps(
                model, *self.flags, *flags, steps=STEPS, batch=BATCH, rate=self.rate, **options
            )
            state = load((out / "model.safetensors").read_bytes())
            return Outcome(state, (out / "model.onnx").read_bytes(), printed)

    def against_single_runs(self, original: Path, outcome: Outcome) -> float:
        """The relative error of covey's loss on a batch, against the file's on a sample a time."""
        import torch

        stacked = torch.from_numpy(answers(original, self.inputs[0].split(1)))
        return abs(float(outcome.printed["first_score"] / self.loss(stacked, 0)) - 1)

    def round_trip(self, outcome: Outcome, net: Any = None) -> float:
        """How far the module with model.safetensors answers from model.onnx, relatively."""
        import torch

        restored = copy.deepcopy(net or self.net).eval()
        restored.load_state_dict(outcome.state)
        with torch.no_grad():
            expected = restored(self.inputs[0]).numpy()
        error = answers(outcome.onnx, self.inputs[:1]) - expected
        return float(np.abs(error).max() / np.abs(expected).max())
