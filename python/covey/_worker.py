"""The calls that a training script makes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, SupportsFloat

from covey import _launch
from covey._errors import InputError

if TYPE_CHECKING:
    from torch.nn import Module
    from torch.optim import Optimizer


class Worker:
    """This script's part in a job. `attach` makes it. With no job, its methods do nothing."""

    @property
    def stopped(self) -> bool:
        """The job has ended, and the model holds the final weights."""
        return False

    @property
    def steps(self) -> int:
        """The steps that the job has taken, those before this script joined it too."""
        return 0

    def step(self) -> None:
        """Reports that the weights have taken a step. An attached optimiser calls this itself."""

    def log(self, **figures: SupportsFloat) -> None:
        """Sends figures to the dashboard, `metrics.jsonl` and TensorBoard."""

    @contextlib.contextmanager
    def shared(self) -> Iterator[None]:
        """Within this, the model holds the last committed weights, to score or save them."""
        yield

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Under `sync`, backward passes within this only accumulate their gradients."""
        yield

    def finish(self) -> None:
        """Hands in the rest, waits for the others, and leaves the final weights in the model."""


_place: tuple[int, int] | None = None


def attach(
    model: Module | Sequence[Module] | Mapping[str, Module],
    optimizer: Optimizer | Sequence[Optimizer] | None = None,
    *,
    samples: int | None = None,
    join: str | None = None,
    name: str | None = None,
    tls: str | os.PathLike[str] | None = None,
) -> Worker:
    """Joins the job that started this script, or the one at `join`, and waits until it begins.

    The model then holds the job's weights. `samples`, the size of this site's data, weights its
    updates. `name` is the place to take, and `tls` this node's folder from `covey certs`. With no
    job, the script runs as it did.
    """
    global _place
    options = _launch.options(join, name, tls)
    if options is None:
        return Worker()
    if samples is not None and (not hasattr(samples, "__index__") or samples < 1):
        raise InputError(f"samples must be a whole number above 0, not {samples!r}")
    from covey._attached import AttachedWorker

    worker = AttachedWorker(model, optimizer, int(samples or 0), options)
    _place = worker.place.rank, worker.place.size
    return worker


def rank() -> int:
    """This worker's number, from 0. It is 0 with no job."""
    return _place[0] if _place else _launch.number("COVEY_RANK") or 0


def size() -> int:
    """The number of workers that the job lists. It is 1 with no job."""
    return _place[1] if _place else _launch.number("COVEY_SIZE") or 1
