"""One session for all the processes of a site."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch

from covey import _native
from covey._errors import Error, JobError
from covey._model import Model
from covey._site import Site
from covey._store import Store

T = TypeVar("T")


class Place(NamedTuple):
    name: str
    rank: int
    size: int
    averages_gradients: bool
    needs_direction: bool


class Session:
    """The leader runs covey's session. Whatever that asks of its store, the others repeat."""

    def __init__(self, model: Model, samples: int, options: _native.Options) -> None:
        self.site = Site()
        self.steps = 0
        self.holds_old_checkpoint = False
        self.error: BaseException | None = None
        self._connection: _native.Connection | None = None
        self._lock = threading.RLock()  # Each GPU has a thread of its own for the backward pass.
        for entry in model.entries:
            self.site.register(entry.name, entry.tensor)
        if self.site.leads:
            try:
                self._connection = _native.Connection(options)
            except Error as error:
                self.site.share(("raise", error))
                raise
        self.place = self.call(
            lambda job: Place(
                job.name, job.rank, job.size, job.averages_gradients, job.needs_direction
            )
        )
        try:
            self.running = self._start(model, samples)
        except BaseException as error:
            self.leave(error)
            raise

    def _start(self, model: Model, samples: int) -> bool:
        self.store = Store(model, self.site, self.place.needs_direction)
        buffers = self.store.buffers
        digests = buffers.frozen_digests()
        weights = self.store.initial_weights()
        constants = self.call(
            lambda job: job.introduce(
                [entry.describe(digests.get(entry.name, "")) for entry in model.entries],
                buffers.read_statistics(),
                samples,
                weights.view(torch.uint8),
                buffers.constants(),
            )
        )
        weights = weights.new_empty(0)
        if constants is not None:
            buffers.write_constants(constants)
        buffers.watch(digests)
        self._target = self.store if self.site.alone else _Relay(self.store, self.site)
        return self.call(lambda job: job.start(self._target, self.store.staging))

    def call(self, action: Callable[[_native.Connection], T]) -> T:
        """All processes call this together, and all get the leader's result or its error."""
        with self._lock:
            if self.error:
                raise JobError("this worker has left its job after an error") from self.error
            try:
                return self._lead(self._connection, action) if self._connection else self._follow()
            except BaseException as error:
                self.leave(error)
                raise

    def log(self, figures: list[tuple[str, float]]) -> bool:
        """Only the leader's are sent. False if the job is no longer there to take them."""
        with self._lock:
            return not self._connection or self._connection.log(figures)

    def leave(self, error: BaseException | None = None) -> None:
        """An error's text may quote the site's data, so the job learns only its type."""
        self.error = self.error or error
        reason = f"its script raised {type(error).__name__}" if error else "its script has ended"
        if isinstance(error, Error):
            reason = str(error)
        if self._connection:
            self._connection.leave(reason)

    def _lead(self, job: _native.Connection, action: Callable[[_native.Connection], T]) -> T:
        try:
            result = action(job)
        except Error as error:
            self.site.share(("raise", error))
            raise
        self.steps, self.holds_old_checkpoint = job.steps, job.holds_old_checkpoint
        self.site.share(("return", result, self.steps, self.holds_old_checkpoint))
        return result

    def _follow(self) -> Any:
        while True:
            request: tuple[Any, ...] = self.site.share(())
            match request:
                case "return", result, steps, old:
                    self.steps, self.holds_old_checkpoint = steps, old
                    return result
                case "raise", error:
                    raise error
                case method, arguments:
                    getattr(self.store, method)(*arguments)


class _Relay:
    """Stands in for the leader's store, and has the other processes call theirs too."""

    # A process with a whole replica answers these alone.
    READS = ("read_", "drift_sums", "begin_monitoring")

    def __init__(self, store: Store, site: Site) -> None:
        self._store = store
        self._site = site

    def __getattr__(self, method: str) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            if self._store.sharded or not method.startswith(self.READS):
                self._site.share((method, arguments))
            return getattr(self._store, method)(*arguments)

        return call
