"""Train one PyTorch model on several machines with a slow network between them.

    import covey
    worker = covey.attach(model, optimizer)

Importing this does not import PyTorch.
"""

from importlib import import_module
from types import ModuleType

from covey._errors import CoveyWarning, Error, InputError, JobError
from covey._native import VERSION as __version__
from covey._train import train
from covey._worker import Worker, attach, rank, size

__all__ = [
    "CoveyWarning",
    "Error",
    "InputError",
    "JobError",
    "Worker",
    "__version__",
    "attach",
    "rank",
    "size",
    "train",
]


def __getattr__(name: str) -> ModuleType:
    # Each of these imports its trainer, which takes seconds.
    if name in ("huggingface", "lightning"):
        return import_module(f"covey.{name}")
    raise AttributeError(f"module 'covey' has no attribute {name!r}")
