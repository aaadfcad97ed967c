"""Models and batches that scripts and their tests share."""

import sys
import time
from pathlib import Path

import torch
from torch import nn


def network(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(8, 2500), nn.Tanh(), nn.Linear(2500, 3))


def batch(rank, step):
    generator = torch.Generator().manual_seed(1000 * step + rank)
    inputs = torch.randn(16, 8, generator=generator) + 0.3 * rank
    return inputs, inputs[:, :3].argmax(1)


def loss_of(model, rank, step):
    inputs, labels = batch(rank, step)
    return nn.functional.cross_entropy(model(inputs), labels)


def take_step(model, optimizer, rank, step):
    optimizer.zero_grad()
    loss = loss_of(model, rank, step)
    loss.backward()
    optimizer.step()
    return loss.item()


def sgd(model):
    return torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.5)


def save(name, value):
    torch.save(value, f"{name}.pt")


def tell(text):
    print(text, file=sys.stderr, flush=True)


def await_file(name):
    while not Path(name).exists():
        time.sleep(0.02)


def assert_close(found, expected, within=1e-6):
    torch.testing.assert_close(dict(found), dict(expected), rtol=0, atol=within)


def torchrun(command, processes=2):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    return [*launcher, "--local-addr=127.0.0.1", f"--nproc-per-node={processes}", *command[1:]]
