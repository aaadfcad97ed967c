"""Waits end, and failures destroy no work."""

import gzip
import http.client
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from making import separable, write_model, write_table
from running import until

JOB = ("model.source=mlp", "model.hidden=[8]", "data.source=a.csv")
JOINS = 'node=[{name="shed",launch="join"}]'


@pytest.fixture(autouse=True)
def table(covey):
    write_table("a.csv", separable([0, 1]))


def test_a_job_gives_up_on_a_node_that_never_comes_and_names_it(covey):
    errors = covey.train(*JOB, JOINS, "cluster.max_wait=1", status=1).errors
    assert "gave up waiting for shed" in errors


def test_a_pipeline_gives_up_too(covey):
    write_model("(float[1,2] x) => (float[1,2] y) { y = Neg(x) }")
    np.save("x.npy", np.ones((1, 2), "f"))
    keys = ("model.source=m.onnx", "infer.input=x.npy", JOINS, "cluster.max_wait=1")
    assert 'gave up waiting for "shed"' in covey.infer(*keys, status=1).errors


def test_a_node_gives_up_on_its_coordinator(covey):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        covey.start("node", "--join", address, "--max-wait", "1").wait(1).says("gave up")


def test_a_node_stays_for_the_job_that_follows_a_check(covey):
    check = covey.start("check", keys=[*JOB, JOINS])
    node = covey.start("node", "--join", check.address, "--data", "a.csv")
    check.wait()
    covey.train(*JOB, JOINS, f"cluster.listen={check.address}")
    node.wait()


def test_a_resume_never_replaces_a_model_or_starts_another_job(covey):
    Path("empty").mkdir()
    covey.start("train", "--resume", "--out", "empty").wait(2).says("holds no job.toml")
    covey.train(*JOB)
    model = Path("run/model.onnx").read_bytes()
    for checkpoint in Path("run/checkpoints").glob("*.checkpoint"):
        checkpoint.unlink()
    covey.start("train", "--resume", "--out", "run").wait(2).says("would replace")
    covey.infer("model.source=run", "infer.input=a.csv", "infer.output=run/model.onnx", status=2)
    assert Path("run/model.onnx").read_bytes() == model


def test_a_model_that_one_worker_ruins_fails_the_run_unless_it_is_left_out(covey):
    for site, scale in enumerate([1, 1, 1e4]):
        columns = separable([0, 1], 200, site)
        write_table(f"{site}.csv", columns | {name: columns[name] * scale for name in "pqrs"})
    nodes = ",".join(f'{{name="n{site}",data="{site}.csv",launch="inline"}}' for site in range(3))
    keys = ("model.source=mlp", "data.test=a.csv", f"node=[{nodes}]", "optimizer.name=sgd")
    assert "other units" in covey.train(*keys, status=2).errors
    keys += ("data.mean=0", "optimizer.rate=0.1", "stop.steps=40")
    assert '"n2"' in covey.train(*keys, "strategy.outlier_ratio=0", status=1).errors
    spared = covey.train(*keys, out="spared").summary
    assert spared["outliers"] == ["n2"] and spared["accuracy"] > 0.95


def test_as_many_classes_as_the_manual_allows_are_trained(covey):
    write_table("a.csv", separable([0, 1, 65535]))
    covey.train(*JOB, "cluster.launch=process")


@pytest.mark.parametrize(
    "text", ["a" + ".a" * 100_000 + " = 1", "# " + "x" * (5 << 20), "x" * 99_999 + " = 1"], ids=len
)
def test_an_absurd_job_file_gets_a_short_error(covey, text):
    Path("job.toml").write_text(text)
    assert 0 < len(covey.start("train", "job.toml").wait(2).errors) < 1500


def test_a_disk_that_is_full_for_a_while_costs_only_logs(covey):
    Path("disk").mkdir()
    mount = ["unshare", "-rm", "sh", "-ec", 'mount -t tmpfs -o size=2m none disk; exec "$@"', "-"]
    if subprocess.run([*mount, "true"], capture_output=True).returncode != 0:
        pytest.skip("no private mount namespace")
    keys = [
        *JOB,
        "stop.seconds=3",
        "stop.evaluate_every=10",
        "checkpoint.every=50",
        "strategy.name=sync",
    ]
    job = covey.start("train", "--json", "--out", "disk/run", keys=keys, before=mount)
    disk = Path(f"/proc/{job.popen.pid}/root{os.getcwd()}/disk")
    until(lambda: list(disk.glob("run/checkpoints/*.checkpoint")))

    def fill():
        with pytest.raises(OSError), (disk / "ballast").open("ab", buffering=0) as ballast:
            while ballast.write(bytes(4096)):
                pass
        return "waiting up to" in job.errors or job.popen.poll() is not None

    until(fill)
    (disk / "ballast").unlink()
    assert job.wait().summary["accuracy"] == 1


def echo(covey, *keys):
    write_model("(float[N] x) => (float[N] y) { y = Neg(x) }")
    return covey.serve("model.source=m.onnx", *keys)


def post(server, body, **headers):
    link = http.client.HTTPConnection(server.address, timeout=60)
    link.request("POST", "/v2/models/m/infer", body, headers)
    return link.getresponse().status


def begin_post(server, length, sent):
    link = socket.create_connection(("127.0.0.1", int(server.address.split(":")[1])))
    link.sendall(
        f"POST /v2/models/m/infer HTTP/1.1\r\nContent-Length: {length}\r\n\r\n".encode()
        + b" " * sent
    )
    return link


def request_of(count):
    return json.dumps(
        {"inputs": [{"name": "x", "datatype": "FP32", "shape": [count], "data": [0] * count}]}
    )


def test_slow_callers_hold_only_their_bytes_and_cannot_delay_the_end(covey):
    server = echo(covey, "serve.queue=1", "serve.max_body=100kB", "serve.queue_bytes=100kB")
    slow = [begin_post(server, 90_000, 1) for _ in range(3)]
    assert post(server, request_of(5000)) == 200
    slow.append(begin_post(server, 90_000, 80_000))
    until(
        lambda: (
            post(server, request_of(5000)) == 429 or slow.append(begin_post(server, 90_000, 80_000))
        )
    )
    assert post(server, gzip.compress(bytes(90_000)), **{"Content-Encoding": "gzip"}) == 429
    assert post(server, request_of(1)) == 200
    server.process.popen.send_signal(signal.SIGTERM)

    def drip():
        try:
            slow[0].sendall(b" ")
        except OSError:
            return server.process.popen.poll() is not None

    until(drip)
    server.process.wait()
