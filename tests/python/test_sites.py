"""Under torchrun, the processes of a site are one worker."""

import pytest
import torch
from common import assert_close, loss_of, network, sgd, torchrun

SITE = """
    import torch.distributed as dist
    from torch.distributed.fsdp import fully_shard

    dist.init_process_group("gloo")
    model = network()
    model[0].bias.requires_grad_(False)
    model = {wrap}
    optimizer = sgd(model)
    worker = covey.attach(model, optimizer)
    for step in range(12):
        if {fails} and (dist.get_rank(), step) == (1, 5):
            raise KeyError
        take_step(model, optimizer, dist.get_rank(), step)
    dist.barrier()
    dist.destroy_process_group()
"""
ALONE = """
    model = network()
    model[0].bias.requires_grad_(False)
    optimizer = sgd(model)
    covey.attach(model, optimizer)
    for step in range(12):
        take_step(model, optimizer, 2, step)
"""
WRAPS = {
    "ddp": "nn.parallel.DistributedDataParallel(model)",
    "fsdp": "(fully_shard(model[0]), fully_shard(model))[1]",
}


def run(jobs, wrap, *keys, fails=False):
    job = jobs.train(None, *keys)
    script = jobs.script(SITE.format(wrap=WRAPS[wrap], fails=fails))
    site = jobs.node(job, torchrun(script), "--name", "worker-1")
    jobs.node(job, jobs.script(ALONE), "--name", "worker-2").wait()
    site.wait(None if fails else 0)
    return job.wait()


def step_on(model, optimizer, shares, step):
    optimizer.zero_grad()
    sum(share * loss_of(model, rank, step) for rank, share in shares.items()).backward()
    model[0].bias.grad = None
    optimizer.step()


@pytest.mark.parametrize("wrap", WRAPS)
def test_under_fda_a_site_drifts_as_one_worker(jobs, wrap):
    run(
        jobs,
        wrap,
        "strategy.name=fda",
        "strategy.theta=1e9",
        "strategy.max_round=8",
        "strategy.lag=0",
    )
    models = network(), network()
    optimizers = [sgd(model) for model in models]
    flat = torch.nn.utils.parameters_to_vector
    for steps in (range(8), range(8, 12)):
        origin = flat(models[0].parameters()).detach()
        for step in steps:
            step_on(models[0], optimizers[0], {0: 0.5, 1: 0.5}, step)
            step_on(models[1], optimizers[1], {2: 1}, step)
        drifts = torch.stack([flat(model.parameters()).detach() - origin for model in models])
        if steps.start == 0:
            variance = drifts.square().sum(1).mean().item()
            assert jobs.events("sync")[0]["variance"] == pytest.approx(variance, rel=1e-4)
        for model in models:
            torch.nn.utils.vector_to_parameters(origin + drifts.mean(0), model.parameters())
    assert_close(jobs.model() | {"0.bias": network()[0].bias.data}, models[0].state_dict())


@pytest.mark.parametrize("wrap", WRAPS)
def test_under_sync_a_sites_gradient_is_that_of_all_its_processes(jobs, wrap):
    run(jobs, wrap, "strategy.name=sync")
    model = network()
    optimizer = sgd(model)
    for step in range(12):
        step_on(model, optimizer, {0: 0.25, 1: 0.25, 2: 0.5}, step)
    assert_close(jobs.model() | {"0.bias": network()[0].bias.data}, model.state_dict())


def test_a_failed_rank_takes_its_site_out_and_nothing_hangs(jobs):
    summary = run(jobs, "ddp", fails=True).summary
    assert [left["node"] for left in summary["left"]] == ["worker-1"]
    assert summary["by_node"][1]["steps"] == 12
