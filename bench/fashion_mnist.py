"""Fashion-MNIST, as Debian installs it."""

import gzip
from functools import cache
from pathlib import Path

import numpy as np

from bench.runs import ROOT

FOLDER = Path("/usr/share/datasets/fashion-mnist")
SHARDS = 5


def read_part(part: str) -> tuple[np.ndarray, np.ndarray]:
    """The images and the labels of "train" or "t10k"."""

    def read(name: str, header: int) -> np.ndarray:
        packed = (FOLDER / f"{part}-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


@cache
def shards(split: str, seed: int) -> Path:
    """A folder with 0.npz to 4.npz, and test.npz."""
    folder = ROOT / "build" / "bench" / "shards" / f"{split}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    images, labels = read_part("train")
    owners = random.permutation(len(labels)) % SHARDS
    for label in range(10) if split == "dirichlet" else ():
        chosen = labels == label
        owners[chosen] = random.choice(SHARDS, chosen.sum(), p=random.dirichlet([0.5] * SHARDS))
    for worker in range(SHARDS):
        np.savez(folder / f"{worker}.npz", x=images[owners == worker], y=labels[owners == worker])
    images, labels = read_part("t10k")
    np.savez(folder / "test.npz", x=images, y=labels)
    return folder
