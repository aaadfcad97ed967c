"""Makes Lightning's Trainer a worker: `Trainer(callbacks=[covey.lightning.Callback()])`."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from covey._attached import AttachedWorker
from covey._trainers import TrainerHooks

if TYPE_CHECKING:
    from lightning.pytorch import Callback as _Base
    from lightning.pytorch import LightningModule, Trainer
else:
    # Lightning has two names, often installed together, and each takes only its own callbacks.
    _packages = ("lightning.pytorch", "pytorch_lightning")
    _installed = [name for name in _packages if find_spec(name.partition(".")[0])] or _packages
    _Base = type("_Base", tuple(import_module(name).Callback for name in _installed), {})

__all__ = ["Callback"]


class Callback(TrainerHooks, _Base):
    """Attaches when training begins, and finishes at its last step. `worker` is the `Worker`."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._sent: dict[str, Any] = {}
        self._attach(pl_module, trainer.optimizers, trainer.train_dataloader)

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        self._accumulate(only=not _takes_step(trainer, batch_idx))

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self._accumulate(only=False)
        if self.worker.stopped:
            trainer.should_stop = True
            trainer.fit_loop.min_epochs = trainer.fit_loop.epoch_loop.min_steps = 0
        is_last = self.worker.stopped or _is_last_batch_of_training(trainer, batch_idx)
        every = trainer.log_every_n_steps  # type: ignore[attr-defined]
        is_due = every and _takes_step(trainer, batch_idx) and trainer.global_step % every == 0
        if is_due or is_last:
            self._send(trainer)
        # The last validation and checkpoint come before on_train_end.
        if is_last:
            self.worker.finish()

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._send(trainer)  # What was logged at the end of the epoch before.

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._send(trainer)

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._send(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._send(trainer)
        self.worker.finish()

    def on_exception(
        self, trainer: Trainer, pl_module: LightningModule, exception: BaseException
    ) -> None:
        # Lightning turns Ctrl-C into an exit that would pass for a clean one.
        if isinstance(self.worker, AttachedWorker) and not self.worker.stopped:
            self.worker._session.leave(exception)

    def _send(self, trainer: Trainer) -> None:
        """Lightning keeps each figure's last tensor, so those that are still there are skipped."""
        if self._has_job:
            old, self._sent = self._sent, dict(trainer.logged_metrics)
            figures = self._sent.items()
            self._log({k: v for k, v in figures if k not in old or not v.is_set_to(old[k])})


def _ends_epoch(trainer: Trainer, batch_index: int) -> bool:
    return trainer.is_last_batch or batch_index + 1 == trainer.num_training_batches


def _takes_step(trainer: Trainer, batch_index: int) -> bool:
    ends_group = (batch_index + 1) % trainer.accumulate_grad_batches == 0
    return ends_group or _ends_epoch(trainer, batch_index)


def _is_last_batch_of_training(trainer: Trainer, batch_index: int) -> bool:
    in_last_epoch = trainer.current_epoch + 1 == trainer.max_epochs
    out_of_steps = 0 <= trainer.max_steps <= trainer.global_step
    return out_of_steps or (in_last_epoch and _ends_epoch(trainer, batch_index))
