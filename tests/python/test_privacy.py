"""Scripts under masks and noise, beside a bad site, and with Opacus."""

import re
import sys

import pytest
from common import assert_close, batch, network
from examples_data import EXAMPLES

SECURE = "privacy.secure=true"
TRAINS = """
    model = network()
    optimizer = sgd(model)
    worker = covey.attach(model, optimizer, samples=100 + covey.rank())
    for step in range(int(sys.argv[1]) + int(sys.argv[2]) * covey.rank()):
        take_step(model, optimizer, covey.rank(), step)
    worker.finish()
    save(covey.rank(), model.state_dict())
"""


def accuracy_of(weights):
    model = network()
    model.load_state_dict(weights)
    tests = [batch(rank, step) for rank in range(3) for step in range(5000, 5040)]
    return sum((model(x).argmax(1) == y).float().mean().item() for x, y in tests) / len(tests)


def test_masks_give_the_model_of_plain_rounds(jobs):
    command = [*jobs.script(TRAINS), 25, 0]
    keys = ["strategy.name=fedavg", "strategy.period=10"]
    jobs.train(command, *keys, workers=3).wait()
    plain = jobs.model()
    (jobs.folder / "run").rename(jobs.folder / "plain")
    assert jobs.train(command, *keys, SECURE, workers=3).wait().summary["steps"] == 25
    assert_close(jobs.model(), plain, 5e-4)
    assert_close(jobs.saved(2), jobs.model(), 0)


def test_auto_uses_the_shared_code_and_ends_when_too_few_are_left(jobs):
    run = jobs.train([*jobs.script(TRAINS), 200, 20], SECURE, "strategy.max_round=5", workers=3)
    summary = run.wait().summary
    assert summary["compression"]["dense"]["up"] > 15 and 200 <= summary["steps"] < 220
    assert "2 of the scripts had steps left" in run.errors
    assert accuracy_of(jobs.model()) > 0.9
    assert_close(jobs.saved(0), jobs.model(), 0)


def test_every_step_counts_when_the_shared_code_sends_the_rest(jobs):
    run = jobs.train([*jobs.script(TRAINS), 58, 0], SECURE, "strategy.theta=1e9", workers=3).wait()
    assert run.summary["steps"] == 58 and "warning" not in run.errors


def test_a_site_with_a_script_refuses_a_job_that_offers_less(jobs):
    job = jobs.train(None, workers=1)
    node = jobs.node(job, [*jobs.script(TRAINS), 5, 0], "--require", "secure")
    assert "lacks privacy.secure" in node.wait(None).errors


def test_sync_is_refused_since_it_would_hand_in_plain_weights(jobs):
    run = jobs.train([*jobs.script(TRAINS), 5, 0], SECURE, "strategy.name=sync", workers=3)
    assert "unprotected" in run.wait(2).errors


@pytest.mark.parametrize("strategy", ["auto", "fedavg"])
def test_a_site_that_sends_its_update_times_minus_100_is_left_out(jobs, strategy):
    script = jobs.script("""
        model = network()
        worker = covey.attach(model)
        rate, step = 0.02 * (-100 if covey.rank() == 0 else 1), 0
        while not worker.stopped:
            with worker.shared():
                loss = loss_of(model, covey.rank() % 3, step := step + 1)
                gradients = torch.autograd.grad(loss, list(model.parameters()))
            for each, gradient in zip(model.parameters(), gradients):
                each.data -= rate * gradient
            worker.step()
    """)
    keys = [f"strategy.name={strategy}", "strategy.period=2", "stop.steps=400"]
    run = jobs.train(script, *keys, workers=4).wait()
    assert run.summary["outliers"] == ["worker-1"] and 'updates of "worker-1"' in run.errors
    assert accuracy_of(jobs.model()) > 0.9


def test_opacus_trains_under_masks(jobs):
    command = [sys.executable, EXAMPLES / "private_records.py", "--epochs", 3]
    run = jobs.train(
        command, SECURE, "strategy.name=fedavg", "strategy.period=10", workers=3
    ).wait()
    assert run.summary["accuracy"] > 0.8 and run.summary["steps"] >= 60
    assert [float(each) for each in re.findall(r"ε = (\S+)", run.errors)] == pytest.approx(
        [3] * 3, abs=0.05
    )
