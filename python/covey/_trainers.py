"""What the callbacks of all trainers do alike."""

import contextlib
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from covey._errors import warn
from covey._worker import Worker, attach


class TrainerHooks:
    def __init__(
        self,
        *,
        samples: int | None = None,
        join: str | None = None,
        name: str | None = None,
        tls: str | os.PathLike[str] | None = None,
    ) -> None:
        """The arguments are those of `covey.attach`. `samples` defaults to the training set's."""
        self.worker = Worker()
        self._samples, self._join, self._name, self._tls = samples, join, name, tls
        self._no_sync = contextlib.ExitStack()

    @property
    def _has_job(self) -> bool:
        return type(self.worker) is not Worker

    def _attach(
        self, model: torch.nn.Module, optimizers: Sequence[torch.optim.Optimizer], loader: Any
    ) -> None:
        samples = self._samples
        if samples is None:
            samples = length(getattr(loader, "dataset", None))
        self.worker = attach(
            model, optimizers, samples=samples, join=self._join, name=self._name, tls=self._tls
        )

    def _accumulate(self, only: bool) -> None:
        """Says whether the next backward pass only accumulates its gradients."""
        self._no_sync.close()
        if only:
            self._no_sync.enter_context(self.worker.no_sync())

    def _log(self, figures: Mapping[str, Any]) -> None:
        if not self._has_job:
            return
        scalars = {}
        for name, value in figures.items():
            if isinstance(value, numbers.Real) or getattr(value, "shape", None) in ((), (1,)):
                scalars[name] = value
            else:
                warn(f"the figure {name} is not one number, so the job does not record it")
        self.worker.log(**scalars)


def length(data: Any) -> int | None:
    """A DataLoader has `__len__` even if its data set does not."""
    try:
        return len(data) or None
    except (TypeError, NotImplementedError):
        return None
