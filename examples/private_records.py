"""Protects each record with Opacus, whose DP-SGD runs at every site as it would without covey.

A site's file is a .npz with rows `x` and classes `y`. Without one, the site makes rows up.
"""

import argparse

import covey
import numpy as np
import torch
from opacus import PrivacyEngine
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

DELTA = 1e-5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", nargs="?")
parser.add_argument("--classes", type=int, default=3)
parser.add_argument("--epsilon", type=float, default=3)
parser.add_argument("--epochs", type=int, default=10)
args = parser.parse_args()

if args.file:
    arrays = np.load(args.file)
    x, y = torch.tensor(arrays["x"]).float().flatten(1), torch.tensor(arrays["y"]).long()
else:
    x = torch.randn(2000, 16)
    y = x[:, : args.classes].argmax(1)
held_out = len(y) // 10

network = nn.Sequential(nn.Linear(x.shape[1], 32), nn.Tanh(), nn.Linear(32, args.classes))
engine = PrivacyEngine()
model, optimizer, loader = engine.make_private_with_epsilon(
    module=network,
    optimizer=torch.optim.SGD(network.parameters(), lr=0.5),
    data_loader=DataLoader(TensorDataset(x[held_out:], y[held_out:]), batch_size=64),
    target_epsilon=args.epsilon,
    target_delta=DELTA,
    epochs=args.epochs,
    max_grad_norm=1.0,
)
worker = covey.attach(network, optimizer, samples=len(y) - held_out)

for inputs, labels in (batch for _ in range(args.epochs) for batch in loader):
    optimizer.zero_grad()
    torch.autograd.backward(nn.functional.cross_entropy(model(inputs), labels))
    optimizer.step()
    if worker.stopped:
        break

worker.finish()
print(f"Each training record has spent ε = {engine.get_epsilon(DELTA):.2f} at δ = {DELTA}")
# What is logged is not covered by that ε, so it comes from other rows.
worker.log(accuracy=(network(x[:held_out]).argmax(1) == y[:held_out]).float().mean())
