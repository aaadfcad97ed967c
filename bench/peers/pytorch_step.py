"""Times PyTorch's LeNet-5 training step (batch 32, Adam, one thread) under each of its settings.

Prints {"torch": VERSION, "step_ms": {SETTING: MEDIAN}}.
"""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable

# These would hold a BLAS to another CPU's kernels, and it reads them as it loads.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import torch
from torch import nn

BATCH = 32
WARM_UP_STEPS = 30
# Settings take turns, so that a busy spell on the machine slows them all alike.
STEPS_PER_TURN = 25


def lenet5() -> nn.Module:
    """Pools before ReLU, as covey does: the same function for less work."""
    return nn.Sequential(
        nn.Conv2d(1, 6, 5, padding=2),
        nn.MaxPool2d(2),
        nn.ReLU(inplace=True),
        nn.Conv2d(6, 16, 5),
        nn.MaxPool2d(2),
        nn.ReLU(inplace=True),
        nn.Flatten(),
        nn.Linear(400, 120),
        nn.ReLU(inplace=True),
        nn.Linear(120, 84),
        nn.ReLU(inplace=True),
        nn.Linear(84, 10),
    )


def timed_step(layout: torch.memory_format, fused: bool) -> Callable[[], float]:
    """Returns a function that trains for one step and says how many milliseconds that took."""
    model = lenet5().to(memory_format=layout)  # type: ignore[call-overload, unused-ignore]
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3, fused=fused or None)
    criterion = nn.CrossEntropyLoss()

    def step() -> float:
        images = torch.rand(BATCH, 1, 28, 28).to(memory_format=layout)
        labels = torch.randint(10, (BATCH,))
        start = time.perf_counter()
        optimizer.zero_grad()
        criterion(model(images), labels).backward()
        optimizer.step()
        return (time.perf_counter() - start) * 1000

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500, help="timed steps for each setting")
    steps: int = parser.parse_args().steps
    if steps < 1:
        parser.error("--steps must be at least 1")

    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    layouts = {"contiguous": torch.contiguous_format, "channels_last": torch.channels_last}
    settings = {
        f"{name}/{'fused' if fused else 'default'}": timed_step(layout, fused)
        for name, layout in layouts.items()
        for fused in (False, True)
    }
    for step in settings.values():
        for _ in range(WARM_UP_STEPS):
            step()

    times: dict[str, list[float]] = {name: [] for name in settings}
    for done in range(0, steps, STEPS_PER_TURN):
        for name, step in settings.items():
            times[name].extend(step() for _ in range(min(STEPS_PER_TURN, steps - done)))
    medians = {name: round(statistics.median(values), 4) for name, values in times.items()}
    print(json.dumps({"torch": str(torch.__version__), "step_ms": medians}))


if __name__ == "__main__":
    main()
