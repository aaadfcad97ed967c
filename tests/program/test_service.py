"""Pipelines whose nodes, links and coordinator come and go."""

import os
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from running import lines_of, until

WIDTH = 512


def save(nodes, inputs, outputs, weights):
    graph = helper.make_graph(nodes, "net", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "net.onnx")


def write_case(items=50, rows=1):
    """Returns the results."""
    random = np.random.default_rng(0)
    matrices = (random.standard_normal((4, WIDTH, WIDTH)) / WIDTH**0.5).astype(np.float32)
    nodes = [helper.make_node("MatMul", [f"x{at}", f"w{at}"], [f"x{at + 1}"]) for at in range(4)]
    ports = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, rows, WIDTH]) for n in ("x0", "x4")
    ]
    weights = [numpy_helper.from_array(each, f"w{at}") for at, each in enumerate(matrices)]
    save(nodes, ports[:1], ports[1:], weights)
    np.save("items.npy", values := random.random((items, rows, WIDTH), np.float32))
    return values @ np.linalg.multi_dot(matrices)


def infer(covey, *keys, words=()):
    usual = ["model.source=net.onnx", "infer.input=items.npy", "cluster.timeout=2"]
    return covey.start("infer", "--json", "--out=out", *words, keys=[*usual, *keys])


def join(covey, address, name, *words):
    return covey.start("node", f"--join={address}", f"--name={name}", *words)


def placements():
    events = lines_of("out/metrics.jsonl") if Path("out/metrics.jsonl").exists() else []
    return [{s["node"] for s in e["stages"]} for e in events if e["event"] == "placement"]


def until_placed(*nodes):
    until(lambda: placements()[-1:] == [set(nodes)])


def stop_and_check(run, expected):
    before = until(lambda: Path("out/x4.npy").exists() and Path("out/x4.npy").stat().st_size)
    until(lambda: Path("out/x4.npy").stat().st_size > before)
    run.popen.send_signal(signal.SIGINT)
    items = run.wait(128 + signal.SIGINT).summary["items"]
    np.testing.assert_allclose(
        np.load("out/x4.npy"), expected[np.arange(items) % len(expected)], atol=1e-4
    )


SLOW_NODES = "node=[{name='a', launch='join', slowdown=40}, {name='b', launch='join', slowdown=40}]"


def test_a_node_that_returns_and_a_new_one_are_taken_in(covey):
    expected = write_case()
    run = infer(covey, SLOW_NODES, "infer.repeat=1000000")
    nodes = {name: join(covey, run.address, name) for name in "ab"}
    until_placed("a", "b")
    nodes["b"].kill()
    until_placed("a")
    join(covey, run.address, "b")
    until_placed("a", "b")
    join(covey, run.address, "new")
    until(lambda: "new" in placements()[-1])
    stop_and_check(run, expected)


def test_a_job_waits_for_its_only_node_until_its_deadline(covey):
    expected = write_case()
    keys = ["node=[{name='a', launch='join', slowdown=40}]", "cluster.max_wait=5"]
    run = infer(covey, *keys, "infer.repeat=1000000")
    for _ in range(2):
        plans = len(placements())
        node = join(covey, run.address, "a")
        until(lambda: len(placements()) > plans and Path("out/x4.npy").exists())  # noqa: B023
        node.kill()
    assert 'gave up waiting for "a" after 5 s' in run.wait(1).errors
    np.testing.assert_allclose(np.load("out/x4.npy")[0], expected[0], atol=1e-4)


def test_a_node_may_be_lost_before_the_first_plan(covey):
    expected = write_case()
    run = infer(covey, "node=[{name='a', launch='join'}, {name='b', launch='join'}]")
    frozen = join(covey, run.address, "a")
    run.says('node "a" joined')
    frozen.popen.send_signal(signal.SIGSTOP)
    join(covey, run.address, "b")
    assert (run.wait().summary["left"], placements()) == (["a"], [{"b"}])
    np.testing.assert_allclose(np.load("out/x4.npy"), expected, atol=1e-4)


class Relay:
    """Passes one connection on, at a rate that can be changed."""

    def __init__(self, address):
        self.bytes_per_second = 1e12
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, args=[address], daemon=True).start()

    def accept(self, address):
        near, far = self.listener.accept()[0], socket.create_connection(address.split(":"))
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self.copy, args=[near, far], daemon=True).start()
        self.copy(far, near)

    def copy(self, source, target):
        with suppress(OSError), target:
            while data := source.recv(16384):
                time.sleep(len(data) / self.bytes_per_second)
                target.sendall(data)


def test_a_link_that_slows_brings_a_new_plan(covey):
    expected = write_case(rows=32)
    near, far = "name='b', slowdown=40", "name='a', launch='join', slowdown=20"
    nodes = f"node=[{{{far}, listens=false}}, {{{near}, listens=false}}]"
    run = infer(
        covey, nodes, "infer.repeat=1000000", "cluster.timeout=20", "infer.placement=pipeline"
    )
    relay = Relay(run.address)
    join(covey, relay.address, "a")
    until(lambda: Path("out/x4.npy").exists())
    assert "a" in placements()[-1]
    relay.bytes_per_second = 3e5
    until_placed("b")
    stop_and_check(run, expected)


def test_a_restarted_coordinator_finds_its_nodes_and_stages_and_resumes(covey):
    expected = write_case(items=1500)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    keys = [SLOW_NODES, f"cluster.listen={address}", "infer.placement=pipeline", "infer.top=1"]
    run = infer(covey, *keys, "infer.replan=false")
    for name in "ab":
        join(covey, address, name)
    until(lambda: Path("out/progress.json").exists() and lines_of("out/progress.json")[0]["items"])
    run.kill()
    stages = {file.name: file.stat().st_ino for file in Path("home/covey/stages-1").iterdir()}
    with open("out/x4.npy", "ab") as torn:
        torn.write(b"half a row")

    resumed = covey.start("infer", "--json", "--out=out", "--resume").wait()
    assert resumed.summary["items"] == 1500 and "Resuming after" in resumed.errors
    np.testing.assert_allclose(np.load("out/x4.npy"), expected, atol=1e-4)
    assert [line["item"] for line in lines_of("out/results.jsonl")] == list(range(1500))
    for file in Path("home/covey/stages-1").iterdir():
        assert stages.get(file.name) == file.stat().st_ino or file.stat().st_size < WIDTH**2
    again = covey.start("infer", "--json", "--out=out", "--resume").wait()
    assert again.summary == resumed.summary and "is complete" in again.errors


def test_predictions_and_failed_pictures_are_not_doubled_by_resuming(covey):
    Path("pictures").mkdir()
    for number in range(400):
        Image.new("RGB", (8, 8), (number % 256, 99, 0)).save(f"pictures/{number:03}.png")
    for number in (0, 399):
        Path(f"pictures/{number:03}.png").write_text("torn")
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 8, 8])]
    outputs = [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 3])]
    save(
        [helper.make_node("ReduceMean", ["x"], ["y"], axes=[2, 3], keepdims=0)], inputs, outputs, []
    )
    keys = ["model.source=net.onnx", "infer.input=pictures", "node=[{name='a'}]"]
    covey.infer(*keys, "infer.output=whole.csv", out="whole")
    run = infer(covey, *keys, "infer.output=parts.csv", "network.bandwidth=0.5Mbit")
    until(lambda: Path("out/y.npy").exists())
    run.popen.send_signal(signal.SIGINT)
    assert run.wait(128 + signal.SIGINT).summary["items"] < 398
    summary = (
        infer(covey, *keys, "infer.output=parts.csv", "network.bandwidth=1Gbit", words=["--resume"])
        .wait()
        .summary
    )
    assert (summary["items"], summary["failed"]) == (398, 2)
    for whole, parts in [
        ("whole.csv", "parts.csv"),
        *((f"whole/{n}", f"out/{n}") for n in ("y.npy", "items.jsonl")),
    ]:
        assert Path(whole).read_bytes() == Path(parts).read_bytes()


@pytest.mark.parametrize(
    ("change", "keys", "cause"),
    [
        (lambda: np.save("items.npy", np.load("items.npy")[1:]), [], "items.npy has changed"),
        (lambda: os.utime("net.onnx", (0, 0)), [], "net.onnx has changed"),
        (lambda: None, ["infer.repeat=2"], "infer.repeat has changed"),
        (lambda: os.truncate("out/x4.npy", 200), [], "x4.npy is missing, or shorter"),
        (lambda: os.truncate("out/progress.json", 20), [], "progress.json is damaged"),
        (lambda: os.remove("out/progress.json"), [], "holds x4.npy, but no progress.json"),
    ],
)
def test_a_run_is_not_resumed_on_other_terms(covey, change, keys, cause):
    write_case()
    infer(covey).wait()
    change()
    results = Path("out/x4.npy").read_bytes()
    assert cause in infer(covey, *keys, words=["--resume"]).wait(2).errors
    assert Path("out/x4.npy").read_bytes() == results


def test_an_item_that_is_refused_spoils_no_other_in_its_bundle(covey):
    table = numpy_helper.from_array(np.arange(10, dtype=np.float32), "table")
    nodes = [
        helper.make_node("Gather", ["table", "i"], ["v"]),
        helper.make_node("Neg", ["v"], ["y"]),
    ]
    port = helper.make_tensor_value_info
    save(nodes, [port("i", TensorProto.INT64, [1])], [port("y", TensorProto.FLOAT, [1])], [table])
    np.save("items.npy", indices := np.arange(1000) % 11)
    summary = infer(covey, "cluster.workers=2", "infer.placement=[1]").wait().summary
    assert (summary["items"], summary["failed"]) == (910, 90)
    assert np.array_equal(np.load("out/y.npy"), -indices[indices < 10])
