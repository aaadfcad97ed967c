"""A worker that has a job: follows the script's optimisers, and its end."""

import atexit
import contextlib
import os
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar, SupportsFloat

import torch
from torch.optim import Optimizer

from covey import _native
from covey._correction import Arguments
from covey._errors import Error, InputError, warn
from covey._gradients import GradientAverager
from covey._model import Model
from covey._session import Session
from covey._worker import Worker

# A step is over when every optimiser has stepped, or one of them this often.
MOST_STEPS_ALONE = 16
# A script that still trains this long after the job has stopped is ended.
SECONDS_TO_STOP = 10


class AttachedWorker(Worker):
    _unfinished: ClassVar["AttachedWorker | None"] = None

    def __init__(
        self, modules: object, optimizers: object, samples: int, options: _native.Options
    ) -> None:
        earlier = AttachedWorker._unfinished
        if earlier and earlier._session.error:
            earlier._detach()
        elif earlier:
            raise InputError(
                "this script is attached already; give one attach a list of all its models and "
                "optimizers, or call finish() first"
            )
        model = Model(modules)
        self._optimizers = model.optimizers_of(optimizers)
        self._session: Session = Session(model, samples, options)
        self.place = self._session.place
        self._process = os.getpid()
        self._earlier_error = getattr(sys, "last_value", None)
        self._stepped: Counter[int] = Counter()
        self._stopped = self._finished = self._sharing = False
        self._overrun_began: float | None = None
        self._averager = None
        if self.place.averages_gradients:
            self._averager = GradientAverager(model, self._session, self._stop)
        self._hooks = []
        for optimizer in self._optimizers:
            # A compiled training step must not trace into these.
            before, after = map(torch.compiler.disable, (self._before_step, self._after_step))
            self._hooks.append(optimizer.register_step_pre_hook(before))
            self._hooks.append(optimizer.register_step_post_hook(after))
        AttachedWorker._unfinished = self
        atexit.register(self._at_exit)
        if not self._session.running:
            self._stop()

    @property
    def stopped(self) -> bool:
        return self._stopped

    @property
    def steps(self) -> int:
        return self._session.steps

    def step(self) -> None:
        if self._optimizers:
            warn("step() does nothing here, since the attached optimizer calls it")
        elif not self._finished:
            self._step()

    def log(self, **figures: SupportsFloat) -> None:
        numbers = [(name, _number(name, value)) for name, value in figures.items()]
        if numbers and not self._session.log(numbers):
            warn("the job is over or out of reach, so figures that are logged now are not recorded")

    @contextlib.contextmanager
    def shared(self) -> Iterator[None]:
        # With averaged gradients, all workers always hold the same weights.
        holds_it = self._averager or self._finished or self._sharing
        holds_it = holds_it or self._session.holds_old_checkpoint
        with contextlib.nullcontext() if holds_it else self._session.store.committed():
            outer, self._sharing = self._sharing, True
            try:
                yield
            finally:
                self._sharing = outer

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self._averager:
                stack.callback(setattr, self._averager, "paused", self._averager.paused)
                self._averager.paused = True
            yield

    def finish(self) -> None:
        if self._finished:
            return
        self._refuse_while_sharing("finish")
        self._detach()
        if not self._stopped:
            self._session.call(lambda job: job.finish())
        self._stop()

    def _detach(self) -> None:
        self._finished = True
        AttachedWorker._unfinished = None
        for hook in self._hooks:
            hook.remove()
        if self._averager:
            self._averager.close()

    def _before_step(
        self, optimizer: Optimizer, arguments: tuple[Any, ...], named: Any
    ) -> Arguments | None:
        self._refuse_while_sharing("train")
        runs_backward = any(callable(each) for each in (*arguments[1:], named.get("closure")))
        if self._averager and not (self._stopped or self._averager.averaged or runs_backward):
            self._averager.average()
        return self._session.store.correction.before_step(optimizer, arguments, named)

    def _after_step(self, optimizer: object, _arguments: object, _named: object) -> None:
        self._stepped[id(optimizer)] += 1
        all_have = len(self._stepped) == len(self._optimizers)
        if all_have or self._stepped[id(optimizer)] >= MOST_STEPS_ALONE or self._stopped:
            self._stepped.clear()
            self._step()

    def _step(self) -> None:
        self._refuse_while_sharing("train")
        if self._stopped:
            self._overrun()
            return
        if self._averager:
            if not self._averager.averaged and not self._optimizers:
                raise InputError(
                    'under strategy.name = "sync", each step needs a backward() to average'
                )
            self._averager.averaged = False
        if not self._session.call(lambda job: job.step()):
            self._stop()

    def _stop(self) -> None:
        self._stopped = True
        if self._averager:
            self._averager.close()
        self._session.store.restore()

    def _overrun(self) -> None:
        """Undoes a step that the script took after the job's end."""
        self._session.store.restore()
        if self._overrun_began is None:
            self._overrun_began = time.monotonic()
        if self._session.site.share(time.monotonic() - self._overrun_began > SECONDS_TO_STOP):
            print(
                f"covey: the job has stopped, so the script of {self.place.name} ends here; "
                "to run the rest of it, leave its loop when worker.stopped is true",
                file=sys.stderr,
            )
            sys.exit(0)

    def _refuse_while_sharing(self, verb: str) -> None:
        if self._sharing:
            raise InputError(f"a worker cannot {verb} within shared()")

    def _at_exit(self) -> None:
        if os.getpid() != self._process:
            return
        error = getattr(sys, "last_value", None)
        if error is not self._earlier_error or self._session.error:
            self._session.leave(error)
            return
        try:
            self.finish()
        except (Error, KeyboardInterrupt):
            traceback.print_exc()
            sys.stdout.flush()
            os._exit(1)  # Python would ignore the error, and end with status 0.
        self._session.leave()


def _number(name: str, value: SupportsFloat) -> float:
    try:
        if isinstance(value, str | bytes):
            raise TypeError
        return float(value.detach() if isinstance(value, torch.Tensor) else value)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"the figure {name} must be one number, not {value!r:.60}") from None
