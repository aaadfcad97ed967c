"""Masks, noise, a site's own rules and revoked certificates, through the program."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from running import lines_of, until

JOB = ["model.source=mlp", "data.source=all.npz", "cluster.workers=3", "data.batch=16"]
SECURE = "privacy.secure=true"
PERIODIC = ["strategy.name=fedavg", "strategy.period=10"]


@pytest.fixture(autouse=True)
def samples(covey):
    random = np.random.default_rng(0)
    for name, scale in (("all", 1), ("huge", 1000)):
        x = random.standard_normal((3000, 8), np.float32)
        np.savez(name, x=scale * x, y=x[:, :3].argmax(1))


def start(covey, *keys, out="run", words=()):
    return covey.start("train", "--json", f"--out={out}", *words, keys=[*JOB, *keys])


def train(covey, *keys, status=0, **options):
    return start(covey, *keys, **options).wait(status)


@pytest.mark.parametrize("strategy", ["sync", "fda", "fedavg", "fedadam"])
def test_masks_leave_the_result_as_it_was(covey, strategy):
    keys = [
        f"strategy.name={strategy}",
        "strategy.period=20",
        "strategy.servers=2",
        "stop.steps=200",
    ]
    plain = train(covey, *keys, out="plain").summary
    masked = train(covey, *keys, SECURE).summary
    assert masked["loss"] == pytest.approx(plain["loss"], rel=0.03)
    assert plain["privacy"] is None and masked["privacy"]["secure"]
    assert masked["compression"]["dense"] == pytest.approx({"up": 2, "down": 2}, rel=0.01)
    losses = [
        [e["train_loss"] for e in lines_of(f"{run}/metrics.jsonl") if "train_loss" in e]
        for run in ("run", "plain")
    ]
    assert losses[0][0] == pytest.approx(losses[1][0], rel=0.01)


def test_auto_picks_the_shared_code_and_resumes(covey):
    keys = [SECURE, "strategy.name=auto", "strategy.max_round=5"]
    summary = train(covey, *keys, "stop.steps=400").summary
    assert summary["accuracy"] > 0.9 and summary["compression"]["dense"]["up"] > 20
    longer = covey.start("train", "--json", "--out=run", "--resume", "--set=stop.steps=500")
    assert longer.wait().summary["accuracy"] > 0.9 and longer.summary["steps"] == 500


def test_batch_normalisation_is_averaged_under_masks_and_refused_under_noise(covey):
    arrays = {
        "w": np.eye(8, 3),
        "g": np.ones(3),
        "b": np.zeros(3),
        "m": np.zeros(3),
        "v": np.ones(3),
    }
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["h"]),
        helper.make_node("BatchNormalization", list("hgbmv"), ["y"]),
    ]
    ports = [helper.make_tensor_value_info(n, 1, ["n", size]) for n, size in (("x", 8), ("y", 3))]
    weights = [numpy_helper.from_array(a.astype(np.float32), n) for n, a in arrays.items()]
    graph = helper.make_graph(nodes, "net", ports[:1], ports[1:], weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8),
        "net.onnx",
    )
    keys = ["model.source=net.onnx", "data.source=huge.npz", "stop.steps=50", *PERIODIC]
    plain = train(covey, *keys, out="plain").summary
    assert train(covey, *keys, SECURE).summary["loss"] == pytest.approx(plain["loss"], rel=0.01)
    assert (
        "freeze_statistics" in train(covey, *keys, "privacy.epsilon=8", out="no", status=2).errors
    )


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ([SECURE, "cluster.workers=2"], "needs 3 workers"),
        ([SECURE, "cluster.quorum=2"], "at least privacy.min_workers"),
        ([SECURE, "strategy.compress=adacomp"], "cannot be summed under masks"),
        ([SECURE, *PERIODIC, "strategy.sample=0.5"], "changing sets"),
        ([SECURE, "strategy.name=sync", "strategy.compress=shared"], "needs the strategy"),
        (["strategy.compress=shared"], "is for privacy.secure"),
        (["privacy.epsilon=8", "strategy.name=fda"], "ends its rounds by the data"),
        (["privacy.epsilon=8", "stop.seconds=5"], "needs stop.steps"),
        (["privacy.epsilon=1", "privacy.noise=0.5"], "less than one round spends"),
        (["privacy.epsilon=0"], "privacy.epsilon"),
        (["privacy.epsilon=8", "privacy.delta=1"], "privacy.delta"),
    ],
)
def test_what_cannot_be_protected_is_refused(covey, keys, reason):
    assert reason in train(covey, *keys, status=2).errors


def test_the_run_stops_at_its_budget_and_resuming_does_not_renew_it(covey):
    keys = ["privacy.epsilon=2.21", "privacy.noise=10", *PERIODIC, "stop.steps=1000"]
    summary = train(covey, *keys).summary
    assert (summary["ended"], summary["syncs"]) == ("privacy", 30)
    assert summary["privacy"]["epsilon"] == pytest.approx(2.2071, rel=1e-4)  # By dp-accounting.
    Path("run/privacy.json").unlink()  # The checkpoint has it too.
    again = train(covey, *keys, words=["--resume"]).summary
    assert (again["ended"], again["syncs"], again["privacy"]) == ("privacy", 30, summary["privacy"])
    assert "privacy.clip" in train(covey, "privacy.clip=2", words=["--resume"], status=2).errors


def test_a_resume_that_can_afford_no_round_reports_the_noise_that_was_used(covey):
    spent = train(covey, "privacy.epsilon=8", *PERIODIC, "stop.steps=40").summary["privacy"]
    assert train(covey, "stop.steps=90", words=["--resume"]).summary["privacy"] == spent


def test_rounds_that_a_crash_has_undone_stay_spent(covey):
    def rounds_paid():
        return round(100 * json.loads(Path("run/privacy.json").read_text())["mu_squared"])

    keys = ["privacy.noise=10", *PERIODIC, "checkpoint.every=1000000"]
    run = start(covey, *keys, "stop.steps=1000000")
    until(lambda: Path("run/privacy.json").exists() and rounds_paid() > 5)
    run.kill()
    before = rounds_paid()
    assert train(covey, *keys, "stop.steps=20", words=["--resume"]).summary["syncs"] == 2
    assert rounds_paid() == before + 2


def joined(covey, *keys):
    return start(covey, "cluster.launch=join", "cluster.timeout=3", *PERIODIC, *keys)


def site(covey, run, *words):
    return covey.start("node", f"--join={run.address}", "--allow=all.npz", *words)


@pytest.mark.parametrize(
    ("required", "offered", "reason"),
    [
        ("secure", ["privacy.epsilon=1"], "lacks privacy.secure"),
        ("secure", [SECURE, "privacy.min_workers=2"], "requires sums of 3"),
        ("epsilon=4", [SECURE], "sets no privacy.epsilon"),
        ("secure,epsilon=4", [SECURE, "privacy.epsilon=5"], "offers ε = 5"),
        ("epsilon=4", ["privacy.epsilon=4", "privacy.delta=0.01"], "δ = 0.01"),
    ],
)
def test_a_site_refuses_a_job_that_offers_less(covey, required, offered, reason):
    run = joined(covey, *offered)
    careful = site(covey, run, f"--require={required}", "--sent-log=sent.jsonl")
    site(covey, run), site(covey, run)
    assert reason in careful.wait(2).errors and reason in run.wait(2).errors
    assert Path("sent.jsonl").read_text() == ""


@pytest.mark.parametrize(
    "required", ["secret", "epsilon", "epsilon=0", "epsilon=1,5", "delta=0.1", ""]
)
def test_a_mistyped_requirement_is_no_requirement_less(covey, required):
    node = covey.start("node", "--join=127.0.0.1:1", "--max-wait=0.1", "--require", required)
    assert "--require" in node.wait(2).errors


def test_certified_sites_train_and_log_what_they_send(covey):
    covey.start("certs", "certs", *"abc").wait()
    run = joined(covey, "cluster.tls=certs", SECURE, "privacy.epsilon=4", "stop.steps=50")
    rules = ["--require=secure", "--require=epsilon=4"]
    sites = [site(covey, run, f"--tls=certs/{n}", f"--state={n}", *rules) for n in "abc"]
    assert run.wait().summary["privacy"]["epsilon"] == pytest.approx(4)
    assert "warning" not in sites[0].wait().errors
    sent = lines_of("a/sent.jsonl")
    updates = [line for line in sent if line["kind"] == "update"]
    assert {line["round"] for line in updates} == {1, 2, 3, 4, 5}
    assert all(line["masked"] and line["clipped"] for line in updates)
    assert [line["masked"] for line in sent if line["kind"] == "data summary"] == [False]


def test_a_site_refuses_a_sum_with_the_coordinators_certificate(covey):
    covey.start("certs", "certs", "a", "b").wait()
    run = joined(covey, "cluster.tls=certs", SECURE)
    sites = [site(covey, run, f"--tls=certs/{name}") for name in ("a", "b", "coordinator")]
    assert "the coordinator's certificate" in run.wait(1).errors and sites[0].wait(1)

    nodes = "node=[{name='a', launch='join'}, {name='own', count=2}]"
    mixed = covey.start("train", keys=[nodes, "cluster.tls=certs", SECURE])
    assert "certificates of their own" in mixed.wait(2).errors


def test_a_masked_run_outlives_a_worker_and_takes_it_back(covey):
    run = joined(
        covey, SECURE, "cluster.workers=4", "strategy.compress=shared", "stop.steps=1000000"
    )
    sites = [site(covey, run) for _ in range(4)]

    def await_rounds():
        def rounds():
            log = Path("run/metrics.jsonl")
            return log.read_text().count('"sync"') if log.exists() else 0

        before = rounds()
        until(lambda: rounds() > before + 3)

    await_rounds()
    sites[0].kill()
    run.says("is dropped")
    await_rounds()
    sites[1].kill()
    run.says("Below the quorum")
    site(covey, run)
    run.says("joins the training")
    await_rounds()
    run.popen.terminate()
    assert run.wait(143).summary["loss"] < 1


def test_a_revoked_certificate_is_refused_by_a_running_job(covey):
    covey.start("certs", "certs", "a").wait()
    run = joined(covey, "cluster.tls=certs", "cluster.workers=1", "stop.steps=10")
    assert run.address
    covey.start("certs", "certs", "--revoke=a").wait()
    (stolen,) = Path("certs").glob(".revoked-*")
    assert "has been revoked" in site(covey, run, f"--tls={stolen}").wait(2).errors
    assert "no certificate" in covey.start("certs", "certs", "--revoke=a").wait(2).errors
    covey.start("certs", "certs", "a").wait()
    site(covey, run, "--tls=certs/a").wait()
    assert "has been revoked" in run.wait().errors
