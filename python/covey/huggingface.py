"""Makes Hugging Face's Trainer a worker: `Trainer(callbacks=[covey.huggingface.Callback()])`."""

import math
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from covey._errors import warn
from covey._trainers import TrainerHooks, length

__all__ = ["Callback"]


class Callback(TrainerHooks, TrainerCallback):
    """Attaches when training begins, and finishes at its last step. `worker` is the `Worker`."""

    _batches_left = 0  # Before the next optimiser step.

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._attach(kwargs["model"], [kwargs["optimizer"]], kwargs["train_dataloader"])
        if self._has_job and args.load_best_model_at_end:
            warn(
                "load_best_model_at_end may leave a checkpoint of this site in the model, in place "
                "of the job's final weights"
            )

    def on_step_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._batches_left = group = args.gradient_accumulation_steps
        # An epoch's last step may have fewer.
        if batches := length(kwargs["train_dataloader"]):
            taken = state.global_step % math.ceil(batches / group) * group
            self._batches_left = min(group, batches - taken)
        self._accumulate(only=self._batches_left > 1)

    def on_substep_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._batches_left -= 1
        self._accumulate(only=self._batches_left > 1)

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        # The Trainer's last evaluation and checkpoint come before on_train_end.
        if self.worker.stopped or control.should_training_stop:
            control.should_training_stop = True
            self.worker.finish()

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        figures = dict(kwargs["logs"])
        # The Trainer prefixes every metric, and the job's summary and stop rule read "accuracy".
        if "eval_accuracy" in figures:
            figures.setdefault("accuracy", figures["eval_accuracy"])
        self._log(figures)
        # Another callback may have stopped the Trainer, which logs before it loads a best model.
        if "train_runtime" in figures:
            self.worker.finish()

    def on_train_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self.worker.finish()
