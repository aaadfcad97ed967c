"""What some benchmarks need from the machine."""

import os
from pathlib import Path


class Unavailable(Exception):
    """The benchmark cannot run here; the message says what is missing."""


def mnist() -> str:
    folder = os.environ.get("COVEY_MNIST")
    if not folder:
        raise Unavailable("set COVEY_MNIST to a folder with MNIST's four IDX files")
    return os.path.abspath(folder)


def banking77() -> Path:
    folder = os.environ.get("COVEY_BANKING77")
    if not folder:
        raise Unavailable("set COVEY_BANKING77 to a folder with Banking77's train.csv and test.csv")
    return Path(folder)


def has_bf16() -> bool:
    """Processors with AMX have these instructions too."""
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text().split()


def shakespeare() -> Path:
    file = os.environ.get("COVEY_SHAKESPEARE")
    if not file:
        raise Unavailable("set COVEY_SHAKESPEARE to the 1.1 MB of Shakespeare's plays in char-rnn")
    return Path(file)


def uci_tables() -> Path:
    folder = os.environ.get("COVEY_UCI")
    if not folder:
        raise Unavailable(
            "set COVEY_UCI to a folder with the UCI repository's adult.data, bank-full.csv, "
            "abalone.data, and the four processed.*.data of Heart Disease"
        )
    return Path(folder)


def root() -> None:
    if os.geteuid() != 0:
        raise Unavailable("network namespaces need root")
