"""Hugging Face's Trainer and Lightning's are workers with a callback."""

import subprocess
import sys

import pytest
import torch
from common import assert_close, loss_of, network, sgd
from safetensors.torch import load_file

# Each gives `train(**options)`, which returns the callback. An epoch is the five batches of
# `loss_of`, and a step takes two of them, so that an epoch's last step has only one.
SAMPLES = """
    rank = covey.rank()
    batches = [batch(rank, step) for step in range(5)]
    samples = [sample for inputs, labels in batches for sample in zip(inputs, labels)]
"""
HUGGING_FACE = """
    import transformers

    class Model(nn.Sequential):
        def forward(self, inputs, labels):
            logits = super().forward(inputs)
            return {"loss": nn.functional.cross_entropy(logits, labels), "logits": logits}

    model = Model(*network(seed=rank))
    rows = [{"inputs": inputs, "labels": label} for inputs, label in samples]

    def train(epochs, callback):
        arguments = transformers.TrainingArguments(
            f"out{rank}", num_train_epochs=epochs, per_device_train_batch_size=16,
            gradient_accumulation_steps=2, max_grad_norm=0.5, lr_scheduler_type="constant",
            train_sampling_strategy="sequential", logging_steps=2, eval_strategy="epoch",
            save_strategy="epoch", save_total_limit=1, use_cpu=True, disable_tqdm=True,
        )
        transformers.Trainer(
            model, arguments, train_dataset=rows, eval_dataset=rows[:16], callbacks=[callback],
            optimizers=(sgd(model), None), compute_metrics=lambda _: {"accuracy": 0.25 + rank / 2},
        ).train()

    Callback = covey.huggingface.Callback
"""
LIGHTNING = """
    Callback = covey.lightning.Callback
    # Both of its names must work, whichever is imported first.
    L = __import__("pytorch_lightning" if rank else "lightning")

    class Model(nn.Sequential, L.LightningModule):
        def training_step(self, batch):
            loss = nn.functional.cross_entropy(self(batch[0]), batch[1])
            self.log("loss", loss)
            return loss

        def validation_step(self, batch):
            self.log("accuracy", 0.25 + rank / 2)

        def configure_optimizers(self):
            return sgd(self)

    model = Model(*network(seed=rank))
    loader = torch.utils.data.DataLoader(samples, 16)

    def train(epochs, callback):
        L.Trainer(
            default_root_dir=f"out{rank}", min_epochs=epochs, max_epochs=epochs,
            accumulate_grad_batches=2, gradient_clip_val=0.5, log_every_n_steps=2, logger=False,
            accelerator="cpu", enable_progress_bar=False, callbacks=[callback],
        ).fit(model, loader, loader)
"""
TRAINERS = {"huggingface": HUGGING_FACE, "lightning": LIGHTNING}
TWO_EPOCHS = """
    callback = Callback(**({"samples": 240} if rank else {}))
    train(2, callback)
    assert callback.worker.stopped == (covey.size() > 1)
    save(rank, model.state_dict())
"""
SHARES = {0: 80 / 320, 1: 240 / 320}
GROUPS = [(0, 1), (2, 3), (4,)] * 2
each_trainer = pytest.mark.parametrize("trainer", TRAINERS)


def step_on(model, optimizer, trainer, shares, group):
    optimizer.zero_grad()
    # Only Hugging Face's Trainer allows for a short group.
    divisor = len(group) if trainer == "huggingface" else 2
    for rank, share in shares.items():
        (share * sum(loss_of(model, rank, step) for step in group) / divisor).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
    optimizer.step()


def trained(trainer, shares):
    model = network()
    optimizer = sgd(model)
    for group in GROUPS:
        step_on(model, optimizer, trainer, shares, group)
    return model.state_dict()


def last_checkpoint(jobs, trainer, rank):
    if trainer == "huggingface":
        (file,) = jobs.folder.glob(f"out{rank}/checkpoint-*/model.safetensors")
        return load_file(file)
    (file,) = jobs.folder.glob(f"out{rank}/checkpoints/*.ckpt")
    return torch.load(file)["state_dict"]


def steps_with(jobs, name):
    logs = [event for event in jobs.events("log") if event["node"] == "worker-1"]
    return [event["step"] for event in logs if name in event["figures"]]


@each_trainer
def test_under_sync_gradients_are_averaged_once_a_step_and_then_clipped(jobs, trainer):
    script = jobs.script(SAMPLES, TRAINERS[trainer], TWO_EPOCHS)
    job = jobs.train(script, "strategy.name=sync").wait()
    assert_close(jobs.model(), trained(trainer, SHARES))
    # A round or two end the job. One for each batch would make more than ten.
    assert job.summary["steps"] == 6 and job.summary["syncs"] <= 8
    assert "CoveyWarning" not in job.errors


@each_trainer
def test_under_fda_the_last_checkpoint_and_the_figures_are_the_jobs(jobs, trainer):
    script = jobs.script(SAMPLES, TRAINERS[trainer], TWO_EPOCHS)
    job = jobs.train(script, "strategy.name=fda", "strategy.theta=1e9").wait()
    own = {rank: trained(trainer, {rank: 1}) for rank in SHARES}
    mean = {key: sum(SHARES[rank] * own[rank][key] for rank in own) for key in own[0]}
    assert_close(jobs.model(), mean)
    for rank in SHARES:
        assert_close(jobs.saved(rank), jobs.model(), 0)
        assert_close(last_checkpoint(jobs, trainer, rank), jobs.model(), 0)
    assert job.summary["accuracy"] == 0.5 and job.summary["loss"] > 0
    assert steps_with(jobs, "accuracy") == [3, 6]
    # Lightning's callback also sends an epoch's last value.
    assert steps_with(jobs, "loss") == ([2, 4, 6] if trainer == "huggingface" else [2, 3, 4, 6])


@each_trainer
def test_the_jobs_target_stops_the_trainer_and_the_script_goes_on(jobs, trainer):
    endless = "train(10**6, Callback()); save(rank, model.state_dict())"
    script = jobs.script(SAMPLES, TRAINERS[trainer], endless)
    job = jobs.train(script, "strategy.max_round=4", "stop.accuracy=0.2", workers=1).wait()
    assert job.summary["reached"]
    assert_close(jobs.saved(0), jobs.model(), 0)


@each_trainer
def test_with_no_job_the_trainer_runs_as_it_did(jobs, trainer):
    jobs.start(*jobs.script(SAMPLES, TRAINERS[trainer], TWO_EPOCHS)).wait()
    assert_close(jobs.saved(0), trained(trainer, {0: 1}))


def test_ctrl_c_in_lightning_takes_the_site_out_of_the_job(jobs):
    interrupted = """
        def interrupt(*_):
            if rank == 1 and model.global_step == 2:
                raise KeyboardInterrupt

        model.register_forward_hook(interrupt)
        train(2, Callback())
    """
    script = jobs.script(SAMPLES, LIGHTNING, interrupted)
    job = jobs.train(script, "strategy.name=fda", "strategy.theta=1e9").wait()
    (left,) = job.summary["left"]
    assert (left["node"], left["reason"]) == ("worker-2", "its script raised KeyboardInterrupt")
    assert_close(jobs.model(), trained("lightning", {0: 1}))


def test_importing_covey_imports_no_trainer():
    check = """if True:
        import covey, sys
        assert not {"torch", "transformers", "lightning"} & set(sys.modules)
        assert not hasattr(covey, "keras")
    """
    subprocess.run([sys.executable, "-c", check], check=True)
