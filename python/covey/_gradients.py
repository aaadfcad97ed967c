"""Under `sync`: sends gradients while the backward pass runs, and averages them at its end."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import Variable

from covey._errors import InputError
from covey._model import Model
from covey._native import Gradients
from covey._session import Session


class GradientAverager:
    def __init__(self, model: Model, session: Session, on_stop: Callable[[], None]) -> None:
        self.paused = False
        self.averaged = False  # The gradients, as they are now.
        self._session = session
        self._on_stop = on_stop
        self._names = [entry.name for entry in model.trained]
        self._layers = model.layer_numbers()
        self._replicas = [m for m in model.modules if hasattr(m, "require_backward_grad_sync")]
        # DDP and FSDP go on changing a gradient until the pass is over.
        self._pushes_early = session.site.alone and not session.store.sharded and not self._replicas
        self._in_pass = False
        self._ready: set[int] = set()
        self._unpushed = len(self._layers)
        register: Callable[..., Any] = torch.Tensor.register_post_accumulate_grad_hook
        self._hooks = [
            register(entry.tensor, functools.partial(self._note, index))
            for index, entry in enumerate(model.trained)
        ]

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def average(self) -> None:
        self._in_pass = False
        self._ready.clear()
        self._unpushed = len(self._layers)
        self.averaged = True
        outcome = self._session.call(lambda job: job.average_gradients())
        if outcome is Gradients.STOPPED:
            self._on_stop()
        elif outcome is not Gradients.AVERAGED:
            self._session.store.spoil_gradients()

    def _note(self, index: int, _tensor: torch.Tensor) -> None:
        self.averaged = False
        if self.paused or not all(m.require_backward_grad_sync for m in self._replicas):
            return
        if not self._in_pass:
            self._in_pass = True
            # What a callback queues runs after the callbacks of DDP and FSDP.
            queue = Variable._execution_engine.queue_callback
            queue(lambda: queue(self.average))
        if not self._pushes_early:
            return
        if index >= self._unpushed:
            raise InputError(
                f'"{self._names[index]}" got a second gradient after its first was sent; '
                "checkpoint with use_reentrant=False, and do not retry a backward pass that failed"
            )
        self._ready.add(index)
        first = self._unpushed
        while first - 1 in self._ready:
            first -= 1
        # Only whole layers leave.
        while 0 < first < self._unpushed and self._layers[first] == self._layers[first - 1]:
            first += 1
        if first < self._unpushed:
            self._unpushed = first
            self._session.call(lambda job: job.push_gradients(self._layers[first]))
