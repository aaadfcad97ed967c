"""PyTorch's definitions of the models that covey trains, and their ONNX exports.

PyTorch is imported only when a model is asked for.
"""

import contextlib
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.runs import ROOT

CACHE = ROOT / "build" / "bench" / "trainable"
CLASSES = 10

# The first two keep every parameter. The others are the default calls, which fold.
EXPORTERS = {
    "legacy": {"dynamo": False, "do_constant_folding": False},
    "dynamo": {"dynamo": True, "optimize": False},
    "legacy-default": {"dynamo": False},
    "dynamo-default": {"dynamo": True},
}


@dataclass(frozen=True)
class Model:
    make: Callable[[], Any]
    sample: tuple[int, ...]
    """About the smallest that leaves the last batch normalisation a few values."""
    text: bool = False


def from_torchvision(name: str, **options: Any) -> Callable[[], Any]:
    def make() -> Any:
        import torchvision

        return torchvision.models.get_model(name, num_classes=CLASSES, **options)

    return make


def from_timm(name: str, **options: Any) -> Callable[[], Any]:
    def make() -> Any:
        import timm

        return timm.create_model(name, num_classes=CLASSES, **options)

    return make


def vgg19() -> Any:
    """For 32x32 images, whose last features are 1x1 where torchvision's are 7x7."""
    import torchvision
    from torch import nn

    net = torchvision.models.VGG(
        torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["E"]), CLASSES, False
    )
    net.avgpool = nn.AdaptiveAvgPool2d(1)
    net.classifier[0] = nn.Linear(512, 4096)
    for part in net.features:
        if isinstance(part, nn.Conv2d):
            nn.init.kaiming_normal_(part.weight)
    return net


def char_lstm(tokens: int = CLASSES, widths: tuple[int, ...] = (256, 256)) -> Any:
    """The built-in char-lstm, with its names."""
    from torch import nn

    net: Any = nn.Module()
    net.embedding = nn.Embedding(tokens, 64)
    for depth, sizes in enumerate(zip((64, *widths), widths, strict=False), 1):
        net.add_module(f"lstm{depth}", nn.LSTM(*sizes, batch_first=True))
    net.head = nn.Linear(widths[-1], tokens)

    def forward(self: Any, text: Any) -> Any:
        state = self.embedding(text)
        for depth in range(1, len(widths) + 1):
            state, _ = getattr(self, f"lstm{depth}")(state)
        return self.head(state)

    net.__class__ = type("CharLstm", (nn.Module,), {"forward": forward})
    return net


def keras_cnn() -> Any:
    """Channels last, and ending in a softmax. It runs on PyTorch, which differentiates it."""
    import os

    os.environ["KERAS_BACKEND"] = "torch"
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    biased = {"bias_initializer": "random_normal"}
    return keras.Sequential(
        [
            keras.Input((20, 16, 3)),
            layers.Rescaling(0.5, offset=-0.25),
            layers.Conv2D(8, 3, padding="same", activation="relu", **biased),
            layers.MaxPooling2D(),
            layers.SeparableConv2D(16, 3, strides=2, padding="same", activation="relu", **biased),
            layers.AveragePooling2D(2),
            layers.Flatten(),
            layers.Dense(CLASSES, activation="softmax", **biased),
        ]
    )


MODELS = {
    "lstm": Model(char_lstm, (12,), text=True),
    "resnet18": Model(from_torchvision("resnet18"), (3, 64, 64)),
    "mobilenet_v2": Model(from_torchvision("mobilenet_v2"), (3, 64, 64)),
    "googlenet": Model(
        from_torchvision("googlenet", aux_logits=False, init_weights=True), (3, 64, 64)
    ),
    "convnext": Model(from_timm("convnext_tiny", ls_init_value=0.1), (3, 32, 32)),
    "vgg19": Model(vgg19, (3, 32, 32)),
    "densenet121": Model(from_torchvision("densenet121"), (3, 64, 64)),
    "densenet201": Model(from_torchvision("densenet201"), (3, 64, 64)),
    "inception_v4": Model(from_timm("inception_v4"), (3, 107, 107)),
    "resnet152": Model(from_torchvision("resnet152"), (3, 64, 64)),
}


def module(name: str) -> Any:
    """The model with the weights of seed 0, in training mode but with dropout off.

    With PyTorch's own scales and shifts the deep ones are chaotic: after three steps its float32
    and float64 runs differ by the whole update, which would let any result pass for right.
    """
    import torch

    torch.manual_seed(0)
    net = MODELS[name].make().train()
    for part in net.modules():
        if isinstance(part, torch.nn.Dropout):
            part.p = 0.0
        if isinstance(part, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(part.weight, 0.4, 0.6)
            torch.nn.init.uniform_(part.bias, 0.8, 1.2)
    return net


def samples(name: str, count: int, side: int = 0) -> Any:
    import torch

    shape = (count, 3, side, side) if side else (count, *MODELS[name].sample)
    return torch.randint(CLASSES, shape) if MODELS[name].text else torch.randn(shape)


def export(net: Any, example: Any, path: Path, exporter: str) -> None:
    import torch

    options: dict[str, Any] = dict(EXPORTERS[exporter])
    net.train(not exporter.endswith("default"))
    for part in net.modules():
        if isinstance(part, torch.nn.modules.batchnorm._BatchNorm):
            part.eval()
    if exporter == "legacy":
        options["training"] = torch.onnx.TrainingMode.PRESERVE
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(sys.stderr):
        torch.onnx.export(
            net, (example,), path, input_names=["x"], output_names=["y"], verbose=False, **options
        )
    net.train()


def exported(name: str, exporter: str = "legacy", side: int = 0) -> Path:
    """The file of `module(name)`, with a fixed batch of 1. It is made once."""
    path = CACHE / f"{name}-{exporter}{f'-{side}' if side else ''}.onnx"
    finished = path.with_suffix(".done")
    if not finished.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        export(module(name), samples(name, 1, side), path, exporter)
        finished.touch()
    return path
