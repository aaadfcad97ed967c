"""Times PyTorch's SGD step on one model, in one memory format.

Prints {"torch": VERSION, "fastest_ms": [TIME, ...], "peak_mb": PEAK, "libraries_mb": START}, with a
time for each number of threads. The peak is the process's resident memory with the first of them,
and START is what it held before the model was made.
"""

import argparse
import json
import os
import re
import time
from pathlib import Path
from typing import Any

# These would hold a BLAS to another CPU's kernels, and it reads them as it loads.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import torch
import torchvision  # noqa: F401 (so that it counts among the libraries)
from torch import nn

from bench.trainable import CLASSES, module

LAYOUTS = {"contiguous": torch.contiguous_format, "channels_last": torch.channels_last}


def vgg16s(channels: int, side: int) -> nn.Module:
    """Pools before ReLU, as covey does: the same function for less work."""
    layers: list[nn.Module] = []
    for width in (64, 128, 256):
        layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)]
        layers += [nn.Conv2d(width, width, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(inplace=True)]
        channels, side = width, side // 2
    layers.append(nn.Flatten())
    for inputs in (channels * side * side, 512):
        layers += [nn.Linear(inputs, 512), nn.ReLU(inplace=True), nn.Dropout(0.5)]
    return nn.Sequential(*layers, nn.Linear(512, CLASSES))


def megabytes(field: str) -> float:
    found = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="vgg16s, or a name in bench.trainable")
    parser.add_argument("--shape", type=int, nargs=4, required=True, help="of a batch")
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--layout", choices=LAYOUTS, default="contiguous")
    parser.add_argument("--bf16", action="store_true", help="under autocast")
    given = parser.parse_args()

    torch.set_flush_denormal(True)
    torch.set_num_threads(given.threads[0])
    result: dict[str, Any] = {"torch": str(torch.__version__), "libraries_mb": megabytes("VmRSS")}
    images = torch.rand(given.shape).to(memory_format=LAYOUTS[given.layout])
    labels = torch.randint(CLASSES, given.shape[:1])
    model: Any = vgg16s(*given.shape[1:3]) if given.model == "vgg16s" else module(given.model)
    model = model.to(memory_format=LAYOUTS[given.layout])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, fused=True)

    def step() -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=given.bf16):
            loss = nn.functional.cross_entropy(model(images), labels)
        torch.autograd.backward(loss)
        optimizer.step()
        return (time.perf_counter() - start) * 1000

    for threads in given.threads:
        torch.set_num_threads(threads)
        result.setdefault("fastest_ms", []).append(min(step() for _ in range(given.steps)))
        result.setdefault("peak_mb", megabytes("VmHWM"))
    print(json.dumps(result))


if __name__ == "__main__":
    main()
