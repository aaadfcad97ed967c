"""What some benchmarks need from the machine."""

import os


class Unavailable(Exception):
    """The benchmark cannot run here; the message says what is missing."""


def mnist() -> str:
    folder = os.environ.get("COVEY_MNIST")
    if not folder:
        raise Unavailable("set COVEY_MNIST to a folder with MNIST's four IDX files")
    return os.path.abspath(folder)


def root() -> None:
    if os.geteuid() != 0:
        raise Unavailable("network namespaces need root")
