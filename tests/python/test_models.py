"""Models as they really are."""

import covey
import pytest
import torch
from common import assert_close, network
from covey._model import Model

AWKWARD = """
    class Awkward(nn.Module):
        def __init__(self):
            super().__init__()
            self.tokens = nn.Embedding(50, 8)
            self.rare = nn.Embedding(1000, 8, sparse=True)
            self.convolution = nn.Conv2d(2, 2, 3, padding=1)
            self.norm = nn.BatchNorm2d(2)
            self.unused = nn.Linear(2, 2)
            self.head = nn.Linear(8, 50, bias=False)
            self.head.weight = self.tokens.weight
            self.scale = nn.Parameter(torch.tensor(1.0))
            self.base = nn.Parameter(torch.arange(8.0), requires_grad=False)
            self.register_buffer("order", torch.randperm(8))
            self.register_buffer("projection", torch.randn(80, 80).bfloat16())
            self.register_buffer("mask", torch.tensor([0, -torch.inf]))
            self.register_buffer("large", torch.tensor(2**40 + 1))

        def forward(self, tokens):
            x = (self.tokens(tokens) + self.rare(tokens))[:, self.order].view(-1, 2, 2, 2)
            x = self.norm(self.convolution(x)).reshape(-1, 8)
            return self.head(x * self.scale + self.base / 8)

    torch.manual_seed(covey.rank())
    model = Awkward().to(memory_format=torch.channels_last)
    dense = [p for name, p in model.named_parameters() if name != "rare.weight"]
    optimizers = [torch.optim.AdamW(dense, 0.01), torch.optim.SparseAdam([model.rare.weight])]
    save(f"first{covey.rank()}", model.state_dict())
    worker = covey.attach(model, optimizers)
    data = torch.randint(50, (160 * (covey.rank() + 1),))
    for tokens in torch.utils.data.DataLoader(data, 16, num_workers=1):
        model.zero_grad()
        nn.functional.cross_entropy(model(tokens), tokens).backward()
        for optimizer in optimizers:
            optimizer.step()
    worker.finish()
    save(covey.rank(), model.state_dict())
"""


@pytest.mark.parametrize("strategy", ["fda", "sync"])
def test_tied_weights_buffers_and_sparse_gradients_in_loops_of_unequal_length(jobs, strategy):
    job = jobs.train(jobs.script(AWKWARD), f"strategy.name={strategy}").wait()
    final, first = jobs.saved(0), jobs.saved("first0")
    assert_close(jobs.saved(1), final, 0)
    assert_close(jobs.model() | {"base": torch.arange(8.0)}, final, 0)
    assert "1 frozen tensor" in job.errors and "Warning" not in job.errors
    for name in ("order", "projection", "mask", "large", "unused.weight"):
        assert torch.equal(final[name], first[name]), name
    for name in ("rare.weight", "convolution.weight", "norm.running_mean", "scale"):
        assert not torch.equal(final[name], first[name]), name
    assert [node["steps"] for node in job.summary["by_node"]] == [10, 20]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_mean_updates_below_a_narrow_types_precision_add_up(jobs, dtype):
    script = jobs.script(f"""
        model = nn.Linear(4, 1, dtype=torch.{dtype})
        nn.init.ones_(model.weight)
        worker = covey.attach(model, samples=1 + 6 * covey.rank())
        for step in range(40):
            if covey.rank() == 0:
                model.weight.data += torch.finfo(torch.{dtype}).eps
            worker.step()
        worker.finish()
        save(covey.rank(), model.state_dict())
    """)
    jobs.train(script, "strategy.name=fedavg", "strategy.period=1").wait()
    expected = 1 + 40 / 8 * torch.finfo(getattr(torch, dtype)).eps
    assert jobs.model()["weight"].tolist() == [[expected] * 4]
    assert_close(jobs.saved(1), jobs.model(), 0)


def test_under_sync_an_overflow_on_one_worker_makes_every_scaler_skip(jobs):
    script = jobs.script("""
        model = network()
        optimizer = sgd(model)
        scaler = torch.amp.GradScaler("cpu", init_scale=64)
        worker = covey.attach(model, optimizer)
        for step in range(8):
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16):
                loss = loss_of(model, covey.rank(), step)
            scaler.scale(loss * (torch.inf if (covey.rank(), step) == (1, 3) else 1)).backward()
            scaler.step(optimizer)
            scaler.update()
        save(covey.rank(), model.state_dict() | {"scale": scaler.get_scale()})
    """)
    job = jobs.train(script, "strategy.name=sync").wait()
    assert jobs.saved(0)["scale"] == 32
    assert_close(jobs.saved(1), jobs.saved(0), 1e-8)
    assert [node["steps"] for node in job.summary["by_node"]] == [7, 7]


@pytest.mark.parametrize("strategy", ["fda", "sync"])
def test_a_compiled_gan_with_two_optimizers(jobs, strategy):
    script = jobs.script("""
        torch.manual_seed(covey.rank())
        generator = torch.compile(nn.Linear(2, 2), backend="aot_eager")
        critic = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 1))
        for_generator, for_critic = sgd(generator), sgd(critic)
        worker = covey.attach([generator, critic], [for_generator, for_critic])
        for step in range(12):
            fake = generator(torch.randn(8, 2))
            for_critic.zero_grad()
            (critic(fake.detach()).mean() - critic(torch.randn(8, 2) + 3).mean()).backward()
            for_critic.step()
            for_generator.zero_grad()
            (-critic(fake).mean()).backward()
            for_generator.step()
        worker.finish()
        save(covey.rank(), nn.ModuleList([generator._orig_mod, critic]).state_dict())
    """)
    job = jobs.train(script, f"strategy.name={strategy}", "strategy.theta=0.001").wait()
    assert [node["steps"] for node in job.summary["by_node"]] == [12, 12]
    for rank in range(2):
        assert_close(jobs.saved(rank), jobs.model(), 0)


def test_shared_holds_the_committed_weights_and_gives_the_own_ones_back(jobs):
    script = jobs.script("""
        model = nn.Linear(1, 1, bias=False)
        nn.init.zeros_(model.weight)
        worker = covey.attach(model)
        for step in range(6):
            model.weight.data += 1 + 2 * covey.rank()
            worker.step()
        with worker.shared():
            inside = model.weight.item()
        save(covey.rank(), [inside, model.weight.item(), worker.steps])
    """)
    jobs.train(script, "strategy.name=fedavg", "strategy.period=4").wait()
    assert (jobs.saved(0), jobs.saved(1)) == ([8, 10, 6], [8, 14, 6])
    assert jobs.model()["weight"].item() == 12


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("model[2] = nn.Linear(2500, 4)", '"2.weight" [4, 2500], not "2.weight" [3, 2500]'),
        ("model[0].bias.data[7] += 0.001", '"0.bias" [2500]'),
    ],
)
def test_another_architecture_or_frozen_base_is_refused_by_name(jobs, change, named):
    script = jobs.script(f"""
        model = network()
        model[0].requires_grad_(False)
        if covey.rank() == 1:
            {change}
        covey.attach(model)
    """)
    job = jobs.train(script).wait(2)
    assert (
        f'error: worker "worker-2": its model differs from the job\'s: it has {named}' in job.errors
    )


def test_a_frozen_tensor_that_changes_is_reported(jobs):
    script = jobs.script("""
        model = network()
        model[0].requires_grad_(False)
        optimizer = sgd(model)
        covey.attach(model, optimizer)
        model[0].requires_grad_(True)
        take_step(model, optimizer, 0, 0)
    """)
    assert '"0.weight" was frozen' in jobs.train(script, workers=1).wait().errors


@pytest.mark.parametrize(
    ("model", "optimizer", "cause"),
    [
        (network().parameters(), None, "must be a torch.nn.Module"),
        (network().requires_grad_(False), None, "nothing to train"),
        (torch.nn.LazyLinear(2), None, '"weight" has no values yet'),
        (torch.nn.Linear(2, 2, dtype=torch.cfloat), None, "only real numbers"),
        (network(), "adam", "must be a torch.optim.Optimizer"),
        (network(), torch.optim.SGD(network().parameters()), "none of this model's"),
    ],
)
def test_what_cannot_be_attached_is_named(model, optimizer, cause):
    with pytest.raises(covey.InputError, match=cause):
        Model(model).optimizers_of(optimizer)


def test_narrow_types_are_exported_with_pytorchs_own_rounding(jobs):
    script = jobs.script("""
        torch.manual_seed(covey.rank())
        sizes = torch.logspace(-9, 4, 4000)
        types = torch.float16, torch.bfloat16, torch.float64
        model = nn.ParameterList(torch.zeros(4000, dtype=dtype) for dtype in types)
        worker = covey.attach(model)
        for parameter in model:
            parameter.data += sizes * torch.randn(4000)
        worker.step()
        worker.finish()
        save(covey.rank(), model.state_dict())
    """)
    jobs.train(script).wait()
    assert_close(jobs.model(), jobs.saved(0), 0)


def test_the_unused_head_that_peft_keeps_may_differ(jobs):
    script = jobs.script("""
        torch.manual_seed(covey.rank())
        copies = {"original_module": nn.Linear(2, 2).requires_grad_(False), "own": nn.Linear(2, 2)}
        covey.attach(nn.Sequential(nn.ModuleDict(copies))).step()
    """)
    jobs.train(script).wait()
    assert set(jobs.model()) == {"0.own.weight", "0.own.bias"}
