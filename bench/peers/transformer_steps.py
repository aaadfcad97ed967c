"""Steps of a transformer on random tokens, with AdamW. Writes its times and its peak memory."""

import json
import os
import sys
import time
from pathlib import Path

import torch
from torch import nn

from bench.processes import status_bytes

VOCABULARY = 2048
CONTEXT = 64


def main(folder: str, width: int, layers: int, sequences: int, steps: int) -> None:
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Embedding(VOCABULARY, width),
        *(
            nn.TransformerEncoderLayer(width, width // 64, 4 * width, 0, batch_first=True)
            for _ in range(layers)
        ),
        nn.Linear(width, VOCABULARY),
    )
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    # Hooks run in order, so covey's lies between these two.
    marks: list[float] = []
    optimizer.register_step_post_hook(lambda *_: marks.append(time.perf_counter()))
    began = time.perf_counter()
    import covey

    worker = covey.attach(model, optimizer)
    joining = time.perf_counter() - began
    optimizer.register_step_post_hook(lambda *_: marks.append(time.perf_counter()))

    torch.manual_seed(covey.rank())
    shares = []
    for _ in range(steps):
        tokens = torch.randint(VOCABULARY, (sequences, CONTEXT))
        began = time.perf_counter()
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(model(tokens).mT, tokens.roll(1)))
        optimizer.step()
        shares.append((marks[-2] - began, marks[-1] - marks[-2]))
    worker.finish()
    figures = {
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "joining": joining,
        "steps": shares,
        "memory": status_bytes(os.getpid(), "VmHWM"),
    }
    Path(folder, f"{covey.rank()}.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
