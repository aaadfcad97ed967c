"""Scripts under `auto`: nobody waits, and no work is lost."""

import signal

import pytest
import torch
from conftest import PROGRAM
from covey._correction import Correction

# Every step adds one to the weight and to the buffer, so the model counts the mean worker's steps.
COUNTER = """
    model = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(model.weight)
    model.register_buffer("seen", torch.zeros(1))
    worker = covey.attach(model)

    def step(seconds):
        model.weight.data += 1
        model.seen += 1
        time.sleep(seconds)
        worker.step()
"""


def test_a_fast_script_takes_more_steps_and_all_of_them_count(jobs):
    script = jobs.script(COUNTER, "while not worker.stopped: step(0.002 + 0.05 * covey.rank())\n")
    summary = jobs.train(script, "stop.steps=200").wait().summary
    fast, slow = (node["steps"] for node in summary["by_node"])
    assert fast > 2 * slow > 0
    assert summary["steps"] == 200
    # A late update is weighted down.
    assert jobs.model()["weight"].item() == pytest.approx((fast + slow) / 2, abs=slow / 2)
    assert {"period", "theta", "bits"} <= {choice["setting"] for choice in jobs.events("choice")}


def test_the_others_train_on_while_a_script_pauses(jobs):
    script = jobs.script(
        COUNTER,
        """
        if covey.rank() == 1:
            await_file("far ahead")
        for _ in range(500):
            step(0.001)
        open("far ahead", "w").close()
        worker.finish()
        save(covey.rank(), model.state_dict())
        """,
    )
    summary = jobs.train(script).wait().summary
    assert (summary["steps"], summary["left"]) == (500, [])
    assert jobs.saved(0)["weight"] == jobs.saved(1)["weight"] == jobs.model()["weight"]


def test_steps_without_the_coordinator_are_merged_when_it_is_resumed(jobs):
    job = jobs.train(None, "checkpoint.every=1000000")
    script = jobs.script(
        COUNTER,
        """
        for count in range(300):
            if count == 100:
                tell("under way")
                await_file("killed")
            step(0.002)
        tell("all steps taken")
        worker.finish()
        """,
    )
    sites = [jobs.node(job, script) for _ in range(2)]
    for site in sites:
        site.says("under way")
    job.signal(signal.SIGKILL)
    job.wait(None)
    (jobs.folder / "killed").touch()
    for site in sites:
        site.says("all steps taken")
    listen = f"cluster.listen={job.address}"
    again = jobs.start(PROGRAM, "train", "--out", "run", "--resume", "--json", "--set", listen)
    for process in (*sites, again):
        process.wait()
    assert "Resuming from step 0" in again.errors
    # What was under way when it was killed may have been counted as a mean, and not as taken.
    assert again.summary["steps"] == pytest.approx(300, rel=0.2)
    assert jobs.model()["weight"].item() == pytest.approx(300, rel=0.2)
    assert jobs.model()["seen"].item() == pytest.approx(300, rel=0.2)


def test_a_script_that_finds_another_run_says_so_and_leaves_it_alone(jobs):
    job = jobs.train(None, workers=1)
    site = jobs.node(job, jobs.script(COUNTER, "tell('under way')\nwhile True: step(0.002)\n"))
    site.says("under way")
    job.signal(signal.SIGKILL)
    job.wait(None)
    keys = "model.source=script", f"cluster.listen={job.address}"
    other = jobs.start(PROGRAM, "train", "--out", "other", *(f"--set={key}" for key in keys))
    assert "now has another run" in site.wait(1).errors
    assert other.popen.poll() is None


@pytest.mark.parametrize("form", ["plain", "closure", "named closure", "scaled"])
def test_the_correction_reaches_the_optimiser_however_it_is_called(form):
    weight = torch.nn.Parameter(torch.zeros(2))
    optimizer = torch.optim.SGD([weight], lr=1, fused=form == "scaled")
    correction = Correction()
    correction.add(weight, 0.5, torch.tensor([2.0, 4.0]))
    correction.add(weight, 0.5, torch.tensor([1.0, 1.0]))
    optimizer.register_step_pre_hook(correction.before_step)

    def closure():
        (10 * weight).sum().backward()

    if form == "plain":
        closure()
        optimizer.step()
    elif form == "scaled":
        scaler = torch.amp.GradScaler("cpu")
        scaler.scale((10 * weight).sum()).backward()
        scaler.step(optimizer)
    else:
        optimizer.step(closure) if form == "closure" else optimizer.step(closure=closure)
    assert weight.tolist() == [-(10 - 2), -(10 - 3)]
