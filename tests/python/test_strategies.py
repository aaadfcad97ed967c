"""Each strategy gives the weights that its definition does."""

import pytest
import torch
from common import assert_close, loss_of, network, sgd, take_step

PLAIN = """
    model = network(seed=covey.rank())
    optimizer = sgd(model)
    worker = covey.attach(model, optimizer, samples=100 * (covey.rank() + 1))
    for step in range(30):
        worker.log(loss=take_step(model, optimizer, covey.rank(), step))
    worker.finish()
    save(covey.rank(), model.state_dict())
"""
SHARES = [1 / 6, 2 / 6, 3 / 6]


@pytest.mark.parametrize("strategy", ["auto", "fda", "sync"])
def test_one_worker_trains_as_the_plain_script_does(jobs, strategy):
    jobs.train(jobs.script(PLAIN), f"strategy.name={strategy}", workers=1).wait()
    model = network()
    optimizer = sgd(model)
    for step in range(30):
        take_step(model, optimizer, 0, step)
    assert_close(jobs.model(), model.state_dict())
    assert_close(jobs.saved(0), jobs.model(), 0)


def test_with_no_job_the_script_runs_as_it_did(jobs):
    jobs.start(*jobs.script(PLAIN, "assert covey.size() == 1 and not worker.stopped")).wait()
    model = network()
    optimizer = sgd(model)
    for step in range(30):
        take_step(model, optimizer, 0, step)
    assert_close(jobs.saved(0), model.state_dict())


def test_sync_steps_with_the_mean_gradient_after_accumulating_and_clipping(jobs):
    script = jobs.script("""
        model = network(seed=covey.rank())
        optimizer = torch.optim.Adam(model.parameters(), eps=1e-3)
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 5, 0.5)
        worker = covey.attach(model, optimizer, samples=100 * (covey.rank() + 1))
        for step in range(0, 40, 2):
            optimizer.zero_grad()
            with worker.no_sync():
                loss_of(model, covey.rank(), step).backward()
            loss_of(model, covey.rank(), step + 1).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
            scheduler.step()
    """)
    job = jobs.train(
        script, "strategy.name=sync", "strategy.servers=2", "checkpoint.every=7", workers=3
    ).wait()
    model = network()
    optimizer = torch.optim.Adam(model.parameters(), eps=1e-3)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 5, 0.5)
    for step in range(0, 40, 2):
        optimizer.zero_grad()
        for rank, share in enumerate(SHARES):
            (share * (loss_of(model, rank, step) + loss_of(model, rank, step + 1))).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        scheduler.step()
    assert_close(jobs.model(), model.state_dict())
    assert job.summary["steps"] == 20
    assert [event["step"] for event in jobs.events("checkpoint")][:2] == [7, 14]


def test_fedavg_is_the_mean_weighted_by_samples(jobs):
    job = jobs.train(jobs.script(PLAIN), "strategy.name=fedavg", "strategy.period=10", workers=3)
    models = [network() for _ in SHARES]
    optimizers = [sgd(model) for model in models]
    for start in range(0, 30, 10):
        for rank, (model, optimizer) in enumerate(zip(models, optimizers, strict=True)):
            for step in range(start, start + 10):
                take_step(model, optimizer, rank, step)
        states = [model.state_dict() for model in models]
        mean = {
            name: sum(share * state[name] for share, state in zip(SHARES, states, strict=True))
            for name in states[0]
        }
        for model in models:
            model.load_state_dict(mean)
    summary = job.wait().summary
    assert_close(jobs.model(), mean)
    assert (summary["steps"], summary["syncs"]) == (30, 3)
    assert [node["samples"] for node in summary["by_node"]] == [100, 200, 300]
    assert not (jobs.folder / "run/model.onnx").exists()


def test_the_monitor_estimates_the_variance_of_the_weights(jobs):
    keys = "strategy.name=fda", "strategy.theta=1e9", "strategy.max_round=10", "strategy.lag=0"
    jobs.train(jobs.script(PLAIN), *keys, workers=3).wait()
    models = [network() for _ in SHARES]
    optimizers = [sgd(model) for model in models]
    flat = torch.nn.utils.parameters_to_vector
    origin = flat(models[0].parameters()).detach()
    direction = torch.zeros_like(origin)
    shares = torch.tensor(SHARES)
    for event, start in zip(jobs.events("sync"), range(0, 30, 10), strict=True):
        for rank, (model, optimizer) in enumerate(zip(models, optimizers, strict=True)):
            for step in range(start, start + 10):
                take_step(model, optimizer, rank, step)
        drifts = torch.stack([flat(model.parameters()).detach() - origin for model in models])
        mean = shares @ drifts
        bound = shares @ drifts.square().sum(1) - (mean @ direction) ** 2
        assert event["variance"] == pytest.approx(bound.item(), rel=0.005)
        origin, direction = origin + mean, mean / mean.norm()
        for model in models:
            torch.nn.utils.vector_to_parameters(origin.clone(), model.parameters())


@pytest.mark.parametrize(
    "keys",
    [
        "name=auto bits=1 bits_download=2 correction=true",
        "name=fda monitor=sketch theta=0.001 compress=adacomp",
        "name=fedavgm period=3 compress=local-selection",
        "name=fedadam period=3 server_rate=0.003 compress=dryden density=0.05",
        "name=sync compress=ternary density=0.05",
    ],
)
def test_compressed_strategies_learn_and_end_with_one_model(jobs, keys):
    job = jobs.train(jobs.script(PLAIN), *(f"strategy.{key}" for key in keys.split())).wait()
    # Of the few rounds of auto, the last is not compressed.
    assert job.summary["compression"]["dense"]["up"] > (1.5 if "auto" in keys else 3)
    for rank in range(2):
        assert_close(jobs.saved(rank), jobs.model(), 0)
    trained = network()
    trained.load_state_dict(jobs.model())
    losses = [sum(loss_of(m, 0, step) for step in range(99, 119)) for m in (trained, network())]
    assert losses[0] < 0.8 * losses[1]
