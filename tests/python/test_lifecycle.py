"""How scripts join a job, fail, and end."""

import re
import signal
import sys

import pytest
from common import assert_close, network, sgd, take_step
from conftest import PROGRAM

# Needs no optimiser, and so starts quickly. Every step adds one to the weight.
COUNTER = """
    model = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(model.weight)
    worker = covey.attach(model)
    tell(f"rank {covey.rank()} starts at {model.weight.item():.0f}")

    def step():
        model.weight.data += 1
        worker.step()
"""
UNTIL_STOPPED = """
    while not worker.stopped:
        step()
        time.sleep(0.002)
        if worker.steps == 20:
            tell("under way")
"""
ROUNDS = "strategy.name=fedavg", "strategy.period=5"


def test_figures_are_logged_by_site_and_as_a_mean_even_after_the_end(jobs):
    script = jobs.script(
        COUNTER,
        UNTIL_STOPPED,
        """
        worker.finish()
        print("from the script")
        worker.log(accuracy=torch.tensor(0.25 + covey.rank() / 2), **{"a/b c": float("nan")})
        """,
    )
    job = jobs.train(script, *ROUNDS, "stop.steps=12").wait()
    assert (job.summary["steps"], job.summary["accuracy"], job.summary["loss"]) == (12, 0.5, None)
    logged = {event["node"]: (event["step"], event["figures"]) for event in jobs.events("log")}
    assert logged == {
        node: (12, {"accuracy": accuracy, "a/b c": None})
        for node, accuracy in [("worker-1", 0.25), ("worker-2", 0.75), (None, 0.5)]
    }
    assert job.errors.count("from the script") == 2


def test_a_logged_target_stops_a_script_that_never_looks(jobs):
    script = jobs.script(
        "covey._attached = __import__('covey._attached')._attached\n",
        "covey._attached.SECONDS_TO_STOP = 0.1\n",
        COUNTER,
        """
        try:
            while True:
                step()
                worker.log(loss=1 / model.weight.item())
        finally:
            save(covey.rank(), model.state_dict())
        """,
    )
    job = jobs.train(script, *ROUNDS, "stop.loss=0.03").wait()
    assert job.summary["reached"] and job.summary["steps"] in (35, 40)
    assert "worker.stopped" in job.errors
    assert_close(jobs.saved(1), jobs.model(), 0)


@pytest.mark.parametrize("strategy", ["fda", "sync"])
def test_an_exception_shows_its_traceback_and_the_job_goes_on(jobs, strategy):
    script = jobs.script("""
        model = network()
        optimizer = sgd(model)
        covey.attach(model, optimizer)
        for step in range(20):
            if (covey.rank(), step) == (1, 7):
                raise KeyError("a patient's name")
            take_step(model, optimizer, covey.rank(), step)
    """)
    job = jobs.train(script, f"strategy.name={strategy}", "strategy.theta=1e9").wait()
    assert re.search(r"Traceback.*script0.py.*KeyError", job.errors, re.DOTALL)
    (left,) = job.summary["left"]
    assert (left["node"], left["reason"]) == ("worker-2", "its script raised KeyError")
    assert job.summary["steps"] == 20
    if strategy == "fda":  # In one round, of which the survivor must lose no step.
        model = network()
        optimizer = sgd(model)
        for step in range(20):
            take_step(model, optimizer, 0, step)
        assert_close(jobs.model(), model.state_dict())


def test_a_pause_longer_than_the_timeout_is_no_fault(jobs):
    script = jobs.script(
        COUNTER,
        """
        step()
        if covey.rank() == 0:
            sys.setswitchinterval(100)  # It keeps the GIL.
            until = time.monotonic() + 5
            while time.monotonic() < until:
                pass
        step()
        """,
    )
    summary = jobs.train(script, "cluster.timeout=2").wait().summary
    assert (summary["left"], summary["steps"]) == ([], 2)


def test_ctrl_c_keeps_the_model_and_resume_goes_on_from_it(jobs):
    script = jobs.script(COUNTER, UNTIL_STOPPED)
    job = jobs.train(script, *ROUNDS)
    job.says("under way")
    job.signal(signal.SIGINT)
    steps = job.wait(130).summary["steps"]
    assert steps >= 20 and jobs.model()["weight"].item() == steps

    refused = jobs.start(PROGRAM, "train", "--out", "run", "--resume").wait(2)
    assert "end the line with -- and its command" in refused.errors
    again = jobs.train(script, f"stop.steps={steps + 10}", options=["--resume"]).wait()
    assert f"rank 1 starts at {steps}" in again.errors
    assert jobs.model()["weight"].item() == again.summary["steps"] == steps + 10


def test_sites_join_over_tls_and_a_restarted_one_gets_the_current_model(jobs):
    jobs.start(PROGRAM, "certs", "certs", "north", "south").wait()
    job = jobs.train(None, *ROUNDS, "cluster.tls=certs/coordinator")
    script = jobs.script(
        "before = covey.rank(), covey.size()\n",
        COUNTER,
        """
        assert before == (covey.rank(), 2)
        while not os.path.exists("enough"):
            step()
            time.sleep(0.002)
            if worker.steps == 20:
                tell("under way")
        worker.finish()
        save(covey.rank(), model.state_dict())
        """,
    )
    north, south = (jobs.node(job, script, "--tls", f"certs/{n}") for n in ("north", "south"))
    south.says("under way")
    south.signal(signal.SIGINT)
    assert "KeyboardInterrupt" in south.wait(None).errors
    job.says("is dropped")
    again = jobs.node(job, script, "--tls", "certs/south")
    assert int(again.says(r"starts at (\d+)")[1]) >= 15
    (jobs.folder / "enough").touch()
    for process in (north, again, job):
        process.wait()
    assert [joined["node"] for joined in job.summary["joined"]] == ["south"]
    assert {node["node"] for node in job.summary["by_node"]} == {"north", "south"}
    for rank in range(2):
        assert_close(jobs.saved(rank), jobs.model(), 0)


def test_sites_get_their_ranks_again_after_a_resume_in_any_order(jobs):
    script = jobs.script(COUNTER, UNTIL_STOPPED)
    for names, steps in ((["north", "south"], 5), (["south", "north"], 10)):
        job = jobs.train(None, *ROUNDS, f"stop.steps={steps}", options=["--resume"])
        sites = {}
        for name in names:
            sites[name] = jobs.node(job, script, "--name", name)
            job.says(f'"{name}" joined')
        assert job.wait().summary["left"] == []
        assert f"rank 0 starts at {steps - 5}" in sites["north"].wait().errors


def test_a_command_without_the_dashes_is_pointed_to_them(jobs):
    assert "goes after --" in jobs.start(PROGRAM, "train", "python", "train.py").wait(2).errors


def test_a_script_joins_by_address_and_learns_of_a_lost_coordinator(jobs):
    job = jobs.train(None, "strategy.offline_seconds=1", workers=1)
    native = jobs.start(PROGRAM, "node", "--join", job.address).wait(2)
    assert "workers are scripts" in native.errors
    attached = COUNTER.replace("attach(model", f"attach(model, join='{job.address}'")
    script = jobs.start(*jobs.script(attached, UNTIL_STOPPED))
    script.says("under way")
    job.signal(signal.SIGKILL)
    assert "covey.JobError: lost the coordinator" in script.wait(1).errors


@pytest.mark.parametrize(
    ("command", "keys", "status", "cause"),
    [
        (["true"], [], 2, "does it call covey.attach?"),
        ([sys.executable, "-c", "1 / 0"], [], 1, "ended with status 1"),
        (["train.py"], [], 2, "put python before it"),
        (["true"], ["model.source=lenet5"], 2, "a command brings its own model"),
        (["true"], ["stop.epochs=2"], 2, "cannot be counted for a script"),
        (["true"], ["cluster.launch=inline"], 2, 'must be "process" or "join"'),
        (["true"], ["cluster.launch=join"], 2, "nothing would run the command"),
        (["true"], ["optimizer.rate=0.1"], 2, "warning: --set optimizer.rate"),
    ],
)
def test_a_job_that_cannot_start_says_why(jobs, command, keys, status, cause):
    assert cause in jobs.train(command, *keys).wait(status).errors
