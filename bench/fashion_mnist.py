"""Fashion-MNIST, as Debian installs it."""

import gzip
from pathlib import Path

import numpy as np

FOLDER = Path("/usr/share/datasets/fashion-mnist")


def read_part(part: str) -> tuple[np.ndarray, np.ndarray]:
    """The images and the labels of "train" or "t10k"."""

    def read(name: str, header: int) -> np.ndarray:
        packed = (FOLDER / f"{part}-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)
