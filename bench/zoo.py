"""Well-known networks with seeded random weights, exported from PyTorch on demand."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.runs import ROOT

NAMES = ("resnet50", "resnext50_32x4d", "mobilenet_v2", "densenet121", "vit_tiny")
EXPORTERS = ("dynamo", "legacy")
ITEM_SHAPE = (3, 224, 224)


def model(name: str, exporter: str = "dynamo") -> Path:
    """The ONNX file, which maps `input` to `output`. The legacy export has a free batch axis and
    inline weights. The other has a batch of 1, and its weights in a second file."""
    if name not in NAMES or exporter not in EXPORTERS:
        raise ValueError(f"no {name} by {exporter}; there are {NAMES} by {EXPORTERS}")
    path = ROOT / "build" / "bench" / "models" / f"{name}-{exporter}.onnx"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        command = [sys.executable, "-m", "bench.zoo", name, exporter, str(draft)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"exporting {name} failed:\n{done.stderr}")
        # The model comes last, so that one which is there has its weights.
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file == draft):
            os.replace(file, path.parent / file.name)
    return path


def export(name: str, exporter: str, path: str) -> None:
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    if name == "vit_tiny":
        import timm

        network = timm.create_model("vit_tiny_patch16_224")
    else:
        import torchvision

        network = torchvision.models.get_model(name)

    with torch.no_grad():
        # Exporters merge equal tensors, which trained networks do not have.
        for parameter in network.parameters():
            if parameter.dim() == 1:
                parameter.add_(0.05 * torch.randn_like(parameter))
        # Statistics taken from one batch keep activations from vanishing or exploding.
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
        network.train()(torch.rand(2, *ITEM_SHAPE))

    torch.onnx.export(
        network.eval(),
        (torch.rand(1, *ITEM_SHAPE),),
        path,
        input_names=["input"],
        output_names=["output"],
        dynamo=exporter == "dynamo",
        dynamic_axes={"input": {0: "N"}, "output": {0: "N"}} if exporter == "legacy" else None,
    )


if __name__ == "__main__":
    export(*sys.argv[1:])
