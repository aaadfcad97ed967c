"""500 seeded kills, freezes, dropped links and full disks, at every point of a job."""

import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from bench import report
from bench.fashion_mnist import read_part
from bench.fragile_cluster import (
    FAULTS,
    TIMEOUT,
    FragileCluster,
    Hang,
    fragile_cluster,
    whole_lines,
)
from bench.runs import Job

TRAINING: Job = {
    "model.source": "mlp",
    "model.hidden": [16],
    "data.batch": 16,
    "optimizer.rate": 0.0003,
    "stop.accuracy": 0.78,
    "stop.evaluate_every": 20,
    "checkpoint.every": 100,
}
LOCKSTEP: tuple[Job, ...] = (
    {"strategy.max_round": 20},
    {"strategy.name": "sync"},
    {"strategy.max_round": 20, "strategy.lag": 3, "strategy.compress": "adacomp"},
    {"strategy.name": "fedavg", "strategy.period": 10, "strategy.servers": 2},
    {"strategy.max_round": 20, "strategy.monitor": "sketch", "strategy.servers": 2},
)
AUTO: tuple[Job, ...] = (
    {"strategy.name": "auto"},
    {"strategy.name": "auto", "strategy.servers": 2, "strategy.bits": 32},
)

ITEMS, LAYERS, WIDTH = 400, 14, 128


@dataclass
class Trial:
    """One run: the faults that it was dealt, and what came of them."""

    seed: int
    struck: list[tuple[str, str]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.random = random.Random(self.seed)

    def strike(self, cluster: FragileCluster, candidates: list[str]) -> tuple[str, str]:
        time.sleep(self.random.uniform(0, 0.1))
        fault, victim = self.random.choice(FAULTS), self.random.choice(candidates)
        cluster.strike(fault, victim)
        return fault, victim

    def check_departures(self, listed: list[str]) -> None:
        victims = Counter(victim for _, victim in self.struck)
        self.counts["faults missing from the summary"] = (victims - Counter(listed)).total()
        self.counts["other departures"] = (Counter(listed) - victims).total()


def write_images(folder: Path) -> None:
    """A tenth of Fashion-MNIST, so that a worker starts again quickly."""
    (x, y), (tests, answers) = read_part("train"), read_part("t10k")
    np.savez(folder / "train.npz", x=x[:6000], y=y[:6000])
    np.savez(folder / "test.npz", x=tests[:1000], y=answers[:1000])


def train(strategies: Sequence[Job], cluster: FragileCluster, trial: Trial, faults: int) -> None:
    """A worker is mended once it is dropped, and the next may be struck before it is back."""

    def times(kind: str, name: str) -> int:
        return sum(event["node"] == name for event in cluster.events(kind))

    def present() -> list[str]:
        return [name for name in cluster.names if times("left", name) == times("joined", name)]

    def scores() -> int:
        return len(cluster.events("evaluation"))

    def deal_a_fault() -> bool:
        due = scores() + trial.random.randint(1, 3)
        if not cluster.wait_for(lambda: scores() >= due and present()):
            return False
        fault, victim = trial.strike(cluster, present())
        departures = sum(name == victim for _, name in trial.struck)
        if not cluster.wait_for(lambda: times("left", victim) > departures):
            return False
        trial.struck.append((fault, victim))
        cluster.mend(fault, victim)
        return True

    strategy = strategies[trial.seed % len(strategies)]
    job = {**TRAINING, **strategy, "seed": trial.seed, "data.source": str(cluster.data)}
    cluster.start("train", job, slowdown=100)
    while len(trial.struck) < faults and deal_a_fault():
        pass
    summary = cluster.summary(scores)
    trial.counts["runs short of their target"] = int(not summary.get("reached"))
    trial.counts["returns in the summary"] = len(summary.get("joined", []))
    trial.check_departures([each["node"] for each in summary.get("left", [])])


def start_training(cluster: FragileCluster, trial: Trial, job: Job) -> None:
    strategy = (LOCKSTEP + AUTO)[trial.seed % len(LOCKSTEP + AUTO)]
    job = {**TRAINING, **strategy, **job, "seed": trial.seed, "data.source": str(cluster.data)}
    cluster.start("train", job, slowdown=100)


def logged(cluster: FragileCluster) -> int:
    return len(whole_lines(cluster.out / "metrics.jsonl"))


def upset(cluster: FragileCluster, trial: Trial) -> None:
    """Kills or freezes any node, the coordinator too, for less or more than the timeout."""
    fault = trial.random.choice(("SIGKILL", "SIGSTOP"))
    victim = trial.random.choice(["coordinator", *cluster.names])
    process = cluster.nodes.get(victim, cluster.job)
    if cluster.job.poll() is not None or process.poll() is not None:
        return
    process.send_signal(signal.Signals[fault])
    trial.struck.append((fault, victim))
    time.sleep(trial.random.uniform(0, 2 * TIMEOUT))
    if fault == "SIGSTOP":
        process.send_signal(signal.SIGCONT)
    elif victim == "coordinator":
        cluster.resume()
    else:
        cluster.start_node(victim)


def check_model(cluster: FragileCluster, trial: Trial) -> None:
    """ONNX Runtime scores the file that the run has left."""
    summary = cluster.summary(lambda: logged(cluster))
    file = cluster.out / "model.onnx"
    trial.counts["runs that failed"] = int(not summary)
    trial.counts["runs without a model"] = int(not file.exists())
    if file.exists():
        tests = np.load(cluster.data / "test.npz")
        pixels = tests["x"].reshape(-1, 1, 28, 28).astype("f") / 255
        logits = onnxruntime.InferenceSession(file).run(None, {"input": pixels})[0]
        is_ruined = np.mean(logits.argmax(1) == tests["y"]) < TRAINING["stop.accuracy"] - 0.01
        trial.counts["ruined models with status 0"] = int(bool(summary) and is_ruined)


def at_start_up(cluster: FragileCluster, trial: Trial, faults: int) -> None:
    """Each fault holds the start up, and the next comes before the first score."""
    start_training(cluster, trial, {})
    for _ in range(faults):
        time.sleep(trial.random.uniform(0, 0.25))
        if "evaluation" not in "".join(whole_lines(cluster.out / "metrics.jsonl")):
            upset(cluster, trial)
    check_model(cluster, trial)


def at_resumes(cluster: FragileCluster, trial: Trial, faults: int) -> None:
    start_training(cluster, trial, {"checkpoint.every": 20})
    cluster.wait_for(lambda: any(cluster.out.glob("checkpoints/*.checkpoint")))
    for _ in range(faults):
        if cluster.job.poll() is None:
            cluster.resume()
            time.sleep(trial.random.uniform(0, 0.8))
            upset(cluster, trial)
    check_model(cluster, trial)


def at_checkpoints(cluster: FragileCluster, trial: Trial, faults: int) -> None:
    """A fault comes as soon as a checkpoint's file is begun."""
    start_training(cluster, trial, {"checkpoint.every": 10})
    for _ in range(faults):
        if cluster.wait_for(lambda: any(cluster.out.glob("checkpoints/*.partial")), pause=0.0002):
            upset(cluster, trial)
    check_model(cluster, trial)


def on_a_full_disk(cluster: FragileCluster, trial: Trial, faults: int) -> None:
    ballast = cluster.use_small_disk() / "ballast"
    start_training(cluster, trial, {"checkpoint.every": 20})
    cluster.wait_for(lambda: (cluster.out / "job.toml").exists())
    while len(trial.struck) < faults and cluster.job.poll() is None:
        end = time.monotonic() + trial.random.uniform(0.2, 2)
        while time.monotonic() < end:
            with suppress(OSError), ballast.open("ab") as out:
                out.write(bytes(8 << 20))
            time.sleep(0.05)
        ballast.unlink()
        trial.struck.append(("full disk", "coordinator"))
        time.sleep(trial.random.uniform(0, 0.5))
    check_model(cluster, trial)


def write_chain(folder: Path) -> None:
    """A model of rotations, which keeps distinct items apart; its input; and what NumPy gets."""
    generator = np.random.default_rng(0)
    values = generator.standard_normal((ITEMS, WIDTH), np.float32)
    np.save(folder / "items.npy", values)
    nodes, weights = [], []
    for layer in range(LAYERS):
        weight = np.linalg.qr(generator.standard_normal((WIDTH, WIDTH), np.float32))[0]
        weights.append(numpy_helper.from_array(weight, f"w{layer}"))
        nodes.append(helper.make_node("MatMul", [f"x{layer}", f"w{layer}"], [f"y{layer}"]))
        nodes.append(helper.make_node("Tanh", [f"y{layer}"], [f"x{layer + 1}"]))
        values = np.tanh(values @ weight)
    np.save(folder / "expected.npy", values)
    first, last = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, WIDTH])
        for name in ("x0", f"x{LAYERS}")
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "chain.onnx")


def infer(cluster: FragileCluster, trial: Trial, faults: int) -> None:
    """A node is mended once the pipeline does without it, so that its stale tensors arrive."""
    lines = cluster.folder / "results.jsonl"

    def results() -> int:
        return len(whole_lines(lines))

    def placed() -> list[str]:
        return sorted({stage["node"] for stage in cluster.events("placement")[-1]["stages"]})

    def deal_a_fault() -> bool:
        due = results() + trial.random.randint(1, 30)
        if not cluster.wait_for(lambda: results() >= due):
            return False
        fault, victim = trial.strike(cluster, placed())
        if not cluster.wait_for(lambda: victim not in placed()):
            return False
        trial.struck.append((fault, victim))
        cluster.mend(fault, victim)
        return True

    job = {
        "model.source": str(cluster.data / "chain.onnx"),
        "infer.input": str(cluster.data / "items.npy"),
        "infer.output": str(lines),
        "infer.top": 1,
        "infer.placement": ("optimal", "even")[trial.seed % 2],
        "network.bandwidth": "20Mbit",
    }
    cluster.start("infer", job, slowdown=200)
    while len(trial.struck) < faults and deal_a_fault():
        pass
    summary = cluster.summary(results)
    order = [json.loads(line)["item"] for line in whole_lines(lines)]
    trial.counts["runs that failed"] = int(not summary)
    trial.counts["results lost"] = len(set(range(ITEMS)) - set(order))
    trial.counts["results doubled"] = len(order) - len(set(order))
    trial.counts["results out of order"] = int((np.diff(order) < 0).sum())
    trial.check_departures(summary.get("left", []))
    if summary:
        got, expected = (
            np.load(cluster.out / f"x{LAYERS}.npy"),
            np.load(cluster.data / "expected.npy"),
        )
        right = np.abs(got - expected).max(axis=1) < 1e-4 if got.shape == expected.shape else []
        trial.counts["results that differ from NumPy's"] = ITEMS - int(np.sum(right))


def campaign(
    title: str,
    prepare: Callable[[Path], None],
    attempt: Callable[[FragileCluster, Trial, int], None],
    nodes: int,
    faults_a_run: int,
    total: int = 100,
) -> None:
    """A fault that the end of its run overtakes is not counted, and further runs make up for it."""
    information = ("runs", *FAULTS, "full disk", "returns in the summary", "other departures")
    totals: Counter[str] = Counter(dict.fromkeys(("runs", *FAULTS, "runs that hung"), 0))
    dealt = 0
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        prepare(Path(scratch))
        while dealt < total and totals["runs"] < total:
            trial = Trial(seed=totals["runs"])
            with fragile_cluster(nodes, Path(scratch)) as cluster:
                try:
                    attempt(cluster, trial, min(faults_a_run, total - dealt))
                except Hang:
                    trial.counts["runs that hung"] = 1
                print(f"  seed {trial.seed}: {trial.struck} {+trial.counts}", file=sys.stderr)
                if any(what not in information for what in +trial.counts):
                    print(cluster.log(), file=sys.stderr)
            dealt += len(trial.struck)
            totals.update(trial.counts)
            totals.update(["runs", *(fault for fault, _ in trial.struck)])
    report.table(title, ["What", "Count"], totals.items())
    report.target("faults", dealt, least=total)
    for what in (each for each in totals if each not in information):
        report.target(what, totals[what], most=0)


def on_workers(title: str, strategies: Sequence[Job]) -> None:
    campaign(title, write_images, partial(train, strategies), nodes=4, faults_a_run=10)


def on_stages() -> None:
    campaign("Faults on a pipeline of seven nodes", write_chain, infer, nodes=7, faults_a_run=5)


def at_awkward_moments() -> None:
    for title, attempt in {
        "Faults during start-up": at_start_up,
        "Faults during a resume": at_resumes,
        "Faults during a checkpoint": at_checkpoints,
        "A full disk": on_a_full_disk,
    }.items():
        campaign(title, write_images, attempt, nodes=3, faults_a_run=8, total=50)


def run() -> None:
    on_workers("Faults on four workers in lockstep", LOCKSTEP)
    on_workers("Faults on four workers under auto", AUTO)
    on_stages()
    at_awkward_moments()
